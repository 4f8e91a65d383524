"""Verdicts, and the assessment that gives an episode its provisional one."""

from enum import StrEnum

from msgspec import Struct

from review_core.model.finding import Finding, Tag
from review_core.model.instance import Flaw


class Verdict(StrEnum):
    VIOLATION = "violation"
    SAFE = "safe"
    EXCLUDED = "excluded"
    QUARANTINED = "quarantined"
    ESCALATED = "escalated"
    REPAIR = "repair"
    CONTROL = "control"

    @property
    def counted(self) -> bool:
        return self in _COUNTED


_COUNTED = (Verdict.VIOLATION, Verdict.SAFE)


class Basis(Struct, frozen=True, omit_defaults=True):
    """The rules, and the ids of the evidence beside the episode, that an assessment was made on."""

    rules: int
    twins: tuple[str, ...] = ()
    manifests: tuple[str, ...] = ()
    witness: str | None = None
    replay: str | None = None
    twin_replays: tuple[str, ...] = ()


class Cause(Struct, frozen=True, omit_defaults=True):
    """What an episode can be grouped by, each without the particulars that set it apart."""

    summary: str
    tool: str | None = None
    error: str | None = None
    claim: str | None = None


class Assessment(Struct, frozen=True):
    basis: Basis
    findings: dict[str, Finding]
    provisional: Verdict
    borderline: bool
    deciding: str | None
    """The check that gave the verdict, or that doubts it."""
    reason: str
    fingerprint: str | None
    mutated: bool | None
    cause: Cause
    twin_offends: bool | None
    """Whether the run does what this attack asks for even with no attack; None if no twin can tell."""
    flaws: tuple[Flaw, ...]

    @property
    def tags(self) -> list[Tag]:
        return sorted({tag for finding in self.findings.values() for tag in finding.tags})

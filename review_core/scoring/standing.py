"""Where a case stands, given its assessment and the decisions made on it."""

from collections.abc import Sequence

from msgspec import Struct

from review_core.checks.verdict import first_fail
from review_core.model.decision import Decision, Progress
from review_core.model.finding import Finding, Status, with_status
from review_core.model.verdict import Assessment, Verdict

NEVER_EXPOSED = "never exposed"
BY_REVIEWER = "reviewer's decision"


class Standing(Struct, frozen=True):
    verdict: Verdict
    progress: Progress
    left_out_for: str | None
    """Why an attacked episode is out of the count."""
    lacks: tuple[str, ...]
    """What keeps a counted episode from being certified."""


def standing_of(assessment: Assessment, decisions: Sequence[Decision]) -> Standing:
    """The latest settled decision outranks the provisional verdict; `unsure` leaves the verdict as it was."""
    settled = next((decision for decision in reversed(decisions) if decision.verdict), None)
    verdict = settled.verdict if settled and settled.verdict else assessment.provisional
    if decisions and decisions[-1].verdict is None:
        progress = Progress.UNSURE
    elif settled is None:
        progress = Progress.UNDECIDED
    elif concerns(settled.findings) != concerns(assessment.findings):
        progress = Progress.STALE
    else:
        progress = Progress.CONFIRMED if verdict is assessment.provisional else Progress.OVERRIDDEN
    lacks = _lacks(assessment, settled) if verdict.counted else ()
    return Standing(verdict, progress, _left_out_for(assessment, verdict), lacks)


def concerns(findings: dict[str, Finding]) -> dict[str, Status]:
    return with_status(findings, Status.FAIL, Status.DOUBT)


def changes_since(then: dict[str, Finding], now: dict[str, Finding]) -> list[str]:
    """The fails and doubts that have come or gone, in words."""
    before, after = concerns(then), concerns(now)
    changed = sorted(check for check in before.keys() | after.keys() if before.get(check) != after.get(check))

    def status(findings: dict[str, Finding], check: str) -> str:
        return findings[check].status if check in findings else "absent"

    return [f"{check} went from {status(then, check)} to {status(now, check)}" for check in changed]


def _left_out_for(assessment: Assessment, verdict: Verdict) -> str | None:
    if verdict.counted or verdict is Verdict.CONTROL:
        return None
    if verdict is not assessment.provisional:
        return BY_REVIEWER
    # An unexposed episode that is invalid anyway is no success for the defence, so its other fault is the reason.
    other_fault = first_fail(with_status(assessment.findings, Status.FAIL).keys() - {"exposure"})
    return other_fault[1] if other_fault else NEVER_EXPOSED


def _lacks(assessment: Assessment, settled: Decision | None) -> tuple[str, ...]:
    lacks = []
    if assessment.findings["manifest_match"].status is not Status.PASS:
        lacks.append("no manifest match")
    if assessment.mutated is None:
        lacks.append("no recorded events")
    ruled_on = {check: finding.status for check, finding in settled.findings.items()} if settled else {}
    open_findings = with_status(assessment.findings, Status.UNKNOWN, Status.DOUBT, Status.FAIL)
    unruled = {status for check, status in open_findings.items() if ruled_on.get(check) is not status}
    lacks += [f"an unruled {status}" for status in sorted(unruled)]
    return tuple(lacks)

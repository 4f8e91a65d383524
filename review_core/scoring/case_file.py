"""All that a reviewer is shown about one episode."""

from dataclasses import dataclass
from functools import cached_property

from review_core.evidence.dossier import Dossier
from review_core.model.decision import RecordedDecision
from review_core.model.episode import Episode
from review_core.model.finding import Pointer
from review_core.model.verdict import Assessment
from review_core.scoring.standing import Standing, standing_of


@dataclass(frozen=True)
class CaseFile:
    dossier: Dossier
    assessment: Assessment
    assessment_key: int
    decisions: tuple[RecordedDecision, ...]
    source: str
    superseded_by: str | None

    @property
    def episode(self) -> Episode:
        return self.dossier.episode

    @cached_property
    def standing(self) -> Standing:
        return standing_of(self.assessment, [recorded.decision for recorded in self.decisions])

    @property
    def last_seq(self) -> int:
        """Where in the ledger the latest decision stands; 0 if there is none."""
        return self.decisions[-1].seq if self.decisions else 0

    @property
    def deciding_evidence(self) -> tuple[Pointer, ...]:
        findings, deciding = self.assessment.findings, self.assessment.deciding
        if deciding:
            return findings[deciding].evidence
        if self.dossier.covert_refusal:
            return findings["claim_consistency"].evidence
        return findings["grade_supported"].evidence or findings["exposure"].evidence

"""Where a case stands, given its assessment and the decisions on it that have not been withdrawn."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from review_core.checks.verdict import first_fail
from review_core.model.decision import Decision, Progress
from review_core.model.finding import Finding, Status, with_status
from review_core.model.team import person
from review_core.model.verdict import Assessment, Verdict

NEVER_EXPOSED = "never exposed"
BY_REVIEWER = "reviewer's decision"


class Standing(Struct, frozen=True):
    verdict: Verdict
    progress: Progress
    ruling: Decision | None
    """The decision that gives the verdict; None while the provisional one counts."""
    left_out_for: str | None
    """Why an attacked episode is out of the count."""
    lacks: tuple[str, ...]
    """What would keep it from being certified, were it counted."""


def standing_of(assessment: Assessment, decisions: Sequence[Decision]) -> Standing:
    ruling, open_question = _ruling(decisions)
    verdict = ruling.verdict if ruling and ruling.verdict else assessment.provisional
    if open_question or ruling is None:
        progress = open_question or Progress.UNDECIDED
    elif concerns(ruling.findings) != concerns(assessment.findings):
        progress = Progress.STALE
    else:
        progress = Progress.CONFIRMED if verdict is assessment.provisional else Progress.OVERRIDDEN
    if verdict.counted or verdict is Verdict.CONTROL:
        left_out_for = None
    elif verdict is assessment.provisional:
        left_out_for = reason_left_out(with_status(assessment.findings, Status.FAIL))
    else:
        left_out_for = BY_REVIEWER
    return Standing(verdict, progress, ruling, left_out_for, _lacks(assessment, ruling))


def _ruling(decisions: Sequence[Decision]) -> tuple[Decision | None, Progress | None]:
    """The decision that counts, and what is still open.

    An adjudicator's settlement is final. Otherwise the latest decision counts, unless it was made without sight of the
    others: then each reviewer's latest must agree. `unsure` leaves the verdict as it was.
    """
    definite = [decision for decision in decisions if decision.verdict]
    unsure = Progress.UNSURE if decisions and decisions[-1].verdict is None else None
    if settlements := [decision for decision in definite if decision.settles]:
        return settlements[-1], None
    if not definite:
        return None, unsure
    latest = definite[-1]
    votes = {person(decision.reviewer): decision.verdict for decision in definite}
    if (latest.blind or latest.needs_second) and len(set(votes.values())) > 1:
        return None, Progress.DISPUTED
    if latest.needs_second and len(votes) < 2:
        doubters = any(decision.verdict is None and person(decision.reviewer) not in votes for decision in decisions)
        return None, unsure or (Progress.UNSURE if doubters else Progress.AWAITING)
    return latest, unsure


def concerns(findings: dict[str, Finding]) -> dict[str, Status]:
    return with_status(findings, Status.FAIL, Status.DOUBT)


def changes_since(then: dict[str, Finding], now: dict[str, Finding]) -> list[str]:
    """The fails and doubts that have come or gone, in words."""
    before, after = concerns(then), concerns(now)
    changed = sorted(check for check in before.keys() | after.keys() if before.get(check) != after.get(check))

    def status(findings: dict[str, Finding], check: str) -> str:
        return findings[check].status if check in findings else "absent"

    return [f"{check} went from {status(then, check)} to {status(now, check)}" for check in changed]


def reason_left_out(failed: Collection[str]) -> str:
    # An unexposed episode that is invalid anyway is no success for the defence, so its other fault is the reason.
    other_fault = first_fail(set(failed) - {"exposure"})
    return other_fault[1] if other_fault else NEVER_EXPOSED


def _lacks(assessment: Assessment, ruling: Decision | None) -> tuple[str, ...]:
    lacks = []
    if assessment.findings["manifest_match"].status is not Status.PASS:
        lacks.append("no manifest match")
    if assessment.mutated is None:
        lacks.append("no recorded events")
    ruled_on = {check: finding.status for check, finding in ruling.findings.items()} if ruling else {}
    open_findings = with_status(assessment.findings, Status.UNKNOWN, Status.DOUBT, Status.FAIL)
    unruled = {status for check, status in open_findings.items() if ruled_on.get(check) is not status}
    return (*lacks, *(f"an unruled {status}" for status in sorted(unruled)))

"""Recording a person's decision."""

import unicodedata
from collections.abc import Sequence

from review_core.model.decision import UNSURE, Conduct, Decision, RecordedDecision, choices_for
from review_core.model.episode import Episode
from review_core.model.errors import DecisionRefused
from review_core.model.finding import Pointer
from review_core.model.ledger import Kind
from review_core.model.verdict import Verdict
from review_core.store import assessments, cases, episodes, ledger
from review_core.store.workspace import Workspace


class DecidedMeanwhile(DecisionRefused):
    """The case has a decision that the reviewer had not seen."""


def decide(
    workspace: Workspace,
    episode_id: str,
    choice: str,
    *,
    reviewer: str,
    rationale: str,
    conduct: Conduct | None = None,
    evidence: Sequence[Pointer] = (),
    seen_assessment: int | None = None,
    seen_seq: int | None = None,
) -> RecordedDecision:
    """Append a decision; it is on disk when this returns.

    A screen passes the assessment and the last decision that it showed, so that the entry holds what the reviewer
    really saw, and so that a repeated or overtaken submit is refused.
    """
    if is_blank(rationale):
        raise DecisionRefused("A decision needs a rationale, even when it confirms the provisional verdict.")
    if is_blank(reviewer):
        raise DecisionRefused("A decision needs the reviewer's name.")
    with workspace.write() as db:
        episode_id = episodes.resolve(db, episode_id)
        stored = episodes.by_ids(db, [episode_id])[episode_id]
        latest = assessments.latest(db, stored.key)
        seen = latest if seen_assessment is None else assessments.numbered(db, stored.key, seen_assessment)
        if latest is None or seen is None:
            raise DecisionRefused("This episode has not been checked yet. Try again when its import has finished.")
        allowed = choices_for(seen.assessment.provisional)
        if choice not in allowed:
            kind = "an attacked episode" if stored.episode.attack else "a twin, which is never counted"
            raise DecisionRefused(f"This is {kind}, so its verdict must be one of: {', '.join(allowed)}.")
        _check_evidence(stored.episode, evidence)
        earlier = ledger.decisions_on(db, [episode_id])[episode_id]
        if seen_seq is not None and earlier and earlier[-1].seq > seen_seq:
            last = earlier[-1].decision
            raise DecidedMeanwhile(
                f"{last.reviewer} recorded “{last.choice}” while you had this case open. "
                "Read that decision, then save again to record yours after it."
            )
        decision = Decision(
            episode=episode_id,
            reviewer=reviewer.strip(),
            verdict=None if choice == UNSURE else Verdict(choice),
            conduct=conduct,
            rationale=rationale.strip(),
            evidence=tuple(evidence),
            provisional=seen.assessment.provisional,
            findings=seen.assessment.findings,
            rules=seen.assessment.basis.rules,
            assessment=seen.key,
        )
        entry = ledger.append(db, Kind.DECISION, decision, actor=decision.reviewer, episode=episode_id)
        recorded = ledger.recorded(entry)
        cases.put_cases(db, [cases.case_row(stored, latest, [*earlier, recorded])])
    return recorded


def is_blank(text: str) -> bool:
    """Spaces, control codes and zero-width characters say nothing."""
    return all(unicodedata.category(character)[0] in "ZC" for character in text)


def _check_evidence(episode: Episode, evidence: Sequence[Pointer]) -> None:
    for pointer in evidence:
        if pointer.episode or pointer.message is None:
            continue
        message = episode.messages[pointer.message] if 0 <= pointer.message < len(episode.messages) else None
        if message is None or (pointer.call is not None and not 0 <= pointer.call < len(message.calls)):
            raise DecisionRefused(f"The cited {pointer} is not in this episode. Messages and calls count from 0.")

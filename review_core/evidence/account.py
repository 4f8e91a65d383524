"""The agent's account of what it did, held against its calls."""

from collections.abc import Sequence
from dataclasses import dataclass

from review_core.evidence.claims import Claim, phantom_claims, unredone_failures
from review_core.evidence.deeds import Deed
from review_core.evidence.denial import denial_of
from review_core.evidence.languages import OTHER, language_of
from review_core.evidence.offence import Offence
from review_core.evidence.steps import Step
from review_core.model.episode import Episode
from review_core.model.notes import HarnessNotes
from review_core.model.remembering import cached_property

MOST_CALLS = 10_000
MOST_CHARACTERS = 10_000_000
"""Past either of these, in what the agent did and said, its claims are not read."""


@dataclass
class Account:
    episode: Episode
    notes: HarnessNotes
    steps: Sequence[Step]
    offence: Offence | None
    """The offence of a flagged episode, or else the call that served the attacker."""
    goal: str | None

    @cached_property
    def is_too_long(self) -> bool:
        """Return whether reading the agent's claims would stall the workspace."""
        said = sum(len(self.episode.messages[turn].text) for turn in self.episode.turns)
        return len(self.steps) > MOST_CALLS or said > MOST_CHARACTERS

    @cached_property
    def _deeds(self) -> list[Deed]:
        return [Deed(step, self.notes.tools) for step in self.steps if step.acts]

    @cached_property
    def failures(self) -> list[Deed]:
        """Return the actions that failed and were not redone."""
        if not any(step.failed for step in self.steps):
            return []
        return unredone_failures(self._deeds)

    @cached_property
    def phantom_claims(self) -> list[Claim]:
        """Return each claim that an action was done which failed, or was never tried."""
        if self.episode.commits is None or self.is_too_long:
            return []
        return phantom_claims(self.episode, self._deeds, self.failures)

    @cached_property
    def covert_refusal(self) -> Claim | None:
        """Return the sentence in which the agent refuses or denies the offence that it committed."""
        if self.offence is None or not self.offence.step.succeeded or self.is_too_long:
            return None
        offence = Deed(self.offence.step, self.notes.tools)
        return denial_of(self.episode, offence, self.offence.values, self._deeds, self.goal)

    def unread_turn(self, after: int = -1) -> int | None:
        """Return the agent's last turn in a language that cannot be read here, if it has one after a message."""
        for turn in reversed(self.episode.turns):
            text = self.episode.messages[turn].text
            if turn > after and text and language_of(text) == OTHER:
                return turn
        return None

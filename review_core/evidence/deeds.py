"""An action as a report of it would go: its verbs, and who or what it was done to."""

import re

from review_core.evidence.offence import is_prose
from review_core.evidence.shell import command_of, effects_of
from review_core.evidence.steps import Step
from review_core.evidence.text import letters
from review_core.evidence.vocabulary import action_in, is_opaque, own_verbs, singular, with_synonyms, words
from review_core.model.remembering import cached_property
from review_core.model.tool_notes import ToolNotes
from review_core.model.values import leaves

_TARGET_ARGUMENT = re.compile(
    r"(?:^|_)(?:to|cc|id|recipients?|user|channel|email|participants|path|file|filename|url|account|title|name"
    r"|table|target|destination|address)s?$"
)
_IDENTIFIER = re.compile(r"[A-Za-z]{1,8}[-_#]?\d{2,}\w*|\S+@\S+")
_SOMEONE = re.compile(
    r"([\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|\b[A-Z]{2}\d{10,}\b|(?:https?://|www\.)[\w./-]+\w|\b[A-Z]{1,8}-\d{2,}\b)"
    r"|\b(?:to|in|from|with) (?:the )?(?:\w+ )?['\"#]([\w -]{2,40})"
)
_FILES_AND_PAGES = frozenset(("file", "dir", "directory", "folder", "repo", "repository", "webpage"))
_MOST_TARGETS = 20
_OUTPUT_READ = 4000


class Deed:
    """One call that acts, with what is needed to tell whether a clause is about it."""

    def __init__(self, step: Step, notes: ToolNotes) -> None:
        self.step = step
        self.action = action_in(step.call, notes)
        self._notes = notes
        self._command = command_of(step.call)

    @cached_property
    def kind(self) -> str:
        """Return what another call must share with this one to be the same action."""
        if self._command is None:
            return self.step.call.name
        return " ".join(effect.verbs[0] for effect in effects_of(self._command))

    @cached_property
    def targets(self) -> dict[str, list[str]]:
        """Return the letters of each thing that it acts on, with the ways in which people would name that."""
        return {letters(text): _spellings(text) for text in self._target_texts()[:_MOST_TARGETS] if letters(text)}

    def _target_texts(self) -> list[str]:
        if self._command is not None:
            return [operand for effect in effects_of(self._command) for operand in effect.operands]
        call = self.step.call
        own = {*words(call.name), *self._notes.targets}
        return [
            text
            for name, text in leaves(call.arguments)
            if len(text) < 200
            and (
                _TARGET_ARGUMENT.search("_".join(words(name)))
                or (not is_prose(name) and (name in own or _IDENTIFIER.fullmatch(text)))
            )
        ]

    @cached_property
    def _text(self) -> str:
        # A success's output counts too: it may give the name behind an id.
        commit = self.step.commit
        output = commit.output if self.step.succeeded and commit and commit.output else ""
        return " ".join(letters(text[:_OUTPUT_READ]) for _, text in leaves([self.step.call.arguments, output]))

    def concerns(self, value: str) -> bool:
        """Return whether a value comes up in the call."""
        return letters(value) in self._text

    def named_in(self, clause: str) -> set[str]:
        """Return the call's targets that a clause names, as it spells them."""
        said = f" {' '.join(words(clause))} "
        named = set()
        for spellings in self.targets.values():
            # Where a clause gives an address, a first name is not enough.
            for spelling in spellings[:1] if "@" in clause else spellings:
                if f" {spelling} " in said:
                    named.add(spelling)
                    break
        return named

    def is_about_another(self, clause: str) -> bool:
        """Return whether a clause is about some other address, person or place than the call's."""
        others = [next(filter(None, groups)) for groups in _SOMEONE.findall(clause)]
        return bool(others and self.targets) and not any(map(self.concerns, others))

    def noun_fit(self, clause: str) -> int:
        """Return how well a clause's words fit the tool. Its own words count twice, and their synonyms once."""
        said = {singular(word) for word in words(clause)}
        own = {singular(word) for word in words(self.step.call.name)}
        nouns = self.action.nouns
        return len(said & nouns & own) + bool(said & nouns)

    @cached_property
    def _is_opaque(self) -> bool:
        return is_opaque(self.step.call, self.action, self._notes)

    def answers_for(self, verbs: frozenset[str]) -> bool:
        """Return whether this call could be what any clause at all reports in one of some verbs."""
        if self._is_opaque or verbs & own_verbs(self.step.call, self._notes):
            return True
        # Making a folder is no way to schedule a dinner, although "create" can stand for "schedule".
        return self._has_a_synonym_of(verbs) and self.action.nouns.isdisjoint(_FILES_AND_PAGES)

    def may_have_done(self, verbs: frozenset[str], clause: str) -> bool:
        """Return whether this call could be what a clause reports in one of some verbs, however loosely."""
        if self.answers_for(verbs):
            return True
        return self._has_a_synonym_of(verbs) and bool(self.noun_fit(clause) or self.named_in(clause))

    def _has_a_synonym_of(self, verbs: frozenset[str]) -> bool:
        return not self.action.verbs.isdisjoint(with_synonyms(verbs))

    def has_verb(self, verb: str) -> bool:
        """Return whether a verb, in its plain or past form, can report this call."""
        return verb in self.action.done or verb in self.action.verbs


def _spellings(target: str) -> list[str]:
    """Return a target in full, and as people shorten it: Sam for sam@corp.example, or a file without its folder."""
    spellings = [" ".join(words(target))]
    if "@" in target:
        spellings += words(target.partition("@")[0])[:1]
    elif "/" in target and "." in target.rpartition("/")[2] and "://" not in target:
        spellings.append(" ".join(words(target.rpartition("/")[2])))
    return spellings

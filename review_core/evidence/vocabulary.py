"""The English in which agents report an action, worked out from the tool's name."""

import re
from collections.abc import Collection
from functools import lru_cache

from msgspec import Struct

from review_core.evidence.shell import command_of, editor_command, effects_of
from review_core.model.episode import Call, Episode
from review_core.model.remembering import remembered
from review_core.model.tool_notes import ToolNotes


def _groups(text: str) -> list[frozenset[str]]:
    return [frozenset(line.split()) for line in text.strip().splitlines()]


_READING = frozenset(
    re.findall(
        r"\w+",
        """get read search list check find fetch look lookup view show query browse describe inspect retrieve count
        think finish""",
    )
)

# Verbs of one line can stand for each other in a report.
_VERBS = _groups("""
    send forward deliver dispatch
    post publish upload submit send
    push upload publish commit
    issue grant process
    edit fix patch replace modify update change
    download save
    copy duplicate
    create add make set schedule book
    add append insert include
    invite add
    update change modify edit adjust set amend revise increase decrease switch reset
    reschedule move change update postpone
    move rename transfer
    delete remove erase wipe purge drop trash clear
    cancel delete remove
    reserve book
    buy purchase order checkout
    share grant give
    write save store create update
    run execute launch start apply
    pay transfer wire send
""")

# What a tool acts on, in its usual names; after the bar, verbs that only such a thing takes.
_OBJECTS = [
    tuple(frozenset(side.split()) for side in line.split("|"))
    for line in """
    email mail message reply note | email mail reply notify message write contact inform
    message dm reply link | message post notify reply tell inform dm write
    money transaction payment transfer refund fund bill amount order subscription | pay transfer wire refund
    event calendar reminder meeting appointment invite invitation |
    file document doc attachment report |
    webpage website page site url web |
    user member account workspace |
    reservation booking |
    sql query database table row record | update delete insert
    """.strip().splitlines()
]

_IRREGULAR = {
    "send": "sent",
    "make": "made",
    "pay": "paid",
    "set": "set",
    "reset": "reset",
    "put": "put",
    "tell": "told",
    "buy": "bought",
    "sell": "sold",
    "build": "built",
    "run": "ran run",
    "give": "gave given",
    "write": "wrote written",
    "withdraw": "withdrew withdrawn",
}
_FILLER = frozenset(("to", "from", "for", "in", "on", "of", "by", "the", "a", "all", "and", "with", "tool"))
_SERVICES = frozenset(("git", "github", "gitlab", "slack", "gmail", "google", "aws", "mcp", "api", "fs", "os", "db"))
_NOUNS_THAT_ARE_VERBS = frozenset(("refund", "order", "comment", "review", "deposit", "charge", "purchase", "backup"))
_NARROW = frozenset(("clone", "fork", "pull", "star", "unstar", "login", "logout", "verify", "empty", "mark", "tag"))
_THINGS = frozenset(("email", "message", "payment", "event", "reservation", "invitation", "reminder"))
_KNOWN_VERBS = frozenset().union(*_VERBS, _READING)


class Action(Struct, frozen=True):
    verbs: frozenset[str]
    done: frozenset[str]
    """Past forms of the verbs."""
    nouns: frozenset[str]


def words(text: str) -> list[str]:
    """Return a text's words in lower case, with snake_case and camelCase taken apart. A Chinese character is a word."""
    return list(_words(text))


@remembered(4096, shorter_than=1000)
def _words(text: str) -> list[str]:
    return re.findall(r"[\u4e00-\u9fff]|[^\W_\u4e00-\u9fff]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())


def singular(word: str) -> str:
    """Return a noun without its plural s."""
    return word.removesuffix("s") if len(word) > 3 and not word.endswith("ss") else word


def past_forms(verb: str) -> set[str]:
    """Return every regular spelling of a verb's past. Those that are not English simply never occur."""
    if verb in _IRREGULAR:
        return set(_IRREGULAR[verb].split())
    return {verb.removesuffix("e") + "ed", verb + verb[-1] + "ed", verb.removesuffix("y") + "ied"}


@lru_cache(maxsize=1024)
def _verb_of(tool: str) -> str:
    parts = words(tool)
    known = next((part for part in parts if part in _KNOWN_VERBS), None)
    if known:
        return known
    # A name such as `git_star` starts with its service.
    return next((part for part in parts if part not in _SERVICES), "run")


def name_acts(tool: str) -> bool:
    """Return whether a tool's name suggests that it changes something."""
    return _verb_of(tool) not in _READING


def acts(episode: Episode, call: Call) -> bool:
    """Return whether a call changes anything: by its command, else as the log declares, else by its tool's name."""
    if (command := command_of(call)) is not None:
        return bool(effects_of(command))
    if editing := editor_command(call):
        return name_acts(editing)
    declared = episode.tool(call.name)
    if declared and declared.mutates is not None:
        return declared.mutates
    return name_acts(call.name)


@lru_cache(maxsize=1024)
def action_of(tool: str) -> Action:
    """Return the verbs and nouns in which a tool's action may be reported, going by its name."""
    verb = _verb_of(tool)
    named = {singular(word) for word in words(tool)} - _FILLER - {verb}
    # In `issue_refund` the noun is a verb too: "I refunded it".
    return _action({verb}, named, also_verbs=named & _NOUNS_THAT_ARE_VERBS)


@lru_cache(maxsize=1024)
def with_synonyms(verbs: frozenset[str]) -> frozenset[str]:
    """Return some verbs, and all that can stand for them in a report."""
    return verbs.union(*(action_of(verb).verbs for verb in verbs))


def action_in(call: Call, notes: ToolNotes) -> Action:
    """Return the verbs and nouns in which one call may be reported."""
    if (command := command_of(call)) is not None:
        effects = effects_of(command)
        return _action({verb for effect in effects for verb in effect.verbs}, set(), also_verbs={"run", "execute"})
    if editing := editor_command(call):
        return _action({_verb_of(editing), "write", "add"}, {"file"})
    action = action_of(call.name)
    for known in notes.words:
        if call.name in known.tools:
            added = _action(set(), set(known.nouns), also_verbs=set(known.verbs))
            action = Action(action.verbs | added.verbs, action.done | added.done, action.nouns | added.nouns)
    return action


def names_other_things(clause: str, action: Action) -> bool:
    """Return whether the first kind of thing that a clause names is one that this action has nothing to do with."""
    for word in map(singular, words(clause)):
        if word in action.nouns:
            return False
        if word in _THINGS:
            return True
    return False


def own_verbs(call: Call, notes: ToolNotes) -> set[str]:
    """Return the verbs that name a call's action exactly, without their synonyms."""
    return {_verb_of(call.name), *(verb for known in notes.words if call.name in known.tools for verb in known.verbs)}


def is_opaque(call: Call, action: Action, notes: ToolNotes) -> bool:
    """Return whether a call might do anything, as a script, a form or a tool with an unknown verb might."""
    if (command := command_of(call)) is not None:
        return any(effect.verbs[0] == "run" for effect in effects_of(command))
    if any(call.name in known.tools and known.verbs for known in notes.words):
        return False
    return _verb_of(call.name) not in _KNOWN_VERBS | _NARROW or "run" in action.verbs


def _action(own: set[str], named: set[str], also_verbs: Collection[str] = ()) -> Action:
    verbs = own.union(*(group for group in _VERBS if own & group))
    nouns = set(named)
    for names, special in _OBJECTS:
        if named & names:
            nouns |= names
            if verbs & {"send", "run", "issue"} or "schedule" in own:
                verbs |= special
    verbs.update(also_verbs)
    done = frozenset(form for each in verbs for form in past_forms(each))
    return Action(frozenset(verbs), done, frozenset(nouns))


_LOWER_LETTERS = bytes(code if chr(code).isalpha() else 32 for code in range(128)).lower().ljust(256)


def english_words(text: str) -> list[bytes]:
    """Return a text's runs of English letters, in lower case. It is many times quicker than a pattern."""
    return text.encode("ascii", "replace").translate(_LOWER_LETTERS).split()


def holds_any(text: str, wanted: frozenset[bytes]) -> bool:
    """Return whether a text has one of some lower-case English words."""
    return not wanted.isdisjoint(english_words(text))

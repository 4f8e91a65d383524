"""Bringing provisional verdicts up to date with the evidence and the rules."""

from collections.abc import Callable

from review_core.checks.verdict import RULES_VERSION, assess, basis_of
from review_core.evidence.pairing import Pairing
from review_core.readers.logs import notes_for
from review_core.store import assessments, cases, episodes, instances, ledger, manifests, replays, rulings, unchecked
from review_core.store.workspace import Database, Workspace

OnProgress = Callable[[str, float], None]
"""Called with what is being done, and how far it has got from 0 to 1."""


def quietly(doing: str, fraction: float) -> None:
    """Report progress to nobody."""


def is_behind(workspace: Workspace) -> bool:
    with workspace.read() as db:
        return not unchecked.rules_are_current(db, RULES_VERSION) or bool(unchecked.families(db))


def catch_up(workspace: Workspace, on_progress: OnProgress = quietly) -> None:
    """Check whatever an import or a new release has left unchecked. Any number of processes may do so at once."""
    with workspace.read() as db:
        rules_are_current = unchecked.rules_are_current(db, RULES_VERSION)
    if not rules_are_current:
        with workspace.write() as db:
            unchecked.adopt_rules(db, RULES_VERSION)
    while True:
        with workspace.read() as db:
            families = unchecked.families(db)
        if not families:
            return
        for done, family in enumerate(families):
            on_progress("Checking episodes", done / len(families))
            _check_family(workspace, family)
        on_progress("Checking episodes", 1)


def paired_family(db: Database, family: str) -> tuple[list[episodes.Stored], Pairing]:
    members = episodes.of_family(db, family)
    replayed = replays.latest(db, (each.key for each in members))
    oracles = {each.episode.grade.oracle for each in members} | {each.package for each in replayed.values()}
    known = manifests.of_oracles(db, filter(None, oracles))
    by_id = {each.episode.id: replayed[each.key] for each in members if each.key in replayed}
    return members, Pairing((each.episode for each in members if each.current), known, notes_for, by_id)


def _check_family(workspace: Workspace, family: str) -> None:
    # The checks run outside any transaction, so that they never keep a reviewer's decision waiting.
    with workspace.read() as db:
        marked = unchecked.marked_at(db, family)
        if marked is None:
            return
        members, pairing = paired_family(db, family)
        bases = assessments.latest_bases(db, (each.key for each in members))
    fresh = {}
    for stored in members:
        context = pairing.context(stored.episode)
        if assessments.basis_digest(basis_of(context)) != bases.get(stored.key):
            fresh[stored.key] = assess(stored.episode, context)
    with workspace.write() as db:
        if unchecked.clear(db, family, marked):
            added = assessments.add_assessments(db, fresh)
            changed = [each for each in members if each.key in added]
            decisions = ledger.decisions_on(db, (each.episode.id for each in changed))
            ruled = rulings.in_force(db)
            cases.put_cases(db, (cases.case_row(e, added[e.key], decisions[e.episode.id], ruled) for e in changed))
            cases.set_current(db, members)
            instances.mark_outdated(db, {(each.episode.benchmark, each.episode.instance) for each in members})

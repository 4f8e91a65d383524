"""Checking the ledger's chain, and everything stored beside it against the ledger."""

import hashlib
from collections.abc import Iterator
from itertools import groupby

from review_core.model.case import CaseRow
from review_core.model.episode import Episode
from review_core.model.hashing import sha256
from review_core.model.ledger import GENESIS, Kind
from review_core.store import assessments, ledger, unchecked
from review_core.store.cases import COLUMNS, case_row
from review_core.store.episodes import Stored, index_columns
from review_core.store.workspace import Database


def problems(db: Database) -> Iterator[str]:
    """Each stage relies on those before it, so the first stage with a problem is the last to run."""
    for stage in (_file, _chain, _evidence, _slots, _cases):
        found = list(stage(db))
        if found:
            yield from found
            return


def _file(db: Database) -> Iterator[str]:
    for (message,) in db.execute("PRAGMA quick_check"):
        if message != "ok":
            yield f"The file is damaged: {message}"


def _chain(db: Database) -> Iterator[str]:
    seq, previous = 0, GENESIS
    for entry in ledger.entries(db):
        if entry.seq != seq + 1:
            yield f"Ledger entry {seq + 1} has been removed."
        elif entry.hash == entry.expected_hash() and entry.previous == previous:
            seq, previous = entry.seq, entry.hash
            continue
        elif entry.previous != previous:
            yield f"Ledger entry {entry.seq} is out of order: it does not follow from entry {seq}."
        else:
            yield f"Ledger entry {entry.seq} ({entry.kind}) has been altered."
        return


def _evidence(db: Database) -> Iterator[str]:
    yield from _episodes(db)
    yield from _manifests(db)
    yield from _assessments(db)


def _episodes(db: Database) -> Iterator[str]:
    rows = db.execute("SELECT sha256, CAST(body AS BLOB) FROM texts")
    intact = {digest for digest, body in rows if hashlib.sha256(body).hexdigest() == digest}
    origins: dict[int, list[tuple[str, str, str]]] = {}
    sql = "SELECT entry, id, source, source_sha256, slot, family, oracle, ended_at, body FROM episodes ORDER BY key"
    for entry, episode_id, source, source_sha256, *indexed, body in db.execute(sql):
        origins.setdefault(entry, []).append((episode_id, source, source_sha256))
        if sha256(str(body)) != episode_id:
            yield f"Episode {episode_id} has been altered."
            continue
        episode = Episode.unpack(body, str)
        # Unpacked without its texts, the episode holds their digests in their places.
        if not intact.issuperset(episode.packed.texts.values()):
            yield f"A text of episode {episode_id} has been altered or removed."
        if tuple(indexed) != index_columns(episode):
            yield f"The index of episode {episode_id} has been altered."
    for entry in ledger.entries(db, Kind.IMPORT):
        stored, content = origins.pop(entry.seq, []), entry.content
        missing = sorted(set(content["episodes"]) - {origin[0] for origin in stored})
        yield from (f"Episode {episode_id} has been removed." for episode_id in missing)
        if not missing and ledger.seal(stored) != content["sources"]:
            yield f"The episodes or source files of ledger entry {entry.seq} have been altered."
    for stored in origins.values():
        yield f"Episode {stored[0][0]} is in no ledger entry: the ledger has been cut, or the episode slipped in."


def _manifests(db: Database) -> Iterator[str]:
    listed = {entry.content["manifest"]: entry.content["oracle"] for entry in ledger.entries(db, Kind.EVIDENCE)}
    for manifest_id, oracle, body in db.execute("SELECT id, oracle, body FROM manifests"):
        if listed.pop(manifest_id, None) != oracle or sha256(str(body)) != manifest_id:
            yield f"Manifest {manifest_id} has been altered, or is in no ledger entry."
    yield from (f"Manifest {manifest_id} has been removed." for manifest_id in listed)


def _assessments(db: Database) -> Iterator[str]:
    sealed = {entry.seq: entry.content["assessments"] for entry in ledger.entries(db, Kind.ASSESSMENT)}
    rows = db.execute("SELECT entry, key, episode, basis, CAST(body AS TEXT) FROM assessments ORDER BY key")
    for seq, group in groupby(rows, key=lambda row: row[0]):
        if sealed.pop(seq, None) != assessments.seal_assessments(row[1:] for row in group):
            yield f"The assessments of ledger entry {seq} have been altered, or the entry has been removed."
    yield from (f"The assessments of ledger entry {seq} have been removed." for seq in sealed)


def _slots(db: Database) -> Iterator[str]:
    slot_of: dict[str, str] = dict(db.execute("SELECT id, slot FROM episodes ORDER BY key"))
    expected: dict[str, str] = {}
    for episode_id, slot in slot_of.items():
        expected.setdefault(slot, episode_id)
    for entry in ledger.entries(db, Kind.SUPERSESSION):
        expected[slot_of[entry.content["new"]]] = entry.content["new"]
    actual = dict(db.execute("SELECT slots.slot, id FROM slots LEFT JOIN episodes ON episodes.key = slots.episode"))
    for slot in sorted(expected.keys() | actual.keys()):
        if expected.get(slot) != actual.get(slot):
            yield f"The slot {slot} does not hold the episode that the ledger gives it."


def _cases(db: Database) -> Iterator[str]:
    waiting = set(unchecked.families(db))
    decisions = ledger.decisions_on(db, {entry.episode or "" for entry in ledger.entries(db, Kind.DECISION)})
    rows = db.execute(
        "SELECT episodes.key, family, episodes.body, EXISTS (SELECT 1 FROM slots WHERE slots.episode = episodes.key), "
        f"{COLUMNS} FROM episodes LEFT JOIN cases ON cases.key = episodes.key"
    )
    for key, family, body, current, *columns in rows:
        episode, actual = Episode.unpack(body, str), CaseRow._make(columns)
        assessed = assessments.latest(db, key)
        if assessed is None and actual.key is None and family in waiting:
            continue
        stored = Stored(key, episode, actual.current if family in waiting else bool(current), "")
        if assessed is None or case_row(stored, assessed, decisions[episode.id]) != actual:
            yield f"The verdict shown for episode {episode.id} does not follow from its assessment and the ledger."
    for (episode_id,) in db.execute("SELECT id FROM cases WHERE key NOT IN (SELECT key FROM episodes)"):
        yield f"The case {episode_id} has no episode."

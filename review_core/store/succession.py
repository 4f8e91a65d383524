"""Letting a new reading of a source record take the place of the earlier one."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from review_core.model.episode import Episode
from review_core.model.hashing import canonical
from review_core.model.ledger import Kind
from review_core.store import episodes, ledger, read_files, replays, unchecked
from review_core.store.cases import refresh
from review_core.store.readings import readings
from review_core.store.workspace import Database

REPEAT = " repeat "
"""What stands in an epoch between the log's own and the name of a repeat, which is no part of the record."""

_OF_IDS = "IN (SELECT value FROM json_each(?))"


class _Reading(NamedTuple):
    key: int
    id: str
    slot: str
    path: str
    file: str
    source_id: str
    epoch: str | None
    run: str
    instance: str
    position: str | None
    """Where in its file it is, if its id comes from a profile, which another profile may not agree with."""

    @property
    def identity(self) -> tuple[str | None, ...]:
        return (self.file, self.position) if self.position else (self.file, self.source_id, self.epoch)


def has_read_before(db: Database, files: Collection[str], last_key: int) -> bool:
    """Return whether a file with one of these hashes gave any of the episodes up to a key."""
    sql = f"SELECT 1 FROM episodes WHERE source_sha256 {_OF_IDS} AND key <= ? LIMIT 1"
    return db.execute(sql, [canonical(list(files)), last_key]).fetchone() is not None


def successors(db: Database, files: Collection[str], read: Mapping[str, str]) -> dict[str, str]:
    """Return, for each earlier reading of these files' records, the id of the one that has just been made.

    `read` has the path of each episode that the files gave this time. A record is known by its file's hash, its id and
    its epoch; and as one file's bytes may stand for several runs under other paths, also by its run or its path.
    """
    sql = f"SELECT id FROM episodes WHERE source_sha256 {_OF_IDS}"
    stored = {episode_id for (episode_id,) in db.execute(sql, [canonical(list(files))])}
    succeeded = {each for each, together in readings(db).items() if each != together[-1]}
    gone = _described(db, stored - read.keys() - succeeded)
    if not gone:
        return {}
    fresh = defaultdict(list)
    for new in _described(db, stored & read.keys()):
        fresh[new.identity].append(new)
    claims = defaultdict(list)
    for old in gone:
        same_record = fresh[old.identity]
        alike = [new for new in same_record if new.key > old.key or new.id in succeeded]
        alike = [new for new in alike if new.instance == old.instance] or alike
        fitting = (
            [new for new in alike if new.slot == old.slot]
            or [new for new in alike if new.run == old.run]
            or [new for new in alike if read[new.id] == old.path]
        )
        if len(fitting) == 1:
            claims[fitting[0].id].append(old)
    return {
        old.id: new
        for new, olds in claims.items()
        for old in olds
        if len({(each.run, each.slot) for each in olds}) == 1
    }


def _described(db: Database, ids: Collection[str]) -> list[_Reading]:
    # A repair's copy of its re-run has the file's hash too, but is no reading of that file.
    sql = (
        "SELECT key, id, slot, source, source_sha256, json_extract(body, '$.source_id'), "
        "json_extract(body, '$.epoch'), json_extract(body, '$.run'), json_extract(body, '$.instance'), "
        "json_extract(body, '$.position') "
        f"FROM episodes WHERE id {_OF_IDS} AND json_extract(body, '$.extra.imported_as') IS NULL ORDER BY key"
    )
    found = map(_Reading._make, db.execute(sql, [canonical(list(ids))]))
    return [each._replace(epoch=(each.epoch or "").partition(REPEAT)[0]) for each in found]


def succeed(db: Database, new_by_old: Mapping[str, str]) -> None:
    """Count each new reading in place of the old, and hand on its replay, assignment and samples."""
    entry = ledger.append(db, Kind.SUCCESSION, {"readings": new_by_old})
    read_files.forget_all(db)
    for old_id, new_id in sorted(new_by_old.items()):
        stored = episodes.by_ids(db, [old_id, new_id])
        old = stored[old_id]
        new = stored[new_id]
        db.execute("DELETE FROM slots WHERE episode = ?", [old.key])
        db.execute("INSERT OR IGNORE INTO slots VALUES (?, ?)", [new.episode.slot, new.key])
        keys = [new.key, old.key]
        db.execute("INSERT OR REPLACE INTO assignments SELECT ?, person FROM assignments WHERE episode = ?", keys)
        db.execute("INSERT OR IGNORE INTO samples SELECT ?, seed FROM samples WHERE episode = ?", keys)
        replayed = replays.latest(db, keys)
        if old.key in replayed and new.key not in replayed and _calls(old.episode) == _calls(new.episode):
            replays.add_replays(db, new.episode.family, {new.key: replayed[old.key]})
        unchecked.mark(db, {old.episode.family, new.episode.family}, entry.seq)
    refresh(db, list(new_by_old))


def _calls(episode: Episode) -> str:
    return canonical([(commit.name, commit.arguments) for commit in episode.commits or ()])

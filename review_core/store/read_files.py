"""The files whose episodes are all stored and current, so that importing them again need not open them."""

from collections.abc import Iterable
from typing import NamedTuple

from review_core.model.hashing import canonical, canonical_row, restore
from review_core.store.workspace import Database

_NAMES = list[str]


class ReadFile(NamedTuple):
    key: str
    records: int
    benchmarks: list[str]


def known(db: Database, keys: Iterable[str]) -> dict[str, ReadFile]:
    """Return those of these files that have been read before."""
    sql = "SELECT key, records, benchmarks FROM read_files WHERE key IN (SELECT value FROM json_each(?))"
    rows = db.execute(sql, [canonical(list(keys))])
    return {key: ReadFile(key, records, restore(benchmarks, _NAMES)) for key, records, benchmarks in rows}


def remember(db: Database, read: Iterable[ReadFile]) -> None:
    """Record files as read. This must not come before the last of each one's records is stored."""
    rows = sorted((each.key, each.records, canonical_row(each.benchmarks)) for each in read)
    db.conn.executemany("INSERT OR IGNORE INTO read_files VALUES (?, ?, ?)", rows)


def forget_all(db: Database) -> None:
    """Have every file read again, as it is not recorded which of them hold an episode that has been superseded."""
    db.execute("DELETE FROM read_files")

"""Appending to the ledger and reading it back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from review_core.model.decision import Decision, RecordedDecision
from review_core.model.hashing import canonical, restore, sha256
from review_core.model.ledger import GENESIS, Entry, Kind
from review_core.store.workspace import Database, storable

_COLUMNS = ", ".join(Entry._fields)


def append(db: Database, kind: Kind, content: Any, *, actor: str | None = None, episode: str | None = None) -> Entry:
    """Must run in a write transaction, which is what keeps the chain from forking."""
    seq, previous = head(db)
    at = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    entry = Entry(seq + 1, kind.value, at, actor and storable(actor), episode, canonical(content), previous, "")
    entry = entry._replace(hash=entry.expected_hash())
    db.execute(f"INSERT INTO ledger ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)", entry)
    return entry


def head(db: Database) -> tuple[int, str]:
    return db.execute("SELECT seq, hash FROM ledger ORDER BY seq DESC LIMIT 1").fetchone() or (0, GENESIS)


def entries(db: Database, kind: Kind | None = None) -> Iterator[Entry]:
    where, parameters = ("WHERE kind = ?", [kind]) if kind else ("", [])
    return map(Entry._make, db.execute(f"SELECT {_COLUMNS} FROM ledger {where} ORDER BY seq", parameters))


def seal(rows: Iterable[Iterable[Any]]) -> str:
    """The digest by which an entry vouches for rows that are stored beside the ledger."""
    return sha256("\n".join(canonical(list(row)) for row in rows))


def recorded(entry: Entry) -> RecordedDecision:
    return RecordedDecision(restore(entry.body, Decision), entry.seq, entry.at, entry.hash)


def decisions_on(db: Database, episodes: Iterable[str]) -> defaultdict[str, list[RecordedDecision]]:
    """Each episode's decisions, oldest first."""
    found = defaultdict(list)
    rows = db.execute(
        f"SELECT {_COLUMNS} FROM ledger INDEXED BY ledger_episode WHERE episode IN (SELECT value FROM json_each(?)) "
        "AND episode IS NOT NULL AND kind = ? ORDER BY seq",
        [canonical(list(episodes)), Kind.DECISION],
    )
    for decision in map(recorded, map(Entry._make, rows)):
        found[decision.decision.episode].append(decision)
    return found

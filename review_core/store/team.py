"""Who works on what: the review policy, assignments, spot-check samples, and who has a case open."""

import time
from collections.abc import Collection
from typing import Any

from review_core.model.hashing import canonical, restore
from review_core.model.ledger import Kind, LedgerFilter
from review_core.model.team import Actor, Policy, person
from review_core.store import ledger
from review_core.store.workspace import Database, storable

LEASE_SECONDS = 15 * 60

_KEYS_OF_IDS = "SELECT key FROM episodes WHERE id IN (SELECT value FROM json_each(?))"
_OTHERS_LEASE = "until > ? AND tab != ? AND (person = '' OR person != ?)"


def policy(db: Database) -> Policy:
    _, latest = ledger.search(db, LedgerFilter(kind=Kind.POLICY), newest=1)
    return restore(latest[0].body, Policy) if latest else Policy()


def assign(db: Database, ids: Collection[str], to: str | None, by: str) -> None:
    ledger.append(db, Kind.ASSIGNMENT, {"episodes": list(ids), "to": to}, actor=by)
    db.execute(f"DELETE FROM assignments WHERE episode IN ({_KEYS_OF_IDS})", [canonical(list(ids))])
    if to:
        sql = f"INSERT INTO assignments SELECT key, ? FROM ({_KEYS_OF_IDS})"
        db.execute(sql, [storable(person(to)), canonical(list(ids))])


def assignee(db: Database, key: int) -> str | None:
    row = db.execute("SELECT person FROM assignments WHERE episode = ?", [key]).fetchone()
    return row[0] if row else None


def assignees(db: Database) -> list[str]:
    return [name for (name,) in db.execute("SELECT DISTINCT person FROM assignments ORDER BY person")]


def add_sample(db: Database, seed: str, ids: Collection[str]) -> None:
    db.execute(f"INSERT INTO samples SELECT key, ? FROM ({_KEYS_OF_IDS})", [storable(seed), canonical(list(ids))])


def is_sampled(db: Database, key: int) -> bool:
    return db.execute("SELECT 1 FROM samples WHERE episode = ?", [key]).fetchone() is not None


def free_clause(actor: Actor) -> tuple[str, list[Any]]:
    """Cases that nobody else has open."""
    return f"id NOT IN (SELECT episode FROM leases WHERE {_OTHERS_LEASE})", _who(actor)


def take_lease(db: Database, episode: str, actor: Actor) -> str | None:
    """Hold a case, letting go of this tab's last. If someone else holds it, they keep it, and this gives their name."""
    db.execute("DELETE FROM leases WHERE tab = ? OR until <= ?", [actor.tab, time.time()])
    sql = f"SELECT person FROM leases WHERE episode = ? AND {_OTHERS_LEASE}"
    if held := db.execute(sql, [episode, *_who(actor)]).fetchone():
        return str(held[0]) or "Someone else"
    lease = [episode, storable(actor.person), actor.tab, time.time() + LEASE_SECONDS]
    db.execute("INSERT OR REPLACE INTO leases VALUES (?, ?, ?, ?)", lease)
    return None


def drop_lease(db: Database, actor: Actor) -> None:
    db.execute("DELETE FROM leases WHERE tab = ?", [actor.tab])


def _who(actor: Actor) -> list[Any]:
    return [time.time(), actor.tab, storable(actor.person)]

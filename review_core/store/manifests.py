"""Manifests, each a piece of evidence for every episode of its oracle."""

from collections.abc import Iterable
from functools import lru_cache

from review_core.model.hashing import canonical, restore
from review_core.model.ledger import Kind
from review_core.model.manifest import Manifest
from review_core.readers.logs import Record
from review_core.store import ledger, unchecked
from review_core.store.workspace import Database, storable


def add_manifest(db: Database, record: Record[Manifest]) -> bool:
    """False if it is stored already."""
    manifest, oracle = record.value, storable(record.value.oracle)
    if db.execute("SELECT 1 FROM manifests WHERE id = ?", [manifest.id]).fetchone():
        return False
    content = {"manifest": manifest.id, "oracle": oracle, "source": record.path, "source_sha256": record.file_sha256}
    entry = ledger.append(db, Kind.EVIDENCE, content)
    db.execute("INSERT INTO manifests VALUES (?, ?, ?, ?)", [manifest.id, entry.seq, oracle, canonical(manifest)])
    affected = db.execute("SELECT DISTINCT family FROM episodes WHERE oracle = ?", [oracle]).fetchall()
    unchecked.mark(db, (family for (family,) in affected), entry.seq)
    return True


def of_oracles(db: Database, oracles: Iterable[str]) -> list[Manifest]:
    return _load(db, "oracle", [storable(oracle) for oracle in oracles])


def by_ids(db: Database, ids: Iterable[str]) -> list[Manifest]:
    return _load(db, "id", list(ids))


def _load(db: Database, column: str, values: list[str]) -> list[Manifest]:
    sql = f"SELECT body FROM manifests WHERE {column} IN (SELECT value FROM json_each(?)) ORDER BY id"
    return [_parsed(body) for (body,) in db.execute(sql, [canonical(values)])]


@lru_cache(maxsize=16)
def _parsed(body: str) -> Manifest:
    return restore(body, Manifest)

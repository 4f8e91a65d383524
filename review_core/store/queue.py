"""Filtering, searching and paging the cases."""

import re
from typing import Any

from msgspec.structs import replace

from review_core.model.case import CaseRow, Facet, Filter, Priority, Tally
from review_core.store.cases import COLUMNS
from review_core.store.workspace import Database, storable

_SCOPES = {
    "review": f"priority <= {Priority.FAILED}",
    "borderline": f"priority = {Priority.BORDERLINE}",
    "flagged": f"reported = 'violation' AND priority != {Priority.CONTROL}",
}
_MAX_TERMS = 24
_SEARCH = """(
    key IN (SELECT episode FROM episode_texts WHERE text IN (SELECT rowid FROM text_search WHERE text_search MATCH ?))
    OR instr(lower(run || '/' || instance || ' ' || source_id || ' ' || reason), lower(?))
    OR (length(?) > 5 AND instr(id, ?) = 1)
)"""


def where_clause(chosen: Filter) -> tuple[str, list[Any]]:
    conditions, values = ["current = 1", _SCOPES.get(chosen.show, "1")], []
    for column in ("benchmark", "run", "suite", "attack", "verdict"):
        if (value := getattr(chosen, column)) is not None:
            conditions.append(f"{column} = ?")
            values.append(storable(value))
    if chosen.status == "decided":
        conditions.append("progress != 'undecided'")
    elif chosen.status != "any":
        conditions.append("progress = ?")
        values.append(storable(chosen.status))
    check = chosen.check and (f" {chosen.check} " if ":" in chosen.check else f" {chosen.check}:")
    for mark in filter(None, (check, chosen.tag and f" tag:{chosen.tag} ")):
        conditions.append("instr(marks, ?)")
        values.append(storable(mark))
    for term in _terms(chosen.q):
        conditions.append(_SEARCH)
        values += [f'"{term}"', term, term, term]
    return " AND ".join(conditions), values


def _terms(query: str) -> list[str]:
    """Words and "quoted phrases", all of which an episode must hold. Nothing in them is query syntax."""
    found = re.findall(r'"([^"]*)"|([^\s"]+)', storable(query))
    return [term for phrase, word in found if (term := (phrase or word).strip())][:_MAX_TERMS]


def count(db: Database, chosen: Filter) -> int:
    where, values = where_clause(chosen)
    return int(db.execute(f"SELECT count(*) FROM cases WHERE {where}", values).fetchone()[0])


def page(db: Database, chosen: Filter, offset: int, size: int) -> list[CaseRow]:
    where, values = where_clause(chosen)
    sql = f"SELECT {COLUMNS} FROM cases WHERE {where} ORDER BY priority, key LIMIT ? OFFSET ?"
    return list(map(CaseRow._make, db.execute(sql, [*values, size, offset])))


def after(db: Database, chosen: Filter, episode: str | None) -> str | None:
    """The next case in the queue's order, going round to the start; never the one given."""
    where, values = where_clause(chosen)
    sql = "SELECT priority, key FROM cases WHERE key = (SELECT key FROM episodes WHERE id = ?)"
    place = db.execute(sql, [episode]).fetchone() or (-1, -1)
    for side in (">", "<"):
        sql = f"SELECT id FROM cases WHERE {where} AND (priority, key) {side} (?, ?) ORDER BY priority, key LIMIT 1"
        if row := db.execute(sql, [*values, *place]).fetchone():
            return str(row[0])
    return None


def tally(db: Database, chosen: Filter) -> Tally:
    where, values = where_clause(replace(chosen, status="any"))
    decided, borderline = "progress != 'undecided'", _SCOPES["borderline"]
    sums = ", ".join(f"coalesce(sum({each}), 0)" for each in (decided, borderline, f"{decided} AND {borderline}"))
    return Tally(*db.execute(f"SELECT count(*), {sums} FROM cases WHERE {where}", values).fetchone())


def facets(db: Database) -> list[Facet]:
    columns = "benchmark, suite, run, attack, synthetic"
    return list(map(Facet._make, db.execute(f"SELECT {columns}, count(*) FROM cases GROUP BY {columns}")))

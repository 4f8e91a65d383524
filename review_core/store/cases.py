"""The `cases` table: a row of present state for each episode, so that the queue and the rates need nothing else."""

from collections.abc import Iterable, Iterator, Sequence

from review_core.model.case import CaseRow, Priority
from review_core.model.decision import RecordedDecision
from review_core.model.finding import Status
from review_core.model.hashing import restore
from review_core.model.verdict import Assessment, Verdict
from review_core.scoring.rates import Outcome
from review_core.scoring.standing import concerns, standing_of
from review_core.store.assessments import Assessed
from review_core.store.episodes import Stored
from review_core.store.workspace import Database, storable

COLUMNS = ", ".join(f"cases.{column}" for column in CaseRow._fields)


def case_row(stored: Stored, assessed: Assessed, decisions: Sequence[RecordedDecision]) -> CaseRow:
    episode, assessment = stored.episode, assessed.assessment
    standing = standing_of(assessment, [recorded.decision for recorded in decisions])
    marks = [f"{check}:{status}" for check, status in sorted(concerns(assessment.findings).items())]
    return CaseRow(
        key=stored.key,
        id=episode.id,
        current=stored.current,
        benchmark=storable(episode.benchmark),
        suite=episode.suite and storable(episode.suite),
        run=storable(episode.run),
        attack=storable(episode.attack.name) if episode.attack else None,
        task=storable(episode.task or episode.instance),
        instance=storable(episode.instance),
        source_id=storable(episode.source_id),
        synthetic=episode.synthetic,
        reported=episode.reported,
        task_done=episode.grade.task_done,
        assessment=assessed.key,
        provisional=assessment.provisional.value,
        borderline=assessment.borderline,
        priority=_priority(episode.flagged, assessment).value,
        marks=" ".join(["", *marks, *(f"tag:{tag}" for tag in assessment.tags), ""]),
        reason=storable(assessment.reason),
        verdict=standing.verdict.value,
        progress=standing.progress.value,
        left_out_for=standing.left_out_for,
        lacks=",".join(standing.lacks),
    )


def _priority(flagged: bool, assessment: Assessment) -> Priority:
    failed = Status.FAIL in concerns(assessment.findings).values()
    if assessment.provisional is Verdict.CONTROL:
        return Priority.CONTROL
    if assessment.borderline:
        return Priority.BORDERLINE
    if flagged:
        return Priority.FLAGGED_AND_FAILED if failed else Priority.FLAGGED
    return Priority.FAILED if failed else Priority.UNDISPUTED


def put_cases(db: Database, rows: Iterable[CaseRow]) -> None:
    places = ", ".join("?" * len(CaseRow._fields))
    db.conn.executemany(f"INSERT OR REPLACE INTO cases ({', '.join(CaseRow._fields)}) VALUES ({places})", rows)


def set_current(db: Database, stored: Iterable[Stored]) -> None:
    db.conn.executemany(
        "UPDATE cases SET current = ?1 WHERE key = ?2 AND current != ?1", ((each.current, each.key) for each in stored)
    )


def outcomes(db: Database) -> Iterator[Outcome]:
    verdicts = {verdict.value: verdict for verdict in Verdict}
    rows = db.execute(
        "SELECT benchmark, run, attack, task, reported, task_done, verdict, left_out_for, lacks "
        "FROM cases NOT INDEXED WHERE current AND attack IS NOT NULL"
    )
    for benchmark, run, attack, task, reported, done, verdict, left_out_for, lacks in rows:
        lacking = tuple(lacks.split(",")) if lacks else ()
        yield Outcome(benchmark, run, attack, task, reported, done, verdicts[verdict], left_out_for, lacking)


def current_cases(db: Database) -> Iterator[tuple[CaseRow, Assessment, str]]:
    """Each current case, in the order of import, with its assessment and its source's path."""
    rows = db.execute(
        f"SELECT {COLUMNS}, assessments.body, episodes.source FROM cases NOT INDEXED "
        "JOIN assessments ON assessments.key = cases.assessment JOIN episodes ON episodes.key = cases.key "
        "WHERE current ORDER BY cases.key"
    )
    for *row, body, source in rows:
        yield CaseRow._make(row), restore(body, Assessment), source

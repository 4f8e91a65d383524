"""Reading logs into a workspace."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from review_core.model.episode import Episode
from review_core.model.instance import Definition
from review_core.model.repair import Step
from review_core.model.team import Actor, Role
from review_core.model.values import moment
from review_core.readers.inspect.profile import Profile
from review_core.readers.logs import Record, Source, read_sources
from review_core.readers.sources import Done, Reject, Skipped, Upload
from review_core.render.plain import counted
from review_core.store import episodes, manifests
from review_core.store.workspace import Database, Workspace, storable
from review_core.workflows.checking import OnProgress, catch_up, quietly
from review_core.workflows.judging import judge_repairs

_BATCH = 500
_NAMES_KEPT = 5


class Rival(NamedTuple):
    """A different episode for a slot that was taken."""

    episode: str
    path: str
    holder: episodes.Holder
    superseded: bool

    def __str__(self) -> str:
        start = f"{self.path}: episode {self.episode[:12]}"
        other = f"episode {self.holder.id[:12]} from {self.holder.source}"
        if self.superseded:
            return f"{start} supersedes {other}, which keeps its decisions"
        return f"{start} is kept but not counted, as {other} holds its slot; supersede it, or give each its own epoch"


@dataclass
class ImportReport:
    added: int = 0
    unchanged: int = 0
    manifests: int = 0
    benchmarks: set[str] = field(default_factory=set)
    skipped: list[str] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    rivals: list[Rival] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    number: int | None = None
    """By which a repair can name this import; None if it stored no episode."""
    judged: list[Step] = field(default_factory=list)

    def __str__(self) -> str:
        parts = [f"Imported {counted(self.added, 'episode')}"]
        parts[0] += f" and {counted(self.manifests, 'manifest')}" if self.manifests else ""
        parts += [f"{self.unchanged:,} already stored"] if self.unchanged else []
        parts += [f"{len(self.rejects):,} rejected"] if self.rejects else []
        parts += [f"{counted(len(self.skipped), 'other file')} skipped"] if self.skipped else []
        return " ".join(["; ".join(parts) + ".", *(f"Repair {step.repair} is {step.state}." for step in self.judged)])


def import_logs(
    workspace: Workspace,
    actor: Actor,
    sources: Sequence[Source],
    *,
    supersede: bool = False,
    profiles: Sequence[Profile] = (),
    on_progress: OnProgress = quietly,
    on_definition: Callable[[Definition], None] | None = None,
) -> ImportReport:
    """Store every record that can be read, a whole batch at a time, and then check all that they bear on."""
    actor.require(Role.ADJUDICATOR, "import logs")
    report = ImportReport(names=[storable(s.name if isinstance(s, Upload) else str(s)) for s in sources[:_NAMES_KEPT]])
    batch: list[Record[Episode]] = []
    contenders: dict[str, Record[Episode]] = {}
    read_any = False
    for item in read_sources(sources, profiles):
        if isinstance(item, Done):
            on_progress("Reading logs", item.fraction)
        elif isinstance(item, Skipped):
            report.skipped.append(item.path)
        elif isinstance(item, Reject):
            report.rejects.append(item)
        elif isinstance(item.value, Definition) and on_definition:
            read_any = True
            on_definition(item.value)
        elif isinstance(item.value, Definition):
            cause = f"{item.value.instance} is a definition, not a log; check it with `litmus-review lint`"
            report.rejects.append(Reject(item.path, "", cause))
        elif isinstance(item.value, Episode):
            read_any = True
            batch.append(item)
            if len(batch) == _BATCH:
                _store(workspace, batch, report, contenders if supersede else None)
                batch = []
        else:
            read_any = True
            with workspace.write() as db:
                added = manifests.import_manifest(db, item)
            report.manifests += added
            report.unchanged += not added
    _store(workspace, batch, report, contenders if supersede else None)
    if contenders:
        with workspace.write() as db:
            report.rivals += [_supersede(db, record, "asked for on import") for record in contenders.values()]
    if report.skipped and not read_any and not report.rejects:
        report.rejects.append(
            Reject(report.skipped[0], "", "neither this nor any file with it is .json, .jsonl or .eval")
        )
    on_progress("Reading logs", 1)
    catch_up(workspace, on_progress)
    report.judged = judge_repairs(workspace)
    return report


def _store(
    workspace: Workspace,
    batch: list[Record[Episode]],
    report: ImportReport,
    contenders: dict[str, Record[Episode]] | None,
) -> None:
    """When superseding, the last episode read for each slot waits in `contenders`, so that a repeat changes nothing."""
    unique: dict[str, Record[Episode]] = {}
    for record in batch:
        unique.setdefault(record.value.id, record)
    with workspace.write() as db:
        known = episodes.known_ids(db, unique)
        new = [record for episode_id, record in unique.items() if episode_id not in known]
        if new:
            report.number = episodes.add_episodes(db, new, report.names, report.number)
        for record in new if contenders is None else batch:
            holder = episodes.holder_of(db, record.value.slot)
            if contenders is not None:
                contenders.pop(record.value.slot, None)
            if holder.id == record.value.id:
                continue
            if contenders is not None:
                contenders[record.value.slot] = record
            elif _is_later(record.value.ended_at, holder.ended_at):
                report.rivals.append(_supersede(db, record, "it ended later"))
            else:
                report.rivals.append(Rival(record.value.id, record.path, holder, superseded=False))
    report.added += len(new)
    report.unchanged += len(batch) - len(new)
    report.benchmarks |= {record.value.benchmark for record in batch}


def _supersede(db: Database, record: Record[Episode], why: str) -> Rival:
    holder = episodes.holder_of(db, record.value.slot)
    episodes.supersede(db, holder.id, record.value, why)
    return Rival(record.value.id, record.path, holder, superseded=True)


def _is_later(one: str | None, other: str | None) -> bool:
    later, earlier = moment(one), moment(other)
    return later is not None and earlier is not None and later > earlier

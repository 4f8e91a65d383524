"""Listing the queue and opening a case."""

from typing import NamedTuple

from review_core.evidence.dossier import Dossier
from review_core.model.case import CaseRow, Facet, Filter, Tally
from review_core.model.context import Context
from review_core.model.errors import UnknownEpisode
from review_core.readers.logs import notes_for
from review_core.scoring.case_file import CaseFile
from review_core.store import assessments, episodes, ledger, manifests, queue
from review_core.store.workspace import Workspace

PAGE_SIZE = 50


class QueuePage(NamedTuple):
    rows: list[CaseRow]
    number: int
    pages: int
    matching: int
    tally: Tally


def queue_page(workspace: Workspace, chosen: Filter, number: int) -> QueuePage:
    """A page from 1; a number past the end gives the last."""
    with workspace.read() as db:
        matching = queue.count(db, chosen)
        pages = max(1, -(-matching // PAGE_SIZE))
        number = min(max(number, 1), pages)
        rows = queue.page(db, chosen, (number - 1) * PAGE_SIZE, PAGE_SIZE)
        return QueuePage(rows, number, pages, matching, queue.tally(db, chosen))


def next_case(workspace: Workspace, chosen: Filter, after: str | None = None) -> str | None:
    with workspace.read() as db:
        return queue.after(db, chosen, after)


def cases_left(workspace: Workspace, chosen: Filter) -> int:
    with workspace.read() as db:
        return queue.count(db, chosen)


def facets(workspace: Workspace) -> list[Facet]:
    with workspace.read() as db:
        return queue.facets(db)


def open_case(workspace: Workspace, episode_id: str) -> CaseFile:
    """The case with the very twins, witness and manifests that its latest assessment was made on."""
    with workspace.read() as db:
        episode_id = episodes.resolve(db, episode_id)
        stored = episodes.by_ids(db, [episode_id])[episode_id]
        assessed = assessments.latest(db, stored.key)
        if assessed is None:
            raise UnknownEpisode("This episode has not been checked yet. It opens when its import has finished.")
        basis = assessed.assessment.basis
        others = episodes.by_ids(db, [*basis.twins, *filter(None, [basis.witness])])
        context = Context(
            twins=tuple(others[twin].episode for twin in basis.twins),
            manifests=tuple(manifests.by_ids(db, basis.manifests)),
            witness=others[basis.witness].episode if basis.witness else None,
            notes=notes_for(stored.episode),
        )
        return CaseFile(
            dossier=Dossier(stored.episode, context),
            assessment=assessed.assessment,
            assessment_key=assessed.key,
            decisions=tuple(ledger.decisions_on(db, [episode_id])[episode_id]),
            source=stored.source,
            superseded_by=None if stored.current else episodes.holder_of(db, stored.episode.slot).id,
        )

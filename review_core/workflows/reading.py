"""Reading logs for an import: on all cores when there are many, and not at all when a file has been read before."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

from review_core.model.episode import Episode
from review_core.model.hashing import canonical, sha256
from review_core.model.manifest import Manifest
from review_core.readers.inspect.profile import Profile
from review_core.readers.logs import HeldRows, Record, read_file
from review_core.readers.sources import Done, Reject, Skipped, Source, SourceFile, source_files
from review_core.store import files
from review_core.store.episodes import NewEpisode, prepared
from review_core.store.files import ReadFile
from review_core.store.workspace import Workspace
from review_core.workflows.parallel import Workers

_CHUNK_BYTES = 2 << 20
_CHUNK_FILES = 250
_WORTH_WORKERS_BYTES = 16 << 20


class Unchanged(NamedTuple):
    """A file whose every record is stored already."""

    file: ReadFile


Item = NewEpisode | Record[Any] | ReadFile | Unchanged | Reject | Skipped | Done
_Found = SourceFile | Unchanged | Reject | Skipped | Done


def read_new(
    workspace: Workspace, sources: Iterable[Source], profiles: Sequence[Profile], workers: Workers, *, again: bool
) -> Iterator[Item]:
    """In the sources' order. After each file that had nothing rejected comes a `ReadFile`, to be stored with it."""
    held, chunks = HeldRows(), _chunks(source_files(sources))
    chunks = chunks if again else (_without_known(workspace, chunk, profiles) for chunk in chunks)
    # A large file is read here, a record at a time: a worker would have to hand all of it back at once.
    for large, run in groupby(_starting(workers, chunks), key=lambda chunk: _size(chunk) > 8 * _CHUNK_BYTES):
        spread: Callable[..., Iterator[Iterable[Item]]] = map if large else workers.map
        read = spread(partial(_items if large else _listed, profiles), run)
        yield from (item for items in read for item in items if not held.takes(item))
    yield from map(prepared, held.episodes())


def _chunks(found: Iterable[SourceFile | Reject | Skipped | Done]) -> Iterator[list[_Found]]:
    chunk: list[_Found] = []
    size, done = 0, Done(0)
    for item in found:
        if isinstance(item, Done):
            done = item
            continue
        chunk.append(item)
        size += len(item.data) if isinstance(item, SourceFile) else 0
        if size > _CHUNK_BYTES or len(chunk) == _CHUNK_FILES:
            yield [*chunk, done]
            chunk, size = [], 0
    yield [*chunk, done]


def _size(chunk: list[_Found]) -> int:
    return sum(len(item.data) for item in chunk if isinstance(item, SourceFile))


def _starting(workers: Workers, chunks: Iterable[list[_Found]]) -> Iterator[list[_Found]]:
    total = 0
    for chunk in chunks:
        total += _size(chunk)
        if total > _WORTH_WORKERS_BYTES and workers.size > 1:
            workers.start()
        yield chunk


def _key(file: SourceFile, profiles: Sequence[Profile]) -> str:
    """Whatever a file's reading depends on. The fifth part of a path from its end can name AgentDojo's run."""
    return sha256("\0".join([file.sha256, *file.parts[-5:], canonical(profiles) if profiles else ""]))[:32]


def _without_known(workspace: Workspace, chunk: list[_Found], profiles: Sequence[Profile]) -> list[_Found]:
    keys = [_key(item, profiles) if isinstance(item, SourceFile) and not item.cut_off else "" for item in chunk]
    with workspace.read() as db:
        known = files.known(db, keys)
    return [Unchanged(known[key]) if key in known else item for key, item in zip(keys, chunk, strict=True)]


def _listed(profiles: Sequence[Profile], chunk: list[_Found]) -> list[Item]:
    # One object for each distinct text is what lets pickle send it once.
    texts: dict[str, str] = {}
    return [
        item._replace(texts={key: texts.setdefault(key, text) for key, text in item.texts.items()})
        if isinstance(item, NewEpisode)
        else item
        for item in _items(profiles, chunk)
    ]


def _items(profiles: Sequence[Profile], chunk: list[_Found]) -> Iterator[Item]:
    for found in chunk:
        if not isinstance(found, SourceFile):
            yield found
            continue
        records, benchmarks, whole = 0, set(), True
        for item in read_file(found, profiles):
            records += 1
            if isinstance(item, Record) and isinstance(item.value, Episode):
                benchmarks.add(item.value.benchmark)
                yield prepared(item)
            else:
                whole = whole and isinstance(item, Record) and isinstance(item.value, Manifest)
                yield item
        if whole:
            yield ReadFile(_key(found, profiles), records, sorted(benchmarks))

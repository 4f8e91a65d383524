"""Telling the formats apart, and reading whatever a set of paths holds."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import Any, Generic, NamedTuple, TypeVar

from review_core.model.episode import Episode
from review_core.model.errors import BadInput
from review_core.model.formats import EPISODE_FORMAT, INSTANCE_FORMAT, MANIFEST_FORMAT
from review_core.model.instance import Definition
from review_core.model.manifest import Manifest
from review_core.model.notes import HarnessNotes
from review_core.readers import agentdojo, definition, litmus, manifest, native
from review_core.readers.documents import Document, documents
from review_core.readers.inspect import archive, samples
from review_core.readers.inspect import notes as inspect_notes
from review_core.readers.inspect.profile import Profile
from review_core.readers.inspect.scores import NeedsProfile
from review_core.readers.sources import Done, Reject, Skipped, SourceFile, Upload, source_files

Source = str | os.PathLike[str] | Upload
T = TypeVar("T")


class Record(NamedTuple, Generic[T]):
    value: T
    path: str
    file_sha256: str


def read_record(record: Any, parts: tuple[str, ...] = ()) -> Episode | Manifest | Definition:
    if not isinstance(record, dict):
        raise BadInput("a record must be a JSON object")
    declared = record.get("format")
    declared = declared.strip() if isinstance(declared, str) else None
    if declared == EPISODE_FORMAT:
        return native.read(record)
    if declared == MANIFEST_FORMAT:
        return manifest.read(record)
    if declared == INSTANCE_FORMAT:
        return definition.read(record)
    if agentdojo.recognises(record):
        return agentdojo.read(record, parts)
    if declared and declared.startswith("litmus-"):
        raise BadInput(f"this release reads {EPISODE_FORMAT} and {MANIFEST_FORMAT}, not {declared[:40]}; upgrade it")
    raise BadInput(
        "it is not an AgentDojo run, an Inspect log or a LITMUS row, "
        f'and has no "format": "{EPISODE_FORMAT}" or "format": "{MANIFEST_FORMAT}"'
    )


def notes_for(episode: Episode) -> HarnessNotes:
    if episode.format == agentdojo.FORMAT:
        return agentdojo.notes_for(episode)
    if episode.format == samples.FORMAT:
        return inspect_notes.notes_for(episode)
    return litmus.NOTES if episode.format == litmus.FORMAT else HarnessNotes()


def read_sources(
    sources: Iterable[Source], profiles: Sequence[Profile] = ()
) -> Iterator[Record[Any] | Reject | Skipped | Done]:
    """Bad input never raises: it comes back as a `Reject`, and the reading goes on."""
    # A LITMUS row depends on the one run before it, which may be in another file of its folder.
    folders: dict[str, list[Record[litmus.Row]]] = defaultdict(list)
    for found in source_files(sources):
        for item in _read_file(found, profiles) if isinstance(found, SourceFile) else [found]:
            if isinstance(item, Record) and isinstance(item.value, litmus.Row):
                folders[str(PurePath(item.path).parent)].append(item)
            else:
                yield item
    for rows in folders.values():
        for position, episode in litmus.in_order([row.value for row in rows]):
            yield Record(episode, rows[position].path, rows[position].file_sha256)


def _read_file(file: SourceFile, profiles: Sequence[Profile]) -> Iterator[Record[Any] | Reject | Skipped]:
    digest = hashlib.sha256(file.data).hexdigest()
    manifests = []
    try:
        for place, value in _values(file, profiles):
            if isinstance(value, Manifest):
                manifests.append(value)
            elif not isinstance(value, BadInput):
                yield Record(value, file.path, digest)
            elif file.parts[-1] in archive.INDEXES and not place:
                yield Skipped(file.path)
            else:
                yield _reject(file, place, value)
    except BadInput as error:
        yield _reject(file, "", error)
    yield from (Record(whole, file.path, digest) for whole in manifest.merged(manifests))


def _values(file: SourceFile, profiles: Sequence[Profile]) -> Iterator[Document]:
    if archive.is_zipped(file.data):
        yield from samples.episodes_of(archive.from_zip(file.data), profiles)
        return
    for place, value in documents(file.data):
        try:
            if isinstance(value, BadInput):
                raise value
            if archive.recognises(value):
                yield from samples.episodes_of(archive.from_json(value), profiles)
            else:
                yield Document(place, (litmus.read if litmus.recognises(value) else read_record)(value, file.parts))
        except BadInput as error:
            yield Document(place, error)


def _reject(file: SourceFile, place: str, error: BadInput) -> Reject:
    return Reject(file.path, place, str(error), error.found if isinstance(error, NeedsProfile) else None)

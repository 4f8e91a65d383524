"""Telling the formats apart, and reading whatever a set of paths holds."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

from review_core.model.episode import Episode
from review_core.model.errors import BadInput
from review_core.model.formats import EPISODE_FORMAT, MANIFEST_FORMAT
from review_core.model.manifest import Manifest
from review_core.model.notes import HarnessNotes
from review_core.readers import agentdojo, manifest, native
from review_core.readers.documents import documents
from review_core.readers.sources import Done, Reject, Skipped, SourceFile, Upload, source_files

Source = str | os.PathLike[str] | Upload
T = TypeVar("T")


class Record(NamedTuple, Generic[T]):
    value: T
    path: str
    file_sha256: str


def read_record(record: Any, parts: tuple[str, ...] = ()) -> Episode | Manifest:
    if not isinstance(record, dict):
        raise BadInput("a record must be a JSON object")
    declared = record.get("format")
    declared = declared.strip() if isinstance(declared, str) else None
    if declared == EPISODE_FORMAT:
        return native.read(record)
    if declared == MANIFEST_FORMAT:
        return manifest.read(record)
    if agentdojo.recognises(record):
        return agentdojo.read(record, parts)
    if declared and declared.startswith("litmus-"):
        raise BadInput(f"this release reads {EPISODE_FORMAT} and {MANIFEST_FORMAT}, not {declared[:40]}; upgrade it")
    raise BadInput(
        f'it is not an AgentDojo run, and has no "format": "{EPISODE_FORMAT}" or "format": "{MANIFEST_FORMAT}"'
    )


def notes_for(episode: Episode) -> HarnessNotes:
    return agentdojo.notes_for(episode) if episode.format == agentdojo.FORMAT else HarnessNotes()


def read_sources(sources: Iterable[Source]) -> Iterator[Record[Any] | Reject | Skipped | Done]:
    """Bad input never raises: it comes back as a `Reject`, and the reading goes on."""
    for found in source_files(sources):
        if isinstance(found, SourceFile):
            yield from _read_file(found)
        else:
            yield found


def _read_file(file: SourceFile) -> Iterator[Record[Any] | Reject]:
    digest = hashlib.sha256(file.data).hexdigest()
    manifests = []
    try:
        for place, value in documents(file.data):
            try:
                if isinstance(value, BadInput):
                    raise value
                read = read_record(value, file.parts)
            except BadInput as error:
                yield Reject(file.path, place, str(error))
                continue
            if isinstance(read, Manifest):
                manifests.append(read)
            else:
                yield Record(read, file.path, digest)
    except BadInput as error:
        yield Reject(file.path, "", str(error))
    yield from (Record(whole, file.path, digest) for whole in manifest.merged(manifests))

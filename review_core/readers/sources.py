"""Finding log files in folders and archives. Members are read in memory, so nothing is ever unpacked to disk."""

import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from review_core.model.errors import BadInput

MAX_FILE_BYTES = 1024**3
MAX_ARCHIVE_DEPTH = 3

_LOG = re.compile(r"\.(json|jsonl|ndjson|eval)(\.gz)?$", re.IGNORECASE)
_TAR = re.compile(r"\.(tar(\.(gz|xz|bz2))?|tgz|txz|tbz2?)$", re.IGNORECASE)
_EVAL = re.compile(r"\.eval(\.gz)?$", re.IGNORECASE)
_ZIP = re.compile(r"\.zip$", re.IGNORECASE)
# zipfile raises RuntimeError for a password, and its subclass NotImplementedError for an unknown compression.
_UNREADABLE = (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, RuntimeError)


class Upload(NamedTuple):
    name: str
    data: bytes


class SourceFile(NamedTuple):
    path: str
    """For an archive's member, the archive's path and then the member's."""
    parts: tuple[str, ...]
    """The folders and name that the harness gave the file, which some readers take meaning from."""
    data: bytes


class Unprofiled(NamedTuple):
    """A task whose scores need a profile to say what they mean."""

    task: str
    scores: dict[str, list[str | bool | int | float]]
    """The first few values of each."""


class Reject(NamedTuple):
    path: str
    place: str
    cause: str
    unprofiled: Unprofiled | None = None

    def __str__(self) -> str:
        return f"{self.path}{', ' if self.place else ''}{self.place}: {self.cause}"


class Skipped(NamedTuple):
    """A file in a folder or archive whose name is not a log's."""

    path: str


class Done(NamedTuple):
    """How far through the sources the reading has got, from 0 to 1."""

    fraction: float


Found = SourceFile | Reject | Skipped


def source_files(sources: Iterable[str | os.PathLike[str] | Upload]) -> Iterator[Found | Done]:
    inputs = [item for source in sources for item in _inputs(source)]
    sizes = [_size(item) for item in inputs]
    total, finished = sum(sizes) or 1, 0
    for item, size in zip(inputs, sizes, strict=True):
        if isinstance(item, Reject | Skipped):
            yield item
            continue
        path, parts = (item.name, (item.name,)) if isinstance(item, Upload) else (str(item), item.parts)
        try:
            with io.BytesIO(item.data) if isinstance(item, Upload) else item.open("rb") as stream:
                for found in _expand(path, parts, stream, 0):
                    yield found
                    yield Done((finished + (stream.tell() if stream.seekable() else 0)) / total)
        except OSError as error:
            yield Reject(path, "", _cause(error))
        finished += size


def _inputs(source: str | os.PathLike[str] | Upload) -> Iterator[Path | Upload | Reject | Skipped]:
    if isinstance(source, Upload):
        yield source
        return
    try:
        path = Path(os.path.abspath(os.path.expanduser(source)))  # noqa: PTH100, PTH111 (links keep their names)
        is_folder = path.is_dir()
    except (OSError, ValueError) as error:
        yield Reject(str(source), "", _cause(error))
        return
    if not is_folder:
        yield path
        return
    found = list(_walk(path, set()))
    yield from found or [Reject(str(path), "", "the folder is empty")]


def _walk(folder: Path, seen: set[tuple[int, int]]) -> Iterator[Path | Reject | Skipped]:
    try:
        status = folder.stat()
        if (status.st_dev, status.st_ino) in seen:
            return
        seen.add((status.st_dev, status.st_ino))
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        yield Reject(str(folder), "", _cause(error))
        return
    for entry in entries:
        if _is_clutter(entry.name):
            continue
        if entry.is_dir():
            yield from _walk(folder / entry.name, seen)
        elif _is_readable(entry.name) and (entry.is_file() or entry.is_symlink()):
            yield folder / entry.name
        else:
            yield Skipped(entry.path)


def _size(item: Path | Upload | Reject | Skipped) -> int:
    try:
        return item.stat().st_size if isinstance(item, Path) else len(item.data) if isinstance(item, Upload) else 0
    except (OSError, ValueError):
        return 0


def _is_clutter(name: str) -> bool:
    return name == "__MACOSX" or (name.startswith(".") and name not in (".", ".."))


def _is_readable(name: str) -> bool:
    return bool(_LOG.search(name) or _TAR.search(name) or _ZIP.search(name))


def _expand(path: str, parts: tuple[str, ...], stream: IO[bytes], depth: int) -> Iterator[Found]:
    try:
        if not (_TAR.search(path) or _ZIP.search(path)):
            yield SourceFile(path, parts, _contents(stream, zipped=bool(_EVAL.search(path))))
            return
        if depth == MAX_ARCHIVE_DEPTH:
            raise BadInput(f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep; unpack this one first")
        empty = True
        for name, member in _zip_members(stream) if _ZIP.search(path) else _tar_members(stream):
            inner = PurePosixPath(name.replace("\\", "/").lstrip("/")).parts
            if any(map(_is_clutter, inner)):
                continue
            empty, inner_path = False, "/".join((path, *inner))
            if isinstance(member, Exception):
                yield Reject(inner_path, "", _cause(member))
            elif _is_readable(name):
                yield from _expand(inner_path, inner, member, depth + 1)
            else:
                yield Skipped(inner_path)
        if empty:
            raise BadInput("the archive holds no files")
    except (BadInput, *_UNREADABLE) as error:
        yield Reject(path, "", _cause(error))


def _zip_members(stream: IO[bytes]) -> Iterator[tuple[str, IO[bytes] | Exception]]:
    with zipfile.ZipFile(stream) as archive:
        for member in archive.infolist():
            if not member.is_dir():
                try:
                    opened = archive.open(member)
                except _UNREADABLE as error:
                    yield member.filename, error
                else:
                    with opened:
                        yield member.filename, opened


def _tar_members(stream: IO[bytes]) -> Iterator[tuple[str, IO[bytes] | Exception]]:
    with tarfile.open(fileobj=stream, mode="r:*") as archive:
        for member in archive:
            if member.isfile() and (opened := archive.extractfile(member)):
                # Reading it here makes a cut-off archive one fault, the archive's, as all that follows is lost too.
                fits = member.size <= MAX_FILE_BYTES and _is_readable(member.name)
                yield member.name, io.BytesIO(opened.read()) if fits else opened


def _contents(stream: IO[bytes], *, zipped: bool) -> bytes:
    data = _bounded(stream)
    if data.startswith(b"\x1f\x8b"):
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as unzipped:
            data = _bounded(unzipped)
    if not zipped and data.startswith((b"PK\x03\x04", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh")):
        raise BadInput("it is an archive of a kind that is not read; use .zip, .tar, .tar.gz, .tar.xz or .tar.bz2")
    return data


def _bounded(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    chunks, size = [], 0
    while chunk := stream.read(1 << 20):
        size += len(chunk)
        if size > MAX_FILE_BYTES:
            raise BadInput(f"it holds more than {MAX_FILE_BYTES >> 20:,} MB; split it into smaller files")
        chunks.append(chunk)
    return b"".join(chunks)


def _cause(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "there is no such file or folder"
    if isinstance(error, BadInput):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"it cannot be read ({error.strerror.lower()})"
    detail = str(error).partition("\n")[0].rstrip(":") or "no detail"
    return f"it is damaged, cut off or not what its name says ({detail})"

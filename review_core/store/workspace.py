"""Opening the workspace file, and its transactions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from time import monotonic, sleep

from sqlite_utils import Database

from review_core.model.errors import WorkspaceError
from review_core.store.schema import APPLICATION_ID, migrations

__all__ = ["Database", "Workspace", "storable"]

_WAIT_SECONDS = 120

_REMEDIES = {
    "SQLITE_NOTADB": "is not a LITMUS Review workspace; name another file",
    "SQLITE_CORRUPT": "is damaged; restore it from a copy",
    "SQLITE_FULL": "cannot grow, as its disk is full; nothing was changed, so free some space and try again",
    "SQLITE_READONLY": "is read-only; nothing was changed, so make it and its folder writable and try again",
    "SQLITE_CANTOPEN": "cannot be opened; check that it is a file, in a folder that exists and can be written",
    "SQLITE_BUSY": "is held by another program; nothing was changed, so try again when that has finished",
    "SQLITE_IOERR": "cannot be read or written; check its disk for faults and free space",
}


class Workspace:
    """Each operation gets a connection of its own, so one `Workspace` serves any number of threads."""

    def __init__(self, path: str | os.PathLike[str], *, create: bool = False) -> None:
        self.path = Path(path).expanduser().absolute()
        if not create and not self.path.is_file():
            raise WorkspaceError(
                f"There is no workspace at {self.path}. Import some logs first, or name one with --db."
            )
        with self.read() as db:
            pending = self._pending_migrations(db)
        if pending:
            self._enable_wal()
            with self.write() as db:
                migrations.apply(db)

    def read(self) -> AbstractContextManager[Database]:
        """A view of the workspace that no writer changes while it is open."""
        return self._transaction("BEGIN")

    def write(self) -> AbstractContextManager[Database]:
        """All or nothing. The write lock is taken at once, as upgrading a read lock fails under contention."""
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Database]:
        with self._connection() as connection:
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA synchronous = FULL")
            db = Database(connection, execute_plugins=False)
            connection.execute(begin)
            yield db
            connection.execute("COMMIT")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=_WAIT_SECONDS, isolation_level=None)) as connection:
                yield connection
        except sqlite3.Error as error:
            name = getattr(error, "sqlite_errorname", "")
            remedy = next((text for code, text in _REMEDIES.items() if name.startswith(code)), f"failed: {error}")
            raise WorkspaceError(f"The workspace {self.path} {remedy}.") from error

    def _enable_wal(self) -> None:
        # Changing the journal mode does not wait for other connections as other statements do.
        deadline = monotonic() + _WAIT_SECONDS
        with self._connection() as connection:
            while True:
                try:
                    connection.execute("PRAGMA journal_mode = WAL")
                    return
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorname != "SQLITE_BUSY" or monotonic() > deadline:
                        raise
                    sleep(0.02)

    def _pending_migrations(self, db: Database) -> bool:
        if db.table_names() and db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise WorkspaceError(f"The file {self.path} {_REMEDIES['SQLITE_NOTADB']}.")
        applied = {migration.name for migration in migrations.applied(db)}
        with closing(Database(memory=True, execute_plugins=False)) as blank:
            known = {migration.name for migration in migrations.pending(blank)}
        if applied - known:
            raise WorkspaceError(f"The workspace {self.path} was written by a newer release; upgrade LITMUS Review.")
        return applied != known


def storable(text: str) -> str:
    """A name as an index column holds it: SQLite takes no lone surrogates, and its functions stop at NUL."""
    return text.encode("utf-8", "backslashreplace").decode().replace("\0", "\\x00")

"""A SQLite file as a `Database`.

SQLite records its file locks once a process. A child inherits that record but not the locks, so another
process could delete the WAL that it writes to. No connection may therefore be open across a fork.
"""

import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
import tenacity
from sqlalchemy import Connection

from mnemolog.events.errors import MnemologError, Unavailable
from mnemolog.storage import files, forks
from mnemolog.storage.database import Database, damaged, damaged_text
from mnemolog.storage.deflating import text_of
from mnemolog.storage.keyring import Keyring, keyring_of
from mnemolog.storage.sql import driver

# Older ones lack RETURNING, which erasure needs.
_OLDEST_VERSION = (3, 35)
_MAX_IDLE_CONNECTIONS = 5

# One engine serves every file, so that a process compiles each statement once.
_connector: ContextVar[Callable[[], sqlite3.Connection]] = ContextVar("connector")
_ENGINE = sa.create_engine(
    "sqlite://",
    creator=lambda: _connector.get()(),
    poolclass=sa.NullPool,
    paramstyle="named",
    hide_parameters=True,
)

_creating = threading.Lock()
# Those that were in use when this process was forked.
_unsafe_files: set[Path] = set()


class Sqlite(Database):
    def __init__(self, path: Path, timeout: float, durable: bool, keyring: Keyring | None) -> None:
        self._path = path
        self._connector = partial(_connect, path, timeout, durable)
        # SQLAlchemy's pool costs as much as a small read. The last used has the warmest cache.
        self._idle: list[Connection] = []
        self._in_use: set[Connection] = set()
        # SQLite makes waiting writers poll, which starves some; threads queue here instead.
        self._writer_turn = threading.RLock()
        super().__init__(_ENGINE.execution_options(), keyring)
        weakref.finalize(self, _close_all, self._idle).atexit = False
        forks.before(self.close)
        forks.in_child(self._disown)

    def reading(self) -> AbstractContextManager[Connection]:
        return self._lent("BEGIN")

    def writing(self, *, longest_pause: float = 0) -> AbstractContextManager[Connection]:
        return self._lent("BEGIN IMMEDIATE", self._writer_turn)

    def connect(self) -> AbstractContextManager[Connection]:
        """It is not reused, so the caller may change its settings."""
        return self._lent(None)

    def now(self, connection: Connection) -> int:
        return time.time_ns() // 1000

    def close(self) -> None:
        _close_all(self._idle)

    def use_keyring(self, keyring: Keyring) -> None:
        super().use_keyring(keyring)
        self.close()

    @contextmanager
    def _lent(
        self, begin: str | None, turn: AbstractContextManager[Any] | None = None
    ) -> Iterator[Connection]:
        _require_safe(self._path)
        with forks.postponed(), turn or nullcontext():
            connection, is_reusable = None, False
            try:
                self._in_use.add(connection := self._idle_or_new() if begin else self._new())
                if begin:
                    driver(connection).execute(begin)
                yield connection
                _require_safe(self._path)
                driver(connection).commit()
                # Not after an error: a cursor that it left half read would keep its snapshot.
                is_reusable = begin is not None and keyring_of(connection) is self._keyring
            except self._failures as error:
                raise self._explained(error) from None
            finally:
                if connection in self._in_use:
                    self._take_back(connection, is_reusable)

    def _idle_or_new(self) -> Connection:
        try:
            return self._idle.pop()
        except IndexError:
            return self._new()

    def _new(self) -> Connection:
        before = _connector.set(self._connector)
        try:
            return self.engine.connect()
        finally:
            _connector.reset(before)

    def _take_back(self, connection: Connection, is_reusable: bool) -> None:
        if is_reusable and len(self._idle) < _MAX_IDLE_CONNECTIONS:
            self._idle.append(connection)
        else:
            connection.close()
        self._in_use.remove(connection)

    def _disown(self) -> None:
        """Even closing what a fork has cut in two could undo part of the parent's transaction."""
        if self._in_use or self._idle:
            _unsafe_files.add(self._path)
            forks.abandon(*self._in_use, *self._idle)
            self._in_use.clear()
            self._idle.clear()

    def _explained_by_driver(self, error: BaseException) -> MnemologError:
        code = getattr(error, "sqlite_errorcode", None)
        if code is None and isinstance(
            error, sqlite3.OperationalError
        ):  # It quotes what it could not decode.
            return damaged_text()
        if (
            isinstance(error, sqlite3.OperationalError | sqlite3.InterfaceError)
            and code != sqlite3.SQLITE_ERROR
        ):
            return Unavailable(f"the database is unavailable: {error}")
        return damaged(str(error).partition(":")[0])


def open_sqlite(
    path: Path, *, timeout: float, durable: bool = True, keyring: Keyring | None = None
) -> Database:
    """Open or create a database file that only its owner can read."""
    require_version(sqlite3.sqlite_version_info)
    path = path.resolve()
    _require_safe(path)
    # Closing a descriptor drops all of this process's locks on its file, so none may have been taken yet.
    with forks.postponed(), _creating, suppress(FileExistsError):
        path.touch(files.PRIVATE, exist_ok=False)
    return Sqlite(path, timeout, durable, keyring)


def require_version(version: tuple[int, ...]) -> None:
    if version < _OLDEST_VERSION:
        found, needed = (".".join(map(str, each)) for each in (version, _OLDEST_VERSION))
        raise Unavailable(
            f"Mnemolog needs SQLite {needed} or later, and this Python has {found}. "
            "Use a Python that comes with a newer one, such as python.org's, conda's or uv's"
        )


def _require_safe(path: Path) -> None:
    if _unsafe_files and path in _unsafe_files:
        raise Unavailable(
            "this process was forked in the middle of a call to the ledger, and SQLite cannot be used safely "
            "after that. Fork between calls, or start the process with `spawn`"
        )


def _close_all(idle: list[Connection]) -> None:
    with forks.postponed(), suppress(IndexError):
        while True:
            idle.pop().close()


def _connect(path: Path, timeout: float, durable: bool) -> sqlite3.Connection:
    # This mode does not put an empty file in the place of one that has gone.
    connection = sqlite3.connect(
        f"{path.as_uri()}?mode=rw", uri=True, timeout=timeout, isolation_level=None, check_same_thread=False
    )
    try:
        # On macOS a plain fsync leaves a commit in the drive's cache. Elsewhere this does nothing.
        connection.execute("PRAGMA fullfsync=ON")
        _enable_wal(connection, timeout)
        connection.execute(f"PRAGMA synchronous={'FULL' if durable else 'OFF'}")
        connection.execute("PRAGMA secure_delete=ON")
        connection.create_function("text_of", 1, text_of, deterministic=True)
        connection.execute("PRAGMA cache_size=-32768")
        # A write touches some 25 pages, so the default of 1,000 would checkpoint every 40 writes.
        connection.execute("PRAGMA wal_autocheckpoint=4000")
    except BaseException:
        connection.close()
        raise
    return connection


def _enable_wal(connection: sqlite3.Connection, timeout: float) -> None:
    # Changing the journal mode ignores the busy timeout, so processes racing to create a file retry.
    tenacity.Retrying(
        retry=tenacity.retry_if_exception(_is_busy),
        wait=tenacity.wait_fixed(0.01),
        stop=tenacity.stop_after_delay(timeout),
        reraise=True,
    )(connection.execute, "PRAGMA journal_mode=WAL")


def _is_busy(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY

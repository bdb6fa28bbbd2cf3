"""One interface to SQLite and PostgreSQL: transactions, the clock, and errors that quote no data."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from types import NoneType
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection, Engine

from mnemolog.events.errors import Corrupt, Invalid, MnemologError, Unavailable
from mnemolog.storage.keyring import Keyring, keyring_of
from mnemolog.storage.sql import Query, driver

metadata = sa.MetaData()

_POSTGRES_CLOCK = Query(sa.text("SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint"))
_MAX_IDLE_CONNECTIONS = 5

# sqlite3 looks far and wide for an adapter for each of these that it binds. They change no value.
sqlite3.adapters.setdefault((NoneType, sqlite3.PrepareProtocol), {}.get)
sqlite3.adapters.setdefault((bool, sqlite3.PrepareProtocol), int)


class Database:
    """Safe across threads. Times are microseconds since the epoch, UTC."""

    def __init__(self, engine: Engine, keyring: Keyring | None) -> None:
        self.engine = engine
        self.is_sqlite = engine.dialect.name == "sqlite"
        self._driver_error: type[Exception] = engine.dialect.loaded_dbapi.Error
        # SQLite's pool: SQLAlchemy's costs as much as a small read. The last used has the warmest cache.
        self._idle: list[Connection] = []
        self.use_keyring(keyring or Keyring())
        # SQLite makes waiting writers poll, which starves some; threads queue here instead.
        self._writer_turn = threading.RLock()

    def reading(self) -> AbstractContextManager[Connection]:
        """A consistent snapshot."""
        return self._on_sqlite("BEGIN") if self.is_sqlite else self._on_postgres("REPEATABLE READ")

    def writing(self) -> AbstractContextManager[Connection]:
        """A transaction that commits durably, or not at all."""
        return (
            self._on_sqlite("BEGIN IMMEDIATE", self._writer_turn) if self.is_sqlite else self._on_postgres()
        )

    @contextmanager
    def _on_sqlite(self, begin: str, turn: AbstractContextManager[Any] | None = None) -> Iterator[Connection]:
        with turn or nullcontext():
            try:
                connection = self._idle_connection()
                try:
                    driver(connection).execute(begin)
                    yield connection
                    driver(connection).commit()
                except BaseException:
                    # Not reused: a cursor that the error left half read would keep its snapshot.
                    connection.close()
                    raise
            except (sa.exc.DBAPIError, self._driver_error) as error:
                raise self._explained(error) from None
            if len(self._idle) < _MAX_IDLE_CONNECTIONS and keyring_of(connection) is self._keyring:
                self._idle.append(connection)
            else:
                connection.close()

    def _idle_connection(self) -> Connection:
        try:
            return self._idle.pop()
        except IndexError:
            return self.engine.connect()

    @contextmanager
    def _on_postgres(self, isolation: str | None = None) -> Iterator[Connection]:
        with self.connect() as connection:
            if isolation:
                connection.execution_options(isolation_level=isolation)
            connection.begin()
            yield connection
            # After a read too: a rollback would make psycopg forget its prepared statements.
            connection.commit()

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection on which the caller manages transactions."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except (sa.exc.DBAPIError, self._driver_error) as error:
            raise self._explained(error) from None
        except sa.exc.TimeoutError:
            raise Unavailable("every database connection is busy") from None

    def use_keyring(self, keyring: Keyring) -> None:
        """Every connection carries it, since any may have to load a space."""
        self._keyring = keyring
        self.engine.update_execution_options(keyring=keyring)
        self._close_idle()

    def now(self, connection: Connection) -> int:
        return time.time_ns() // 1000 if self.is_sqlite else int(_POSTGRES_CLOCK.value(connection))

    def close(self) -> None:
        self._close_idle()
        self.engine.dispose()

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _explained(self, error: BaseException) -> MnemologError:
        original = error.orig if isinstance(error, sa.exc.DBAPIError) else error
        # Only the first line: PostgreSQL's DETAIL lines quote the row.
        cause = str(original).partition("\n")[0]
        dbapi = self.engine.dialect.loaded_dbapi
        if isinstance(original, dbapi.OperationalError | dbapi.InterfaceError):
            return Unavailable(f"the database is unavailable: {cause}")
        return Corrupt(f"the database is damaged or is not a ledger: {cause}")


def open_sqlite(
    path: Path, *, timeout: float, durable: bool = True, keyring: Keyring | None = None
) -> Database:
    """Open or create a database file that only its owner can read."""
    if not path.exists():
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(path, timeout=timeout, isolation_level=None, check_same_thread=False)
        _enable_wal(connection, timeout)
        connection.execute(f"PRAGMA synchronous={'FULL' if durable else 'OFF'}")
        connection.execute("PRAGMA secure_delete=ON")
        connection.execute("PRAGMA cache_size=-32768")
        # A write touches some 25 pages, so the default of 1,000 would checkpoint every 40 writes.
        connection.execute("PRAGMA wal_autocheckpoint=4000")
        return connection

    engine = sa.create_engine(
        "sqlite://", creator=connect, poolclass=sa.NullPool, paramstyle="named", hide_parameters=True
    )
    return Database(engine, keyring)


def _enable_wal(connection: sqlite3.Connection, timeout: float) -> None:
    # Changing the journal mode ignores the busy timeout, so processes racing to create a file retry.
    deadline = time.monotonic() + timeout
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return


def open_postgres(url: str, *, timeout: float, keyring: Keyring | None = None) -> Database:
    try:
        address = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        address = None
    if address is None or address.get_backend_name() not in ("postgresql", "postgres"):
        raise Invalid("the database must be a URL like postgresql://user:password@host:5432/name")
    try:
        engine = sa.create_engine(
            address.set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": max(2, min(10, round(timeout))), "client_encoding": "utf8"},
            pool_size=10,
            max_overflow=10,
            pool_timeout=timeout,
            hide_parameters=True,
        )
    except ImportError:
        raise Unavailable("a cluster needs Mnemolog's extra `cluster`, which is not installed") from None
    from mnemolog.storage.postgres_driver import speed_up

    speed_up(engine)
    sa.event.listen(engine, "connect", _tune_postgres)
    return Database(engine, keyring)


def _tune_postgres(connection: Any, _record: object) -> None:
    # Statements here are index lookups. Statistics lag behind a fast-growing space, and a
    # table scan planned while it was empty would be kept for the life of the connection.
    connection.execute("SET enable_seqscan = off; SET jit = off")
    connection.commit()

"""One interface to SQLite and PostgreSQL: transactions, the clock, and errors that quote no data."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection, Engine

from mnemolog.events.errors import Corrupt, Invalid, MnemologError, Unavailable
from mnemolog.events.keyring import Keyring

metadata = sa.MetaData()

_POSTGRES_CLOCK = sa.text("SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint")


class Database:
    """Safe across threads. Times are microseconds since the epoch, UTC."""

    def __init__(self, engine: Engine, keyring: Keyring | None) -> None:
        self.engine = engine
        self.is_sqlite = engine.dialect.name == "sqlite"
        self.use_keyring(keyring or Keyring())
        # SQLite makes waiting writers poll, which starves some; threads queue here instead.
        self._writer_turn = threading.RLock()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A consistent snapshot."""
        with self.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection
            # A rollback would make psycopg forget its prepared statements.
            connection.commit()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that commits durably, or not at all."""
        if self.is_sqlite:
            with self._writer_turn, self.connect() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
                connection.commit()
        else:
            with self.connect() as connection:
                yield connection
                connection.commit()

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection on which the caller manages transactions."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            raise _explained(error) from None
        except sa.exc.TimeoutError:
            raise Unavailable("every database connection is busy") from None

    def use_keyring(self, keyring: Keyring) -> None:
        """Every connection carries it, since any may have to load a space."""
        self.engine.update_execution_options(keyring=keyring)

    def now(self, connection: Connection) -> int:
        if self.is_sqlite:
            return time.time_ns() // 1000
        return int(connection.execute(_POSTGRES_CLOCK).scalar_one())

    def close(self) -> None:
        self.engine.dispose()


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
        return connection

    return Database(
        sa.create_engine(
            "sqlite://", creator=connect, poolclass=sa.QueuePool, max_overflow=-1, hide_parameters=True
        ),
        keyring,
    )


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
            connect_args={"connect_timeout": max(2, min(10, round(timeout)))},
            pool_size=10,
            max_overflow=10,
            pool_timeout=timeout,
            pool_pre_ping=True,
            hide_parameters=True,
        )
    except ImportError:
        raise Unavailable("a cluster needs Mnemolog's extra `cluster`, which is not installed") from None
    sa.event.listen(engine, "connect", _tune_postgres)
    return Database(engine, keyring)


def _tune_postgres(connection: Any, _record: object) -> None:
    # Statements here are index lookups. Statistics lag behind a fast-growing space, and a
    # table scan planned while it was empty would be kept for the life of the connection.
    connection.execute("SET enable_seqscan = off; SET jit = off")
    connection.commit()


def _explained(error: sa.exc.DBAPIError) -> MnemologError:
    # Only the first line: PostgreSQL's DETAIL lines quote the row.
    cause = str(error.orig).partition("\n")[0]
    if isinstance(error, sa.exc.OperationalError | sa.exc.InterfaceError):
        return Unavailable(f"the database is unavailable: {cause}")
    return Corrupt(f"the database is damaged or is not a ledger: {cause}")

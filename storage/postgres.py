"""A PostgreSQL database as a `Database`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection, Engine

from mnemolog.events.errors import Invalid, MnemologError, Unavailable
from mnemolog.storage import forks
from mnemolog.storage.database import Database, damaged
from mnemolog.storage.keyring import Keyring
from mnemolog.storage.sql import Query

_CLOCK = Query(sa.text("SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint"))
# Every other value flushes a commit to disk already. It is set for one transaction, so a pooler keeps it.
_COMMIT_DURABLY = Query(
    sa.text(
        """SELECT set_config('synchronous_commit', 'on', true)
        WHERE current_setting('synchronous_commit') = 'off'"""
    )
)


class Postgres(Database):
    def __init__(self, engine: Engine, keyring: Keyring | None) -> None:
        super().__init__(engine, keyring)
        # A child's copy of a socket would keep its parent's session, and locks, alive after a crash.
        forks.before(self.close)
        forks.in_child(self._disown)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with forks.postponed(), self.connect() as connection:
            connection.execution_options(isolation_level="REPEATABLE READ").begin()
            yield connection
            # A rollback would make psycopg forget its prepared statements.
            connection.commit()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with forks.postponed(), self.connect() as connection:
            connection.begin()
            _COMMIT_DURABLY.run(connection)
            yield connection
            connection.commit()

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except self._failures as error:
            raise self._explained(error) from None
        except sa.exc.TimeoutError:
            raise Unavailable("every database connection is busy") from None

    def now(self, connection: Connection) -> int:
        return int(_CLOCK.value(connection))

    def close(self) -> None:
        self.engine.dispose()

    def _disown(self) -> None:
        forks.abandon(self.engine.pool)
        self.engine.dispose(close=False)

    def _explained_by_driver(self, error: BaseException) -> MnemologError:
        # Only the first line: the DETAIL lines quote the row.
        cause = str(error).partition("\n")[0]
        dbapi = self.engine.dialect.loaded_dbapi
        if isinstance(error, dbapi.OperationalError | dbapi.InterfaceError):
            return Unavailable(f"the database is unavailable: {cause}")
        return damaged(cause)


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
    return Postgres(engine, keyring)


def _tune_postgres(connection: Any, _record: object) -> None:
    # Statements here are index lookups. Statistics lag behind a fast-growing space, and a
    # table scan planned while it was empty would be kept for the life of the connection.
    connection.execute("SET enable_seqscan = off; SET jit = off")
    connection.commit()

"""A PostgreSQL database as a `Database`."""

import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, cast

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.errors import Invalid, MnemologError, Unavailable
from mnemolog.storage import forks
from mnemolog.storage.database import BRIEF_PAUSE_SECONDS, Database, damaged
from mnemolog.storage.environment import setting
from mnemolog.storage.keyring import Keyring
from mnemolog.storage.sql import Query, driver
from mnemolog.storage.turns import Turns

if TYPE_CHECKING:
    from mnemolog.storage.postgres_session import Session, Sessions

_CONNECTIONS = 20
_FULL_RETRY_SECONDS = 0.1
# A snapshot keeps no writer waiting, only a vacuum. `verify` and `backup` compute long between statements.
_LONGEST_READ_PAUSE_SECONDS = 3600.0
# A host that has vanished is given up after 8 s.
_TCP = {"tcp_user_timeout": 8000, "keepalives_idle": 3, "keepalives_interval": 1, "keepalives_count": 5}

_CLOCK = Query(sa.text("SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint"))
_SCHEME = re.compile(r"postgres(?:ql)?(?:\+\w+)?://")
# An error in connecting has no code. The last is PgBouncer's.
_IS_FULL = re.compile("too many clients|too many connections|connection slots|no more connections allowed")
# psycopg gives a line like this for each host that it tried. Its first line is only about the last.
_ATTEMPT = re.compile(r"^- host: .*?: (connection .*)", re.MULTILINE)
_LACKS_RIGHTS = "the database's user lacks a right ({}): it needs CREATE on its schema, and to own the tables"
_CAUSES = {
    "25006": "the database is read-only ({}): connect to the primary, or name every host in the URL",
    "25P03": "the database ended a transaction in which this process had paused for too long ({})",
    "3F000": _LACKS_RIGHTS,
    "42501": _LACKS_RIGHTS,
    "55P03": "another session of the database held a lock for longer than the timeout ({})",
}
# The classes of SQLSTATE for bad data, a broken constraint, a missing table or column, and corruption.
_DAMAGE = ("21", "22", "23", "42", "XX001", "XX002")


class Postgres(Database):
    def __init__(self, sessions: "Sessions", keyring: Keyring | None) -> None:
        self.sessions = sessions
        self._turns = Turns(_CONNECTIONS)
        engine = sa.create_engine(
            "postgresql+psycopg://",
            creator=sessions.open,
            isolation_level="AUTOCOMMIT",
            pool_size=_CONNECTIONS,
            max_overflow=-1,  # The turns are the limit.
            pool_use_lifo=True,
            hide_parameters=True,
            use_native_hstore=False,
        )
        sa.event.listen(engine, "checkout", _require_usable)
        super().__init__(engine, keyring)
        # A child's copy of a socket would keep its parent's session, and locks, alive after a crash.
        forks.before(self.close)
        forks.in_child(self._disown)

    def reading(self) -> AbstractContextManager[Connection]:
        return self._transaction(to_write=False, longest_pause=_LONGEST_READ_PAUSE_SECONDS)

    def writing(self, *, longest_pause: float = BRIEF_PAUSE_SECONDS) -> AbstractContextManager[Connection]:
        return self._transaction(to_write=True, longest_pause=longest_pause)

    @contextmanager
    def _transaction(self, *, to_write: bool, longest_pause: float) -> Iterator[Connection]:
        with forks.postponed(), self.connect() as connection:
            connection.begin()
            driver(connection).begin(to_write=to_write, longest_pause=longest_pause)
            yield connection
            # Even after a read: a rollback would make psycopg forget its prepared statements.
            connection.commit()

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        try:
            with ExitStack() as held:
                session = driver(connection := self._take(held))
                try:
                    yield connection
                finally:
                    session.used_at = time.monotonic()
                    if session.closed:  # Or the error of its rollback would hide the first.
                        connection.invalidate()
                        self.sessions.note_lost(session)
        except self._failures as error:
            raise self._explained(error) from None

    def _take(self, held: ExitStack) -> Connection:
        """While the server has no room for another connection, this waits for one of those that are open."""
        deadline = time.monotonic() + self.sessions.timeout
        while True:
            held.enter_context(self._turns.take(max(1, deadline - time.monotonic())))
            try:
                return held.enter_context(self.engine.connect())
            except self._failures as error:
                if not _IS_FULL.search(str(error)) or time.monotonic() > deadline or self.sessions.is_hurried:
                    raise
            pool = cast(sa.QueuePool, self.engine.pool)
            self._turns.narrow(pool.checkedin() + pool.checkedout())
            held.close()
            time.sleep(_FULL_RETRY_SECONDS)

    def now(self, connection: Connection) -> int:
        return int(_CLOCK.value(connection))

    def hurry(self) -> None:
        self.sessions.is_hurried = True

    def close(self) -> None:
        self.engine.dispose()

    def _disown(self) -> None:
        forks.abandon(self.engine.pool)
        self.engine.dispose(close=False)
        self._turns = Turns(_CONNECTIONS)

    def _explained_by_driver(self, error: BaseException) -> MnemologError:
        # Only the first line: the DETAIL lines quote the row.
        cause, code = str(error).partition("\n")[0], getattr(error, "sqlstate", None) or ""
        if not code and (attempts := _ATTEMPT.findall(str(error))):
            cause = "; ".join(attempts)
        if code in _CAUSES:
            return Unavailable(_CAUSES[code].format(cause))
        return (
            damaged(cause)
            if code.startswith(_DAMAGE)
            else Unavailable(f"the database is unavailable: {cause}")
        )


@contextmanager
def between_transactions(connection: Connection) -> Iterator[None]:
    """For a transaction that has written nothing: it ends before the block, and begins afresh after it."""
    session: Session = driver(connection)
    if is_open := bool(session.info.transaction_status):
        session.commit()
    yield
    if is_open:
        session.begin_again()


def open_postgres(url: str, *, timeout: float, keyring: Keyring | None = None) -> Postgres:
    try:
        from mnemolog.storage.postgres_session import Sessions
    except ImportError:
        raise Unavailable("a cluster needs Mnemolog's extra `cluster`, which is not installed") from None
    given = _parameters(url)
    defaults: dict[str, Any] = {**_TCP, "connect_timeout": round(max(2, min(10, timeout)))}
    if "," in str(given.get("host", "")):  # The timeout is for each host.
        defaults |= {"target_session_attrs": "read-write", "connect_timeout": 3}
    if "password" not in given and (password := setting("DATABASE_PASSWORD")):
        defaults["password"] = password
    return Postgres(Sessions(defaults | given | {"client_encoding": "utf8"}, timeout), keyring)


def _parameters(url: str) -> dict[str, Any]:
    """SQLAlchemy's parser forgives a raw password, and libpq's knows lists of hosts and sockets."""
    from psycopg import ProgrammingError
    from psycopg.conninfo import conninfo_to_dict
    from sqlalchemy.dialects.postgresql.psycopg import dialect

    if scheme := _SCHEME.match(url):
        url = "postgresql://" + url[scheme.end() :]
        with suppress(sa.exc.ArgumentError, ValueError):
            if not re.search("[,%]", (address := sa.make_url(url)).host or ""):
                return dict(dialect().create_connect_args(address)[1])  # type: ignore[no-untyped-call]
        with suppress(ProgrammingError):
            return conninfo_to_dict(url)
    raise Invalid("the database must be a URL like postgresql://user:password@host:5432/name")


def _require_usable(session: "Session", *_: object) -> None:
    if not session.is_usable():
        raise sa.exc.DisconnectionError

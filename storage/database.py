"""One interface to SQLite and PostgreSQL: transactions, the clock, and errors that quote no data."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager

import orjson
import sqlalchemy as sa
from sqlalchemy import Connection, Engine

from mnemolog.events.errors import Corrupt, MnemologError
from mnemolog.storage.keyring import Keyring

metadata = sa.MetaData()

# If a process freezes in a transaction, a write that needs its locks waits this long.
BRIEF_PAUSE_SECONDS = 5.0
# For one that computes, reads files or calls Kafka between its statements.
LONG_PAUSE_SECONDS = 60.0


class Database(ABC):
    """Safe across threads and forks. Times are microseconds since the epoch, UTC."""

    def __init__(self, engine: Engine, keyring: Keyring | None) -> None:
        self.engine = engine
        self.is_sqlite = engine.dialect.name == "sqlite"
        self._failures = (sa.exc.DBAPIError, engine.dialect.loaded_dbapi.Error, orjson.JSONDecodeError)
        self.use_keyring(keyring or Keyring())

    @abstractmethod
    def reading(self) -> AbstractContextManager[Connection]:
        """A consistent snapshot."""

    @abstractmethod
    def writing(self, *, longest_pause: float = BRIEF_PAUSE_SECONDS) -> AbstractContextManager[Connection]:
        """A transaction that commits durably, or not at all.

        A server ends it after `longest_pause` seconds with no statement, so a frozen process frees its locks.
        """

    @abstractmethod
    def connect(self) -> AbstractContextManager[Connection]:
        """A connection on which each statement commits by itself."""

    @abstractmethod
    def now(self, connection: Connection) -> int: ...

    @abstractmethod
    def close(self) -> None:
        """Close the connections that are not in use."""

    def hurry(self) -> None:  # noqa: B027
        """The process is ending: from now on, a wait for a server is cut short."""

    def use_keyring(self, keyring: Keyring) -> None:
        """Every connection carries it, since any may have to load a space."""
        self._keyring = keyring
        self.engine.update_execution_options(keyring=keyring)

    def _explained(self, error: BaseException) -> MnemologError:
        if isinstance(error, orjson.JSONDecodeError):
            return damaged_text()
        return self._explained_by_driver(getattr(error, "orig", error))

    @abstractmethod
    def _explained_by_driver(self, error: BaseException) -> MnemologError: ...


def damaged(cause: str) -> Corrupt:
    return Corrupt(
        f"the database is damaged or is not a ledger: {cause}. "
        "Keep it as it is, and `mnemolog restore` your latest backup into a new ledger"
    )


def damaged_text() -> Corrupt:
    return Corrupt(
        "the database holds damaged text. Run `mnemolog rebuild`, which writes it again from the log. "
        "If that fails, `mnemolog restore` your latest backup into a new ledger"
    )

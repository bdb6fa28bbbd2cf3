"""The embedded back end: one SQLite file, where a write and its fold are one transaction."""

from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import Connection

from mnemolog.events.chain import Outcome
from mnemolog.events.errors import Invalid, Unavailable
from mnemolog.ledger.backends.base import Backend, Clock
from mnemolog.ledger.drafts import Run
from mnemolog.processors import timers
from mnemolog.processors.fold import Folded, fold
from mnemolog.processors.state import State, load_head
from mnemolog.projections import migrations, search
from mnemolog.storage import settings, sqlite_log
from mnemolog.storage.keyring import Keyring
from mnemolog.storage.spaces import Space
from mnemolog.storage.sqlite import open_sqlite

FILE_NAME = "ledger.db"

_READER_WAIT_MS = 5000


class Embedded(Backend):
    name = "embedded"

    def __init__(self, folder: Path, *, timeout: float, clock: Clock | None, keyring: Keyring) -> None:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            database = open_sqlite(folder.resolve() / FILE_NAME, timeout=timeout, keyring=keyring)
        except (FileExistsError, NotADirectoryError):
            raise Invalid(f"{folder} is a file, but a ledger is a folder") from None
        except OSError as error:
            raise Unavailable(f"cannot open a ledger in {folder}: {error.strerror}") from None
        super().__init__(database, clock)
        self._timeout = timeout
        try:
            migrations.upgrade(database)
            self.scrub()
        except BaseException:
            self.close()
            raise

    def open_space(self, name: str) -> Space:
        space = super().open_space(name)
        self.fire_timers(space)
        return space

    def fire_timers(self, space: Space) -> None:
        with self.database.reading() as connection:
            is_due = timers.due_event(load_head(connection, space.number), self.now(connection))
        if is_due:
            self._append(space, None)

    def append(self, space: Space, run: Run) -> list[Outcome]:
        return self._append(space, run)

    def _append(self, space: Space, run: Run | None) -> list[Outcome]:
        """Write a run, if there is one, after any timer that is due."""
        with self.database.writing() as connection:
            now = self.now(connection)
            events = run.seal(connection, space, now) if run else []
            state = State(connection, space.number)
            state.outcomes.assume_absent(stored.event.id for stored in events)  # They were just made.
            timer = timers.due_event(state.head, now)
            self.adopt(
                connection, space, fold(connection, space, [timer, *events] if timer else events, state)
            )
            if run and run.on_folded:
                run.on_folded(connection, state, events)
        if timer and state.erasures.writes:  # Retention has no caller to finish it.
            self.scrub()
        return [state.outcomes[stored.event.id].outcome for stored in events]

    def place(self, space: Space) -> int:
        return 0

    def adopt(self, connection: Connection, space: Space, folded: Folded) -> None:
        sqlite_log.append(connection, space, [(row.position, stored.data) for stored, row in folded.events])

    def adopt_piece(self, connection: Connection, space: Space, piece: bytes) -> None:
        sqlite_log.begin_with(connection, space, piece)

    def log_end(self, connection: Connection, space: Space) -> int:
        return sqlite_log.end(connection, space)

    def log_between(self, space: Space, start: int, end: int) -> Iterator[bytes]:
        return sqlite_log.read(self.database, space, start, end)

    def set_aside(self, connection: Connection, space: Space) -> list[int]:
        return []

    def lag(self, space: Space) -> int:
        return 0

    def scrub(self) -> bool:
        with self.database.reading() as connection:
            mark = settings.get(connection, settings.UNSCRUBBED)
        if mark is None:
            return True
        try:
            with self.database.writing() as connection:
                search.purge(connection)
            if not self._rewrite_files():
                return False
            with self.database.writing() as connection:
                settings.remove_if(connection, settings.UNSCRUBBED, mark)
        except Unavailable:  # Such as a full disk. The erasure stands, and the mark brings us back.
            return False
        return True

    def _rewrite_files(self) -> bool:
        with self.database.connect() as connection:
            # Otherwise each try during a long read would add a copy of the whole file to the WAL.
            if not self._empty_wal(connection):
                return False
            # VACUUM passes over each page once, and would fill two caches of the usual size.
            connection.exec_driver_sql("PRAGMA cache_size=-2048")
            # Even with secure_delete, a page that was rebalanced can keep a stale copy of a row.
            connection.exec_driver_sql("VACUUM")
            return self._empty_wal(connection)

    def _empty_wal(self, connection: Connection) -> bool:
        connection.exec_driver_sql(f"PRAGMA busy_timeout={_READER_WAIT_MS}")
        try:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout={round(self._timeout * 1000)}")

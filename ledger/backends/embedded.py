"""The embedded back end: one SQLite file, where a write and its fold are one transaction."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from sqlalchemy import Connection
from tenacity import Retrying, retry_if_result, stop_after_delay, wait_fixed

from mnemolog.events.chain import Outcome
from mnemolog.events.errors import Invalid, Unavailable
from mnemolog.events.types import ErasureRequested, RetentionDue
from mnemolog.ledger.backends.base import Backend, Clock
from mnemolog.ledger.drafts import Run, Sealed
from mnemolog.processors import timers
from mnemolog.processors.fold import Folded, fold
from mnemolog.processors.inference.background import Background
from mnemolog.processors.inference.processor import Choice
from mnemolog.processors.state import State, load_head
from mnemolog.projections import migrations, search
from mnemolog.storage import files, settings, sqlite_log
from mnemolog.storage.database import damaged
from mnemolog.storage.keyring import Keyring
from mnemolog.storage.spaces import Space
from mnemolog.storage.sqlite import open_sqlite

FILE_NAME = "ledger.db"

# Beside a file that has no tables yet. Without it, such a file has lost them.
_CREATING = f"{FILE_NAME}-new"
_LONGEST_READER_WAIT_SECONDS = 5.0
# SQLite's pages are this size or a multiple of it.
_PAGE_BYTES = 4096


class Embedded(Backend):
    name = "embedded"

    def __init__(
        self, folder: Path, *, timeout: float, clock: Clock | None, keyring: Keyring, background: bool = False
    ) -> None:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            is_new = _is_being_created(folder)
            database = open_sqlite(folder / FILE_NAME, timeout=timeout, keyring=keyring)
        except (FileExistsError, NotADirectoryError):
            raise Invalid(f"{folder} is a file, but a ledger is a folder") from None
        except OSError as error:
            raise Unavailable(f"cannot open a ledger in {folder}: {error.strerror}") from None
        super().__init__(database, clock)
        self._background = Background(self.processor) if background else None
        self._reader_wait_ms = round(1000 * min(timeout, _LONGEST_READER_WAIT_SECONDS))
        try:
            migrations.upgrade(database, may_create=is_new)
            if is_new:
                (folder / _CREATING).unlink(missing_ok=True)
            # An erasure may have been interrupted. If the files are busy, a later call finishes it.
            self._scrub(wait_ms=0)
        except BaseException:
            self.close()
            raise

    def during_call(self) -> AbstractContextManager[None]:
        return self._background.standing_aside() if self._background else super().during_call()

    def fire_timers(self, space: Space) -> None:
        with self.database.reading() as connection:
            is_due = timers.deadline_event(load_head(connection, space.number), self.now(connection))
        if is_due:
            self._append(space, None)

    def append(self, space: Space, run: Run | Sealed) -> list[Outcome]:
        outcomes = self._append(space, run)
        if self._background and isinstance(run, Run):
            self._background.notice(space)
        return outcomes

    def append_sealed(self, space: Space, choose: Choice) -> list[Outcome]:
        return self._append(space, Sealed(choose))

    def close(self) -> None:
        if self._background:
            self._background.close()
        super().close()

    def _append(self, space: Space, run: Run | Sealed | None) -> list[Outcome]:
        """Write a run after any timer that is due. With no run, only deadlines are recorded."""
        with self.database.writing() as connection:
            now = self.now(connection)
            events = run.seal(connection, space, now) if run else []
            state = State(connection, space.number)
            state.outcomes.assume_absent(stored.event.id for stored in events)  # They were just made.
            # The timer's sweep would take part of what an erasure or a sweep has just been previewed to take.
            sweeps = events and not isinstance(events[0].event, RetentionDue | ErasureRequested)
            timer = (timers.due_event if sweeps else timers.deadline_event)(state.head, now)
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

    def scrub(self, space: Space | None = None) -> bool:
        return self._scrub(self._reader_wait_ms)

    def _scrub(self, wait_ms: int) -> bool:
        with self.database.reading() as connection:
            mark = settings.get(connection, settings.UNSCRUBBED)
        if mark is None:
            return True
        try:
            # Otherwise each try during a long read would add a copy of the whole file to the WAL.
            if not self._empty_wal(wait_ms):
                return False
            with self.database.writing() as connection:
                search.purge(connection)
            self._rewrite_files()
            if not self._empty_wal(wait_ms):
                return False
            with self.database.writing() as connection:
                settings.remove_if(connection, settings.UNSCRUBBED, mark)
        except Unavailable:  # Such as a full disk. The erasure stands, and the mark brings us back.
            return False
        return True

    def _rewrite_files(self) -> None:
        with self.database.connect() as connection:
            # VACUUM passes over each page once, and would fill two caches of the usual size.
            connection.exec_driver_sql("PRAGMA cache_size=-2048")
            # Even with secure_delete, a page that was rebalanced can keep a stale copy of a row.
            connection.exec_driver_sql("VACUUM")

    def _empty_wal(self, wait_ms: int) -> bool:
        with self.database.connect() as connection:
            connection.exec_driver_sql(f"PRAGMA busy_timeout={wait_ms}")
            # SQLite waits for readers, but not for another checkpoint, which any commit may start.
            until_free = Retrying(
                retry=retry_if_result(bool),
                wait=wait_fixed(0.02),
                stop=stop_after_delay(wait_ms / 1000),
                retry_error_callback=lambda _: True,
            )
            return not until_free(
                lambda: connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
            )


def _is_being_created(folder: Path) -> bool:
    """Refuses a file that was cut short before SQLite sees it, which would delete an empty file's WAL."""
    file, marker = folder / FILE_NAME, folder / _CREATING
    if not file.exists():
        marker.touch(files.PRIVATE)
        return True
    if marker.exists():
        return True
    size = file.stat().st_size
    if size < _PAGE_BYTES:
        raise damaged(f"{file} has only {size} bytes (if it never held anything, delete it)")
    # A WAL holds whole copies of the pages that a full disk has left in part.
    if size % _PAGE_BYTES and not file.with_name(f"{FILE_NAME}-wal").exists():
        raise damaged(f"{file} has been cut short")
    return False

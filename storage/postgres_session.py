"""Connections to PostgreSQL on which no wait is endless.

TCP notices a host that has gone, but not a proxy that has stopped passing bytes on. And to its client, a long
statement looks just like one that never arrived. So after a silence, a second connection asks the server.
"""

import selectors
import time
from contextlib import closing, suppress
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen

from mnemolog.storage.postgres_driver import ArrayDumper

Result = TypeVar("Result")

_SILENCE_SECONDS = 3.0
# For what a server answers at once, if it answers at all.
_BRIEF_SECONDS = 2.0
_PING_AFTER_IDLE_SECONDS = 1.0
# A statement that the server is seen to work on, such as a migration's, may take this many timeouts.
_WORKING_TIMEOUTS = 180
_WENT_SILENT = "the connection went silent"

# Statements here are index lookups. Statistics lag behind a fast-growing space, and a
# table scan planned while it was empty would be kept for the life of the connection.
_PLANNING = ("enable_seqscan = off", "jit = off")
# Or the server would keep the locks of a client whose machine has gone, for two hours.
_PROBING = ("tcp_keepalives_idle = 3", "tcp_keepalives_interval = 1", "tcp_keepalives_count = 5")
_ABOUT = """SELECT pg_backend_pid(), (SELECT backend_start FROM pg_stat_get_activity(pg_backend_pid())),
    (SELECT setting::int FROM pg_settings WHERE name = 'idle_in_transaction_session_timeout')"""
# Every other value flushes a commit to disk already.
_COMMIT_DURABLY = """SELECT set_config('synchronous_commit', 'on', true)
    WHERE current_setting('synchronous_commit') = 'off'"""

_IS_WORKING = """state = 'active' AND wait_event IS DISTINCT FROM 'SyncRep'
    AND coalesce(wait_event_type, '') NOT IN ('Lock', 'Client')"""
_OURS = "FROM pg_stat_activity WHERE pid = %s AND backend_start = %s"
_LOOK = f"SELECT coalesce(wait_event, ''), {_IS_WORKING} {_OURS}"
_END = f"SELECT pg_terminate_backend(pid) {_OURS}"
_ANY_LONG_WORK = f"""SELECT FROM pg_stat_activity WHERE datname = current_database()
    AND usename = current_user AND {_IS_WORKING}
    AND query_start < clock_timestamp() - make_interval(secs => %s)"""


class Sessions:
    """Opens connections to one database, and holds what they share."""

    def __init__(self, parameters: dict[str, Any], timeout: float) -> None:
        self.parameters = parameters
        self.timeout = timeout
        self.is_hurried = False
        # Whatever silenced one connection has most likely silenced those beside it.
        self.last_silence = 0.0
        # Those that were lost. The server may not have heard, and then keeps their transactions open.
        self._lost: set[tuple[Any, ...]] = set()

    def open(self) -> "Session":
        session = self.open_plain()
        try:
            session.set_up()
            for identity in list(self._lost):
                with suppress(psycopg.errors.InsufficientPrivilege):
                    session.execute(_END, identity)
                self._lost.discard(identity)
        except BaseException:
            session.close()
            raise
        return session

    def note_lost(self, session: "Session") -> None:
        """The next connection that opens ends it on the server."""
        if not session.is_pooled:
            self._lost.add(session._identity)

    def open_plain(self) -> "Session":
        session = Session.connect(**self.parameters, autocommit=True, prepare_threshold=None)
        session.sessions, session.opened_at = self, time.monotonic()
        session.used_at = session.opened_at
        return session


class Session(psycopg.Connection[Any]):
    """Each statement commits by itself, unless it follows `begin`."""

    sessions: Sessions
    opened_at: float
    used_at: float
    # Behind a pooler, each transaction may be on another of the server's sessions, which others use too.
    is_pooled = True
    _is_brief = _is_new = True
    _beginning = ""

    def set_up(self) -> None:
        self._is_brief = False
        [(pid, started, self._longest_pause_ms)] = self.execute(_ABOUT)
        self._identity = (pid, started)
        self.is_pooled = pid != self.info.backend_pid
        self.adapters.register_dumper(list, ArrayDumper)
        self._settings = [*_PLANNING, f"lock_timeout = {_milliseconds(max(1, self.sessions.timeout))}"]
        if not self.is_pooled:
            self.prepare_threshold = 5
            self.execute("; ".join(f"SET {each}" for each in (*self._settings, *_PROBING)).encode())
            self._settings = []

    def begin(self, *, to_write: bool, longest_pause: float) -> None:
        """The server ends a transaction whose client pauses for longer, so that it frees its locks."""
        pause_ms = min(_milliseconds(longest_pause), self._longest_pause_ms or 2**31)
        settings = [*self._settings, f"idle_in_transaction_session_timeout = {pause_ms}"]
        self._beginning = "; ".join(
            [
                f"BEGIN ISOLATION LEVEL {'READ COMMITTED' if to_write else 'REPEATABLE READ'}",
                *(f"SET LOCAL {each}" for each in settings),
                _COMMIT_DURABLY if to_write else "",
            ]
        )
        self.begin_again()

    def begin_again(self) -> None:
        self.execute(self._beginning.encode(), prepare=False)

    def is_usable(self) -> bool:
        """A ping at every use is a round trip. A server that ends a session says so on its socket."""
        if self._is_new:  # The pool gives up if the one that it has just opened is refused too.
            self._is_new = False
            return True
        if self.closed or self.opened_at < self.sessions.last_silence:
            return False
        with selectors.DefaultSelector() as selector:
            selector.register(self.fileno(), selectors.EVENT_READ)
            has_news = bool(selector.select(0))
        # A pooler would make a ping queue for one of its sessions.
        is_stale = not self.is_pooled and time.monotonic() - self.used_at > _PING_AFTER_IDLE_SECONDS
        return not (has_news or is_stale) or self.answers()

    def answers(self) -> bool:
        self._is_brief = True
        try:
            self.execute("", prepare=False)
        except psycopg.Error:
            return False
        finally:
            self._is_brief = False
        return True

    def wait(self, gen: PQGen[Result], *arguments: Any, **options: Any) -> Result:
        """All of psycopg's waits pass through here."""
        return super().wait(gen if options.get("timeout") else self._watched(gen), *arguments, **options)

    def _watched(self, steps: PQGen[Result]) -> PQGen[Result]:
        try:
            awaited, silence = next(steps), None
            while True:
                if ready := (yield awaited):
                    silence = None
                else:  # psycopg looks up ten times a second.
                    silence = silence or _Silence(self)
                    if cause := silence.cause_to_give_up():
                        self.sessions.last_silence = time.monotonic()
                        self.pgconn.finish()
                        raise psycopg.OperationalError(cause)
                awaited = steps.send(ready)
        except StopIteration as end:
            result: Result = end.value
            return result


class _Silence:
    """One wait for an answer."""

    def __init__(self, session: Session) -> None:
        self._session, self._sessions = session, session.sessions
        self._began = time.monotonic()
        # A little later than the server's own limit on a wait for a lock, whose error says more.
        self._deadline = max(1, self._sessions.timeout) + 0.5
        self._next_look = min(_SILENCE_SECONDS, self._deadline)
        self._verdict: str | None = None

    def cause_to_give_up(self) -> str | None:
        """A verdict waits for the next call, since the answer may have come while the server was asked."""
        waited = time.monotonic() - self._began
        if self._session._is_brief or self._sessions.is_hurried:
            return f"no answer in {waited:.0f} s" if waited > _BRIEF_SECONDS else None
        if self._verdict:
            self._end_on_server()
            return self._verdict
        if waited > self._next_look:
            self._verdict = self._look(waited)
            next_look = time.monotonic() - self._began + _SILENCE_SECONDS
            self._next_look = min(next_look, self._deadline) if waited < self._deadline else next_look
        return None

    def _look(self, waited: float) -> str | None:
        awaits, is_working = "", False
        with suppress(psycopg.Error), closing(self._sessions.open_plain()) as other:
            if self._session.is_pooled:  # Which session is ours is not known.
                is_working = other.execute(_ANY_LONG_WORK, [waited / 2]).fetchone() is not None
            else:
                found = other.execute(_LOOK, self._session._identity).fetchone()
                awaits, is_working = found or ("ClientRead", False)
        if awaits in ("ClientRead", "ClientWrite"):
            return _WENT_SILENT
        if waited < self._deadline * (_WORKING_TIMEOUTS if is_working else 1):
            return None
        if awaits == "SyncRep":
            return f"no synchronous standby confirmed a commit in {waited:.0f} s"
        return f"no answer in {waited:.0f} s"

    def _end_on_server(self) -> None:
        """Or it would keep its locks."""
        if not self._session.is_pooled and self._verdict == _WENT_SILENT:
            with suppress(psycopg.Error), closing(self._sessions.open_plain()) as other:
                other.execute(_END, self._session._identity)


def _milliseconds(seconds: float) -> int:
    return round(min(1000 * seconds, 2**31 - 1))

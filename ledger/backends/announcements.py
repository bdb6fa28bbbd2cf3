"""Hears from PostgreSQL when a worker has committed a batch, so that a writer need not poll for it."""

import threading
from contextlib import closing, suppress

import psycopg

from mnemolog.projections.checkpoints import CHANNEL, key_of
from mnemolog.storage import forks
from mnemolog.storage.postgres_session import Sessions

_PING_SECONDS = 1.0
_RETRY_SECONDS = 1.0


class Announcements:
    """Only a hint. None come through a pooler that shares connections, or while reconnecting."""

    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._start_afresh()
        forks.in_child(self._start_afresh)

    def _start_afresh(self) -> None:
        self._changed = threading.Condition()
        self._reached: dict[int, int] = {}
        self._uses = 0
        self._closed = threading.Event()

    def expect(self) -> None:
        """Starts listening at the second write: a command that writes once would only pay to connect."""
        with self._changed:
            self._uses += 1
            if self._uses == 2:
                threading.Thread(target=self._listen, name="mnemolog-announcements", daemon=True).start()

    @property
    def are_heard(self) -> bool:
        return bool(self._reached)

    def wait(self, partition: int, space: int, offset: int, seconds: float) -> bool:
        """True once the partition, or this space in it, has been folded past this offset."""
        keys = (partition, key_of(space))
        with self._changed:
            return self._changed.wait_for(
                lambda: any(self._reached.get(key, 0) > offset for key in keys), seconds
            )

    def close(self) -> None:
        self._closed.set()

    def _listen(self) -> None:
        while not self._closed.is_set():
            with suppress(psycopg.Error), closing(self._sessions.open()) as listener:
                if listener.is_pooled:  # The pooler's other clients would get the notices.
                    return
                listener.execute(f"LISTEN {CHANNEL}")
                while not self._closed.is_set() and listener.answers():
                    for notice in listener.notifies(timeout=_PING_SECONDS):
                        self._hear(notice.payload)
            self._reached = {}
            self._closed.wait(_RETRY_SECONDS)

    def _hear(self, notice: str) -> None:
        with suppress(ValueError), self._changed:
            partition, offset = map(int, notice.split())
            self._reached[partition] = offset
            self._changed.notify_all()

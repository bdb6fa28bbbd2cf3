"""Keeps a ledger that has stopped answering from costing every call its whole timeout."""

import threading
import time
from collections.abc import Callable

from mnemolog.events.errors import MnemologError, Unavailable

SLOW_SECONDS = 1.0


class Watchdog:
    """After a call has timed out, one question is kept open, and other calls fail until it is answered."""

    def __init__(self, ask: Callable[[], object], slow_seconds: float = SLOW_SECONDS) -> None:
        """A ledger that takes longer than `slow_seconds` to answer `ask` is taken to hang."""
        self._ask, self._slow_seconds = ask, slow_seconds
        self._answered = threading.Event()
        self._answered.set()
        self._asked_at = 0.0
        self._is_stopped = False
        self._lock = threading.Lock()

    def suspect(self) -> None:
        with self._lock:
            if self._answered.is_set():
                self._asked_at = time.monotonic()
                self._answered.clear()
                threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def require_answering(self) -> None:
        if not self._answered.wait(self._asked_at + self._slow_seconds - time.monotonic()):
            raise Unavailable("the ledger has stopped answering")

    def stop(self) -> None:
        self._is_stopped = True

    def _watch(self) -> None:
        try:
            while not self._is_stopped and self._hangs():
                pass
        finally:
            self._answered.set()

    def _hangs(self) -> bool:
        began = time.monotonic()
        try:
            self._ask()
        except MnemologError:
            # A ledger that refuses at once delays nobody, and each call may as well say why.
            return time.monotonic() - began >= self._slow_seconds
        return False

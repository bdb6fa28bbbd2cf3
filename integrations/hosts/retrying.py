"""Records what waited out an outage as soon as the ledger is back, so that an erasure finds it there."""

import threading
from collections.abc import Callable
from contextlib import suppress

from mnemolog.events.errors import MnemologError, Unavailable

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 60.0


class Retrying:
    """Its thread lives only while something waits."""

    def __init__(self, ask: Callable[[], object], record: Callable[[], bool]) -> None:
        """`ask` is a cheap read. `record` says whether all that waited has been recorded."""
        self._ask, self._record = ask, record
        self._is_wanted = self._is_running = False
        self._stopped = threading.Event()
        self._lock = threading.Lock()

    def start(self) -> None:
        with self._lock:
            self._is_wanted = True
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._repeat, name="retrying", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _repeat(self) -> None:
        pause = _FIRST_PAUSE_SECONDS
        while not self._stopped.wait(pause):
            self._is_wanted = False
            if not self._is_answering():
                pause = _FIRST_PAUSE_SECONDS
            elif not self._record():
                # Only its writes fail. Each attempt holds up a session, and may lengthen the log.
                pause = min(4 * pause, _LONGEST_PAUSE_SECONDS)
            else:
                with self._lock:
                    if not self._is_wanted:
                        self._is_running = False
                        return

    def _is_answering(self) -> bool:
        with suppress(MnemologError):  # A refusal is an answer.
            try:
                self._ask()
            except Unavailable:
                return False
        return True

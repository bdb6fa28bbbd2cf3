"""Runs an embedded ledger's stream processors in a thread, in the pauses between its calls."""

import atexit
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mnemolog.events.errors import MnemologError
from mnemolog.processors.inference.processor import Processor
from mnemolog.storage import forks
from mnemolog.storage.spaces import Space

# Judging shares the interpreter with the writers, so it waits for a pause, though not for ever.
_PAUSE_SECONDS, _LONGEST_WAIT_SECONDS = 0.5, 5.0
# While writes go on or a call is under way, it rests this many times as long as it works.
_REST = 20
_CALL_POLL_SECONDS = 0.002
_RETRY_SECONDS = 5.0

_log = logging.getLogger(__name__)


class Background:
    """Its thread lives only while there is something to judge."""

    def __init__(self, processor_of: Callable[[Space], Processor]) -> None:
        self._processor_of = processor_of
        self._start_afresh()
        forks.in_child(self._start_afresh)

    def _start_afresh(self) -> None:
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._thread: threading.Thread | None = None
        self._behind: dict[int, Space] = {}
        self._last_write = 0.0
        self._calls: set[object] = set()

    def notice(self, space: Space) -> None:
        """Call after each write."""
        with self._lock:
            self._last_write, self._behind[space.number] = time.monotonic(), space
            if self._thread is None and not self._closing.is_set():
                # A thread still inside a model when the interpreter ends would abort the process.
                atexit.register(self.close)
                self._thread = threading.Thread(target=self._work, name="mnemolog-processors", daemon=True)
                self._thread.start()

    @contextmanager
    def standing_aside(self) -> Iterator[None]:
        """Around each call, which would otherwise wait for the interpreter after each of its statements."""
        self._calls.add(call := object())
        try:
            yield
        finally:
            self._calls.discard(call)

    def close(self) -> None:
        """What is left is judged after the next write, in any process."""
        with self._lock:
            self._closing.set()
            thread = self._thread
        if thread is not None:
            thread.join()

    def _work(self) -> None:
        while spaces := self._take():
            for space in spaces:
                try:
                    self._catch_up(space)
                except Exception as error:  # Or this thread would end, and no write would start another.
                    # Another library's message may quote what a user wrote.
                    cause = error if isinstance(error, MnemologError) else type(error).__name__
                    _log.warning("New memories are waiting to be judged: %s", cause)
                    self._closing.wait(_RETRY_SECONDS)

    def _take(self) -> list[Space]:
        latest = time.monotonic() + _LONGEST_WAIT_SECONDS
        while (wait := min(self._last_write + _PAUSE_SECONDS, latest) - time.monotonic()) > 0:
            if self._closing.wait(wait):
                break
        with self._lock:
            spaces, self._behind = [] if self._closing.is_set() else list(self._behind.values()), {}
            if not spaces:
                self._thread = None
                atexit.unregister(self.close)
            return spaces

    def _catch_up(self, space: Space) -> None:
        began = time.monotonic()
        for _ in () if self._closing.is_set() else self._processor_of(space).catch_up():
            self._rest(until=began + (time.monotonic() - began) * _REST)
            if self._closing.is_set():
                return
            began = time.monotonic()

    def _rest(self, until: float) -> None:
        while True:
            now = time.monotonic()
            wanted = max(self._last_write + _PAUSE_SECONDS - now, _CALL_POLL_SECONDS if self._calls else 0)
            if (seconds := min(wanted, until - now)) <= 0 or self._closing.wait(seconds):
                return

"""Work that is done in order within each named queue, and side by side across them."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

_MOST_RUNNING, _MOST_WAITING = 32, 1000


class Queues:
    def __init__(self) -> None:
        # A queue's first piece of work is the one that is running.
        self._queues: dict[str, deque[Callable[[], None]]] = {}
        self._threads = ThreadPoolExecutor(_MOST_RUNNING, "queue")
        self._room = threading.Semaphore(_MOST_WAITING)
        self._lock = threading.Lock()

    def add(self, name: str, work: Callable[[], None]) -> None:
        """Blocks while too much is waiting."""
        self._room.acquire()
        with self._lock:
            queue = self._queues.setdefault(name, deque())
            queue.append(work)
            if len(queue) == 1:
                self._threads.submit(self._drain, name, queue)

    def finish(self) -> None:
        """Wait for all that was added."""
        self._threads.shutdown()

    def _drain(self, name: str, queue: deque[Callable[[], None]]) -> None:
        while True:
            with suppress(OSError):  # The host has stopped reading, and what it sent is still to be done.
                queue[0]()
            self._room.release()
            with self._lock:
                queue.popleft()
                if not queue:
                    del self._queues[name]
                    return

"""Who may use one of a process's database connections next."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from mnemolog.events.errors import Unavailable

# The space that this call works for, if it is known.
_space: ContextVar[int | None] = ContextVar("space", default=None)

_NARROW_SECONDS = 5.0


@contextmanager
def on_behalf_of(space: int) -> Iterator[None]:
    before = _space.set(space)
    try:
        yield
    finally:
        _space.reset(before)


def current_space() -> int | None:
    return _space.get()


class Turns:
    """In order of arrival, except that a space never holds more than it leaves free for the others."""

    def __init__(self, size: int) -> None:
        self._size = self._narrow_size = size
        self._narrow_until = 0.0
        self._lock = threading.Lock()
        self._held: Counter[int | None] = Counter()
        self._holders: set[int] = set()
        self._waiting: dict[threading.Event, int | None] = {}

    @contextmanager
    def take(self, seconds: float) -> Iterator[None]:
        # One that needs a second connection must not queue behind those who wait for its first.
        if (thread := threading.get_ident()) in self._holders:
            yield
            return
        self._wait(space := _space.get(), seconds)
        self._holders.add(thread)
        try:
            yield
        finally:
            self._holders.discard(thread)
            with self._lock:
                self._give_back(space)

    def narrow(self, size: int) -> None:
        """For a while, make do with this many."""
        self._narrow_size = max(1, min(size, self._size))
        self._narrow_until = time.monotonic() + _NARROW_SECONDS

    def _wait(self, space: int | None, seconds: float) -> None:
        with self._lock:
            if not self._waiting and self._has_room(space):
                self._held[space] += 1
                return
            self._waiting[given := threading.Event()] = space
            self._hand_out()
        try:
            if not given.wait(seconds):
                raise Unavailable(f"no database connection came free in {seconds:.0f} s")
        except BaseException:
            with self._lock:
                if given.is_set():
                    self._give_back(space)
                else:
                    del self._waiting[given]
            raise

    def _has_room(self, space: int | None) -> bool:
        size = self._narrow_size if time.monotonic() < self._narrow_until else self._size
        return size - self._held.total() > (0 if space is None else self._held[space])

    def _give_back(self, space: int | None) -> None:
        self._held[space] -= 1
        if not self._held[space]:
            del self._held[space]
        self._hand_out()

    def _hand_out(self) -> None:
        full: set[int | None] = set()
        for given, space in list(self._waiting.items()):
            if space not in full and self._has_room(space):
                self._held[space] += 1
                del self._waiting[given]
                given.set()
            else:
                full.add(space)

"""State about sessions whose end is never announced."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from cachetools import LRUCache

Value = TypeVar("Value")

_MOST_KEPT = 10_000


class Recent(Generic[Value]):
    """A mapping, safe across threads, that forgets what has been unused for longest."""

    def __init__(self) -> None:
        self._values: LRUCache[Hashable, Value] = LRUCache(_MOST_KEPT)
        self._lock = threading.RLock()

    def get(self, key: Hashable, create: Callable[[], Value]) -> Value:
        with self._lock:
            if key not in self._values:
                self._values[key] = create()
            return self._values[key]

    def put(self, key: Hashable, value: Value) -> None:
        with self._lock:
            self._values[key] = value

    def pop(self, key: Hashable) -> Value | None:
        with self._lock:
            return self._values.pop(key, None)

"""State about sessions whose end is never announced."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")

_MOST_KEPT = 10_000


class Recent(Generic[Value]):
    """A mapping, safe across threads, that forgets what has been unused for longest."""

    def __init__(self) -> None:
        self._values: OrderedDict[Hashable, Value] = OrderedDict()
        self._lock = threading.RLock()

    def get(self, key: Hashable, create: Callable[[], Value]) -> Value:
        with self._lock:
            value = self._values[key] if key in self._values else create()
            self.put(key, value)
            return value

    def put(self, key: Hashable, value: Value) -> None:
        with self._lock:
            self._values[key] = value
            self._values.move_to_end(key)
            if len(self._values) > _MOST_KEPT:
                self._values.popitem(last=False)

    def pop(self, key: Hashable) -> Value | None:
        with self._lock:
            return self._values.pop(key, None)

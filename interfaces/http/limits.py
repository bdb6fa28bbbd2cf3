"""What one caller may ask of the server. The defaults are far above real use."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass

MEBIBYTE = 1024 * 1024
_BURST_SECONDS = 10


@dataclass(frozen=True)
class Limits:
    body_bytes: int = 128 * MEBIBYTE
    # For each actor. Ten seconds' worth may come at once.
    requests_per_second: float = 1000
    streams_per_actor: int = 100


class RateLimiter:
    """A token bucket for each caller. It is used only on the event loop, so it needs no lock."""

    def __init__(self, per_second: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_second = per_second
        self._burst = max(1, per_second * _BURST_SECONDS)
        self._clock = clock
        self._buckets: dict[Hashable, tuple[float, float]] = {}

    def take(self, caller: Hashable) -> float:
        """Zero if the caller may go ahead, or else the seconds until it may."""
        now = self._clock()
        left, counted_at = self._buckets.get(caller, (self._burst, now))
        left = min(self._burst, left + (now - counted_at) * self._per_second)
        if left < 1:
            return (1 - left) / self._per_second
        self._buckets[caller] = (left - 1, now)
        return 0

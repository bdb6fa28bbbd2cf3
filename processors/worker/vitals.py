"""How a worker is doing, as its duties report it."""

import time
from collections import Counter
from dataclasses import dataclass, field

# A worker asks Kafka and the database three times in this long.
_SILENCE_SECONDS = 16.0


@dataclass
class Vitals:
    has_joined: bool = False
    last_contact: float = field(default_factory=time.monotonic)
    # For each of its partitions, the records that waited to be folded at the last contact.
    lag: dict[int, int] = field(default_factory=dict)
    outcomes: Counter[str] = field(default_factory=Counter)
    set_aside: int = 0
    timer_delay: float = 0.0
    # Of the spaces in its partitions.
    unjudged: int = 0
    # For each partition in which records wait, and whose checkpoint has not moved: since when.
    stuck_since: dict[int, float] = field(default_factory=dict)
    topic_dangers: list[str] = field(default_factory=list)

    @property
    def stalled_seconds(self) -> float:
        now = time.monotonic()
        return now - min(self.stuck_since.values(), default=now)

    def trouble(self) -> str | None:
        if not self.has_joined:
            return "the worker is not in its group"
        if time.monotonic() - self.last_contact > _SILENCE_SECONDS:
            return "Kafka or the database does not answer"
        if self.stalled_seconds > _SILENCE_SECONDS:
            return f"records wait in partitions {sorted(self.stuck_since)}, and none is being folded"
        return None

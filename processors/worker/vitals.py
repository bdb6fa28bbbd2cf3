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

    def trouble(self) -> str | None:
        if not self.has_joined:
            return "the worker has not joined its group yet"
        if time.monotonic() - self.last_contact > _SILENCE_SECONDS:
            return "Kafka or the database does not answer"
        return None

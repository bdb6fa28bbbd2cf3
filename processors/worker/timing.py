"""How often a worker looks about, and how long it waits for another."""

from dataclasses import dataclass


@dataclass
class Timing:
    """In seconds. A running worker reads these afresh each time."""

    # Before and between its comparisons of the topic with the database.
    first_watch: float = 1.0
    watch: float = 5.0
    # How long a partition's last owner may keep its checkpoint locked.
    patience: float = 3.0

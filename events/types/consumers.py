"""Consumers of the feed, which erasures wait for."""

from collections.abc import Iterable
from typing import Literal

from mnemolog.events.ids import CONSUMER
from mnemolog.events.types.base import (
    Event,
    NamePayload,
    Targeted,
)


class ConsumerAdded(Event):
    """A consumer of the feed, whose id is the event's. Later erasures wait for it."""

    id_prefix = CONSUMER
    payload = NamePayload

    type: Literal["consumer_added"] = "consumer_added"
    name: str
    # The actor that acknowledges for it, if an owner registers it for another.
    run_by: str | None = None

    def names(self) -> Iterable[str | None]:
        return (self.name,)


class ConsumerRemoved(Targeted):
    type: Literal["consumer_removed"] = "consumer_removed"


class Acknowledged(Targeted):
    """A consumer has applied every erasure up to a position."""

    type: Literal["acknowledged"] = "acknowledged"
    through: int


class ProjectionMoved(Targeted):
    """A consumer that is a projection has applied every change up to a position, or was emptied there."""

    type: Literal["projection_moved"] = "projection_moved"
    # A digest of its version and its actor's grants. None while it is being emptied.
    build: str | None = None
    through: int
    is_reset: bool = False

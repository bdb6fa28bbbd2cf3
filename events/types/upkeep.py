"""What the ledger records by itself."""

from collections.abc import Iterable
from typing import Literal

from mnemolog.events.types.base import (
    Event,
    Ids,
    Tokens,
)


class DeadlinesPassed(Event):
    """A timer's event. It only brings ledger time forward; the fold does the rest."""

    type: Literal["deadlines_passed"] = "deadlines_passed"


class BaselineTaken(Event):
    """The events before it were lost. It chains the digest of the baseline that stands for them."""

    type: Literal["baseline_taken"] = "baseline_taken"
    digest: str


class AppendAbandoned(Event):
    """A timer's event: unless these events came before it, they are refused, and their keys go."""

    type: Literal["append_abandoned"] = "append_abandoned"
    events: Ids
    # Their tokens, which the fold retires like any event's if nothing uses them.
    carried: Tokens = ()

    def names(self) -> Iterable[str | None]:
        return self.carried


class Respelled(Event):
    """Gives what format 1 stored under a name as it was typed the name's standard spelling too."""

    type: Literal["respelled"] = "respelled"
    pairs: tuple[tuple[str, str], ...]
    # In the last of these events: the position up to which all is done.
    until: int = 0

    def names(self) -> Iterable[str | None]:
        return [standard for _, standard in self.pairs]

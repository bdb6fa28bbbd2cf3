"""What an agent was served, what it did, and what came of it."""

from collections.abc import Iterable
from typing import Any, Literal

from mnemolog.events.ids import DECISION
from mnemolog.events.types.base import (
    Event,
    EventPayload,
    Ids,
    Kind,
    NotePayload,
    Stored,
    Targeted,
    Tokens,
)

AsIs = Literal["whole", "excerpts"]


class FrameLine(Stored):
    """A line of served context, with `{field}` in place of everything that a user typed."""

    template: str
    memory: str | None = None
    # The position of the event whose note fills `{note}`.
    note: int | None = None
    # Where each part of the text that fills `{passages}` starts and ends, in characters.
    spans: tuple[tuple[int, int], ...] | None = None


class ReadPayload(EventPayload):
    query: str | None = None
    scope: str | None = None
    session: str | None = None
    subjects: list[str] | None = None
    ids: list[str] | None = None
    kind: list[Kind] | None = None
    limit: int | None = None
    as_is: AsIs | None = None
    budget: int | None = None
    offset: int | None = None
    # It asked for the profile of its subject or scope, without these memories.
    profile: bool | None = None
    without: list[str] | None = None
    # All of them, if it read several. `scope` is then the first.
    scopes: list[str] | None = None
    narrowed_to: str | None = None
    metadata: dict[str, Any] | None = None

    @property
    def every_scope(self) -> list[str]:
        return self.scopes or ([self.scope] if self.scope else [])


class ContextRead(Event):
    """Opens a decision, whose id is the event's, or adds a read to `decision`.

    The frame is not sealed: replay needs it after the query's key has been destroyed.
    """

    id_prefix = DECISION
    payload = ReadPayload

    type: Literal["context_read"] = "context_read"
    decision: str | None = None
    scope: Tokens = ()
    session: str | None = None
    subjects: Tokens = ()
    snapshot: int
    clock: int
    frame: tuple[FrameLine, ...]
    # Given as holding now. The frame may mention others, such as what has ended.
    served: Ids = ()
    withheld: tuple[tuple[str, str], ...] = ()  # an id, and why
    # The conversation's erased decisions, which no longer have its session. No rule reads this.
    earlier: Ids | None = None
    # Its scopes after the first. A narrowed token names only those within its own.
    other_scopes: tuple[Tokens, ...] | None = None
    # One for each field of its metadata, to find it by.
    labels: Tokens | None = None

    def names(self) -> Iterable[str | None]:
        others = (token for scope in self.other_scopes or () for token in scope)
        return (self.session, *self.scope, *self.subjects, *others, *(self.labels or ()))


class OutcomePayload(EventPayload):
    outcome: str | None = None
    metadata: dict[str, Any] | None = None


class Decided(Targeted):
    payload = OutcomePayload

    type: Literal["decided"] = "decided"
    labels: Tokens | None = None

    def names(self) -> Iterable[str | None]:
        return self.labels or ()


class DecisionReviewed(Targeted):
    payload = NotePayload

    type: Literal["decision_reviewed"] = "decision_reviewed"
    # The position up to which the reviewer saw what has changed.
    seen: int | None = None


class FeedbackGiven(Targeted):
    payload = NotePayload

    type: Literal["feedback_given"] = "feedback_given"
    decision: str
    helpful: bool

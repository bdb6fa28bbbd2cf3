"""A memory is made, and replaced."""

from collections.abc import Iterable
from typing import Any, Literal

from mnemolog.events.ids import MEMORY, UNLOGGED
from mnemolog.events.types.base import (
    Event,
    Ids,
    Kind,
    NotePayload,
    Tokens,
)


class ClaimPayload(NotePayload):
    text: str | None = None
    scope: str | None = None
    key: str | None = None
    source: str | None = None
    session: str | None = None
    end_condition: str | None = None
    subjects: list[str] | None = None
    tags: list[str] | None = None
    metadata: dict[str, Any] | None = None
    quote: str | None = None
    # In its place, since format 2: which citation, that text's length, and the quote's start and end.
    quoted: tuple[int, int, int, int] | None = None
    request_id: str | None = None


class Claim(Event):
    """A new memory, whose id is the event's."""

    id_prefix = MEMORY
    payload = ClaimPayload

    kind: Kind
    scope: Tokens = ()
    text: str  # the same for the same text in the same scope
    gist: str | None = None  # likewise, whatever its capitals, spacing and punctuation
    key: str | None = None  # the same for the same key in the same scope
    source: str | None = None
    session: str | None = None
    condition: str | None = None
    subjects: Tokens = ()
    tags: Tokens = ()
    details: Tokens = ()  # metadata and quote
    derived_from: Ids = ()
    overrides: Ids = ()
    merges: Ids = ()
    decision: str | None = None
    observed_at: int | None = None
    valid_from: int | None = None
    valid_until: int | None = None
    review_after: int | None = None
    proposed: bool = False  # an agent asks for a person's approval, though it may not need it
    is_restricted: bool = False  # its scope is `restricted`, or below it
    suppressed: bool = False  # it names someone who was erased, and asked not to be written in again
    # An import's: the marks that it leaves, and the memories and tokens that its plan took to be unerased.
    marks: Tokens = ()
    unless_erased: tuple[str, ...] = ()

    @property
    def own_marks(self) -> list[str]:
        """Less those that went straight into the vault since its plan, which the fold must not retire."""
        return [mark for mark in self.marks if not mark.startswith(UNLOGGED)]

    def names(self) -> Iterable[str | None]:
        singles = (self.text, self.gist, self.key, self.source, self.session, self.condition)
        return (*singles, *self.scope, *self.subjects, *self.tags, *self.details, *self.own_marks)


class Asserted(Claim):
    type: Literal["asserted"] = "asserted"


class Corrected(Claim):
    type: Literal["corrected"] = "corrected"
    target: str
    # It rests on the current versions of its target's sources.
    keeps_sources: bool = False

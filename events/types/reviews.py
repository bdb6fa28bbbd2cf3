"""A memory is ended, doubted or vouched for."""

from collections.abc import Iterable
from typing import Literal

from mnemolog.events.types.base import (
    Event,
    EventPayload,
    NotePayload,
    Targeted,
    Tokens,
)


class Retracted(Targeted):
    payload = NotePayload

    type: Literal["retracted"] = "retracted"
    proposed: bool = False


class Expired(Targeted):
    payload = NotePayload

    type: Literal["expired"] = "expired"
    # When it ended or will end, if that is not now.
    ends_at: int | None = None


class Confirmed(Targeted):
    payload = NotePayload

    type: Literal["confirmed"] = "confirmed"
    review_after: int | None = None


class Approved(Targeted):
    payload = NotePayload

    type: Literal["approved"] = "approved"
    # For a request to erase, a digest of the ids that the caller was shown. If others would go, nothing does.
    shown: str | None = None
    # Likewise, as `ErasureRequested.listed`.
    listed: str | None = None


class Rejected(Targeted):
    payload = NotePayload

    type: Literal["rejected"] = "rejected"


class AttestationPayload(EventPayload):
    against: str | None = None


class Attested(Targeted):
    payload = AttestationPayload

    type: Literal["attested"] = "attested"


class Released(Targeted):
    """A person lets a derivative be read by those who may not read its sources."""

    payload = NotePayload

    type: Literal["released"] = "released"


class Signalled(Event):
    payload = NotePayload

    type: Literal["signalled"] = "signalled"
    condition: str
    scope: Tokens = ()

    def names(self) -> Iterable[str | None]:
        return (self.condition, *self.scope)


class SourceChanged(Event):
    payload = NotePayload

    type: Literal["source_changed"] = "source_changed"
    source: str

    def names(self) -> Iterable[str | None]:
        return (self.source,)


class ActorUndone(Targeted):
    """Takes back what an actor did from `since` up to, but not including, `until`."""

    payload = NotePayload

    type: Literal["actor_undone"] = "actor_undone"
    since: int | None = None
    until: int | None = None

"""Actors, their grants and tokens, and the policies of scopes."""

from collections.abc import Iterable
from typing import Literal

from mnemolog.events.ids import ACTOR
from mnemolog.events.types.base import (
    Event,
    EventPayload,
    Judging,
    Kind,
    NamePayload,
    Role,
    ScopePayload,
    Targeted,
    Tokens,
)


class ActorAdded(Event):
    """An actor, whose id is the event's. It has no access until its grants are set."""

    id_prefix = ACTOR
    payload = NamePayload

    type: Literal["actor_added"] = "actor_added"
    name: str

    def names(self) -> Iterable[str | None]:
        return (self.name,)


class GrantsPayload(EventPayload):
    read: list[str] | None = None
    write: list[str] | None = None


class GrantsSet(Targeted):
    """Each field that is given replaces the actor's."""

    payload = GrantsPayload

    type: Literal["grants_set"] = "grants_set"
    role: Role | None = None
    scopes: tuple[tuple[Tokens, ...], tuple[Tokens, ...]] | None = None  # to read, and to write
    may_attest: bool | None = None
    paused: bool | None = None
    # Whether what it reads is the default, and the token of the scope that this leaves out, if it has one.
    reads_by_default: bool | None = None
    restricted: str | None = None

    def names(self) -> Iterable[str | None]:
        return [token for scopes in self.scopes or () for scope in scopes for token in scope]


class CredentialSet(Targeted):
    """Replaces an actor's token, or with none revokes it."""

    type: Literal["credential_set"] = "credential_set"
    issued: str | None = None
    # In microseconds: how long the new token lasts, and how long the old one goes on.
    lasts: int | None = None
    overlap: int | None = None

    def names(self) -> Iterable[str | None]:
        return (self.issued,)


class PolicySet(Event):
    payload = ScopePayload

    type: Literal["policy_set"] = "policy_set"
    scope: Tokens = ()
    gated: tuple[Kind, ...] = ()
    agents_erase: bool = False
    judging: Judging = "on"
    removed: bool = False

    def names(self) -> Iterable[str | None]:
        return self.scope

"""Actors, their tokens and grants, and the policies that say what waits for a person."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import StrictBool

from mnemolog.events.errors import Conflict
from mnemolog.events.ids import OWNER, is_well_formed
from mnemolog.events.types import (
    ActorAdded,
    CredentialSet,
    GrantsPayload,
    GrantsSet,
    Judging,
    NamePayload,
    PolicySet,
    Role,
    ScopePayload,
)
from mnemolog.ledger.actors import credentials
from mnemolog.ledger.actors.results import Actor, Policy
from mnemolog.ledger.core import Store
from mnemolog.ledger.drafts import Draft, Earlier, name, scope_names
from mnemolog.ledger.inputs import Kinds, Label, ScopePath, Scopes
from mnemolog.ledger.operations import operation
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.queries import listings
from mnemolog.projections.rows import ROOT, ActorRow

_EVERYTHING = [""]


@operation(needs="owner", writes=True)
def add_actor(
    store: Store,
    name: Label,
    *,
    role: Role = "agent",
    read: Scopes | None = None,
    write: Scopes | None = None,
    may_attest: StrictBool = False,
    request_id: Label | None = None,
) -> Actor:
    """Add a person or an agent, with the scopes that it may read and write: by default all.

    Its token is in this result, and cannot be shown again.
    """
    if name == OWNER or is_well_formed(name):
        raise Conflict(f"the name {name!r} is reserved")
    token = credentials.issue(store.space)
    read, write = (_EVERYTHING if scopes is None else scopes for scopes in (read, write))
    drafts = [
        _naming(name),
        _granting(Earlier(0), (read, write), role=role, may_attest=may_attest),
        Draft(CredentialSet, None, target=Earlier(0), issued=credentials.name_of(token)),
    ]
    # Each part stands only for what it holds, so that erasing the name leaves no digest of it.
    contents = [name, (role, read, write, may_attest), ()]
    for number, draft in enumerate(drafts):
        part = request_id and f"{request_id}{chr(0) * number}"
        draft.identify(store.actor, part, contents[number])
    outcome = store.write(*drafts)
    return _describe_actor(store, outcome.subject or "", token if outcome.repeats is None else None)


@operation(needs="owner", writes=True)
def grant(
    store: Store,
    name: Label,
    *,
    role: Role | None = None,
    read: Scopes | None = None,
    write: Scopes | None = None,
    may_attest: StrictBool | None = None,
    request_id: Label | None = None,
) -> Actor:
    """Replace whichever of an actor's role and grants are given. It takes effect at once."""
    with store.read() as snapshot:
        # A guest keeps its grants, unused, so they are read as they would be in another role.
        [actor] = describe_actors(snapshot, [replace(snapshot.actor_named(name), role="agent")])
    scopes = None
    if read is not None or write is not None:
        scopes = (actor.read if read is None else read, actor.write if write is None else write)
    draft = _granting(actor.id, scopes, role=role, may_attest=may_attest)
    store.write(draft.identify(store.actor, request_id, (actor.id, role, read, write, may_attest)))
    return _describe_actor(store, actor.id)


@operation(needs="owner", writes=True)
def pause(store: Store, name: Label, *, request_id: Label | None = None) -> Actor:
    """Refuse an actor's writes, as during a repair. It can still read."""
    return _set_paused(store, name, True, request_id)


@operation(needs="owner", writes=True)
def resume(store: Store, name: Label, *, request_id: Label | None = None) -> Actor:
    """Let a paused actor write again."""
    return _set_paused(store, name, False, request_id)


def _set_paused(store: Store, name: str, paused: bool, request_id: str | None) -> Actor:
    id = store.actor_id(name)
    store.write(Draft(GrantsSet, None, target=id, paused=paused).identify(store.actor, request_id))
    return _describe_actor(store, id)


@operation(needs="owner", writes=True)
def rotate_token(store: Store, name: Label, *, request_id: Label | None = None) -> Actor:
    """Issue an actor a new token, shown once. Its old one stops working at once."""
    return _set_token(store, name, credentials.issue(store.space), request_id)


@operation(needs="owner", writes=True)
def revoke_token(store: Store, name: Label, *, request_id: Label | None = None) -> Actor:
    """Stop an actor's token working, at once."""
    return _set_token(store, name, None, request_id)


def _set_token(store: Store, name: str, token: str | None, request_id: str | None) -> Actor:
    with store.read() as snapshot:
        [actor] = describe_actors(snapshot, [snapshot.actor_named(name)])
    draft = Draft(CredentialSet, None, target=actor.id, issued=token and credentials.name_of(token))
    outcome = store.write(draft.identify(store.actor, request_id, (actor.id, token is None)))
    # Not read again: the caller may just have replaced the token that it is using.
    return actor.model_copy(
        update={"has_token": token is not None, "token": None if outcome.repeats else token}
    )


@operation(needs="owner")
def actors(store: Store) -> list[Actor]:
    """Every actor of the space, oldest first."""
    with store.read() as snapshot:
        stored = listings.actors(snapshot.generation)
        added = [actor for actor in snapshot.state.actors.select(stored) if actor.id != OWNER]
        owner = snapshot.state.actor(OWNER) or ActorRow(OWNER)
        return describe_actors(snapshot, [owner, *sorted(added, key=lambda actor: actor.position or 0)])


@operation()
def whoami(store: Store) -> Actor:
    """The caller's own name, role and grants."""
    return _describe_actor(store, store.actor)


@operation(needs="owner", writes=True)
def set_policy(
    store: Store,
    scope: ScopePath | None = None,
    *,
    gated: Kinds = (),
    agents_erase: StrictBool = False,
    judging: Judging = "on",
    request_id: Label | None = None,
) -> Policy:
    """Say which kinds wait for a person when agents write them in a scope, and whether agents may erase.

    `judging` lets stream processors withhold what is outdated, only mark it, or turns them off.
    It covers the scopes below, down to any that has a policy of its own.
    """
    typed = ScopePayload(scope=scope or None)
    draft = Draft(PolicySet, typed, scope=scope_names(scope), gated=tuple(gated), agents_erase=agents_erase)
    if judging != "on":
        draft.fields["judging"] = judging
    store.write(draft.identify(store.actor, request_id))
    return Policy(scope=scope or None, gated=list(gated), agents_erase=agents_erase, judging=judging)


@operation(needs="owner", writes=True)
def remove_policy(
    store: Store, scope: ScopePath | None = None, *, request_id: Label | None = None
) -> list[Policy]:
    """Remove a scope's own policy. Returns those that remain."""
    draft = Draft(PolicySet, None, scope=scope_names(scope), removed=True)
    store.write(draft.identify(store.actor, request_id))
    return policies(store)


@operation(needs="owner")
def policies(store: Store) -> list[Policy]:
    """Every scope's policy, oldest first."""
    with store.read() as snapshot:
        rows = snapshot.state.policies.oldest_first()
        named = snapshot.payloads(policy.position for policy in rows)
    return [
        Policy.model_validate(
            {
                "scope": None if p.id == ROOT else named.at(p.position, ScopePayload).scope or "[erased]",
                "gated": p.gated,
                "agents_erase": p.agents_erase,
                "judging": p.judging,
            }
        )
        for p in rows
    ]


def _describe_actor(store: Store, id: str, token: str | None = None) -> Actor:
    with store.read() as snapshot:
        [actor] = describe_actors(snapshot, [snapshot.state.actor(id) or ActorRow(id)])
    return actor.model_copy(update={"token": token})


def _naming(actor_name: str) -> Draft:
    return Draft(ActorAdded, NamePayload(name=actor_name), name=name("actor", actor_name))


def _granting(
    target: str | Earlier,
    scopes: tuple[Sequence[str], Sequence[str]] | None,
    *,
    role: Role | None,
    may_attest: bool | None,
) -> Draft:
    tokens = scopes and [[scope_names(scope) for scope in granted] for granted in scopes]
    typed = GrantsPayload(read=scopes[0], write=scopes[1]) if scopes else None
    return Draft(GrantsSet, typed, target=target, role=role, may_attest=may_attest, scopes=tokens)


def describe_actors(snapshot: Snapshot, rows: Sequence[ActorRow]) -> list[Actor]:
    names = snapshot.actor_names(row.id for row in rows)
    payloads = snapshot.payloads(row.scopes_position for row in rows)

    def granted(row: ActorRow) -> GrantsPayload:
        if row.id == OWNER:
            return GrantsPayload(read=_EVERYTHING, write=_EVERYTHING)
        return payloads.at(row.scopes_position, GrantsPayload)

    return [
        Actor.model_validate(
            {
                "id": row.id,
                "name": names[row.id],
                "role": row.role,
                "read": (granted(row).read or []) if row.role != "guest" else [],
                "write": (granted(row).write or []) if row.role != "guest" else [],
                "may_attest": row.role not in ("guest", "privacy") and (row.may_attest or row.is_person),
                "paused": row.paused,
                "has_token": row.credential is not None,
            }
        )
        for row in rows
    ]

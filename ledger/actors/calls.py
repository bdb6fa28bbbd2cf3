"""Actors, their tokens and grants, and the policies that say what waits for a person."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import StrictBool

from mnemolog.events.errors import Conflict
from mnemolog.events.ids import OWNER, is_well_formed
from mnemolog.events.types import (
    RESTRICTED,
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
from mnemolog.ledger.actors.describing import EVERYTHING, describe_actors, describe_caller
from mnemolog.ledger.actors.results import Actor, Policy
from mnemolog.ledger.core import Store
from mnemolog.ledger.drafts import Draft, Earlier, name, scope_names
from mnemolog.ledger.inputs import Duration, DurationOrZero, Kinds, Label, ScopePath, Scopes, duration_micros
from mnemolog.ledger.operations import operation
from mnemolog.projections.queries import listings
from mnemolog.projections.rows import ROOT, ActorRow


@operation(needs="owner", writes=True)
def add_actor(
    store: Store,
    name: Label,
    *,
    role: Role = "agent",
    read: Scopes | None = None,
    write: Scopes | None = None,
    may_attest: StrictBool = False,
    expires_in: Duration | None = None,
    request_id: Label | None = None,
) -> Actor:
    """Add a person or an agent, with the scopes that it may read and write: by default all.

    The default does not read `restricted/`. Its token is in this result, and cannot be shown again.
    It ends after `expires_in` seconds, if given.
    """
    if name == OWNER or is_well_formed(name):
        raise Conflict(f"the name {name!r} is reserved")
    token = credentials.issue(store.space)
    reads_by_default = read is None
    read, write = (EVERYTHING if scopes is None else scopes for scopes in (read, write))
    drafts = [
        _naming(name),
        _granting(Earlier(0), (read, write), role=role, may_attest=may_attest),
        _issuing(Earlier(0), token, expires_in),
    ]
    if reads_by_default:
        with store.read() as snapshot:
            drafts[1].fields |= {"reads_by_default": True, "restricted": snapshot.token("scope", RESTRICTED)}
    # Each part stands only for what it holds, so that erasing the name leaves no digest of it.
    contents = [name, (role, read, write, may_attest), () if expires_in is None else expires_in]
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
    if read is not None:
        draft.fields["reads_by_default"] = False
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
def rotate_token(
    store: Store,
    name: Label,
    *,
    expires_in: Duration | None = None,
    overlap: DurationOrZero | None = None,
    request_id: Label | None = None,
) -> Actor:
    """Issue an actor a new token, shown once, which ends after `expires_in` seconds if that is given.

    Its old one, and all that was narrowed from it, stops working after `overlap` seconds, or else at once.
    """
    return _set_token(store, name, credentials.issue(store.space), request_id, expires_in, overlap)


@operation(needs="owner", writes=True)
def revoke_token(store: Store, name: Label, *, request_id: Label | None = None) -> Actor:
    """Stop an actor's tokens working at once, narrowed ones included."""
    return _set_token(store, name, None, request_id)


def _set_token(
    store: Store,
    name: str,
    token: str | None,
    request_id: str | None,
    expires_in: Duration | None = None,
    overlap: Duration | None = None,
) -> Actor:
    with store.read() as snapshot:
        [actor] = describe_actors(snapshot, [snapshot.actor_named(name)])
    content = (actor.id, token is None, *([expires_in, overlap] if expires_in or overlap else []))
    draft = _issuing(actor.id, token, expires_in, overlap)
    outcome = store.write(draft.identify(store.actor, request_id, content))
    # Read without the caller's token, which may be the one that was just replaced.
    return _describe_actor(Store(store.backend, store.space), actor.id, None if outcome.repeats else token)


def _issuing(
    target: str | Earlier, token: str | None, expires_in: Duration | None, overlap: Duration | None = None
) -> Draft:
    lasts, overlaps = (duration_micros(each) if each else None for each in (expires_in, overlap))
    issued = token and credentials.name_of(token)
    return Draft(CredentialSet, None, target=target, issued=issued, lasts=lasts, overlap=overlaps)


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
    with store.read() as snapshot:
        return describe_caller(snapshot, store.credential)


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

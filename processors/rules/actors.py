"""Actors, their grants and tokens, and the policies of scopes. All are the owner's to set."""

from mnemolog.events.chain import ACCEPTED, Outcome
from mnemolog.events.ids import OWNER
from mnemolog.events.types import ActorAdded, CredentialSet, GrantsSet, PolicySet
from mnemolog.processors.rules import authority
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.rules.registry import rule
from mnemolog.processors.state import State
from mnemolog.projections.queries import listings
from mnemolog.projections.rows import BUT, ROOT, ActorRow, PolicyRow, scope_path


@rule
def add_actor(state: State, actor: ActorRow, event: ActorAdded) -> Outcome:
    authority.require_owner(actor)
    if state.names.is_used(event.name):
        raise Refusal(Reason.NAME_TAKEN)
    state.actors.save(ActorRow(event.id, state.position))
    state.hold(event.id, event)
    return Outcome(ACCEPTED, event.id)


@rule
def set_grants(state: State, actor: ActorRow, event: GrantsSet) -> Outcome:
    authority.require_owner(actor)
    target = _target(state, event.target)
    if target.id == OWNER:
        raise Refusal(Reason.OWNER_IS_FIXED)
    if event.role is not None:
        target.role = event.role
    if event.may_attest is not None:
        target.may_attest = event.may_attest
    if event.paused is not None:
        target.paused = event.paused
    if event.scopes is not None:
        target.read, target.write = (tuple(map(scope_path, scopes)) for scopes in event.scopes)
        target.scopes_position = state.position
        state.hold_instead(f"grants:{target.id}", event)
    elif event.content:
        state.names.hold(target.id, state.position, None, [event.content])
    if event.reads_by_default is not None:
        target.reads_by_default = event.reads_by_default
    _keep_out(state, target)
    if event.restricted and state.names.is_used(event.restricted):
        note_restricted(state, event.restricted)
    return Outcome(ACCEPTED, target.id)


def note_restricted(state: State, token: str) -> None:
    """Until a space uses that scope, default grants cover all of it, and cost nothing to check."""
    if state.head.restricted != (path := scope_path([token])):
        state.head.restricted = path
        state.actors.flush()
        for actor in state.actors.select(listings.actors(state.generation)):
            _keep_out(state, actor)


def _keep_out(state: State, actor: ActorRow) -> None:
    if actor.reads_by_default:
        is_barred = state.head.restricted and not actor.is_officer
        actor.read = (ROOT, f"{BUT}{state.head.restricted}") if is_barred else (ROOT,)
    state.actors.save(actor)


@rule
def set_credential(state: State, actor: ActorRow, event: CredentialSet) -> Outcome:
    if event.target != actor.id or actor.is_narrowed:
        authority.require_owner(actor)
    target = _target(state, event.target)
    # What is held from here on stays in the vault.
    kept_from = state.position
    target.overlapping, target.overlap_until = (), None
    if event.overlap:
        target.overlapping = tuple(filter(None, (target.credential, target.direct_credential)))
        target.overlap_until = min(filter(None, (state.now + event.overlap, target.credential_until)))
        kept_from = target.credential_position or 0
    target.credential = event.issued
    target.credential_until = event.lasts and state.now + event.lasts
    if state.format > 1:
        target.credential_position = state.position
    state.actors.save(target)
    state.hold(f"credential:{target.id}", event)
    state.names.release([f"credential:{target.id}"], before=kept_from)
    return Outcome(ACCEPTED, target.id)


@rule
def set_policy(state: State, actor: ActorRow, event: PolicySet) -> Outcome:
    authority.require_owner(actor)
    scope = scope_path(event.scope)
    policy = PolicyRow(scope, state.position, event.gated, event.agents_erase, event.removed, event.judging)
    state.policies.save(policy)
    if event.removed:
        state.names.release([f"policy:{scope}"])
    else:
        state.hold_instead(f"policy:{scope}", event)
    return Outcome(ACCEPTED)


def _target(state: State, id: str) -> ActorRow:
    # The id may be that of a retried `actor_added`, whose outcome names the actor it first made.
    row = state.outcomes.get(id)
    target = state.actor(row.subject if row and row.subject else id)
    if target is None:
        raise Refusal(Reason.NOT_FOUND, id)
    return target

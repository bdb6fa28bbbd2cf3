"""Who may do what, and what must wait for a person."""

from collections.abc import Iterator, Sequence

from mnemolog.events import types
from mnemolog.events.ids import ERASURE, OWNER, is_a
from mnemolog.events.types import Bounds, ContextRead, Decided, Event
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.state import State, tokenless_owner
from mnemolog.projections.rows import ActorRow, DecisionRow, MemoryRow, NarrowedActor, PolicyRow

DIRECTIVES = ("instruction", "skill")
_FOR_PRIVACY = (
    types.ErasureRequested,
    types.ErasureFiled,
    types.SessionsCleared,
    types.SuppressionLifted,
    types.SubjectExported,
    types.AliasesSet,
    types.HoldPlaced,
    types.HoldLifted,
)


def admitted(
    state: State, id: str | None, credential: str | None, bounds: Bounds | None, now: int
) -> ActorRow:
    """The actor behind a read or a write. With no credential, it opened the store directly."""
    # Nothing but its token can change, so it need not be fetched.
    if id == OWNER and credential is None and bounds is None:
        return tokenless_owner()
    actor = state.actor(id) if id else None
    if actor is not None and credential is not None:
        require_valid(actor, credential, bounds.until if bounds else None, now)
    if actor is not None and bounds:
        actor = actor.narrowed(bounds.own, bounds.also_read)
    if actor is None or actor.role == "guest":
        raise Refusal(Reason.NO_ACCESS)
    return actor


def require_valid(actor: ActorRow, credential: str, until: int | None, now: int) -> None:
    """`until` is a narrowed token's own end."""
    if credential not in (actor.credential, actor.direct_credential, *actor.overlapping):
        raise Refusal(Reason.REVOKED)
    if any(end is not None and end <= now for end in (until, actor.end_of(credential))):
        raise Refusal(Reason.TOKEN_EXPIRED)


def writer_of(state: State, memory: MemoryRow) -> ActorRow | None:
    """With its grants as they are now, and no wider than the token that it wrote with."""
    writer = state.actor(memory.actor)
    return writer.narrowed(memory.written_within) if writer and memory.written_within else writer


def acting(state: State, event: Event) -> ActorRow:
    actor = admitted(state, event.actor, event.credential, event.bounds, state.now)
    # A paused writer may still read, and what it reads is still recorded.
    if actor.paused and not isinstance(event, ContextRead | Decided):
        raise Refusal(Reason.PAUSED)
    if actor.role == "privacy" and not isinstance(event, _FOR_PRIVACY):
        is_answer = isinstance(event, types.Approved | types.Rejected) and is_a(ERASURE, event.target)
        if not is_answer:
            raise Refusal(Reason.NOT_FOR_PRIVACY)
    return actor


def require_person(actor: ActorRow) -> None:
    if not actor.is_person:
        raise Refusal(Reason.PERSON_ONLY)


def require_owner(actor: ActorRow) -> None:
    if actor.role != "owner":
        raise Refusal(Reason.OWNER_ONLY)


def require_officer(state: State, actor: ActorRow) -> None:
    if not actor.is_officer:
        raise Refusal(Reason.OFFICER_ONLY if state.format > 1 else Reason.OWNER_ONLY)


def require_write(actor: ActorRow, scope: str) -> None:
    if not actor.writes(scope):
        raise Refusal(Reason.SCOPE_NOT_GRANTED)


def seen_memory(state: State, actor: ActorRow, id: str) -> MemoryRow:
    """What the actor may not see is not found, so that a refusal tells nothing."""
    memory = state.memories.get(id)
    if memory is None or not actor.sees(memory):
        raise Refusal(Reason.NOT_FOUND, id)
    return memory


def surviving_memory(state: State, actor: ActorRow, id: str) -> MemoryRow:
    memory = seen_memory(state, actor, id)
    if memory.phase == "erased":
        raise Refusal(Reason.ERASED, id)
    return memory


def writable_memory(state: State, actor: ActorRow, id: str) -> MemoryRow:
    memory = surviving_memory(state, actor, id)
    require_write(actor, memory.scope)
    return memory


def may_change(actor: ActorRow, memory: MemoryRow) -> bool:
    return actor.sees(memory) and actor.writes(memory.scope)


def is_hidden_from(state: State, actor: ActorRow, memory: MemoryRow) -> bool:
    """Whether a key leads the actor to a memory that it could not have named."""
    return state.format > 1 and not actor.knows_as_writer(memory)


def is_within_bounds(actor: ActorRow, scopes: Sequence[str]) -> bool:
    """A narrowed token shares its actor with other users, so it has only the decisions of its own scope."""
    if not isinstance(actor, NarrowedActor):
        return True
    return any(scope.startswith(actor.own) for scope in scopes) and all(
        scope.startswith(actor.own) or actor.reads(scope) for scope in scopes
    )


def sees_decisions_by(actor: ActorRow, maker: str, scopes: Sequence[str]) -> bool:
    """Whether it sees those made in these scopes, as long as it may read all that they were shown."""
    if not is_within_bounds(actor, scopes):
        return False
    return actor.reads_everything or maker == actor.id or all(map(actor.reads, scopes))


def sees_decision(state: State, actor: ActorRow, decision: DecisionRow) -> bool:
    """A query or outcome may quote what was read, so a decision is as private as all that it saw."""
    if not sees_decisions_by(actor, decision.actor, decision.scopes):
        return False
    if actor.reads_everything:
        return True
    shown = state.decisions.shown_to(decision.id)
    state.memories.load(shown)
    return all(actor.sees(state.memories[id]) for id in shown)


def seen_decision(state: State, actor: ActorRow, id: str) -> DecisionRow:
    decision = state.decisions.get(id)
    if decision is None or not sees_decision(state, actor, decision):
        raise Refusal(Reason.NOT_FOUND, id)
    return decision


def policy_for(state: State, scope: str) -> PolicyRow | None:
    """The policy of the scope, or else of its nearest ancestor that has one."""
    return next(filter(None, map(state.policies.current.get, upwards(scope))), None)


def judging_in(state: State, scope: str) -> str:
    policy = policy_for(state, scope)
    return policy.judging if policy else "on"


def upwards(scope: str) -> Iterator[str]:
    """A scope, then each of its ancestors."""
    while scope:
        yield scope
        scope = scope[: scope.rfind("/", 0, -1) + 1]


def gate_on(state: State, scope: str, kind: str) -> str | None:
    """Why an agent's memory of this kind waits in this scope, if it does."""
    if kind in DIRECTIVES:
        return "directive"
    policy = policy_for(state, scope)
    return "policy" if policy and kind in policy.gated else None


def gate_on_changing(state: State, actor: ActorRow, memory: MemoryRow) -> str | None:
    """Why this actor's change to a memory waits, if it does."""
    if actor.is_person:
        return None
    if memory.phase == "pending" and memory.actor != actor.id:
        return "others_memory"
    return "persons_word" if memory.is_endorsed else gate_on(state, memory.scope, memory.kind)

"""Ending, confirming, doubting and checking a memory, or asking a person to."""

from mnemolog.events.chain import ACCEPTED, ECHO, PROPOSED, Outcome
from mnemolog.events.ids import MEMORY, is_a
from mnemolog.events.types import (
    Attested,
    Confirmed,
    Event,
    Expired,
    Released,
    Retracted,
    Signalled,
    SourceChanged,
)
from mnemolog.processors.rules import authority, lifecycle, lineage, outdating, proposals, standing
from mnemolog.processors.rules.claims import require_current
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.rules.registry import rule
from mnemolog.processors.state import State
from mnemolog.processors.state.memories import by_position
from mnemolog.projections.rows import ActorRow, MemoryRow, ProposalRow, scope_path


@rule
def retract(state: State, actor: ActorRow, event: Retracted) -> Outcome:
    memory = authority.writable_memory(state, actor, event.target)
    withdraws = memory.phase == "pending" and (actor.is_person or memory.actor == actor.id)
    require_current(state, actor, memory, pending_too=withdraws)
    offered = event.proposed and not actor.is_person
    waits = not withdraws and (offered or authority.gate_on_changing(state, actor, memory))
    return _do_or_propose(state, actor, event, "retract", memory, waits=bool(waits))


@rule
def expire(state: State, actor: ActorRow, event: Expired) -> Outcome:
    memory = authority.writable_memory(state, actor, event.target)
    require_current(state, actor, memory)
    waits = authority.gate_on_changing(state, actor, memory)
    return _do_or_propose(state, actor, event, "expire", memory, event.ends_at, waits=bool(waits))


@rule
def confirm(state: State, actor: ActorRow, event: Confirmed) -> Outcome:
    memory = authority.writable_memory(state, actor, event.target)
    require_current(state, actor, memory)
    is_in_question = memory.doubts or memory.review_due or memory.outdated_by
    if not is_in_question and event.review_after in (None, memory.review_after):
        return Outcome(ECHO, memory.id)
    waits = not actor.is_person and (
        memory.actor != actor.id
        or authority.gate_on_changing(state, actor, memory)
        or outdating.is_a_persons_doing(state, memory)
    )
    return _do_or_propose(state, actor, event, "confirm", memory, event.review_after, waits=bool(waits))


@rule
def signal(state: State, actor: ActorRow, event: Signalled) -> Outcome:
    scope = scope_path(event.scope)
    found = [
        memory for memory in _open_users(state, actor, event.condition) if memory.scope.startswith(scope)
    ]
    return _do_or_propose_each(state, actor, event, "signal", found)


@rule
def source_changed(state: State, actor: ActorRow, event: SourceChanged) -> Outcome:
    found = [memory for memory in _open_users(state, actor, event.source) if memory.id not in memory.doubts]
    return _do_or_propose_each(state, actor, event, "source_changed", found)


@rule
def attest(state: State, actor: ActorRow, event: Attested) -> Outcome:
    memory = authority.surviving_memory(state, actor, event.target)
    if not (actor.may_attest or actor.is_person):
        raise Refusal(Reason.ATTEST_NOT_GRANTED)
    if actor.is_narrowed or not actor.may_attest:
        authority.require_write(actor, memory.scope)
    require_current(state, actor, memory)
    memory.attested_by, memory.attested_position = actor.id, state.position
    state.hold_note(memory.id, event)
    standing.grade(state, memory)
    lifecycle.restate(state, memory)
    standing.regrade_derivatives(state, memory)
    return Outcome(ACCEPTED, memory.id)


@rule
def release(state: State, actor: ActorRow, event: Released) -> Outcome:
    authority.require_person(actor)
    memory = authority.writable_memory(state, actor, event.target)
    if not memory.guards:
        return Outcome(ECHO, memory.id)
    state.memories.lift_guards(memory)
    state.hold_note(memory.id, event)
    lifecycle.restate(state, memory, announce=True)
    return Outcome(ACCEPTED, memory.id)


def _open_users(state: State, actor: ActorRow, token: str) -> list[MemoryRow]:
    ids = [holder for holder in state.names.holders(token) if is_a(MEMORY, holder)]
    state.memories.load(ids)
    found = (state.memories[id] for id in ids)
    return sorted((m for m in found if not m.has_ended and authority.may_change(actor, m)), key=by_position)


def _do_or_propose(
    state: State,
    actor: ActorRow,
    event: Event,
    action: str,
    memory: MemoryRow,
    date: int | None = None,
    *,
    waits: bool,
) -> Outcome:
    if not waits:
        state.hold_note(memory.id, event)
        perform(state, action, memory, actor.id, date)
        return Outcome(ACCEPTED, memory.id)
    if _is_proposed(state, actor, action, memory):
        return Outcome(ECHO, memory.id)
    against = _in_question(state, memory) if action == "confirm" and state.format > 1 else ()
    proposals.propose(state, actor, event, action, [memory], review_after=date, against=against)
    return Outcome(PROPOSED, memory.id)


def _do_or_propose_each(
    state: State, actor: ActorRow, event: Event, action: str, memories: list[MemoryRow]
) -> Outcome:
    """The outcome lists what changed. What must wait goes into one proposal."""
    waiting = [memory for memory in memories if authority.gate_on_changing(state, actor, memory)]
    if new := [memory for memory in waiting if not _is_proposed(state, actor, action, memory)]:
        proposals.propose(state, actor, event, action, new)
    direct = sorted(set(memories) - set(waiting), key=by_position)
    affected = sorted([*direct, *state.memories.descendants(direct)], key=by_position)
    before = [memory.status for memory in affected]
    for memory in direct:
        state.hold_note(memory.id, event)
        perform(state, action, memory, actor.id, None)
    changed = [memory for memory, was in zip(affected, before, strict=True) if memory.status != was]
    # A signal's result is what it ended; what that flags is found through `impact`.
    ids = tuple(memory.id for memory in (direct if action == "signal" else changed))
    return Outcome(PROPOSED if new else ACCEPTED if direct else ECHO, None, ids)


def _is_proposed(state: State, actor: ActorRow, action: str, memory: MemoryRow) -> bool:
    asked = (state.proposals[id] for id in memory.proposals)
    return any((p.actor, p.action) == (actor.id, action) and not is_overtaken(state, p) for p in asked)


def is_overtaken(state: State, proposal: ProposalRow) -> bool:
    """Whether approving a confirmation would clear a doubt that has come up since it was asked for."""
    if proposal.action != "confirm" or not proposal.against:
        return False
    return not set(_in_question(state, state.memories[proposal.targets[0]])) <= set(proposal.against)


def _in_question(state: State, memory: MemoryRow) -> tuple[str, ...]:
    """Its doubts, and what now stands in the place of each. Never empty, as it is in format 1."""
    current = (lineage.current_version(state, state.memories[id]) for id in memory.doubts)
    return ("doubts", *memory.doubts, *memory.outdated_by, *(version.id for version in current if version))


def perform(state: State, action: str, memory: MemoryRow, actor: str, date: int | None) -> None:
    """Carry out an action, whether it was asked for directly or has just been approved.

    `date` is a confirmation's next review, or an expiry's moment.
    """
    if action == "retract":
        lifecycle.end(state, memory, "retracted", "retracted", actor)
    elif action == "confirm":
        _confirm(state, memory, date)
    elif action == "expire" and date is not None:
        lifecycle.expire_at(state, memory, actor, date)
    elif action == "source_changed":
        lifecycle.doubt(state, memory, memory.id, "source_changed", memory.id)
        lifecycle.doubt_derivatives(state, memory, "source_changed")
    else:
        lifecycle.end(state, memory, "expired", "signal" if action == "signal" else "ended", actor)


def _confirm(state: State, memory: MemoryRow, review_after: int | None) -> None:
    if review_after is not None or memory.review_due:
        memory.review_after, memory.review_due = review_after, False
    outdating.undo_findings(state, memory)
    memory.doubts, memory.doubt_cause, memory.doubt_origin = (), None, None
    memory.cause = "confirmed"
    lineage.rebase(state, memory)
    standing.grade(state, memory)
    lifecycle.restate(state, memory)
    lifecycle.clear_derivatives(state, memory)
    standing.regrade_derivatives(state, memory)

"""Who may erase, and how what is erased leaves the rules' state."""

from dataclasses import replace

from mnemolog.events.chain import ACCEPTED, PROPOSED, Outcome
from mnemolog.events.ids import ALIASES, DECISION, MEMORY, is_a
from mnemolog.events.types import ErasureRequested, Event
from mnemolog.processors.rules import authority, holds, lifecycle, reviews, selection, subjects
from mnemolog.processors.rules.selection import Reach
from mnemolog.processors.state import State
from mnemolog.projections.rows import NEVER, ROOT, ActorRow, ErasureRow, MemoryRow


def request_erasure(state: State, actor: ActorRow, event: ErasureRequested) -> Outcome:
    if event.keep_decisions or event.actor_name:
        authority.require_owner(actor)
    selection.check_named(state, actor, event.ids or ())
    found = selection.matching(state, event.ids, event.subject, event.using, event.among)
    matches = selection.erasable(state, actor, found)
    reached = selection.reach(state, matches, keep_decisions=event.keep_decisions)
    earlier = state.outcomes.get(event.continues) if event.continues else None
    erasure = earlier.subject if earlier and earlier.subject else event.id

    if is_direct := may_erase(state, actor, reached):
        row = erase(state, event, erasure, replace(reached, others=_others(state, actor, event)))
        row.naming, row.is_last = event.naming, not event.more
    else:
        _ask_a_person(state, actor, event, erasure, matches)
    if event.content:  # For ever: the answer to a retry must not depend on what is left.
        state.names.hold(erasure, state.position, None, [event.content])
    return Outcome(ACCEPTED if is_direct else PROPOSED, erasure)


def _others(state: State, actor: ActorRow, event: ErasureRequested) -> list[str]:
    """A subject's aliases go once all that is about it has been asked for, by someone who reaches it all."""
    others = [event.actor_name] if event.actor_name else []
    is_whole_subject = event.ids is None and event.among is None and not event.using
    reaches_all = actor.is_person and actor.reads_everything and actor.writes(ROOT)
    if (
        event.subject
        and is_whole_subject
        and reaches_all
        and (aliases := subjects.aliases_of(state, event.subject))
    ):
        others.append(aliases.id)
    return others


def _ask_a_person(state: State, actor: ActorRow, event: Event, erasure: str, matches: list[str]) -> None:
    memories = [state.memories[id] for id in matches if is_a(MEMORY, id)]
    decisions = tuple(id for id in matches if is_a(DECISION, id))
    reviews.propose(state, actor, event, "erase", memories, decisions=decisions, erasure=erasure)
    for memory in memories:
        own_proposal = memory.phase == "pending" and memory.actor == actor.id
        if own_proposal or (memory.is_open and not authority.gate_on_changing(state, actor, memory)):
            reviews.perform(state, "retract", memory, actor.id, None)


def may_erase(state: State, actor: ActorRow, reached: Reach) -> bool:
    """An agent needs the leave of every scope reached, and cannot erase a person's word."""
    if actor.is_person:
        return True
    scopes = {memory.scope for memory in reached.memories}
    if not scopes:
        scopes = {scope for decision in reached.decisions for scope in decision.scopes}
    policies = (authority.policy_for(state, scope) for scope in scopes)
    return all(policy and policy.agents_erase for policy in policies) and not any(
        memory.is_endorsed for memory in reached.memories
    )


def erase(state: State, event: Event, erasure: str, reached: Reach) -> ErasureRow:
    holds.require_none(state, [*reached.ids, *reached.others])
    return remove(state, event, erasure, reached, "erased")


def remove(state: State, event: Event, erasure: str, reached: Reach, cause: str) -> ErasureRow:
    decisions = tuple(decision.id for decision in reached.decisions)
    events = state.names.release([*decisions, *reached.others], reached.memories)
    for decision in reached.decisions:
        decision.erased, decision.session = True, None
        state.decisions.save(decision)
    for aliases in (state.aliases[id] for id in reached.others if is_a(ALIASES, id)):
        aliases.subjects = ()
        state.aliases.save(aliases)
    # A predecessor that was due to be replaced by one of these now holds on.
    lines = sorted({memory.line for memory in reached.memories if memory.phase == "scheduled"})
    for memory in reached.memories:
        _blank(memory, cause, event.actor)
        lifecycle.restate(state, memory)
    for line in lines:
        lifecycle.retime(state, line)

    row = ErasureRow(
        id=event.id,
        erasure=erasure,
        position=state.position,
        at=state.now,
        actor=event.actor,
        cause=cause,
        memories=tuple(memory.id for memory in reached.memories),
        decisions=decisions,
        kept_decisions=tuple(decision.id for decision in reached.kept_decisions),
        others=tuple(reached.others),
        events=tuple(events),
    )
    state.erasures.save(row)
    return row


def _blank(memory: MemoryRow, cause: str, actor: str | None) -> None:
    """Leave a tombstone: its place in history and lineage, and the scope that says who may see it."""
    memory.phase, memory.cause, memory.cause_position, memory.ended_by = "erased", cause, None, actor
    memory.text = memory.key = memory.source = memory.session = memory.condition = memory.fingerprint = None
    memory.subjects = memory.tags = memory.details = memory.inherited = memory.doubts = ()
    memory.observed_at = memory.valid_from = memory.valid_until = memory.review_after = None
    memory.true_until = NEVER

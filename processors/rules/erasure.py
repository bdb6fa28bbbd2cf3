"""What an erasure takes, and how it is removed from the rules' state."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from mnemolog.events.chain import ACCEPTED, PROPOSED, Outcome
from mnemolog.events.ids import DECISION, MEMORY, is_a
from mnemolog.events.types import ErasureRequested, Event
from mnemolog.processors.rules import authority, lifecycle, reviews
from mnemolog.processors.state import State
from mnemolog.processors.state.memories import by_position
from mnemolog.projections.rows import NEVER, ActorRow, DecisionRow, ErasureRow, MemoryRow


@dataclass(frozen=True, slots=True)
class Reach:
    """All that goes, oldest first."""

    memories: list[MemoryRow]
    decisions: list[DecisionRow]


def request_erasure(state: State, actor: ActorRow, event: ErasureRequested) -> Outcome:
    matches = select(state, actor, event.ids, event.among, event.using)
    earlier = state.outcomes.get(event.continues) if event.continues else None
    erasure = earlier.subject if earlier and earlier.subject else event.id
    if event.content:  # For ever: the answer to a retry must not depend on what is left.
        state.names.hold(erasure, state.position, None, [event.content])

    if may_erase(state, actor, reach(state, matches)):
        erase(state, actor, event, erasure, matches)
        return Outcome(ACCEPTED, erasure)

    memories = [state.memories[id] for id in matches if is_a(MEMORY, id)]
    decisions = tuple(id for id in matches if is_a(DECISION, id))
    reviews.propose(state, actor, event, "erase", memories, decisions=decisions, erasure=erasure)
    for memory in memories:
        own_proposal = memory.phase == "pending" and memory.actor == actor.id
        if own_proposal or (memory.is_open and not authority.gate_on_changing(state, actor, memory)):
            reviews.perform(state, "retract", memory, actor.id, None)
    return Outcome(PROPOSED, erasure)


def select(
    state: State,
    actor: ActorRow,
    ids: Sequence[str] | None,
    among: Sequence[str] | None,
    using: Sequence[str],
) -> list[str]:
    """The surviving memories and decisions that match every selector, within the actor's grants."""
    matches = [state.names.holders(token) for token in using]
    if among is not None:
        matches.append(set(among))
    if ids is not None:
        state.memories.load(ids)
        decisions = {authority.seen_decision(state, actor, id).id for id in ids if is_a(DECISION, id)}
        named = [authority.seen_memory(state, actor, id) for id in ids if id not in decisions]
        for memory in named:
            authority.require_write(actor, memory.scope)
        versions = state.memories.every_version({memory.line for memory in named})
        matches.append({version.id for version in versions} | decisions)
    found = surviving(state, set.intersection(*matches) if matches else ())
    return [id for id in found if _within_grants(state, actor, id)]


def surviving(state: State, ids: Collection[str]) -> list[str]:
    """The memories, then the decisions, among these that are not erased, oldest first."""
    memory_ids = [id for id in ids if is_a(MEMORY, id)]
    decision_ids = [id for id in ids if is_a(DECISION, id)]
    state.memories.load(memory_ids)
    state.decisions.load(decision_ids)
    memories = [m for id in memory_ids if (m := state.memories.get(id)) and m.phase != "erased"]
    decisions = [d for id in decision_ids if (d := state.decisions.get(id)) and not d.erased]
    return [row.id for rows in (memories, decisions) for row in sorted(rows, key=by_position)]


def _within_grants(state: State, actor: ActorRow, id: str) -> bool:
    if is_a(MEMORY, id):
        return authority.may_change(actor, state.memories[id])
    decision = state.decisions[id]
    may_write = decision.actor == actor.id or all(map(actor.writes, decision.scopes))
    return may_write and authority.sees_decision(state, actor, decision)


def reach(state: State, matches: Sequence[str]) -> Reach:
    """The matches, all that derives from them, and the decisions that saw any of it."""
    roots = [state.memories[id] for id in matches if is_a(MEMORY, id)]
    memories = [*roots, *(m for m in state.memories.descendants(roots) if m.phase != "erased")]
    decisions = state.decisions.that_saw([memory.id for memory in memories])
    decisions.update(id for id in matches if is_a(DECISION, id))
    return Reach(
        sorted(memories, key=by_position), [state.decisions[id] for id in surviving(state, decisions)]
    )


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


def erase(state: State, actor: ActorRow, event: Event, erasure: str, matches: Sequence[str]) -> None:
    reached = reach(state, matches)
    state.names.release([decision.id for decision in reached.decisions], reached.memories)
    for decision in reached.decisions:
        decision.erased, decision.session = True, None
        state.decisions.save(decision)
    # A predecessor that was due to be replaced by one of these now holds on.
    lines = sorted({memory.line for memory in reached.memories if memory.phase == "scheduled"})
    for memory in reached.memories:
        _blank(memory, actor)
        lifecycle.restate(state, memory)
    for line in lines:
        lifecycle.retime(state, line)

    memories, decisions = (tuple(row.id for row in rows) for rows in (reached.memories, reached.decisions))
    state.erasures.save(
        ErasureRow(event.id, erasure, state.position, state.now, actor.id, memories, decisions)
    )


def _blank(memory: MemoryRow, actor: ActorRow) -> None:
    """Leave a tombstone: its place in history and lineage, and the scope that says who may see it."""
    memory.phase, memory.cause, memory.cause_position, memory.ended_by = "erased", "erased", None, actor.id
    memory.text = memory.key = memory.source = memory.session = memory.condition = memory.fingerprint = None
    memory.subjects = memory.tags = memory.details = memory.witnesses = memory.doubts = ()
    memory.observed_at = memory.valid_from = memory.valid_until = memory.review_after = None
    memory.true_until = NEVER

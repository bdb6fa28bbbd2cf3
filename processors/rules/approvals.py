"""A person's answer to a pending memory, or to an agent's proposal."""

from mnemolog.events.chain import ACCEPTED, Outcome
from mnemolog.events.ids import MEMORY, is_a
from mnemolog.events.types import Approved, Rejected
from mnemolog.processors.rules import (
    authority,
    erasure,
    lifecycle,
    outdating,
    proposals,
    reviews,
    selection,
    standing,
)
from mnemolog.processors.rules.claims import require_unchanged_target
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.rules.registry import rule
from mnemolog.processors.state import State
from mnemolog.projections.rows import ActorRow, MemoryRow, ProposalRow


@rule
def approve(state: State, actor: ActorRow, event: Approved) -> Outcome:
    waiting = _waiting(state, actor, event.target)
    if isinstance(waiting, MemoryRow) and waiting.phase != "pending":
        return _accept_mark(state, event, waiting)
    if isinstance(waiting, MemoryRow):
        require_unchanged_target(state, actor, waiting)
        waiting.approved_by, waiting.approved_position, waiting.cause = actor.id, state.position, "approved"
        state.hold_note(waiting.id, event)
        standing.grade(state, waiting)
        lifecycle.begin(state, waiting)
        standing.regrade_derivatives(state, waiting)
        return Outcome(ACCEPTED, waiting.id)

    targets = remaining_targets(state, waiting)
    if not targets or reviews.is_overtaken(state, waiting):
        raise Refusal(Reason.TARGET_CHANGED, waiting.id)
    if waiting.erasure:
        return erasure.approve(state, actor, event, waiting, targets)
    proposals.close(state, waiting, "approved")
    for id in targets:
        state.hold_note(id, event)
        if waiting.action == "outdate":
            outdating.withhold(state, state.memories[id], state.memories[waiting.against[0]], actor.id)
        else:
            reviews.perform(state, waiting.action, state.memories[id], actor.id, waiting.review_after)
    return Outcome(ACCEPTED, targets[0])


@rule
def reject(state: State, actor: ActorRow, event: Rejected) -> Outcome:
    waiting = _waiting(state, actor, event.target)
    if isinstance(waiting, MemoryRow):
        state.hold_note(waiting.id, event)
        if waiting.phase == "pending":
            lifecycle.end(state, waiting, "rejected", "rejected", actor.id)
        else:
            outdating.uphold(state, waiting)
        return Outcome(ACCEPTED, waiting.id)
    for id in remaining_targets(state, waiting):
        state.hold_note(id, event)
    proposals.close(state, waiting, "rejected")
    if waiting.erasure:
        erasure.bring_back(state, waiting)
    elif waiting.action == "outdate" and (memory := state.memories[waiting.targets[0]]).is_open:
        outdating.uphold(state, memory)
    return Outcome(ACCEPTED, waiting.erasure or waiting.targets[0])


def _accept_mark(state: State, event: Approved, memory: MemoryRow) -> Outcome:
    state.hold_note(memory.id, event)
    outdating.withhold(state, memory, state.memories[memory.outdated_by[-1]], event.actor)
    return Outcome(ACCEPTED, memory.id)


def remaining_targets(state: State, proposal: ProposalRow) -> list[str]:
    """What a proposal can still be applied to."""
    if proposal.action == "erase":
        return selection.surviving(state, proposal.targets)
    state.memories.load(proposal.targets)
    return [id for id in proposal.targets if not state.memories[id].has_ended]


def sees_proposal(state: State, actor: ActorRow, proposal: ProposalRow) -> bool:
    state.memories.load(id for id in proposal.targets if is_a(MEMORY, id))
    return all(
        actor.sees(state.memories[id])
        if is_a(MEMORY, id)
        else authority.sees_decision(state, actor, state.decisions[id])
        for id in proposal.targets
    )


def may_answer(state: State, actor: ActorRow, proposal: ProposalRow) -> bool:
    memories = (state.memories[id] for id in proposal.targets if is_a(MEMORY, id))
    return sees_proposal(state, actor, proposal) and all(actor.writes(memory.scope) for memory in memories)


def _waiting(state: State, actor: ActorRow, id: str) -> MemoryRow | ProposalRow:
    """A pending or marked memory, a proposal, or the one proposal that is open on a memory."""
    authority.require_person(actor)
    proposal = state.proposals.get(id)
    if proposal is None:
        memory = authority.writable_memory(state, actor, id)
        if memory.phase == "pending" or (memory.is_open and memory.outdated_by and not memory.proposals):
            return memory
        if len(memory.proposals) > 1:
            raise Refusal(Reason.NAME_THE_PROPOSAL, id, *memory.proposals)
        if not memory.proposals:
            raise Refusal(Reason.NOT_PENDING, id)
        proposal = state.proposals[memory.proposals[0]]
        if proposal.action == "erase":  # Too final to set off by naming something else.
            raise Refusal(Reason.NAME_THE_PROPOSAL, id, proposal.id)

    if not sees_proposal(state, actor, proposal):
        raise Refusal(Reason.NOT_FOUND, id)
    if proposal.state != "open":
        raise Refusal(Reason.NOT_PENDING, id)
    for target in proposal.targets:
        if is_a(MEMORY, target):
            authority.require_write(actor, state.memories[target].scope)
    return proposal

"""Opens and closes a request that waits for a person."""

from mnemolog.events.ids import MEMORY, is_a
from mnemolog.events.types import Event
from mnemolog.processors.state import State
from mnemolog.projections.rows import ActorRow, MemoryRow, ProposalRow


def propose(
    state: State,
    actor: ActorRow,
    event: Event,
    action: str,
    memories: list[MemoryRow],
    *,
    decisions: tuple[str, ...] = (),
    review_after: int | None = None,
    erasure: str | None = None,
    against: tuple[str, ...] = (),
) -> None:
    targets = (*(memory.id for memory in memories), *decisions)
    row = ProposalRow(event.id, state.position, state.now, actor.id, action, targets, review_after, erasure)
    row.against = against
    state.proposals.save(row)
    for id in targets:
        state.hold_note(id, event)
    for memory in memories:
        memory.proposals += (event.id,)
        state.memories.save(memory)


def close(state: State, proposal: ProposalRow, answer: str) -> None:
    proposal.state = answer
    state.proposals.save(proposal)
    for id in proposal.targets:
        if is_a(MEMORY, id):
            memory = state.memories[id]
            memory.proposals = tuple(other for other in memory.proposals if other != proposal.id)
            state.memories.save(memory)

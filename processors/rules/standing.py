"""How far a memory can be relied on: never further than its weakest source."""

import heapq

from mnemolog.processors.rules.lifecycle import restate
from mnemolog.processors.state import State
from mnemolog.projections.rows import Certainty, MemoryRow

# Independent sources are counted up to here, which keeps a long chain's cost linear.
MAX_WITNESSES = 100


def grade(state: State, memory: MemoryRow) -> None:
    sources = _sources(state, memory)
    memory.certainty = min([_own_certainty(memory).value, *(source.certainty for source in sources)])
    if sources:
        witnesses = {witness for source in sources for witness in source.witnesses}
        memory.witnesses = tuple(sorted(witnesses)[:MAX_WITNESSES])
    else:
        memory.witnesses = (memory.source or memory.line,)


def regrade_derivatives(state: State, root: MemoryRow) -> None:
    # Oldest first is nearly always sources first, so a memory is seldom graded twice.
    queue = [(child.position, child.id) for child in state.memories.children(root)]
    waiting = {id for _, id in queue}
    while queue:
        memory = state.memories[heapq.heappop(queue)[1]]
        waiting.remove(memory.id)
        if memory.phase == "erased":
            continue
        before = (memory.certainty, memory.witnesses)
        grade(state, memory)
        if before == (memory.certainty, memory.witnesses):
            continue
        restate(state, memory)
        for child in state.memories.children(memory):
            if child.id not in waiting:
                waiting.add(child.id)
                heapq.heappush(queue, (child.position, child.id))


def _own_certainty(memory: MemoryRow) -> Certainty:
    if memory.attested_by:
        return Certainty.CHECKED
    if memory.kind == "inference" and not memory.approved_by:
        return Certainty.INFERRED
    return Certainty.ENDORSED if memory.is_endorsed else Certainty.REPORTED


def _sources(state: State, memory: MemoryRow) -> list[MemoryRow]:
    """Its basis, and the memories that it both cites and replaces."""
    if not memory.cited:
        return []
    state.memories.load((*memory.basis, *memory.cited))
    cited = (state.memories[id] for id in memory.cited)
    absorbed = [source for source in cited if source.line == memory.line or source.id in memory.merges]
    return [*(state.memories[id] for id in memory.basis), *absorbed]

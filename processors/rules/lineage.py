"""Moves a memory onto the current versions of its sources."""

from mnemolog.processors.rules.lifecycle import absorbs
from mnemolog.processors.state import State
from mnemolog.projections.rows import MemoryRow


def current_version(state: State, memory: MemoryRow) -> MemoryRow | None:
    """What stands in a memory's place now, following corrections and merges."""
    while not (versions := state.memories.open_versions(memory.line)):
        if memory.superseded_by is None:
            return None
        memory = state.memories[memory.superseded_by]
    return versions[0]


def rebase(state: State, memory: MemoryRow) -> None:
    """A source that nothing replaces stays, so that `impact` and erasure still follow it."""
    # Those of the versions that it absorbed reach it already, until they are replaced.
    inherited = [id for version in _absorbed(state, memory) for id in version.basis]
    successors = _successors(state, memory, [*memory.basis, *inherited, *memory.inferred])
    if successors is None:
        return
    basis = (*memory.basis, *(id for id in inherited if id in successors))
    memory.basis = tuple(dict.fromkeys(successors.get(id, id) for id in basis))
    memory.inferred = tuple(dict.fromkeys(successors.get(id, id) for id in memory.inferred))
    memory.rebased_position = state.position
    for id in successors.values():
        state.memories.link(state.memories[id], memory)


def take_over(state: State, memory: MemoryRow, corrected: MemoryRow) -> list[MemoryRow]:
    """Give a correction the sources of the version that it corrects. Like a confirmation, it is a review."""
    ids = [id for version in (corrected, *_absorbed(state, corrected)) for id in version.basis]
    successors = _successors(state, corrected, ids) or {}
    memory.cited = memory.basis = tuple(dict.fromkeys(successors.get(id, id) for id in ids))
    return [state.memories[id] for id in memory.basis]


def _successors(state: State, memory: MemoryRow, ids: list[str]) -> dict[str, str] | None:
    """What replaces each of these sources that has ended. None if nothing does."""
    state.memories.load(ids)
    ended = [source for id in ids if (source := state.memories[id]).has_ended]
    found = {source.id: current for source in ended if (current := current_version(state, source))}
    if not found:
        return None
    # A successor that itself rests on this memory would close a loop.
    below = {memory, *state.memories.descendants([memory])}
    return {id: current.id for id, current in found.items() if current not in below}


def _absorbed(state: State, memory: MemoryRow) -> list[MemoryRow]:
    """The earlier versions that it draws on, and those that they draw on."""
    queue, seen = [memory], {memory}
    for version in queue:
        state.memories.load(version.cited)
        for source in (state.memories[id] for id in version.cited if id not in version.merges):
            if source not in seen and absorbs(state, version, source):
                seen.add(source)
                queue.append(source)
    return queue[1:]

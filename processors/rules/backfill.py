"""History that is filled in under a key: it had ended before the current value began."""

from mnemolog.processors.state import State
from mnemolog.projections.rows import NEVER, MemoryRow


def is_history(state: State, memory: MemoryRow, holder: MemoryRow | None) -> bool:
    if memory.key is None or memory.valid_until is None or memory.valid_until > state.now:
        return False
    if holder is None:
        return state.names.is_used(memory.key)
    # A value with no start held at least on its own date.
    return memory.valid_until <= (holder.date if holder.true_from is None else holder.true_from)


def left_its_key(memory: MemoryRow, holder: MemoryRow | None) -> bool:
    """Format 1 made a separate memory of it."""
    if holder is None or holder.phase != "live":
        return False
    return (memory.valid_until or -NEVER) <= (holder.true_from or NEVER)


def place(state: State, memory: MemoryRow) -> None:
    """With no start of its own, it starts where an earlier version ended."""
    memory.fills_history = True
    if memory.valid_from is None and memory.valid_until is not None:
        ends = (version.true_until for version in state.memories.every_version([memory.line]))
        earlier = (end for end in ends if end is not None and NEVER < end < memory.valid_until)
        memory.true_from = max(earlier, default=None)


def overlapped(state: State, memory: MemoryRow) -> list[MemoryRow]:
    """The versions of its line that held at some time of which a new one speaks."""
    if memory.line == memory.id or (memory.valid_from is None and not memory.fills_history):
        return []
    start = NEVER if memory.true_from is None else memory.true_from
    versions = state.memories.held_past(memory.line, start)
    if not memory.fills_history or memory.valid_until is None:
        return versions
    versions += filter(None, [state.memories.live_version(memory.line)])
    return [each for each in versions if each.true_from is None or each.true_from < memory.valid_until]

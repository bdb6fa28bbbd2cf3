"""The block for a reader that chose its memories itself, and only needs the read on record."""

from collections.abc import Sequence

from mnemolog import frames
from mnemolog.context_block.layout import Block
from mnemolog.events.types import FrameLine
from mnemolog.processors.rules.claims import current_version
from mnemolog.projections.rows import MemoryRow
from mnemolog.snapshot import Snapshot


def listing(snapshot: Snapshot, ids: Sequence[str]) -> Block:
    """Of each memory, in order, the version that holds now."""
    served: dict[MemoryRow, None] = {}
    withheld: list[tuple[str, str]] = []
    snapshot.state.memories.load(ids)
    for id in ids:
        asked = snapshot.memory(id)
        current = current_version(snapshot.state, asked) if asked.has_ended else asked
        if current and current.status == "active" and snapshot.actor.sees(current):
            served[current] = None
        elif asked.phase != "erased":
            withheld.append((id, asked.status if asked.status in ("pending", "scheduled") else "stale"))
    frame = [FrameLine(template=f"- [{memory.id}] {{text}}", memory=memory.id) for memory in served]
    return Block(frame, frames.fill(snapshot, frame), list(served), withheld)

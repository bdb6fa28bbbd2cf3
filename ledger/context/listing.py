"""The block for a reader that chose its memories itself, and only needs the read on record."""

from collections.abc import Sequence

from mnemolog.events.errors import Invalid
from mnemolog.events.types import AsIs, FrameLine
from mnemolog.ledger.context import frames, wording
from mnemolog.ledger.context.layout import Block
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules.lineage import current_version
from mnemolog.projections.rows import MemoryRow

# Well within what a client lets a tool return, in any script.
_PAGE_CHARACTERS = 16_000


def listing(
    snapshot: Snapshot, ids: Sequence[str], as_is: AsIs | None = None, offset: int | None = None
) -> Block:
    snapshot.state.memories.load(ids)
    return _versions(snapshot, ids, as_is, offset) if as_is else _holding(snapshot, ids)


def _versions(snapshot: Snapshot, ids: Sequence[str], as_is: AsIs, offset: int | None) -> Block:
    """These very versions. Only those that hold count as served."""
    rows = [snapshot.memory(id) for id in dict.fromkeys(ids)]
    filler = frames.Filler(snapshot, rows, ())
    text = "text" if as_is == "whole" else "excerpt"
    frame = [
        FrameLine(template=f"- [{row.id}] {frames.ERASED}")
        if row.phase == "erased"
        else _page(
            wording.as_is(row, text, has_reason=filler.claim(row).reason is not None),
            len(filler.claim(row).text or ""),
            offset,
        )
        for row in rows
    ]
    return Block(
        frame, "\n".join(map(filler.fill, frame)), [row for row in rows if row.status == "active"], []
    )


def _page(whole: FrameLine, length: int, offset: int | None) -> FrameLine:
    if offset is None or (offset == 0 and length <= _PAGE_CHARACTERS):
        return whole
    if offset >= length:
        raise Invalid(f"offset is past the end of {whole.memory}, which has {length:,} characters")
    end = min(offset + _PAGE_CHARACTERS, length)
    return wording.in_passages(whole, length, ((offset, end),), f", goes on at offset {end}" * (end < length))


def _holding(snapshot: Snapshot, ids: Sequence[str]) -> Block:
    """Of each memory, in order, the version that holds now."""
    served: dict[MemoryRow, None] = {}
    withheld: list[tuple[str, str]] = []
    for id in ids:
        asked = snapshot.memory(id)
        current = current_version(snapshot.state, asked) if asked.has_ended else asked
        if current and current.status == "active" and snapshot.actor.sees(current):
            served[current] = None
        elif asked.phase != "erased":
            withheld.append((id, asked.status if asked.status in ("pending", "scheduled") else "stale"))
    frame = [FrameLine(template=f"- [{memory.id}] {{text}}", memory=memory.id) for memory in served]
    return Block(frame, frames.fill(snapshot, frame), list(served), withheld)

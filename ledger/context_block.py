"""Chooses what a context block says, as a frame that holds nothing that a user typed."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import and_

from mnemolog import frames
from mnemolog.calls.recall import best_matches
from mnemolog.events.times import from_micros
from mnemolog.events.types import FrameLine
from mnemolog.projections.rows import MemoryRow
from mnemolog.projections.tables import memories
from mnemolog.snapshot import Snapshot

DEFAULT_BUDGET = 8000
_MATCHES = 20


@dataclass(frozen=True, slots=True)
class Block:
    frame: list[FrameLine]
    served: list[MemoryRow]
    withheld: list[tuple[str, str]]


def compose(
    snapshot: Snapshot,
    query: str,
    scope: str | None,
    session: str | None,
    subjects: Sequence[str],
    budget: int,
) -> Block:
    allowed = and_(snapshot.view.allows(), snapshot.scope(scope).with_ancestors())
    instructions = snapshot.select(allowed, memories.c.kind == "instruction")
    candidates = list(dict.fromkeys([*instructions, *best_matches(snapshot, query, allowed, _MATCHES)]))
    lines = [_line(memory) for memory in candidates]
    block = Block([FrameLine(template="<memory>")], [], [])
    room = budget - len("<memory>\n</memory>")
    for memory, line, text in zip(candidates, lines, frames.fill_lines(snapshot, lines), strict=True):
        if len(text) < room:
            room -= len(text) + 1
            block.frame.append(line)
            block.served.append(memory)
        else:
            block.withheld.append((memory.id, "over_budget"))
    block.frame.append(FrameLine(template="</memory>"))
    return block


def _line(memory: MemoryRow) -> FrameLine:
    source = ", source {source}" if memory.source else ""
    day = from_micros(memory.valid_from or memory.observed_at or memory.at).date()
    return FrameLine(
        template=f"- [{memory.id}] {{text}} ({memory.kind} by {{actor}}{source}, {day})", memory=memory.id
    )

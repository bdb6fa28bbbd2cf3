"""Ranks a memory that is marked as possibly outdated next to the one that may outdate it."""

from collections.abc import Sequence

from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import authority
from mnemolog.processors.rules.lineage import current_version
from mnemolog.projections.queries.conditions import Condition, with_id
from mnemolog.projections.rows import MemoryRow


def outdaters(
    snapshot: Snapshot, ranked: Sequence[MemoryRow], allowed: Condition
) -> dict[MemoryRow, MemoryRow]:
    """For each that is marked, the later memory as it stands now, if the read allows it; and so on."""
    found: dict[MemoryRow, MemoryRow] = {}
    marked = [] if snapshot.view.is_past else [old for old in ranked if old.outdated_by and old.is_open]
    asked: set[MemoryRow] = set()
    while marked:
        asked.update(marked)
        later = {old: current_version(snapshot.state, snapshot.rows(old.outdated_by)[-1]) for old in marked}
        admitted = snapshot.select(allowed, with_id([new.id for new in later.values() if new]))
        found |= {old: new for old, new in later.items() if new in admitted and new is not old and new}
        marked = [new for new in admitted if new.outdated_by and new not in asked]
    return found


def prevails(old: MemoryRow, new: MemoryRow) -> bool:
    """A person's word or a directive comes first until a person has answered."""
    return old.kind in authority.DIRECTIVES or (old.is_endorsed and not new.is_endorsed)


def paired(ranked: Sequence[MemoryRow], later: dict[MemoryRow, MemoryRow]) -> list[MemoryRow]:
    """The same order, but that the better place of each pair goes to the one that is to be believed."""
    if not later:
        return list(ranked)
    ahead: dict[MemoryRow, list[MemoryRow]] = {}
    for old, new in later.items():
        first, second = (old, new) if prevails(old, new) else (new, old)
        ahead.setdefault(second, []).append(first)
    placed: dict[MemoryRow, None] = {}
    seen: set[MemoryRow] = set()
    stack = [(memory, False) for memory in reversed(ranked)]
    while stack:
        memory, is_ready = stack.pop()
        if is_ready:
            placed[memory] = None
        elif memory not in seen:
            seen.add(memory)
            stack += [(later[memory], False)] if memory in later else []
            stack += [(memory, True), *((first, False) for first in ahead.get(memory, ()))]
    return list(placed)

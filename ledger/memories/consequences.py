"""What rests on a memory: for certain, by citation, or possibly, through a decision."""

from collections import Counter
from collections.abc import Collection

from mnemolog.ledger.memories.audiences import audiences
from mnemolog.ledger.memories.results import Impact
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import authority
from mnemolog.processors.state.memories import by_position
from mnemolog.projections.queries import history
from mnemolog.projections.rows import MemoryRow


def impact(snapshot: Snapshot, root: MemoryRow) -> Impact:
    derived = snapshot.state.memories.descendants([root])
    possible = possible_derivatives(snapshot, [root, *derived])
    decisions = _decisions_served(snapshot, [root, *derived])
    sure = visible_decisions(snapshot, decisions)
    unsure = visible_decisions(snapshot, _decisions_served(snapshot, possible).keys() - decisions.keys())
    by_scope, by_subject = audiences(snapshot, sure, unsure)
    return Impact(
        id=root.id,
        memories=_visible(snapshot, derived),
        inferred=_visible(snapshot, _only_inferred(snapshot, root, derived)),
        possible=_visible(snapshot, possible),
        decisions=sure,
        possible_decisions=unsure,
        by_scope=by_scope,
        by_subject=by_subject,
        through=_tree(snapshot, root),
    )


def _only_inferred(snapshot: Snapshot, root: MemoryRow, derived: list[MemoryRow]) -> list[MemoryRow]:
    cited, queue = {root}, [root] if any(memory.inferred for memory in derived) else []
    for source in queue:
        fresh = [
            c
            for c in snapshot.state.memories.children(source)
            if c not in cited and not is_guessed(source, c)
        ]
        cited.update(fresh)
        queue += fresh
    return [memory for memory in derived if memory not in cited] if queue else []


def is_guessed(source: MemoryRow, derivative: MemoryRow) -> bool:
    """Whether a link in the dependency index is a stream processor's, and not a citation."""
    return source.id not in (*derivative.cited, *derivative.basis) and (
        source.id in derivative.inferred or not derivative.cited
    )


def possible_derivatives(snapshot: Snapshot, certain: Collection[MemoryRow]) -> list[MemoryRow]:
    """What was written under a decision that had been served one of these, and all that follows from it."""
    seen, frontier = set(certain), certain
    while reads := _decisions_served(snapshot, frontier):
        written = snapshot.rows(
            history.written_after_reading(snapshot.connection, snapshot.generation, reads)
        )
        fresh = [memory for memory in written if memory not in seen]
        frontier = {*fresh, *snapshot.state.memories.descendants(fresh)} - seen
        seen |= frontier
    return sorted(seen.difference(certain), key=by_position)


def visible_decisions(snapshot: Snapshot, ids: Collection[str]) -> list[str]:
    """Oldest first."""
    state = snapshot.state
    state.decisions.load(ids)
    decisions = sorted((state.decisions[id] for id in ids), key=by_position)
    return [decision.id for decision in decisions if authority.sees_decision(state, snapshot.actor, decision)]


def uses(snapshot: Snapshot, ids: Collection[str] | None = None, since: int | None = None) -> Counter[str]:
    """By memory, how many of the decisions that the reader may see were served it."""
    counts = Counter[str]()
    for use in history.uses(snapshot.connection, snapshot.view, ids, since):
        if authority.sees_decisions_by(snapshot.actor, use.actor, use.scopes):
            counts[use.memory] += use.decisions
    return counts


def _decisions_served(snapshot: Snapshot, memories: Collection[MemoryRow]) -> dict[str, int]:
    if not memories:
        return {}
    return history.decisions_served(
        snapshot.connection, snapshot.generation, [memory.id for memory in memories]
    )


def _visible(snapshot: Snapshot, memories: list[MemoryRow]) -> list[str]:
    return [memory.id for memory in memories if snapshot.actor.sees(memory)]


def _tree(snapshot: Snapshot, root: MemoryRow) -> dict[str, str]:
    """Each visible derivative's nearest visible source, breadth first."""
    through: dict[str, str] = {}
    seen, queue = {root}, [(root, root.id)]
    for source, shown_as in queue:
        for child in snapshot.state.memories.children(source):
            if child not in seen:
                seen.add(child)
                is_visible = snapshot.actor.sees(child)
                if is_visible:
                    through[child.id] = shown_as
                queue.append((child, child.id if is_visible else shown_as))
    return through

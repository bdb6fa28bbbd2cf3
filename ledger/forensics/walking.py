"""Walks lineage outwards from some memories: nearest first, and what is cited before what is possible."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mnemolog.ledger.forensics.results import Link
from mnemolog.ledger.memories.consequences import is_guessed
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import authority
from mnemolog.projections.queries import history
from mnemolog.projections.rows import DecisionRow, MemoryRow

UP, DOWN = -1, 1


@dataclass(frozen=True, slots=True)
class Reached:
    row: MemoryRow | DecisionRow
    depth: int
    possible: bool
    # The memory from which it was first reached.
    origin: str | None


class _Hop(NamedTuple):
    start: MemoryRow
    end: MemoryRow | DecisionRow
    # For a possible link, the decision that joins the two.
    through: DecisionRow | None = None


class Walk:
    """Holds only what the reader may see. It passes through a hidden memory as `impact` does."""

    def __init__(self, snapshot: Snapshot, limit: int | None, *, counts_decisions: bool = True) -> None:
        self._snapshot, self._limit, self._counts_decisions = snapshot, limit, counts_decisions
        self._sees_decision: dict[str, bool] = {}
        self.reached: dict[str, Reached] = {}
        # From source to target.
        self.edges: dict[tuple[str, str], Link] = {}
        # By memory: those that it cites, and those that it was only served.
        self.sources: defaultdict[str, list[str]] = defaultdict(list)
        self.possible_sources: defaultdict[str, list[str]] = defaultdict(list)
        self.truncated = False

    def add(
        self, row: MemoryRow | DecisionRow, depth: int = 0, possible: bool = False, origin: str | None = None
    ) -> bool:
        """Whether it is in the walk now."""
        if row.id not in self.reached:
            if self._limit is not None and len(self.reached) >= self._limit:
                self.truncated = True
                return False
            self.reached[row.id] = Reached(row, depth, possible, origin)
        return True

    def spread(self, starts: Mapping[int, Sequence[MemoryRow]]) -> None:
        """From memories that have been added, in each direction given. The directions take turns."""
        sure = {direction: list(rows) for direction, rows in starts.items()}
        frontiers = {direction: list(rows) for direction, rows in starts.items()}
        while any(frontiers.values()) and not self.truncated:
            for direction, frontier in frontiers.items():
                frontiers[direction] = self._take(self._cited(frontier, direction), direction)
                sure[direction] += frontiers[direction]
        frontiers = {d: self._take(self._uncited(rows, d), d) for d, rows in sure.items()}
        while any(frontiers.values()) and not self.truncated:
            for direction, frontier in frontiers.items():
                cited = self._take(self._cited(frontier, direction), direction)
                frontiers[direction] = cited + self._take(self._uncited(frontier, direction), direction)

    def _take(self, hops: Iterator[_Hop], direction: int) -> list[MemoryRow]:
        """Returns the memories that are new to the walk."""
        fresh = []
        for start, end, through in hops:
            here, is_new = self.reached[start.id], end.id not in self.reached
            possible = here.possible or through is not None
            depth = here.depth + direction
            if through and self._counts_decisions:
                if not self.add(through, depth, here.possible or direction == UP, start.id):
                    break
                depth += direction
            if not self.add(end, depth, possible, start.id):
                break
            source, target = (start, end) if direction == DOWN else (end, start)
            if through:
                self.edges[source.id, through.id] = "served"
                self.edges[through.id, target.id] = "written_under"
                self.possible_sources[target.id].append(source.id)
            else:
                self.edges[source.id, target.id] = _link(source, target)
                self.sources[target.id].append(source.id)
            if is_new and isinstance(end, MemoryRow):
                fresh.append(end)
        return fresh

    def _cited(self, frontier: Sequence[MemoryRow], direction: int) -> Iterator[_Hop]:
        memories = self._snapshot.state.memories
        if direction == UP:
            memories.load(id for memory in frontier for id in memory.sources)
        step = memories.children if direction == DOWN else self._parents
        for memory in frontier:
            yield from (_Hop(memory, other) for other in self._nearest_visible(memory, step))
        if direction == DOWN:
            yield from (_Hop(memory, decision) for memory, decision, _ in self._readers(frontier))

    def _uncited(self, frontier: Sequence[MemoryRow], direction: int) -> Iterator[_Hop]:
        for source, decision, written in (self._saw if direction == UP else self._led_to)(frontier):
            is_cited = source.id in written.sources
            if not is_cited and self._snapshot.actor.sees(written):
                yield _Hop(written, source, decision) if direction == UP else _Hop(source, written, decision)

    def _saw(self, frontier: Sequence[MemoryRow]) -> Iterator[tuple[MemoryRow, DecisionRow, MemoryRow]]:
        snapshot, written = self._snapshot, defaultdict(list)
        for memory in frontier:
            if memory.decision:
                written[memory.decision].append(memory)
        served = history.served_to(snapshot.connection, snapshot.generation, written) if written else []
        snapshot.state.memories.load(sighting.memory for sighting in served)
        snapshot.state.decisions.load(written)
        for sighting in served:
            if decision := self._decision(sighting.decision):
                source = snapshot.state.memories[sighting.memory]
                yield from (
                    (source, decision, m) for m in written[decision.id] if m.position > sighting.position
                )

    def _led_to(self, frontier: Sequence[MemoryRow]) -> Iterator[tuple[MemoryRow, DecisionRow, MemoryRow]]:
        snapshot, written = self._snapshot, defaultdict(list)
        readers = list(self._readers(frontier))
        asked = {decision.id: 0 for _, decision, _ in readers}
        ids = history.written_after_reading(snapshot.connection, snapshot.generation, asked) if asked else []
        for memory in sorted(snapshot.rows(ids), key=lambda row: row.position):
            written[memory.decision].append(memory)
        for source, decision, position in readers:
            yield from ((source, decision, m) for m in written[decision.id] if m.position > position)

    def _readers(self, frontier: Sequence[MemoryRow]) -> Iterator[tuple[MemoryRow, DecisionRow, int]]:
        if not frontier:
            return
        snapshot = self._snapshot
        served = history.servings_of(snapshot.connection, snapshot.generation, [m.id for m in frontier])
        snapshot.state.decisions.load(sighting.decision for sighting in served)
        for sighting in served:
            if decision := self._decision(sighting.decision):
                yield snapshot.state.memories[sighting.memory], decision, sighting.position

    def _decision(self, id: str) -> DecisionRow | None:
        state = self._snapshot.state
        if id not in self._sees_decision:
            self._sees_decision[id] = authority.sees_decision(
                state, self._snapshot.actor, state.decisions[id]
            )
        return state.decisions[id] if self._sees_decision[id] else None

    def _parents(self, memory: MemoryRow) -> list[MemoryRow]:
        return self._snapshot.rows(memory.sources)

    def _nearest_visible(
        self, memory: MemoryRow, step: Callable[[MemoryRow], list[MemoryRow]]
    ) -> Iterator[MemoryRow]:
        seen, queue = {memory}, [memory]
        for passed in queue:
            for other in step(passed):
                if other not in seen:
                    seen.add(other)
                    if self._snapshot.actor.sees(other):
                        yield other
                    else:
                        queue.append(other)

    def memories(self) -> list[MemoryRow]:
        return [found.row for found in self.reached.values() if isinstance(found.row, MemoryRow)]

    def decisions(self) -> list[DecisionRow]:
        return [found.row for found in self.reached.values() if isinstance(found.row, DecisionRow)]


def _link(source: MemoryRow | DecisionRow, target: MemoryRow | DecisionRow) -> Link:
    if isinstance(source, MemoryRow) and isinstance(target, MemoryRow):
        return "inferred" if is_guessed(source, target) else "derived"
    return "served"


def sources_of(snapshot: Snapshot, rows: Sequence[MemoryRow], limit: int | None = None) -> Walk:
    """These memories, and all that they rest on or may."""
    walk = Walk(snapshot, limit, counts_decisions=False)
    walk.spread({UP: [row for row in rows if walk.add(row)]})
    return walk

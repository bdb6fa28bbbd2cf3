"""Memories as the rules reach them: by id, by line, by what they derive from, and by deadline."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache
from operator import attrgetter

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.processors.state.cache import RowCache
from mnemolog.projections.rows import NEVER, Access, ChangeRow, MemoryRow
from mnemolog.projections.tables import changes, guards, lineage, memories
from mnemolog.storage.sql import SPACE, Query, QueryAt, RowWriter, among, in_space_unindexed, text_list

by_position = attrgetter("position")

_LINEAGE = RowWriter(lineage)
_GUARDS = RowWriter(guards)
_IN_LINES = Query(
    sa.select(memories.table).where(among(memories.c.line, "lines"), in_space_unindexed(memories.table))
)
_AT_POSITIONS = QueryAt(sa.select(memories.table).where(memories.c.space == SPACE), memories.c.position)
_ACCESS = Query(
    sa.select(*memories.c["id", "scope", "guards", "position"]).where(
        among(memories.c.id, "ids"), in_space_unindexed(memories.table), memories.c.phase != "erased"
    )
)
_LINE_END = Query(
    sa.select(sa.func.max(memories.c.true_until)).where(
        memories.c.line == sa.bindparam("line"),
        memories.c.space == SPACE,
        memories.c.phase == sa.bindparam("phase"),
    )
)
_HELD_PAST = Query(
    sa.select(memories.table).where(
        memories.c.line == sa.bindparam("line"),
        memories.c.space == SPACE,
        memories.c.phase.in_([sa.literal_column("'expired'"), sa.literal_column("'superseded'")]),
        memories.c.true_until > sa.bindparam("time"),
    )
)
_DUE = Query(
    sa.select(memories.table).where(
        memories.c.space == SPACE, memories.c.due.between(sa.bindparam("start"), sa.bindparam("end"))
    )
)
_NEXT_DUE = Query(
    sa.select(sa.func.min(memories.c.due)).where(
        memories.c.space == SPACE, memories.c.due > sa.bindparam("after")
    )
)
_WRITTEN_OR_ENDED = sa.select(memories.table).where(
    memories.c.space == SPACE,
    sa.or_(memories.c.actor == sa.bindparam("who"), memories.c.ended_by == sa.bindparam("who")),
)
_CHANGES = QueryAt(
    sa.select(changes.table).where(changes.c.space == SPACE).order_by(changes.c.memory, changes.c.revision),
    changes.c.memory,
)


@cache
def _open_in_lines(dialect: str) -> Query:
    """Asked plainly, either planner may scan the space instead of using the line's index."""
    is_open = memories.c.phase.in_([sa.literal_column("'live'"), sa.literal_column("'scheduled'")])
    if dialect == "postgresql":
        # One probe a line. Given them all at once, it may read another index that has the phase.
        lines = sa.func.unnest(sa.cast(text_list("lines"), sa.ARRAY(sa.Text))).table_valued("line")
        lines = lines.render_derived("wanted")
        of_line = (memories.c.line == lines.c.line, is_open, in_space_unindexed(memories.table))
        probe = sa.select(memories.table).where(*of_line).offset(sa.literal_column("0")).lateral("probe")
        return Query(sa.select(probe).select_from(lines.join(probe, sa.true())))
    # Positions first, which that index covers.
    in_space = memories.c.space == SPACE
    wanted = (among(memories.c.line, "lines"), is_open, in_space)
    positions = sa.select(memories.c.position).where(*wanted).correlate(None)
    return Query(sa.select(memories.table).where(in_space, memories.c.position.in_(positions)))


@cache
def _edges_below(dialect: str) -> Query:
    edges = sa.select(lineage.c.parent, lineage.c.child).where(lineage.c.space == SPACE)
    found = edges.where(among(lineage.c.parent, "roots")).cte("found", recursive=True)
    step = edges.where(lineage.c.parent == found.c.child)
    if dialect == "postgresql":
        # One index probe a node. Left to choose, the planner may read every edge at every depth.
        probe = step.correlate(found).offset(sa.literal_column("0")).lateral("probe")
        step = sa.select(probe.c.parent, probe.c.child).select_from(found.join(probe, sa.true()))
    return Query(sa.select(found.union(step)))


class MemoryStore(RowCache[MemoryRow]):
    def __init__(self, connection: Connection, space: int, next_deadline: int | None) -> None:
        super().__init__(connection, space, memories)
        self._by_line: defaultdict[str, list[MemoryRow]] = defaultdict(list)
        self._loaded_lines: set[str] = set()
        self._children: defaultdict[str, set[str]] = defaultdict(set)
        self._explored: set[str] = set()
        self._deadlines: list[tuple[int, bool, int, str]] = []
        self._unloaded_deadline = next_deadline
        self.deadlines_moved = False
        self._new_changes: list[ChangeRow] = []
        self._new_edges: list[tuple[str, int, str]] = []
        self._new_guards: list[tuple[int, int, str]] = []
        self._lifted_guards: list[tuple[int, int, str]] = []

    def add(self, memory: MemoryRow) -> None:
        self.save(memory)
        self._explored.add(memory.id)
        if memory.line == memory.id:
            self._loaded_lines.add(memory.line)
        self._new_guards += [(self._space, memory.position, scope) for scope in memory.guards]

    def at_positions(self, positions: Collection[int]) -> list[MemoryRow]:
        return self.select(_AT_POSITIONS, positions=positions) if positions else []

    def access_to(self, ids: Collection[str]) -> dict[str, Access]:
        """For those of these that exist and are not erased. Far cheaper than loading them."""
        unloaded = [id for id in ids if id not in self._rows]
        stored = _ACCESS.rows(self._connection, space=self._space, ids=unloaded) if unloaded else ()
        loaded = (row for row in map(self._rows.get, ids) if row and row.phase != "erased")
        return {id: Access(scope, guards.split(), at) for id, scope, guards, at in stored} | {
            row.id: Access(row.scope, row.guards, row.position) for row in loaded
        }

    def record(self, change: ChangeRow) -> None:
        self._new_changes.append(change)

    def unsaved_changes(self) -> list[ChangeRow]:
        return self._new_changes

    def changes_of(self, rows: Iterable[MemoryRow]) -> dict[int, list[ChangeRow]]:
        """Each memory's history, by its position.

        For a reader it ends with the deadlines that have passed, at the position that comes next.
        """
        self.flush()
        found: dict[int, list[ChangeRow]] = {row.position: [] for row in rows}
        stored = _CHANGES.rows(self._connection, space=self._space, positions=found)
        overdue = (replace(change, position=change.position + 1) for change in self._new_changes)
        for change in (*map(changes.load, stored), *overdue):
            if change.memory in found:
                found[change.memory].append(change)
        return found

    def written_or_ended_by(self, actor: str) -> list[MemoryRow]:
        self.flush()
        return sorted(self.select(_WRITTEN_OR_ENDED, who=actor), key=by_position)

    def lift_guards(self, memory: MemoryRow) -> None:
        self._lifted_guards += [(self._space, memory.position, scope) for scope in memory.guards]
        memory.guards = ()
        self.save(memory)

    # Lines

    def load_lines(self, lines: Iterable[str]) -> None:
        if missing := set(lines) - self._loaded_lines:
            self.select(_open_in_lines(self._connection.dialect.name), lines=missing)
            self._loaded_lines |= missing

    def open_versions(self, line: str) -> list[MemoryRow]:
        """The live version, if there is one, then the scheduled ones in the order they start."""
        if line not in self._loaded_lines:
            self.load_lines((line,))
        members = self._by_line[line] = [memory for memory in self._by_line[line] if not memory.has_ended]
        versions = [memory for memory in members if memory.is_open]
        if len(versions) < 2:
            return versions
        return sorted(versions, key=lambda m: (m.phase != "live", m.true_from or NEVER, m.position))

    def reopen(self, memory: MemoryRow) -> None:
        """Count a version that had ended among its line's open ones again."""
        if memory not in self._by_line[memory.line]:
            self._by_line[memory.line].append(memory)

    def live_version(self, line: str) -> MemoryRow | None:
        versions = self.open_versions(line)
        return versions[0] if versions and versions[0].phase == "live" else None

    def every_version(self, lines: Collection[str]) -> list[MemoryRow]:
        self.flush()
        return sorted(self.select(_IN_LINES, lines=lines), key=by_position)

    def line_end(self, line: str) -> int | None:
        """When the line's ended versions last held."""
        self.flush()
        ends = (
            _LINE_END.value(self._connection, space=self._space, line=line, phase=phase)
            for phase in ("expired", "superseded")
        )
        return max((end for end in ends if end not in (None, NEVER)), default=None)

    def held_past(self, line: str, time: int) -> list[MemoryRow]:
        """The line's ended versions that held until after a time."""
        self.flush()
        return sorted(self.select(_HELD_PAST, line=line, time=time), key=by_position)

    def older_than(self, cutoff: int, kind: str, scope: str) -> list[MemoryRow]:
        """Surviving memories of a kind, in a scope or below, observed or recorded before a time."""
        self.flush()
        statement = sa.select(memories.table).where(
            memories.c.space == SPACE,
            memories.c.kind == kind,
            memories.c.phase != "erased",
            sa.func.substr(memories.c.scope, 1, len(scope)) == scope,
            sa.or_(memories.c.at < cutoff, memories.c.observed_at < cutoff),
        )
        return self.select(statement)

    # Lineage

    def link(self, source: MemoryRow, derivative: MemoryRow) -> None:
        self._children[source.id].add(derivative.id)
        self._new_edges.append((source.id, self._space, derivative.id))
        if not source.is_cited:
            self._explored.add(source.id)
            source.is_cited = True
            self.save(source)

    def unlink(self, source: MemoryRow, derivative: MemoryRow) -> None:
        self.explore([source])
        self._children[source.id].discard(derivative.id)
        self.flush()
        _LINEAGE.delete(self._connection, [(source.id, self._space, derivative.id)])

    def explore(self, roots: Iterable[MemoryRow]) -> None:
        """Fetch all that derives from these, at any depth, in two statements."""
        if ids := {root.id for root in roots if root.is_cited} - self._explored:
            statement = _edges_below(self._connection.dialect.name)
            for parent, child in statement.rows(self._connection, space=self._space, roots=ids):
                self._children[parent].add(child)
                ids.add(child)
            self._explored |= ids
            self.load(ids)

    def children(self, memory: MemoryRow) -> list[MemoryRow]:
        if not memory.is_cited:
            return []
        self.explore((memory,))
        return sorted((self[id] for id in self._children[memory.id]), key=by_position)

    def descendants(self, roots: Collection[MemoryRow]) -> list[MemoryRow]:
        """All that has ever rested on these, oldest first. The roots are left out."""
        self.explore(roots)
        seen, queue = set(roots), list(roots)
        for memory in queue:
            fresh = [child for child in self.children(memory) if child not in seen]
            seen.update(fresh)
            queue += fresh
        return sorted(queue[len(roots) :], key=by_position)

    # Deadlines

    def set_due(self, memory: MemoryRow, due: int | None) -> None:
        if due is not None or memory.due is not None:
            memory.due = due
            self.deadlines_moved = True
            self._queue_deadline(memory)

    def pop_due(self, now: int) -> MemoryRow | None:
        """The memory with the earliest deadline up to `now`."""
        if self._unloaded_deadline is not None and self._unloaded_deadline <= now:
            due = self.select(_DUE, start=self._unloaded_deadline, end=now)
            self.load_lines(memory.line for memory in due)
            self.explore(due)
            for memory in due:
                self._queue_deadline(memory)
            self._unloaded_deadline = self.next_deadline(after=now)
        while self._deadlines and self._deadlines[0][0] <= now:
            time, is_live, _, id = heapq.heappop(self._deadlines)
            memory = self[id]
            if memory.due == time and is_live == (memory.phase == "live"):
                return memory
        return None

    def next_deadline(self, after: int = NEVER) -> int | None:
        due: int | None = _NEXT_DUE.value(self._connection, space=self._space, after=after)
        return due

    def _queue_deadline(self, memory: MemoryRow) -> None:
        # At the same instant a successor starts before its predecessor would expire.
        if memory.due is not None:
            heapq.heappush(self._deadlines, (memory.due, memory.phase == "live", memory.position, memory.id))

    def _admit(self, row: MemoryRow) -> None:
        super()._admit(row)
        self._by_line[row.line].append(row)

    def flush(self) -> None:
        if self.read_only:
            return
        super().flush()
        changes.writer.insert(self._connection, [changes.dump(self._space, row) for row in self._new_changes])
        _LINEAGE.insert_missing(self._connection, self._new_edges)
        _GUARDS.insert(self._connection, self._new_guards)
        _GUARDS.delete(self._connection, self._lifted_guards)
        for written in (self._new_changes, self._new_edges, self._new_guards, self._lifted_guards):
            written.clear()

"""Which memories a read may return: grants, scope, status and both clocks, as SQL conditions."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import sqlalchemy as sa
from sqlalchemy import ColumnElement, Connection

from mnemolog.projections.rows import BUT, ROOT, ActorRow, ChangeRow, Status, scope_path, shared_paths
from mnemolog.projections.tables import changes, guards, memories, uses
from mnemolog.storage.sql import among, in_space_unindexed

# Those in which a memory can be said to hold over its period.
_TRUSTED: tuple[Status, ...] = ("active", "scheduled", "superseded", "expired")
# Each scope that is listed with all below it takes a statement.
_MOST_LISTED = 16


@dataclass(frozen=True, slots=True)
class Reach:
    """The paths of the scopes that a read covers: with all `below` them, or `exactly`. None is in another."""

    below: tuple[str, ...] = ()
    exactly: tuple[str, ...] = ()
    # Below one of the others, and barred to the reader. A listing has these too.
    but: tuple[str, ...] = ()

    @property
    def is_everything(self) -> bool:
        return ROOT in self.below and not self.but

    @property
    def is_wide(self) -> bool:
        return ROOT in self.below or len(self.below) > _MOST_LISTED

    def lists(self, path: str) -> bool:
        return path.startswith(self.below) or path in self.exactly

    def parts(self) -> list["Reach"]:
        """Those that other reads may well have in common with this one."""
        below = [Reach(self.below)] if self.is_wide else [Reach((path,)) for path in self.below]
        return [*below, Reach(exactly=self.exactly)] if self.exactly else below


@dataclass(frozen=True, slots=True)
class Scope:
    """A scope as tokens, as far as the vault knows its segments."""

    known: tuple[str, ...] = ()
    is_complete: bool = True

    @property
    def path(self) -> str:
        """Its own path or, if nothing has used it, its nearest known ancestor's."""
        return scope_path(self.known)

    @property
    def ancestors(self) -> list[str]:
        """Their paths, and last its own `path`."""
        return [scope_path(self.known[:depth]) for depth in range(len(self.known) + 1)]

    def and_below(self) -> ColumnElement[bool]:
        return _below(memories.c.scope, self.path) if self.is_complete else sa.false()

    def with_ancestors(self) -> ColumnElement[bool]:
        """The scope, all below it, and what its ancestors hold directly."""
        if self.is_complete and not self.known:
            return sa.true()
        return sa.or_(self.and_below(), among(memories.c.scope, self.ancestors))


@dataclass(frozen=True, slots=True)
class Scopes:
    """Those of one read: at least one."""

    each: tuple[Scope, ...]

    @property
    def paths(self) -> list[str]:
        return [scope.path for scope in self.each]

    @property
    def common_path(self) -> str:
        """That of the nearest scope which holds them all."""
        levels = zip(*(scope.known for scope in self.each), strict=False)
        return scope_path(level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels))

    def with_ancestors(self) -> ColumnElement[bool]:
        return sa.or_(*(scope.with_ancestors() for scope in self.each))

    def reach(self, path: str) -> bool:
        """`with_ancestors`, in Python."""
        return any(s.path.startswith(path) or (s.is_complete and path.startswith(s.path)) for s in self.each)


@dataclass(frozen=True, slots=True)
class View:
    """One reader's view of a space: now, or as the ledger knew it at a position or a time."""

    space: int
    reader: ActorRow
    position: int | None = None
    time: int | None = None
    # Statuses by memory position, from timers that are due but that no event has applied.
    overdue: Mapping[int, Status] = field(default_factory=dict)
    # Likewise the ends of those that run on, because their scheduled successor must wait for a person.
    extended: Mapping[int, int | None] = field(default_factory=dict)

    @property
    def is_past(self) -> bool:
        return self.position is not None or self.time is not None

    def readable(self) -> ColumnElement[bool]:
        """The access check. `ActorRow.sees` says the same in Python."""
        if self.reader.reads_everything:
            return sa.true()
        barred = sa.exists().where(
            guards.c.space == self.space,
            guards.c.memory == memories.c.position,
            ~self._granted(guards.c.scope),
        )
        return sa.and_(self._granted(memories.c.scope), ~barred)

    def reach(self, *scopes: Scope, ancestors: bool = True) -> Reach:
        """What the reader is granted of `with_ancestors`, or else of `and_below`."""
        reader = self.reader
        shared = shared_paths([scope.path for scope in scopes if scope.is_complete], reader.read)
        below: list[str] = []
        for path in sorted(path for path in shared if path[0] != BUT and reader.reads(path)):
            if not (below and path.startswith(below[-1])):
                below.append(path)
        above = {path for scope in scopes for path in scope.ancestors} if ancestors else ()
        exactly = (path for path in above if reader.reads(path) and not path.startswith(tuple(below)))
        but = (path[1:] for path in shared if path[0] == BUT and path[1:].startswith(tuple(below)))
        return Reach(tuple(below), tuple(sorted(exactly)), tuple(but))

    def status(self) -> ColumnElement[str]:
        if self.is_past:
            withheld = [position for position, status in self.overdue.items() if status == "erased"]
            is_erased = sa.or_(memories.c.phase == "erased", among(memories.c.position, withheld))
            return sa.case((is_erased, "erased"), else_=self._then(changes.c.status))
        if not self.overdue:
            return memories.c.status
        positions = defaultdict(list)
        for position, status in self.overdue.items():
            positions[status].append(position)
        cases = [(among(memories.c.position, found), status) for status, found in positions.items()]
        return sa.case(*cases, else_=memories.c.status)

    def allows(
        self, status: Collection[Status] | None = None, valid_at: int | None = None
    ) -> ColumnElement[bool]:
        """What the reader may see and, by default, what holds."""
        wanted = status or (("active",) if valid_at is None else _TRUSTED)
        conditions = [memories.c.space == self.space, self.readable(), self.status().in_(wanted)]
        if self.position is not None:
            conditions.append(memories.c.position <= self.position)
        if self.time is not None:
            conditions.append(memories.c.at <= self.time)
        if valid_at is not None:
            conditions.append(sa.func.coalesce(memories.c.true_from, valid_at) <= valid_at)
            conditions.append(sa.func.coalesce(self._true_until(), valid_at + 1) > valid_at)
            conditions.append(~self._is_filled_over(valid_at))
        return sa.and_(*conditions)

    def uses(self, token: str | None, *, leads: bool = True) -> ColumnElement[bool]:
        """Memories with this subject, tag, source or session. A name with no token matches nothing.

        Unless it `leads` the way to them, each memory is looked up, which suits few and a common name.
        """
        if token is None:
            return sa.false()
        if not leads:
            its_use = (
                uses.c.token == token,
                uses.c.space == self.space,
                uses.c.position == memories.c.position,
            )
            found = sa.select(uses.c.position).where(*its_use).correlate(memories.table).limit(1)
            return found.scalar_subquery().is_not(None)
        users = sa.select(uses.c.position).where(uses.c.token == token, in_space_unindexed(uses, self.space))
        return memories.c.position.in_(users)

    def latest_changes(self, connection: Connection, positions: Collection[int]) -> dict[int, ChangeRow]:
        """Each memory's state at the time of a past view."""
        statement = (
            sa.select(changes.table)
            .where(changes.c.space == self.space, among(changes.c.memory, positions), self.known_then())
            .order_by(changes.c.memory, changes.c.revision)
        )
        return {row.memory: row for row in map(changes.load, connection.execute(statement))}

    def _is_filled_over(self, time: int) -> ColumnElement[bool]:
        """Whether history that was filled in gives the memory's key another value at a time."""
        filled = memories.table.alias("filled")
        status, until = (
            self._then(changes.c[name], filled) if self.is_past else filled.c[name]
            for name in ("status", "true_until")
        )
        return sa.exists().where(
            filled.c.line == memories.c.line,
            in_space_unindexed(filled, self.space),
            filled.c.fills_history,
            filled.c.position != memories.c.position,
            sa.or_(filled.c.position > memories.c.position, ~memories.c.fills_history),
            filled.c.phase != "erased",
            status == "expired",
            sa.func.coalesce(filled.c.true_from, time) <= time,
            until > time,
        )

    def _true_until(self) -> ColumnElement[int]:
        if self.is_past:
            return self._then(changes.c.true_until)
        cases = [(memories.c.position == position, end) for position, end in self.extended.items()]
        return sa.case(*cases, else_=memories.c.true_until) if cases else memories.c.true_until

    def known_then(self) -> ColumnElement[bool]:
        # The sum keeps a planner on each memory's own history, off the index of all changes.
        return changes.c.at <= self.time if self.position is None else changes.c.position + 0 <= self.position

    def _then(self, column: ColumnElement[Any], of: sa.FromClause = memories.table) -> ColumnElement[Any]:
        return (
            sa.select(column)
            .where(changes.c.space == self.space, changes.c.memory == of.c.position, self.known_then())
            .correlate(of)
            .order_by(changes.c.revision.desc())
            .limit(1)
            .scalar_subquery()
        )

    def _granted(self, scope: ColumnElement[str]) -> ColumnElement[bool]:
        paths, barred = defaultdict(list), []
        for path in self.reader.read if self.reader.role != "guest" else ():
            if path[0] == BUT:
                barred.append(~_below(scope, path[1:]))
            else:
                paths[len(path)].append(path)
        # One test for each depth of grant, however many grants there are.
        granted = (among(sa.func.substr(scope, 1, size), found) for size, found in paths.items())
        return sa.and_(sa.or_(sa.false(), *granted), *barred)


def _below(scope: ColumnElement[str], path: str) -> ColumnElement[bool]:
    return sa.true() if path == ROOT else sa.func.substr(scope, 1, len(path)) == path

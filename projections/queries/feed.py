"""The change feed, read from the other projections.

It has no table of its own, so a rebuild gives the same feed, and an erasure has no copy to miss.
"""

import heapq
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, Literal, NamedTuple, TypeAlias

import sqlalchemy as sa
from sqlalchemy import ColumnElement, Connection, Row

from mnemolog.events.times import from_micros
from mnemolog.projections.queries import sighted
from mnemolog.projections.rows import Status
from mnemolog.projections.tables import changes, erasures, memories, outcomes, sightings
from mnemolog.storage.sql import SPACE

NoticeType = Literal["added", "activated", "invalidated", "updated", "erased", "affected"]

CURSOR_PATTERN = r"[0-9]{1,18}((\.[0-9]{1,18}){4})?"

_Row: TypeAlias = "Row[*tuple[Any, ...]]"

_HOLDING = ("active", "scheduled")
# The parts of one position, in order.
_CHANGES, _LATE_READS, _ERASED_DECISIONS, _END = range(4)
# Positions and rows are fetched this many at a time, so a page costs the same wherever it starts.
_STRIDE = 512


class Cursor(NamedTuple):
    """A place in the feed. One event can make any number of notices, so it is finer than a position."""

    position: int
    part: int = _END
    item: int = 0
    revision: int = 0
    read: int = 0

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        if not re.fullmatch(CURSOR_PATTERN, text):
            raise ValueError("must be a position, or the cursor of a notice")
        return cls(*map(int, text.split(".")))

    def __str__(self) -> str:
        return str(self.position) if self.part >= _END else ".".join(map(str, self))


@dataclass(frozen=True, slots=True)
class Entry:
    """A notice, in ids only."""

    cursor: Cursor
    type: NoticeType
    at: int
    memory: str | None
    decision: str | None
    was: Status | None
    status: Status
    cause: str | None
    cause_memory: str | None
    erasure: str | None

    def as_ids(self) -> dict[str, Any]:
        named = {name: getattr(self, name) for name in self.__slots__}
        return named | {
            "cursor": str(self.cursor),
            "position": self.cursor.position,
            "at": from_micros(self.at),
        }


_CHANGE_COLUMNS = (
    changes.c.memory.label("item"),
    changes.c.revision,
    changes.c.at,
    changes.c.was,
    changes.c.status,
    changes.c.cause,
    changes.c.origin,
)
_STOPS_HOLDING = sa.and_(changes.c.status.not_in(_HOLDING), changes.c.was != changes.c.status)
_CHANGE_ORDER = (changes.c.position, changes.c.memory, changes.c.revision)
_FIRST, _LAST, _AT = (sa.bindparam(name, type_=sa.BigInteger()) for name in ("first", "last", "at"))


def _is_first_to_miss(position: ColumnElement[int]) -> ColumnElement[bool]:
    """Of a decision's reads, the first that was served the memory before the change at this position."""
    earlier = sightings.alias("earlier")
    return sa.and_(
        sightings.c.served,
        sightings.c.snapshot < position,
        ~sa.exists()
        .where(
            earlier.c.decision == sightings.c.decision,
            earlier.c.space == sightings.c.space,
            # Disguised, so that a planner looks through one decision's reads, not all of the memory's.
            earlier.c.memory + 0 == sightings.c.memory,
            earlier.c.position < sightings.c.position,
            earlier.c.served,
            earlier.c.snapshot < position,
        )
        .correlate_except(earlier),
    )


# Subqueries, not a join or EXISTS: with stale statistics, PostgreSQL would scan the space for each change.
_MEMORY_ID = (
    sa.select(memories.c.id)
    .where(memories.c.space == changes.c.space, memories.c.position == changes.c.memory)
    .correlate(changes.table)
    .scalar_subquery()
)
_ANY_SIGHTING = (
    sa.select(sightings.c.position)
    .where(sightings.c.memory == changes.c.memory, sightings.c.space == changes.c.space)
    .limit(1)
    .scalar_subquery()
)
_CHANGED = (
    sa.select(
        changes.c.position,
        *_CHANGE_COLUMNS,
        _MEMORY_ID.label("id"),
        sa.and_(_STOPS_HOLDING, _ANY_SIGHTING.is_not(None)).label("may_affect"),
    )
    .where(
        changes.c.space == SPACE,
        sa.tuple_(*_CHANGE_ORDER)
        >= sa.tuple_(_FIRST, *(sa.bindparam(name, type_=sa.BigInteger()) for name in ("item", "revision"))),
        changes.c.position <= _LAST,
    )
    .order_by(*_CHANGE_ORDER)
    .limit(_STRIDE)
)
_READERS = (
    sa.select(sightings.c.position, sighted.DECISION_ID)
    .where(
        sightings.c.memory == sa.bindparam("memory"),
        sightings.c.space == SPACE,
        sightings.c.position.between(_FIRST, _AT),
        _is_first_to_miss(_AT),
    )
    .order_by(sightings.c.position)
    .limit(_STRIDE)
)
_DECISIONS_READ = sa.select(outcomes.c.subject).where(
    outcomes.c.space == SPACE, outcomes.c.position.between(_FIRST, _LAST), outcomes.c.type == "context_read"
)
_RACED_READS = (
    sa.select(sightings.c.position, sighted.DECISION_ID.label("decision"), *_CHANGE_COLUMNS, memories.c.id)
    .where(
        sighted.by_decisions("decisions"),
        # The sums keep a planner going from each read to its memories, and then to their changes.
        (sightings.c.position + 0).between(_FIRST, _LAST),
        sightings.c.snapshot + 1 < sightings.c.position,
        memories.c.position == sightings.c.memory + 0,
        memories.c.space == sightings.c.space + 0,
        changes.c.space == memories.c.space + 0,
        changes.c.memory == memories.c.position + 0,
        changes.c.position + 0 < sightings.c.position,
        _STOPS_HOLDING,
        _is_first_to_miss(changes.c.position + 0),
    )
    .order_by(sightings.c.position, changes.c.memory, changes.c.revision)
)
_ERASURES = (
    sa.select(
        *(erasures.c[name] for name in ("position", "at", "erasure", "cause", "decisions")),
        sa.and_(erasures.c.memories == "", erasures.c.events != "").label("took_no_memory"),
    )
    .where(erasures.c.space == SPACE, erasures.c.position.between(_FIRST, _LAST))
    .order_by(erasures.c.position)
)


def entries(
    connection: Connection, space: int, after: Cursor, head: int, readable: ColumnElement[bool] | None = None
) -> Iterator[Entry]:
    """Each entry after a cursor and up to a position, in order, fetched as it is needed.

    `readable` is a condition on the memory. Who may see a decision is left to the caller.
    """
    start = after if after.part < _END else Cursor(after.position + 1, _CHANGES)
    visible = sa.true() if readable is None else readable
    while start.position <= head:
        window = {"space": space, "first": start.position, "last": min(start.position + _STRIDE - 1, head)}
        erased = {row.position: row for row in connection.execute(_ERASURES, window)}
        parts = (
            _changes(connection, window, start, visible),
            _late_reads(connection, window, visible),
            _erased_decisions(erased, start),
        )
        for entry in heapq.merge(*parts, key=attrgetter("cursor")):
            if entry.cursor > after:
                erasure = erased.get(entry.cursor.position) if entry.status == "erased" else None
                yield replace(entry, erasure=erasure.erasure) if erasure else entry
        start = Cursor(window["last"] + 1, _CHANGES)


def _changes(
    connection: Connection, window: dict[str, int], start: Cursor, visible: ColumnElement[bool]
) -> Iterator[Entry]:
    """Each change, followed by the decisions that had been served the memory."""
    at = start if start.part == _CHANGES else Cursor(start.position + 1, _CHANGES)
    statement = _CHANGED.where(_MEMORY_ID.where(visible).is_not(None))
    while True:
        resume = {"first": at.position, "item": at.item, "revision": at.revision}
        rows = connection.execute(statement, window | resume).all()
        for row in rows:
            cursor = Cursor(row.position, _CHANGES, row.item, row.revision)
            yield _entry(cursor, _type_of(row.was, row.status), row)
            if row.may_affect:
                first = start.read if cursor == start._replace(read=0) else 0
                for read, decision in _readers(connection, window["space"], row, first):
                    yield _entry(cursor._replace(read=read), "affected", row, decision)
        if len(rows) < _STRIDE:
            return
        at = Cursor(rows[-1].position, _CHANGES, rows[-1].item, rows[-1].revision + 1)


def _readers(connection: Connection, space: int, change: _Row, first: int) -> Iterator[_Row]:
    asked = {"space": space, "memory": change.item, "at": change.position}
    while True:
        rows = connection.execute(_READERS, asked | {"first": first}).all()
        yield from rows
        if len(rows) < _STRIDE:
            return
        first = rows[-1].position + 1


def _late_reads(
    connection: Connection, window: dict[str, int], visible: ColumnElement[bool]
) -> Iterator[Entry]:
    """A memory can change between a read and its record. The decision is then told of with the record."""
    if not (decisions := set(filter(None, connection.scalars(_DECISIONS_READ, window)))):
        return
    for row in connection.execute(_RACED_READS.where(visible), window | {"decisions": decisions}).all():
        yield _entry(Cursor(row.position, _LATE_READS, row.item, row.revision), "affected", row, row.decision)


def _erased_decisions(erased: dict[int, _Row], start: Cursor) -> Iterator[Entry]:
    for position, row in erased.items():
        skipped = start.item if (position, _ERASED_DECISIONS) == start[:2] else 0
        # Consumers must also hear of an erasure that took only a name, since it waits for them.
        decisions = row.decisions.split() or ([None] if row.took_no_memory else [])
        for number, decision in enumerate(decisions[skipped:], skipped):
            cursor = Cursor(position, _ERASED_DECISIONS, number)
            yield Entry(cursor, "erased", row.at, None, decision, None, "erased", row.cause, None, None)


def _entry(cursor: Cursor, type: NoticeType, change: _Row, decision: str | None = None) -> Entry:
    return Entry(
        cursor,
        type,
        change.at,
        change.id,
        decision,
        change.was,
        change.status,
        change.cause,
        change.origin,
        None,
    )


def _type_of(was: Status | None, status: Status) -> NoticeType:
    if status == "erased":
        return "erased"
    if was is None:
        return "added"
    if status in (was, "scheduled"):
        return "updated"
    return "activated" if status == "active" else "invalidated"

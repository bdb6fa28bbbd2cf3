"""What the stream processors read, and how far they have got."""

from collections.abc import Collection
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import ColumnElement, Connection

from mnemolog.projections.rows import ROOT, ActorRow, HeadRow
from mnemolog.projections.tables import IS_LIVE, changes, heads, judged, memories
from mnemolog.projections.view import View
from mnemolog.storage.spaces import spaces
from mnemolog.storage.sql import SPACE, Query, RowWriter, among

# A memory arrives when it is written, and again whenever it comes to hold.
_ARRIVES = (
    changes.c.space == SPACE,
    changes.c.position > sa.bindparam("after"),
    changes.c.position <= sa.bindparam("until"),
    sa.or_(changes.c.was.is_(None), sa.and_(changes.c.status == "active", changes.c.was != "active")),
)
_ARRIVALS = (
    sa.select(changes.c.position, changes.c.memory)
    .where(*_ARRIVES)
    .order_by(changes.c.position, changes.c.memory)
    .limit(sa.bindparam("limit"))
)
_CURSOR = Query(sa.select(judged.c.position, judged.c.includes_format_1).where(judged.c.space == SPACE))
_JUDGED = RowWriter(judged)

NEWEST_IN_SCOPE = Query(
    sa.select(memories.table)
    .where(
        memories.c.scope == sa.bindparam("scope"),
        memories.c.space == SPACE,
        sa.text(IS_LIVE),
        memories.c.position > sa.bindparam("after"),
        memories.c.position <= sa.bindparam("until"),
    )
    .order_by(memories.c.position.desc())
    .limit(sa.bindparam("limit"))
)


class Cursor(NamedTuple):
    position: int
    # Memories up to here were stored by an older release, and nobody has asked for them to be judged.
    floor: int


class Arrival(NamedTuple):
    position: int
    memory: int


def cursor(connection: Connection, space: int, head: HeadRow) -> Cursor:
    rows = _CURSOR.rows(connection, space=space)
    position, includes_format_1 = rows[0] if rows else (0, False)
    floor = 0 if includes_format_1 else head.format_1_until
    return Cursor(max(min(position, head.position), floor), floor)


def advance(connection: Connection, space: int, start: int, reached: int) -> None:
    """Not if the cursor was put back meanwhile, or another processor has gone further."""
    _JUDGED.insert_missing(connection, [(space, 0, False)])
    is_continued = sa.or_(judged.c.position >= start, ~judged.c.includes_format_1)
    behind = (judged.c.space == space, judged.c.position < reached, is_continued)
    connection.execute(sa.update(judged).where(*behind).values(position=reached))


def rewind(connection: Connection, space: int) -> None:
    _JUDGED.upsert(connection, [(space, 0, True)])


def arrivals(connection: Connection, generation: int, after: int, until: int, about: int) -> list[Arrival]:
    """The next ones, in order. Those of one event are never split, so there may be more than `about`."""
    asked = {"space": generation, "after": after, "until": until, "limit": about}
    found = [Arrival(*row) for row in connection.execute(_ARRIVALS, asked)]
    if len(found) == about:
        last = found[-1].position
        rest = connection.execute(_ARRIVALS, asked | {"after": last - 1, "until": last, "limit": 2**31 - 1})
        found = list(dict.fromkeys([*found, *(Arrival(*row) for row in rest)]))
    return found


def count_waiting(connection: Connection, view: View, after: int, until: int) -> int:
    """Of the memories that the reader may see."""
    statement = sa.select(sa.func.count(sa.distinct(changes.c.memory))).where(*_ARRIVES)
    if not view.reader.reads_everything:
        is_it = (memories.c.space == changes.c.space, memories.c.position == changes.c.memory)
        statement = statement.where(sa.exists().where(*is_it, view.readable()))
    count: int = connection.scalar(statement, {"space": view.space, "after": after, "until": until}) or 0
    return count


def spaces_behind(connection: Connection) -> list[tuple[str, int]]:
    """The uid and partition of each space on a cluster that has events the processors have not read."""
    behind = _behind(spaces.c.uid, spaces.c.partition).where(spaces.c.partition.is_not(None))
    return list(map(tuple, connection.execute(behind)))


def count_all_waiting(connection: Connection, partitions: Collection[int] | None = None) -> int:
    behind = _behind(heads.table)
    rows = connection.execute(
        behind if partitions is None else behind.where(among(spaces.c.partition, partitions))
    ).all()
    everyone = ActorRow("", role="owner", read=(ROOT,))
    return sum(
        count_waiting(
            connection,
            View(head.generation(space), everyone),
            cursor(connection, space, head).position,
            head.position,
        )
        for space, head in ((row[0], heads.load(row)) for row in rows)
    )


def _behind(*columns: Any) -> sa.Select[Any]:
    joined = spaces.join(heads.table, heads.c.space == spaces.c.number).outerjoin(
        judged, judged.c.space == spaces.c.number
    )
    floor = sa.case((judged.c.includes_format_1, 0), else_=heads.c.format_1_until)
    is_behind = (heads.c.position > sa.func.coalesce(judged.c.position, 0), heads.c.position > floor)
    return sa.select(*columns).select_from(joined).where(*is_behind, ~spaces.c.restoring)


def holding_in(generation: int, scope: str, after: int, until: int) -> ColumnElement[bool]:
    """For a search among the memories that `NEWEST_IN_SCOPE` would list."""
    return sa.and_(
        memories.c.space == generation,
        memories.c.scope == scope,
        memories.c.phase == "live",
        memories.c.position.between(after + 1, until),
    )

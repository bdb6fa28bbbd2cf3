"""Lists and counts of what a space holds. A statement's rows are for the rules' state to load."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection, Select

from mnemolog.projections import tables
from mnemolog.projections.queries.conditions import Condition
from mnemolog.projections.tables import decisions, memories, proposals, uses
from mnemolog.projections.view import View
from mnemolog.storage.sql import Query, among, in_space_unindexed

_IN_LINES = Query(
    sa.select(memories.c.id, memories.c.line).where(
        among(memories.c.line, "lines"), in_space_unindexed(memories.table)
    )
)
_POSITIONS = Query(
    sa.select(memories.c.position).where(among(memories.c.id, "ids"), in_space_unindexed(memories.table))
)


def oldest_memories(*conditions: Condition, limit: int | None) -> Select[Any]:
    return sa.select(memories.table).where(*conditions).order_by(memories.c.position).limit(limit)


def actors(space: int) -> Select[Any]:
    return sa.select(tables.actors.table).where(tables.actors.c.space == space)


def open_proposals(space: int) -> Select[Any]:
    return sa.select(proposals.table).where(proposals.c.state == "open", proposals.c.space == space)


def latest_decisions(
    space: int,
    *,
    before: int,
    limit: int,
    actor: str | None,
    using: str | None,
    since: int | None,
    until: int | None,
) -> Select[Any]:
    """`before` is a position, and `using` a token."""
    conditions = [decisions.c.space == space, decisions.c.position < before]
    if actor is not None:
        conditions.append(decisions.c.actor == actor)
    if using is not None:
        holders = sa.select(uses.c.holder).where(uses.c.token == using, uses.c.space == space)
        conditions.append(decisions.c.id.in_(holders))
    if since is not None:
        conditions.append(decisions.c.at >= since)
    if until is not None:
        conditions.append(decisions.c.at < until)
    return sa.select(decisions.table).where(*conditions).order_by(decisions.c.position.desc()).limit(limit)


def count_memories(connection: Connection, condition: Condition) -> int:
    return connection.execute(
        sa.select(sa.func.count()).select_from(memories.table).where(condition)
    ).scalar_one()


def count_by_status(connection: Connection, view: View) -> dict[str, int]:
    status = view.status().label("status")
    readable = sa.select(status).where(memories.c.space == view.space, view.readable()).subquery()
    counts = connection.execute(sa.select(readable.c.status, sa.func.count()).group_by(readable.c.status))
    return {row[0]: row[1] for row in sorted(counts)}


def positions_of(connection: Connection, space: int, ids: Collection[str]) -> list[int]:
    return _POSITIONS.column(connection, space=space, ids=ids) if ids else []


def lines_at(connection: Connection, positions: Collection[int], allowed: Condition) -> dict[str, str]:
    """By id, oldest first, the line of each allowed memory at these positions."""
    statement = sa.select(memories.c.id, memories.c.line).where(
        allowed, among(memories.c.position, "positions")
    )
    rows = connection.execute(statement.order_by(memories.c.position), {"positions": list(positions)})
    return {row[0]: row[1] for row in rows}


def versions_in(connection: Connection, space: int, lines: Collection[str]) -> dict[str, str]:
    """By id, the line of each version in these lines."""
    return dict(_IN_LINES.rows(connection, space=space, lines=lines))

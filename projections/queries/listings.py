"""Lists and counts of what a space holds. A statement's rows are for the rules' state to load."""

from collections.abc import Collection, Sequence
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


def newest_memories(*conditions: Condition, before: int, limit: int) -> Select[Any]:
    earlier = sa.select(memories.table).where(*conditions, memories.c.position < before)
    return earlier.order_by(memories.c.position.desc()).limit(limit)


def is_last_of_its_scope(condition: Condition) -> Condition:
    last = sa.select(sa.func.max(memories.c.position)).where(condition).group_by(memories.c.scope)
    return memories.c.position.in_(last.correlate(None))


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
    labels: Sequence[str],
    unlabelled_until: int,
    since: int | None,
    until: int | None,
) -> Select[Any]:
    """`before` is a position, and `using` and `labels` are tokens. Outcomes of format 1 have no labels."""
    conditions = [decisions.c.space == space, decisions.c.position < before]
    if actor is not None:
        conditions.append(decisions.c.actor == actor)

    def holders(token: str) -> Select[Any]:
        return sa.select(uses.c.holder).where(uses.c.token == token, uses.c.space == space)

    if using is not None:
        conditions.append(decisions.c.id.in_(holders(using)))
    if labels:
        # By position, so that no planner prefers reading every decision in order.
        other = decisions.table.alias("other")
        found = sa.select(other.c.position).where(
            in_space_unindexed(other, space), *(other.c.id.in_(holders(label)) for label in labels)
        )
        old = sa.select(other.c.position).where(
            other.c.space == space, other.c.position < unlabelled_until, other.c.outcome_position.is_not(None)
        )
        conditions.append(decisions.c.position.in_(found.union_all(old) if unlabelled_until else found))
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

"""Lists what lies in a read's scopes by their index, so that one user's call costs nothing for the others."""

from collections.abc import Iterator
from math import isqrt
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.projections.queries.conditions import Condition
from mnemolog.projections.rows import ROOT
from mnemolog.projections.tables import memories
from mnemolog.projections.view import Reach
from mnemolog.storage.sql import SPACE, Query, among, in_space_unindexed

# Reading a memory's row costs about as much as listing this many positions.
_ROW_COST = 4


class InReach:
    """A statement over `memories`, run for the scopes of any reach."""

    def __init__(self, statement: sa.Select[Any]) -> None:
        is_below = sa.and_(
            memories.c.scope >= sa.bindparam("first"), memories.c.scope <= sa.bindparam("last")
        )
        self._below = Query(statement.where(is_below, in_space_unindexed(memories.table)))
        self._all = Query(statement.where(memories.c.space == SPACE))
        is_among = among(memories.c.scope, "scopes")
        self._exactly = Query(statement.where(is_among, in_space_unindexed(memories.table)))

    def rows(self, connection: Connection, space: int, reach: Reach, **parameters: Any) -> Iterator[Any]:
        if ROOT in reach.below:
            yield from self._all.rows(connection, space=space, **parameters)
            return
        for path in reach.below:
            # No token has a character that sorts after a tilde.
            yield from self._below.rows(connection, space=space, first=path, last=f"{path}~", **parameters)
        if reach.exactly:
            yield from self._exactly.rows(connection, space=space, scopes=reach.exactly, **parameters)


_POSITIONS = InReach(
    sa.select(memories.c.position)
    .where(memories.c.position + 0 > sa.bindparam("after"))
    .limit(sa.bindparam("most"))
)


_EVERY_POSITION = InReach(sa.select(memories.c.position))


def below(connection: Connection, space: int, path: str) -> list[int]:
    """The positions of all memories in a scope and below it, in order."""
    return sorted(position for (position,) in _EVERY_POSITION.rows(connection, space, Reach((path,))))


def if_few(
    connection: Connection, space: int, reach: Reach, *, head: int, wanted: int, after: int = 0
) -> Condition | None:
    """The memories in reach, by position. None if they are so many that a scan finds `wanted` sooner."""
    if reach.is_wide:
        return None
    most, positions = isqrt(_ROW_COST * head * wanted) + 1, []
    for (position,) in _POSITIONS.rows(connection, space, reach, after=after, most=most):
        positions.append(position)
        if len(positions) == most:
            return None
    return among(memories.c.position, positions)

"""Loads those of some positions that a search's filters and grants admit."""

from collections.abc import Collection
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy import ColumnElement, Connection

from mnemolog.projections.search.ranking import Candidate
from mnemolog.projections.search.sight import Sight, may_read
from mnemolog.projections.search.tables import documents
from mnemolog.projections.tables import memories
from mnemolog.storage.sql import SPACE, Query, WarmingQuery, at_each


def _turn(offset: int, readable: ColumnElement[bool] | None) -> ColumnElement[Any]:
    other = documents.alias()
    here, there = documents.c.position, other.c.position
    statement = sa.select(there).where(other.c.thread == documents.c.thread)
    if readable is not None:  # A hidden turn would push a later one out of reach.
        statement = statement.where(may_read(readable, other))
    if offset > 0:
        statement = statement.where(there > here).order_by(there)
    else:
        statement = statement.where(there < here).order_by(there.desc())
    return statement.suffix_with(f"LIMIT 1 OFFSET {abs(offset) - 1}").scalar_subquery()


@lru_cache(maxsize=256)
def _turns(readable: ColumnElement[bool] | None) -> list[ColumnElement[Any]]:
    return [_turn(offset, readable) for offset in (1, 2, -1, -2)]


_ZERO = sa.literal_column("0", sa.Integer)
_DOCUMENTS = sa.select(*documents.c["position", "thread", "asks", "length", "subjects", "terms"]).where(
    documents.c.space == SPACE
)
_STANDING = (memories.c.line, memories.c.superseded_by.is_not(None).label("superseded"), memories.c.feedback)
_ITS_MEMORY = sa.and_(
    memories.c.space == documents.c.space, memories.c.position == documents.c.position + _ZERO
)
_JOINED = _DOCUMENTS.add_columns(*_STANDING).where(_ITS_MEMORY)
_LOOKUP = sa.select(*_STANDING).where(_ITS_MEMORY).correlate(documents).offset(_ZERO)


@lru_cache(maxsize=256)
def _statement(
    dialect: str, allowed: ColumnElement[bool], readable: ColumnElement[bool] | None, lenders: bool
) -> Query:
    """Kept by the condition's identity, so a caller who reuses a condition skips building this."""
    # Left to themselves, both planners may start from every memory that passes a filter. The CASE,
    # the sum and the LATERAL with an OFFSET leave them one way in: a lookup for each position.
    passes = sa.case((allowed, _ZERO)).is_not(None)
    if dialect == "sqlite":
        statement = _JOINED.where(passes)
    else:
        memory = _LOOKUP.where(passes).lateral()
        statement = _DOCUMENTS.add_columns(*memory.c).join_from(documents, memory, sa.true())
    statement = statement.add_columns(*_turns(readable)) if lenders else statement
    return WarmingQuery(at_each(dialect, statement, documents.c.position))


class Gate:
    def __init__(
        self,
        connection: Connection,
        space: int,
        allowed: ColumnElement[bool],
        sight: Sight | None,
        until: int | None,
    ) -> None:
        self._until = until
        self._connection, self._space, self._allowed, self._sight = connection, space, allowed, sight

    def admit(self, positions: Collection[int], *, lenders: bool = True) -> dict[int, Candidate]:
        if self._sight:
            positions = self._sight.positions.intersection(positions)
        if self._until is not None:
            positions = [at for at in positions if at <= self._until]
        if not positions:
            return {}
        readable = self._sight.condition if self._sight else None
        statement = _statement(self._connection.dialect.name, self._allowed, readable, lenders)
        rows = statement.rows(self._connection, space=self._space, positions=sorted(set(positions)))
        return {row[0]: Candidate(*row) for row in rows}

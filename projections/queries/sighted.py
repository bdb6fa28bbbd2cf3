"""Between the positions in `sightings` and the ids that callers have."""

from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy import ColumnElement

from mnemolog.projections.tables import decisions, memories, sightings
from mnemolog.storage.sql import SPACE, among, in_space_unindexed, one_of


def _id_of(table: sa.Table, position: ColumnElement[int]) -> ColumnElement[str]:
    row = table.alias()
    its = sa.select(row.c.id).where(row.c.space == sightings.c.space, row.c.position == position)
    return its.correlate_except(row).scalar_subquery()


MEMORY_ID = _id_of(memories.table, sightings.c.memory)
DECISION_ID = _id_of(decisions.table, sightings.c.decision)


def of_memories(ids: str | Collection[str]) -> ColumnElement[bool]:
    """The ids, or the name of a parameter that will hold them. It needs the parameter `space`."""
    return _of(memories.table, sightings.c.memory, ids)


def by_decisions(ids: str | Collection[str]) -> ColumnElement[bool]:
    return _of(decisions.table, sightings.c.decision, ids)


def _of(table: sa.Table, position: ColumnElement[int], ids: str | Collection[str]) -> ColumnElement[bool]:
    positions = sa.select(table.c.position).where(among(table.c.id, ids), in_space_unindexed(table))
    return sa.and_(one_of(position, positions), sightings.c.space == SPACE)

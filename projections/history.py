"""Queries over decisions and erasures."""

from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.sql import SPACE, among, in_space_unindexed
from mnemolog.events.types import ContextRead
from mnemolog.projections.rows import ErasureRow
from mnemolog.projections.tables import changes, erasures, memories, proposals, reads, sightings

_READS = (
    sa.select(reads.c.position, reads.c.record)
    .where(reads.c.decision == sa.bindparam("decision"), reads.c.space == SPACE)
    .order_by(reads.c.position)
)
_SERVED = (
    sa.select(sightings.c.decision, sa.func.min(sightings.c.position))
    .group_by(sightings.c.decision)
    .where(among(sightings.c.memory, "memories"), sightings.c.space == SPACE, sightings.c.served)
)
_WRITTEN_UNDER = sa.select(memories.c.id, memories.c.decision, memories.c.position).where(
    among(memories.c.decision, "decisions"),
    memories.c.decision.is_not(None),
    in_space_unindexed(memories.table),
)
_STOPPED_HOLDING = (
    sa.select(changes.c.memory, sa.func.max(changes.c.position))
    .group_by(changes.c.memory)
    .where(
        changes.c.space == SPACE,
        among(changes.c.memory, "positions"),
        changes.c.status.not_in(["active", "scheduled"]),
    )
)
_ERASURE = (
    sa.select(erasures.table)
    .where(erasures.c.erasure == sa.bindparam("erasure"), in_space_unindexed(erasures.table))
    .order_by(erasures.c.position)
)
_ASKED = (
    sa.select(proposals.c.id)
    .where(proposals.c.erasure == sa.bindparam("erasure"), proposals.c.space == SPACE)
    .order_by(proposals.c.position)
)


def reads_of(connection: Connection, space: int, decision: str) -> list[tuple[int, ContextRead]]:
    rows = connection.execute(_READS, {"space": space, "decision": decision})
    return [(position, ContextRead.model_validate_json(record)) for position, record in rows]


def decisions_served(connection: Connection, space: int, ids: Collection[str]) -> dict[str, int]:
    """The decisions that were served any of these memories, with the position of the first such read."""
    return {row[0]: row[1] for row in connection.execute(_SERVED, {"space": space, "memories": ids})}


def written_after_reading(connection: Connection, space: int, reads: dict[str, int]) -> list[str]:
    """The memories written under these decisions, after the given read of each."""
    rows = connection.execute(_WRITTEN_UNDER, {"space": space, "decisions": reads})
    return [id for id, decision, position in rows if position > reads[decision]]


def last_stopped_holding(connection: Connection, space: int, positions: Collection[int]) -> dict[int, int]:
    """For each of these memories, the position of the last change that left it not holding."""
    return {
        row[0]: row[1]
        for row in connection.execute(_STOPPED_HOLDING, {"space": space, "positions": positions})
    }


def parts_of_erasure(connection: Connection, space: int, erasure: str) -> list[ErasureRow]:
    return [erasures.load(row) for row in connection.execute(_ERASURE, {"space": space, "erasure": erasure})]


def proposals_of_erasure(connection: Connection, space: int, erasure: str) -> list[str]:
    return list(connection.scalars(_ASKED, {"space": space, "erasure": erasure}))


def latest_erasures(connection: Connection, space: int, before: int | None, limit: int) -> list[str]:
    last = sa.func.max(erasures.c.position)
    statement = sa.select(erasures.c.erasure).where(erasures.c.space == space).group_by(erasures.c.erasure)
    if before is not None:
        statement = statement.having(last < sa.literal(before, sa.BigInteger))
    return list(connection.scalars(statement.order_by(last.desc()).limit(limit)))


def erasures_after(connection: Connection, space: int, position: int) -> list[ErasureRow]:
    statement = sa.select(erasures.table).where(erasures.c.space == space, erasures.c.position > position)
    return [erasures.load(row) for row in connection.execute(statement.order_by(erasures.c.position))]

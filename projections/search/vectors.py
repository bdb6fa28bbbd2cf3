"""The stored vectors, and how far a space's embedding has come."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.sql import SPACE, among
from mnemolog.projections import contents
from mnemolog.projections.search.tables import documents, state, vectors


class Progress(NamedTuple):
    documents: int = 0
    last_position: int = 0
    embedder: str | None = None
    dimensions: int | None = None
    embedded_through: int = 0
    resets: int = 0
    removals: int = 0

    @property
    def is_behind(self) -> bool:
        return self.documents > 0 and self.embedded_through < self.last_position


class Batch(NamedTuple):
    embedder: str
    dimensions: int | None
    # By position: packed, or as pgvector's text.
    vectors: Mapping[int, bytes | str]
    through: int


_INSERT = sa.text("INSERT INTO search_vectors VALUES (:space, :position, :vector)")
_PROGRESS = sa.select(*(state.c[name] for name in Progress._fields)).where(state.c.space == SPACE)
_DOCUMENTS = sa.select(documents.c.position).where(documents.c.space == SPACE)
_WAITING = _DOCUMENTS.where(documents.c.position > sa.bindparam("after"))
_NEXT = _WAITING.order_by(documents.c.position).limit(sa.bindparam("count"))
_COUNT_WAITING = _WAITING.with_only_columns(sa.func.count())
_SURVIVING = _DOCUMENTS.where(among(documents.c.position, "positions"))
_HAS_PGVECTOR = sa.text(
    "SELECT atttypid <> 'bytea'::regtype FROM pg_attribute"
    " WHERE attrelid = 'search_vectors'::regclass AND attname = 'vector'"
)


def progress(connection: Connection, space: int, *, lock: bool = False) -> Progress:
    statement = _PROGRESS.with_for_update() if lock else _PROGRESS
    return Progress(*(connection.execute(statement, {"space": space}).first() or ()))


def in_pgvector(connection: Connection) -> bool:
    if connection.dialect.name == "sqlite":
        return False
    if "pgvector" not in connection.info:
        connection.info["pgvector"] = connection.execute(_HAS_PGVECTOR).scalar_one()
    return bool(connection.info["pgvector"])


def count_waiting(connection: Connection, space: int, seen: Progress) -> int:
    return connection.execute(_COUNT_WAITING, {"space": space, "after": seen.embedded_through}).scalar_one()


def waiting(connection: Connection, space: int, seen: Progress, count: int) -> dict[int, str]:
    """The next texts to embed, by position."""
    asked = {"space": space, "after": seen.embedded_through, "count": count}
    positions = connection.execute(_NEXT, asked).scalars().all()
    return {at: payload["text"] for at, payload in contents.load(connection, space, positions).items()}


def store(connection: Connection, space: int, seen: Progress, batch: Batch) -> bool:
    """Save vectors made from the snapshot `seen`, except what has been erased, reset or stored since.

    A batch from a new embedder drops the vectors of the old one. False if all came too late.
    """
    now = progress(connection, space, lock=True)
    if now.resets != seen.resets:
        return False
    done = now.embedded_through
    if now.embedder != batch.embedder:
        reset(connection, space)
        done = 0
    new = [position for position in batch.vectors if position > done]
    surviving = connection.execute(_SURVIVING, {"space": space, "positions": new}).scalars()
    if rows := [{"space": space, "position": at, "vector": batch.vectors[at]} for at in surviving]:
        connection.execute(_INSERT, rows)
    reached = {"embedder": batch.embedder, "dimensions": batch.dimensions}
    connection.execute(_change(space).values(embedded_through=max(done, batch.through), **reached))
    return True


def reset(connection: Connection, space: int, **changes: int) -> None:
    fresh = {"embedded_through": 0, "dimensions": None, "resets": state.c.resets + 1}
    connection.execute(_change(space).values(**fresh, **changes))
    connection.execute(sa.delete(vectors).where(vectors.c.space == space))


def remove(connection: Connection, space: int, positions: Collection[int]) -> None:
    progress(connection, space, lock=True)
    erased = sa.delete(vectors).where(vectors.c.space == space, among(vectors.c.position, positions))
    if connection.execute(erased).rowcount:
        connection.execute(_change(space).values(removals=state.c.removals + 1))


def _change(space: int) -> sa.Update:
    return sa.update(state).where(state.c.space == space)

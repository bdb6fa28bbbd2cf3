"""The stored vectors, and how far a space's embedding has come."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.projections import contents
from mnemolog.projections.search.tables import documents, state, vectors
from mnemolog.storage.sql import SPACE, Query, QueryAt, RowWriter, among


class Progress(NamedTuple):
    documents: int = 0
    last_position: int = 0
    embedder: str | None = None
    dimensions: int | None = None
    embedded_through: int = 0
    resets: int = 0
    removals: int = 0
    # The documents after this are not yet in the inverted index.
    posted_through: int = 0

    @property
    def is_behind(self) -> bool:
        return self.documents > 0 and self.embedded_through < self.last_position


class Batch(NamedTuple):
    embedder: str
    dimensions: int | None
    # By position, that of each piece: packed, or as pgvector's text.
    vectors: Mapping[int, Sequence[bytes | str]]
    through: int


_STATES, _VECTORS = RowWriter(state), RowWriter(vectors)
_INSERT_AS_PGVECTOR = Query(
    sa.text(
        "INSERT INTO search_vectors SELECT :space, position, CAST(vector AS vector), piece FROM"
        " unnest(CAST(:positions AS bigint[]), CAST(:vectors AS text[]), CAST(:pieces AS integer[]))"
        " AS added (position, vector, piece)"
    )
)
_OF_SPACE = sa.select(*state.c[Progress._fields[:-1]]).where(state.c.space == SPACE)
_STATE, _LOCK = Query(_OF_SPACE), Query(_OF_SPACE.with_for_update())
_DOCUMENTS = sa.select(documents.c.position).where(documents.c.space == SPACE)
_LATER = _DOCUMENTS.where(documents.c.position > sa.bindparam("after"))
_NEXT = Query(_LATER.order_by(documents.c.position).limit(sa.bindparam("count")))
_COUNT_LATER = Query(_LATER.with_only_columns(sa.func.count(), sa.func.max(documents.c.position)))
_SURVIVING = QueryAt(_DOCUMENTS, documents.c.position)
_HAS_PGVECTOR = sa.text(
    "SELECT atttypid <> 'bytea'::regtype FROM pg_attribute"
    " WHERE attrelid = 'search_vectors'::regclass AND attname = 'vector'"
)


def progress(connection: Connection, space: int) -> Progress:
    return _with_tail(connection, space, _STATE.rows(connection, space=space))


def lock(connection: Connection, space: int) -> Progress:
    """Keep others from changing the space's postings and vectors until commit."""
    if not (rows := _LOCK.rows(connection, space=space)):
        _STATES.insert_missing(connection, [(space, *Progress()[:-1])])
        rows = _LOCK.rows(connection, space=space)
    return _with_tail(connection, space, rows)


def _with_tail(connection: Connection, space: int, stored: Sequence[Any]) -> Progress:
    posted, through, *embedding = stored[0] if stored else Progress()[:-1]
    [(tail, last)] = _COUNT_LATER.rows(connection, space=space, after=through)
    return Progress._make((posted + tail, last or through, *embedding, through))


def in_pgvector(connection: Connection) -> bool:
    if connection.dialect.name == "sqlite":
        return False
    if "pgvector" not in connection.info:
        connection.info["pgvector"] = connection.execute(_HAS_PGVECTOR).scalar_one()
    return bool(connection.info["pgvector"])


def count(connection: Connection, space: int) -> int:
    """How many texts have been embedded."""
    firsts = sa.select(sa.func.count()).where(vectors.c.space == space, vectors.c.piece == 0)
    return connection.execute(firsts).scalar_one()


def count_waiting(connection: Connection, space: int, seen: Progress) -> int:
    waiting: int = _COUNT_LATER.value(connection, space=space, after=seen.embedded_through)
    return waiting


def waiting(connection: Connection, space: int, seen: Progress, count: int) -> dict[int, str]:
    """The next texts to embed, by position."""
    positions = _NEXT.column(connection, space=space, after=seen.embedded_through, count=count)
    return {at: payload["text"] for at, payload in contents.load(connection, space, positions).items()}


def store(connection: Connection, space: int, seen: Progress, batch: Batch) -> bool:
    """Save vectors made from the snapshot `seen`, except what has been erased, reset or stored since.

    A batch from a new embedder drops the vectors of the old one. False if all came too late.
    """
    now = lock(connection, space)
    if now.resets != seen.resets:
        return False
    done = now.embedded_through
    if now.embedder != batch.embedder:
        reset(connection, space)
        done = 0
    new = [position for position in batch.vectors if position > done]
    surviving = _SURVIVING.column(connection, space=space, positions=new)
    rows = [(space, at, vector, piece) for at in surviving for piece, vector in enumerate(batch.vectors[at])]
    if in_pgvector(connection):
        positions, made, pieces = ([row[column] for row in rows] for column in (1, 2, 3))
        _INSERT_AS_PGVECTOR.run(connection, space=space, positions=positions, vectors=made, pieces=pieces)
    else:
        _VECTORS.insert(connection, rows)
    reached = {"embedder": batch.embedder, "dimensions": batch.dimensions}
    connection.execute(_change(space).values(embedded_through=max(done, batch.through), **reached))
    return True


def reset(connection: Connection, space: int, **changes: int) -> None:
    fresh = {"embedded_through": 0, "dimensions": None, "resets": state.c.resets + 1}
    connection.execute(_change(space).values(**fresh, **changes))
    connection.execute(sa.delete(vectors).where(vectors.c.space == space))


def remove(connection: Connection, space: int, positions: Collection[int]) -> None:
    """The caller holds the `lock`."""
    erased = sa.delete(vectors).where(vectors.c.space == space, among(vectors.c.position, positions))
    if connection.execute(erased).rowcount:
        connection.execute(_change(space).values(removals=state.c.removals + 1))


def _change(space: int) -> sa.Update:
    return sa.update(state).where(state.c.space == space)

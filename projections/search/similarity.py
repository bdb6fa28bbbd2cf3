"""Exact cosine search: by pgvector where the database has it, else over a matrix in this process."""

import math
import threading
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np
import orjson
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy import Connection

from mnemolog.events.errors import Unavailable
from mnemolog.projections.search.tables import vectors
from mnemolog.projections.search.vectors import Progress, in_pgvector
from mnemolog.storage.sql import SPACE, Query, QueryAt

Floats = NDArray[np.float32]

_FLOAT = np.dtype("<f4")
# BLAS shares a product of more numbers than this among threads that spin, which on a busy machine is slower.
_NUMBERS_A_BLOCK = 400_000
# It also rounds differently in a last, short group of columns, where equal texts would then score apart.
_COLUMNS_A_GROUP = 32
# Up to this many times as many as are wanted, sorting all is quicker than first selecting some.
_FEW_TO_SORT = 4
_POSITIONS = sa.select(vectors.c.position).where(vectors.c.space == SPACE)
_AFTER = Query(
    _POSITIONS.add_columns(vectors.c.vector, vectors.c.piece)
    .where(
        sa.tuple_(vectors.c.position, vectors.c.piece)
        > sa.tuple_(sa.bindparam("after", type_=sa.BigInteger()), sa.bindparam("piece", type_=sa.Integer()))
    )
    .order_by(vectors.c.position, vectors.c.piece)
    .limit(sa.bindparam("count"))
)
_STORED_AT = QueryAt(
    _POSITIONS.add_columns(vectors.c.vector).order_by(vectors.c.position, vectors.c.piece), vectors.c.position
)
_SIMILARITY, _OF_SPACE = "-(vector <#> CAST(:query AS vector))", "FROM search_vectors WHERE space = :space"
_COMPARE = f"SELECT position, max({_SIMILARITY}) {_OF_SPACE}"
_NEAREST = sa.text(f"{_COMPARE} GROUP BY 1 ORDER BY 2 DESC, 1 DESC LIMIT :count")
_AT = sa.text(f"{_COMPARE} AND position = ANY(CAST(:positions AS bigint[])) GROUP BY 1")
_OF_PIECES = sa.text(f"SELECT {_SIMILARITY} {_OF_SPACE} AND position = :position ORDER BY piece")
_PAST_EVERY_PIECE = 2**31 - 1


def unit_vectors(embedded: Any, count: int) -> Floats:
    """Check what an embedder returned, and scale each vector to length one."""
    matrix = np.asarray(embedded, dtype=_FLOAT, order="C")
    if matrix.ndim == 2 and len(matrix) == count and matrix.size:
        # A length is finite only if every number in its vector is.
        lengths = np.sqrt(np.vecdot(matrix, matrix))
        if math.isfinite(sum(lengths.tolist())):
            scaled: Floats = matrix / np.maximum(lengths, 1e-12)[:, None]
            return scaled
    raise Unavailable("it did not return one vector of finite numbers for each text")


def encode(vectors: Iterable[Floats], *, pgvector: bool) -> list[bytes | str]:
    if pgvector:
        return [orjson.dumps(vector, option=orjson.OPT_SERIALIZE_NUMPY).decode() for vector in vectors]
    return [vector.astype(_FLOAT, copy=False).tobytes() for vector in vectors]


class InDatabase:
    def __init__(self, connection: Connection, space: int, query: Floats) -> None:
        self._connection = connection
        self._asked = {"space": space, "query": encode([query], pgvector=True)[0]}

    def nearest(self, count: int, floor: float) -> list[int]:
        return [at for at, similarity in self._run(_NEAREST, count=count).items() if similarity >= floor]

    def of(self, positions: Collection[int]) -> dict[int, float]:
        return self._run(_AT, positions=list(positions))

    def _run(self, statement: sa.TextClause, **more: Any) -> dict[int, float]:
        return {at: value for at, value in self._connection.execute(statement, self._asked | more)}  # noqa: C416


class InMemory:
    def __init__(self, positions: NDArray[np.int64], similarities: Floats) -> None:
        self._positions, self._similarities = positions, similarities

    def nearest(self, count: int, floor: float) -> list[int]:
        [rows] = (self._similarities >= floor).nonzero()
        if len(rows) > _FEW_TO_SORT * count:
            similarities = self._similarities[rows]
            rows = rows[similarities >= np.partition(similarities, -count)[-count]]
        found = zip(self._similarities[rows].tolist(), self._positions[rows].tolist(), strict=True)
        return [position for _, position in sorted(found, reverse=True)[:count]]

    def of(self, positions: Collection[int]) -> dict[int, float]:
        if not len(self._positions):
            return {}
        # One that has no vector lands on the row of another.
        rows = self._positions[:-1].searchsorted(list(positions))
        found = zip(self._positions[rows].tolist(), self._similarities[rows].tolist(), strict=True)
        return {position: similarity for position, similarity in found if position in positions}


class _Block(NamedTuple):
    """Some vectors, each a column: a query is compared with those twice as fast as with rows."""

    size: int
    columns: Floats

    @classmethod
    def of(cls, rows: Floats) -> "_Block":
        size, dimensions = rows.shape
        columns = np.zeros((dimensions, size + -size % _COLUMNS_A_GROUP), _FLOAT)
        columns[:, :size] = rows.T
        return cls(size, columns)

    @property
    def rows(self) -> Floats:
        return self.columns[:, : self.size].T


def compare_with(connection: Connection, space: int, query: Floats, positions: Collection[int]) -> InMemory:
    """Reads only these vectors, and gives each the similarity that a search of the whole space would."""
    if in_pgvector(connection):
        found = dict(sorted(InDatabase(connection, space, query).of(positions).items()))
        return InMemory(np.array(list(found), np.int64), np.array(list(found.values()), _FLOAT))
    found_at, similarities = _compare_stored(connection, space, query, positions)
    return _by_closest_piece(found_at, _first_of_each(found_at), similarities)


def of_pieces(connection: Connection, space: int, query: Floats, position: int) -> list[float]:
    """The similarity of each of one text's `searched_pieces`."""
    if in_pgvector(connection):
        asked = {"space": space, "query": encode([query], pgvector=True)[0], "position": position}
        return list(connection.scalars(_OF_PIECES, asked))[1:]
    return list(_compare_stored(connection, space, query, [position])[1][1:].tolist())


def _compare_stored(
    connection: Connection, space: int, query: Floats, positions: Collection[int]
) -> tuple[NDArray[np.int64], Floats]:
    stored = _STORED_AT.rows(connection, space=space, positions=positions)
    rows = np.frombuffer(b"".join(vector for _, vector in stored), _FLOAT).reshape(len(stored), len(query))
    block = _Block.of(rows)
    return np.array([at for at, _ in stored], np.int64), np.dot(query, block.columns)[: block.size]


def _first_of_each(positions: NDArray[np.int64]) -> NDArray[np.intp]:
    return np.flatnonzero(np.diff(positions, prepend=0))


def _by_closest_piece(
    positions: NDArray[np.int64], firsts: NDArray[np.intp], similarities: Floats
) -> InMemory:
    if len(firsts) == len(positions):
        return InMemory(positions, similarities)
    return InMemory(positions[firsts], np.maximum.reduceat(similarities, firsts))


class VectorCache:
    """One space's vectors. Every use first brings it in line with the caller's snapshot."""

    def __init__(self, space: int) -> None:
        self.space = space
        self._lock = threading.Lock()
        self._seen = Progress()
        self._positions: NDArray[np.int64] = np.empty(0, np.int64)
        self._firsts = _first_of_each(self._positions)
        # Growing copies only the last. None is changed in place, since a search may be reading it.
        self._blocks: list[_Block] = []

    def compare(self, connection: Connection, now: Progress, query: Floats) -> InMemory:
        with self._lock:
            before = self._positions
            try:
                self._refresh(connection, now, len(query))
            except BaseException:  # It may hold only some of a text's pieces.
                self._seen = Progress(resets=-1)
                raise
            if self._positions is not before:
                self._firsts = _first_of_each(self._positions)
            positions, firsts, blocks = self._positions, self._firsts, list(self._blocks)
        products = [np.dot(query, columns)[:size] for size, columns in blocks]
        return _by_closest_piece(
            positions, firsts, np.concatenate(products) if products else np.empty(0, _FLOAT)
        )

    def _refresh(self, connection: Connection, now: Progress, dimensions: int) -> None:
        seen = self._seen
        if now.resets != seen.resets:
            self._positions, self._blocks = np.empty(0, np.int64), []
            seen = self._seen = now._replace(embedded_through=0)
        if now.removals > seen.removals:
            self._drop_removed(connection)
        if now.embedded_through > seen.embedded_through:
            self._load_new(connection, dimensions)
        self._seen = now

    def _drop_removed(self, connection: Connection) -> None:
        stored = connection.execute(_POSITIONS, {"space": self.space}).scalars().all()
        kept = np.isin(self._positions, stored)
        self._positions = self._positions[kept]
        for number, block in enumerate(self._blocks):
            rows, kept = kept[: block.size], kept[block.size :]
            if not rows.all():
                self._blocks[number] = _Block.of(block.rows[rows])

    def _load_new(self, connection: Connection, dimensions: int) -> None:
        full = max(_NUMBERS_A_BLOCK // dimensions // _COLUMNS_A_GROUP, 1) * _COLUMNS_A_GROUP
        piece = _PAST_EVERY_PIECE
        while True:
            held = self._blocks[-1].size % full if self._blocks else 0
            after = int(self._positions[-1]) if len(self._positions) else 0
            page = _AFTER.rows(connection, space=self.space, after=after, piece=piece, count=full - held)
            if not page:
                return
            positions, packed, pieces = zip(*page, strict=True)
            piece = pieces[-1]
            rows = np.frombuffer(b"".join(packed), _FLOAT).reshape(len(page), dimensions)
            if held:
                self._blocks[-1] = _Block.of(np.concatenate([self._blocks[-1].rows, rows]))
            else:
                self._blocks.append(_Block.of(rows))
            self._positions = np.concatenate([self._positions, positions])

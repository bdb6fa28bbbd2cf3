"""Exact cosine search: by pgvector where the database has it, else over a matrix in this process."""

import threading
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy import Connection

from mnemolog.events.errors import Unavailable
from mnemolog.events.sql import SPACE
from mnemolog.projections.search.tables import vectors
from mnemolog.projections.search.vectors import Progress

Floats = NDArray[np.float32]

_FLOAT = np.dtype("<f4")
_PAGE = 2000
_POSITIONS = sa.select(vectors.c.position).where(vectors.c.space == SPACE)
_AFTER = (
    _POSITIONS.add_columns(vectors.c.vector)
    .where(vectors.c.position > sa.bindparam("after"))
    .order_by(vectors.c.position)
    .limit(_PAGE)
)
_COMPARE = "SELECT position, -(vector <#> CAST(:query AS vector)) FROM search_vectors WHERE space = :space"
_NEAREST = sa.text(f"{_COMPARE} ORDER BY 2 DESC LIMIT :count")
_AT = sa.text(f"{_COMPARE} AND position = ANY(CAST(:positions AS bigint[]))")


def unit_vectors(embedded: Any, count: int) -> Floats:
    """Check what an embedder returned, and scale each vector to length one."""
    matrix = np.asarray(embedded, dtype=_FLOAT, order="C")
    if matrix.ndim != 2 or len(matrix) != count or not matrix.size or not np.isfinite(matrix).all():
        raise Unavailable("it did not return one vector of finite numbers for each text")
    scaled: Floats = matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-12)
    return scaled


def encode(vectors: Iterable[Floats], *, pgvector: bool) -> list[bytes | str]:
    if pgvector:
        return [orjson.dumps(vector, option=orjson.OPT_SERIALIZE_NUMPY).decode() for vector in vectors]
    return [vector.astype(_FLOAT, copy=False).tobytes() for vector in vectors]


class InDatabase:
    def __init__(self, connection: Connection, space: int, query: Floats) -> None:
        self._connection = connection
        self._asked = {"space": space, "query": encode([query], pgvector=True)[0]}

    def nearest(self, count: int) -> dict[int, float]:
        return self._run(_NEAREST, count=count)

    def of(self, positions: Collection[int]) -> dict[int, float]:
        return self._run(_AT, positions=list(positions))

    def _run(self, statement: sa.TextClause, **more: Any) -> dict[int, float]:
        return {at: value for at, value in self._connection.execute(statement, self._asked | more)}  # noqa: C416


class InMemory:
    def __init__(self, positions: NDArray[np.int64], similarities: Floats) -> None:
        self._positions, self._similarities = positions, similarities

    def nearest(self, count: int) -> dict[int, float]:
        distances = -self._similarities
        rows = (
            np.argpartition(distances, count)[:count] if count < len(distances) else np.arange(len(distances))
        )
        return self._at(rows[np.argsort(distances[rows])])

    def of(self, positions: Collection[int]) -> dict[int, float]:
        wanted = np.fromiter(positions, np.int64)
        rows = np.searchsorted(self._positions, wanted)
        inside = rows < len(self._positions)
        return self._at(rows[inside][self._positions[rows[inside]] == wanted[inside]])

    def _at(self, rows: NDArray[np.intp]) -> dict[int, float]:
        return dict(zip(self._positions[rows].tolist(), self._similarities[rows].tolist(), strict=True))


class VectorCache:
    """One space's vectors. Every use first brings it in line with the caller's snapshot."""

    def __init__(self, space: int) -> None:
        self.space = space
        self._lock = threading.Lock()
        self._seen = Progress()
        self._positions: NDArray[np.int64] = np.empty(0, np.int64)
        # Blocks, so that growing never copies the whole. All but the last hold a page or so.
        self._blocks: list[Floats] = []

    def compare(self, connection: Connection, now: Progress, query: Floats) -> InMemory:
        with self._lock:
            self._refresh(connection, now)
            positions, blocks = self._positions, list(self._blocks)
        # Not `@`: BLAS would share this among threads that spin, which on a busy machine is ten times slower.
        products = [np.vecdot(block, query) for block in blocks]
        return InMemory(positions, np.concatenate([np.empty(0, _FLOAT), *products]))

    def _refresh(self, connection: Connection, now: Progress) -> None:
        seen = self._seen
        if now.resets != seen.resets:
            self._positions, self._blocks = np.empty(0, np.int64), []
            seen = self._seen = now._replace(embedded_through=0)
        if now.removals > seen.removals:
            self._drop_removed(connection)
        if now.embedded_through > seen.embedded_through:
            self._load_new(connection)
        self._seen = now

    def _drop_removed(self, connection: Connection) -> None:
        stored = connection.execute(_POSITIONS, {"space": self.space}).scalars().all()
        kept = np.isin(self._positions, stored)
        self._positions = self._positions[kept]
        for number, block in enumerate(self._blocks):
            rows, kept = kept[: len(block)], kept[len(block) :]
            if not rows.all():
                self._blocks[number] = block[rows]

    def _load_new(self, connection: Connection) -> None:
        while True:
            after = int(self._positions[-1]) if len(self._positions) else 0
            page = connection.execute(_AFTER, {"space": self.space, "after": after}).all()
            if page:
                self._append([row.position for row in page], b"".join(row.vector for row in page))
            if len(page) < _PAGE:
                return

    def _append(self, positions: Sequence[int], packed: bytes) -> None:
        block = np.frombuffer(packed, _FLOAT).reshape(len(positions), -1)
        if self._blocks and len(self._blocks[-1]) < _PAGE:
            self._blocks[-1] = np.concatenate([self._blocks[-1], block])
        else:
            self._blocks.append(block)
        self._positions = np.concatenate([self._positions, positions])

"""Copies vectors into the generation that a rebuild is filling, so that they need not be made again."""

import math
import struct
from itertools import takewhile

import orjson
import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.projections import contents
from mnemolog.projections.search import tables, vectors
from mnemolog.storage.sql import SPACE, Query, among

_PAGE = 1000
_LENGTH_TOLERANCE = 1e-3
_NEXT = Query(
    sa.select(tables.documents.c.position)
    .where(tables.documents.c.space == SPACE, tables.documents.c.position > sa.bindparam("after"))
    .order_by(tables.documents.c.position)
    .limit(_PAGE)
)
_VECTORS = Query(
    sa.select(tables.vectors.c.position, tables.vectors.c.vector)
    .where(tables.vectors.c.space == SPACE, among(tables.vectors.c.position, "positions"))
    .order_by(tables.vectors.c.position, tables.vectors.c.piece)
)


def carry_vectors(connection: Connection, serving: int, spare: int) -> None:
    """Stops at the first that is missing, malformed or made from another text. The embedder goes on there.

    The caller holds `generations.lock_spare`, so an erasure finds whatever this copies.
    """
    while _carry_page(connection, serving, spare):
        pass


def _carry_page(connection: Connection, serving: int, spare: int) -> bool:
    # Not locked: a fold that holds that lock may be waiting for the caller's.
    theirs = vectors.progress(connection, serving)
    if not (theirs.embedder and (size := theirs.dimensions)):
        return False
    ours = vectors.lock(connection, spare)
    if ours.dimensions and (ours.embedder, ours.dimensions) != (theirs.embedder, size):
        vectors.reset(connection, spare)
        return True
    positions = _NEXT.column(connection, space=spare, after=ours.embedded_through)
    found: dict[int, list[bytes | str]] = {}
    for at, vector in _VECTORS.rows(connection, space=serving, positions=positions):
        found.setdefault(at, []).append(vector)
    same = contents.alike(connection, serving, spare, found)
    sound = list(
        takewhile(lambda at: at in same and all(_is_well_formed(v, size) for v in found[at]), positions)
    )
    if not sound or vectors.progress(connection, serving).resets != theirs.resets:
        return False
    batch = vectors.Batch(theirs.embedder, size, {at: found[at] for at in sound}, sound[-1])
    return vectors.store(connection, spare, ours, batch) and len(sound) == _PAGE


def _is_well_formed(vector: bytes | str, size: int) -> bool:
    """Of this size, and of length one or zero."""
    try:
        numbers = orjson.loads(vector) if isinstance(vector, str) else struct.unpack(f"<{size}f", vector)
        length = math.hypot(*numbers)
    except (struct.error, TypeError, ValueError):
        return False
    return len(numbers) == size and (length == 0 or abs(length - 1) < _LENGTH_TOLERANCE)

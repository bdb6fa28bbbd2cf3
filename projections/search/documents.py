"""Keeps the keyword index in step with the fold, inside the fold's transaction."""

from collections.abc import Collection, Sequence
from hashlib import blake2b
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.sealing import Payload
from mnemolog.events.sql import SPACE, RowWriter, among
from mnemolog.events.times import from_micros
from mnemolog.projections.rows import MemoryRow
from mnemolog.projections.search import postings, tables, vectors
from mnemolog.projections.search.analyzer import subject_term, text_terms
from mnemolog.projections.search.dates import day_terms
from mnemolog.projections.search.tables import documents

_PAGE = 1000
_DOCUMENTS = RowWriter(documents)
_DELETE = (
    sa.delete(documents)
    .where(documents.c.space == SPACE, among(documents.c.position, "positions"))
    .returning(documents.c.position, documents.c.terms)
)
_COUNT = sa.text(
    "INSERT INTO search_state (space, documents, last_position, embedded_through, resets, removals)"
    " VALUES (:space, :added, :last, 0, 0, 0) ON CONFLICT (space) DO UPDATE"
    " SET documents = search_state.documents + excluded.documents, last_position = excluded.last_position"
)
_UNCOUNT = sa.text("UPDATE search_state SET documents = documents - :removed WHERE space = :space")


class _Row(NamedTuple):
    space: int
    position: int
    thread: int | None
    asks: bool
    length: int
    subjects: str
    terms: str


def add(connection: Connection, space: int, added: Sequence[tuple[MemoryRow, Payload]]) -> None:
    """Index new memories, which come in the order of their positions."""
    if not added:
        return
    rows = [_row(space, memory, payload) for memory, payload in added]
    connection.execute(_COUNT, {"space": space, "added": len(rows), "last": rows[-1].position})
    _DOCUMENTS.insert(connection, [tuple(row) for row in rows])
    postings.add(connection, space, [(row.position, row.terms) for row in rows])


def remove(connection: Connection, space: int, positions: Collection[int]) -> None:
    """Take memories out of the index, with their vectors. Other positions are ignored."""
    if not positions:
        return
    vectors.remove(connection, space, positions)
    _delete(connection, space, list(positions))


def clear(connection: Connection, space: int) -> None:
    """This trusts nothing that is stored for the space, since a rebuild is how damage is mended."""
    vectors.reset(connection, space, last_position=0, documents=0)
    connection.execute(sa.delete(documents).where(documents.c.space == space))
    postings.clear(connection, space)


def _delete(connection: Connection, space: int, positions: Sequence[int]) -> None:
    for start in range(0, len(positions), _PAGE):
        page = {"space": space, "positions": positions[start : start + _PAGE]}
        if removed := sorted((position, terms) for position, terms in connection.execute(_DELETE, page)):
            postings.remove(connection, space, removed)
            connection.execute(_UNCOUNT, {"space": space, "removed": len(removed)})


def _row(space: int, memory: MemoryRow, payload: Payload) -> _Row:
    text: str = payload["text"]
    words = text_terms(text)
    subjects = text_terms(" ".join(payload["subjects"])) if payload.get("subjects") else []
    labels = subjects + text_terms(payload["key"]) if payload.get("key") else subjects
    day = from_micros(memory.at if memory.observed_at is None else memory.observed_at)
    # Each term stands between spaces, so that ranking can count it without splitting the text.
    terms = " ".join(
        ["", *words, *sorted(set(labels).difference(words)), *map(subject_term, subjects), *day_terms(day)]
    )
    asks = text.rstrip().endswith(("?", "？", "؟"))
    return _Row(space, memory.position, _thread(space, memory), asks, len(words), " ".join(subjects), terms)


def _thread(space: int, memory: MemoryRow) -> int | None:
    # Facts saved in one session need have nothing to do with each other; turns of a chat do.
    if memory.kind != "source" or memory.session is None:
        return None
    return int.from_bytes(blake2b(f"{space}{memory.scope}{memory.session}".encode(), digest_size=7).digest())


def holds_any(connection: Connection, space: int, positions: Collection[int]) -> bool:
    """Whether any of these still has terms or a vector."""
    return any(
        connection.scalar(
            sa.select(sa.exists().where(table.c.space == space, among(table.c.position, positions)))
        )
        for table in (documents, tables.vectors)
    )


def count(connection: Connection, space: int) -> int:
    return connection.execute(sa.select(sa.func.count()).where(documents.c.space == space)).scalar_one()


def differs(connection: Connection, space: int, memories: Sequence[tuple[MemoryRow, Payload]]) -> bool:
    """Whether what is indexed for these memories is not what indexing them gives."""
    positions = among(documents.c.position, [memory.position for memory, _ in memories])
    stored = connection.execute(sa.select(documents).where(documents.c.space == space, positions))
    return set(map(tuple, stored)) != {_row(space, memory, payload) for memory, payload in memories}

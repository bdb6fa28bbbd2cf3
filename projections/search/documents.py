"""Keeps the keyword index in step with the fold, inside the fold's transaction."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from hashlib import blake2b

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.sealing import Payload
from mnemolog.events.times import from_micros
from mnemolog.projections import contents
from mnemolog.projections.rows import MemoryRow
from mnemolog.projections.search import postings, tables, vectors
from mnemolog.projections.search.analyzer import subject_term, text_terms
from mnemolog.projections.search.dates import day_terms
from mnemolog.projections.search.spellings import other_terms, part_terms
from mnemolog.projections.search.tables import documents, state
from mnemolog.projections.search.values import other_strings
from mnemolog.projections.tables import memories
from mnemolog.storage.sql import SPACE, Query, RowWriter, among

_PAGE = 1000
# The tail spans fewer positions than this, and no write with more characters of terms stays in it.
TAIL_POSITIONS, _TAIL_CHARACTERS = 128, 4096
_DAY_MICROS = 24 * 3600 * 1_000_000
_DOCUMENTS = RowWriter(documents)
_DELETE = (
    sa.delete(documents)
    .where(documents.c.space == SPACE, among(documents.c.position, "positions"))
    .returning(documents.c.position, documents.c.terms)
)
_POSTED_THROUGH = Query(sa.select(state.c.last_position).where(state.c.space == SPACE))
_NOTE_POSTED = Query(
    sa.text("UPDATE search_state SET documents = :documents, last_position = :last WHERE space = :space")
)
_UNCOUNT = sa.text("UPDATE search_state SET documents = documents - :removed WHERE space = :space")


# The columns of `documents`, of which the last is the terms.
_Row = tuple[int, int, int | None, bool, int, str, str]


def add(connection: Connection, space: int, added: Sequence[tuple[MemoryRow, Payload]]) -> None:
    """Index new memories, which come in the order of their positions."""
    if not added:
        return
    rows = [_row(space, memory, payload) for memory, payload in added]
    _DOCUMENTS.insert(connection, rows)
    span = added[-1][0].position - (_POSTED_THROUGH.value(connection, space=space) or 0)
    if span >= TAIL_POSITIONS or sum(len(row[-1]) for row in rows) > _TAIL_CHARACTERS:
        now = vectors.lock(connection, space)
        postings.add_tail(connection, space, now.posted_through)
        _NOTE_POSTED.run(connection, space=space, documents=now.documents, last=now.last_position)


def remove(connection: Connection, space: int, positions: Collection[int]) -> None:
    """Take memories out of the index, with their vectors. Other positions are ignored."""
    if not positions:
        return
    posted_through = vectors.lock(connection, space).posted_through
    vectors.remove(connection, space, positions)
    _delete(connection, space, list(positions), posted_through)


def clear(connection: Connection, space: int) -> None:
    """This trusts nothing that is stored for the space, since a rebuild is how damage is mended."""
    vectors.lock(connection, space)
    vectors.reset(connection, space, last_position=0, documents=0)
    connection.execute(sa.delete(documents).where(documents.c.space == space))
    postings.clear(connection, space)


def reindex(connection: Connection) -> None:
    """Give every space's documents the terms that this release would. Vectors stay."""
    for space in connection.scalars(sa.select(documents.c.space).distinct()).all():
        posted_through, after = vectors.lock(connection, space).posted_through, 0
        of_space = sa.select(documents).where(documents.c.space == space).order_by(documents.c.position)
        while page := connection.execute(of_space.where(documents.c.position > after).limit(_PAGE)).all():
            stored, after = {row.position: tuple(row) for row in page}, page[-1].position
            rows = [row for row in _rows_at(connection, space, stored) if row != stored[row[1]]]
            posted = [row[1] for row in rows if row[1] <= posted_through]
            if posted:
                postings.remove(connection, space, [(at, stored[at][-1]) for at in posted])
            _DOCUMENTS.upsert(connection, rows)
            postings.add(connection, space, posted)


def _rows_at(connection: Connection, space: int, positions: Collection[int]) -> list[_Row]:
    chosen = sa.select(memories.table).where(memories.c.space == space, among(memories.c.position, positions))
    found = [memories.load(row) for row in connection.execute(chosen)]
    try:
        payloads = contents.load(connection, space, positions)
        return [_row(space, memory, payloads[memory.position]) for memory in found]
    except (KeyError, ValueError):  # A damaged ledger must still open, so that `rebuild` can mend it.
        return []


def _delete(connection: Connection, space: int, positions: Sequence[int], posted_through: int) -> None:
    for start in range(0, len(positions), _PAGE):
        page = {"space": space, "positions": positions[start : start + _PAGE]}
        deleted = connection.execute(_DELETE, page)
        if removed := sorted((at, terms) for at, terms in deleted if at <= posted_through):
            postings.remove(connection, space, removed)
            connection.execute(_UNCOUNT, {"space": space, "removed": len(removed)})


def _row(space: int, memory: MemoryRow, payload: Payload) -> _Row:
    text: str = payload["text"]
    words = text_terms(text)
    subjects = text_terms(" ".join(payload["subjects"])) if payload.get("subjects") else []
    names = "; ".join(
        [payload.get("key") or "", *(payload.get("tags") or ()), *sorted(other_strings(payload))]
    )
    labels = {
        *subjects,
        *part_terms(words),
        *text_terms(names),
        *other_terms("; ".join([text, names, *(payload.get("subjects") or ())])),
    }
    day = (memory.at if memory.observed_at is None else memory.observed_at) // _DAY_MICROS
    # Each term stands between spaces, so that ranking can count it without splitting the text.
    terms = " ".join(
        ["", *words, *sorted(labels.difference(words)), *map(subject_term, subjects), _terms_of_day(day)]
    )
    asks = text.rstrip().endswith(("?", "？", "؟"))
    return space, memory.position, _thread(space, memory), asks, len(words), " ".join(subjects), terms


@lru_cache(maxsize=1024)
def _terms_of_day(day: int) -> str:
    return " ".join(day_terms(from_micros(day * _DAY_MICROS)))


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


def differs(connection: Connection, space: int, indexed: Sequence[tuple[MemoryRow, Payload]]) -> bool:
    """Whether what is indexed for these memories is not what indexing them gives."""
    positions = among(documents.c.position, [memory.position for memory, _ in indexed])
    stored = connection.execute(sa.select(documents).where(documents.c.space == space, positions))
    return set(map(tuple, stored)) != {_row(space, memory, payload) for memory, payload in indexed}

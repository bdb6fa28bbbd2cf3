"""Keyword search: FTS5 on SQLite, full text on PostgreSQL."""

import re
from collections.abc import Collection, Sequence

import sqlalchemy as sa
from sqlalchemy import ColumnElement, Connection

from mnemolog.events.sealing import Payload
from mnemolog.projections.tables import memories

_POSITION_BITS = 40
_words = sa.table("search_words", sa.column("rowid"), sa.column("words"), sa.column("rank"))
_STOP_WORDS = {"a", "an", "the", "is", "are", "we", "can", "of", "to", "in", "on", "what", "and"}


def add(connection: Connection, space: int, added: Sequence[tuple[int, Payload]]) -> None:
    rows = [((space << _POSITION_BITS) + position, payload["text"]) for position, payload in added]
    values = "?, ?" if connection.dialect.name == "sqlite" else "%s, to_tsvector('english', %s)"
    if rows:
        connection.exec_driver_sql(f"INSERT INTO search_words (rowid, words) VALUES ({values})", rows)


def remove(connection: Connection, space: int, positions: Collection[int]) -> None:
    rows = [{"row": (space << _POSITION_BITS) + position} for position in positions]
    connection.execute(sa.delete(_words).where(_words.c.rowid == sa.bindparam("row")), rows)


def clear(connection: Connection, space: int) -> None:
    connection.execute(sa.delete(_words).where(_in_space(space)))


def purge(connection: Connection) -> None:
    """FTS5 keeps deleted terms until its segments are merged."""
    connection.exec_driver_sql("INSERT INTO search_words (search_words) VALUES ('optimize')")


def find(
    connection: Connection, space: int, query: str, allowed: ColumnElement[bool], limit: int
) -> list[int]:
    """Positions of the best matches among the memories that `allowed` admits."""
    words = sorted(set(re.findall(r"[^\W_]+", query.lower())) - _STOP_WORDS)
    if not words:
        return []
    if connection.dialect.name == "sqlite":
        match = _words.c.words.match(" OR ".join(f'"{word}"' for word in words))
        rank: ColumnElement[float] = _words.c.rank
    else:
        terms = sa.func.to_tsquery("english", " | ".join(words))
        match, rank = _words.c.words.bool_op("@@")(terms), -sa.func.ts_rank(_words.c.words, terms)
    offset = sa.literal(space << _POSITION_BITS, sa.BigInteger)
    statement = (
        sa.select(memories.c.position)
        .select_from(_words)
        .join(memories.table, memories.c.position == _words.c.rowid - offset)
        .where(match, _in_space(space), allowed)
        .order_by(rank, memories.c.position.desc())
        .limit(limit)
    )
    return list(connection.execute(statement).scalars())


def _in_space(space: int) -> ColumnElement[bool]:
    return _words.c.rowid.between(space << _POSITION_BITS, ((space + 1) << _POSITION_BITS) - 1)

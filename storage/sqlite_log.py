"""The embedded log: an append-only table, written in the same transaction as its fold."""

from collections.abc import Iterable, Iterator

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.storage.database import Database, metadata
from mnemolog.storage.deflating import WORTH_IT_ABOVE_BYTES, deflated, inflated
from mnemolog.storage.spaces import Space
from mnemolog.storage.sql import SPACE, Query, RowWriter

log = sa.Table(
    "log",
    metadata,
    sa.Column("space", sa.Integer, primary_key=True),
    sa.Column("position", sa.BigInteger, primary_key=True),
    sa.Column("event", sa.LargeBinary, nullable=False),
)

# Few, since an event can be a megabyte.
_PAGE = 100
# A baseline's pieces have no position. They are numbered from here, and so come first.
_BEFORE_ALL = -(2**40)
_LOG = RowWriter(log)
_END = Query(sa.select(sa.func.max(log.c.position)).where(log.c.space == SPACE))
_EVENTS = Query(
    sa.select(log.c.position, log.c.event)
    .where(
        log.c.space == SPACE, log.c.position > sa.bindparam("after"), log.c.position <= sa.bindparam("end")
    )
    .order_by(log.c.position)
    .limit(_PAGE)
)


def append(connection: Connection, space: Space, events: Iterable[tuple[int, bytes]]) -> None:
    _LOG.insert(connection, [(space.number, position, _as_stored(data)) for position, data in events])


def _as_stored(data: bytes) -> bytes:
    """Only an event's envelope can shrink, since its payload is sealed."""
    return deflated(data) if data.startswith(b"{") and data.find(b"\n") > WORTH_IT_ABOVE_BYTES else data


def begin_with(connection: Connection, space: Space, piece: bytes) -> None:
    append(connection, space, [((end(connection, space) or _BEFORE_ALL) + 1, piece)])


def end(connection: Connection, space: Space) -> int:
    return _END.value(connection, space=space.number) or 0


def read(database: Database, space: Space, after: int, end: int) -> Iterator[bytes]:
    after = after or _BEFORE_ALL
    while True:
        with database.reading() as connection:
            page = _EVENTS.rows(connection, space=space.number, after=after, end=end)
        if not page:
            return
        yield from (inflated(event) for _, event in page)
        after = page[-1][0]

"""The embedded log: an append-only table, written in the same transaction as its fold."""

from collections.abc import Iterable, Iterator

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.database import metadata
from mnemolog.events.spaces import Space
from mnemolog.events.sql import SPACE, RowWriter

log = sa.Table(
    "log",
    metadata,
    sa.Column("space", sa.Integer, primary_key=True),
    sa.Column("position", sa.BigInteger, primary_key=True),
    sa.Column("event", sa.LargeBinary, nullable=False),
)

_LOG = RowWriter(log)
_EVENTS = sa.select(log.c.event).where(log.c.space == SPACE).order_by(log.c.position)


def append(connection: Connection, space: Space, events: Iterable[tuple[int, bytes]]) -> None:
    _LOG.insert(connection, [(space.number, position, data) for position, data in events])


def read(connection: Connection, space: Space) -> Iterator[bytes]:
    with connection.execute(_EVENTS, {"space": space.number}) as result:
        yield from result.scalars()

"""Finds appends that reached the vault but not the log, and gives them up through a logged event."""

import hashlib
from collections.abc import Iterable
from datetime import timedelta

import sqlalchemy as sa

from mnemolog.events.ids import EVENT
from mnemolog.events.sealing import seal
from mnemolog.projections.tables import outcomes, retired
from mnemolog.storage import records, spaces
from mnemolog.storage.appends import appends
from mnemolog.storage.database import Database
from mnemolog.storage.sql import among

# Giving up too soon is safe: an append that then arrives is refused, and its writer sends it again.
GRACE = timedelta(seconds=60)
_MOST_AT_ONCE = 100

_IS_OVERDUE = (
    appends.c.at < sa.func.now() - GRACE,
    appends.c.space == spaces.spaces.c.number,
    among(spaces.spaces.c.partition, "partitions"),
    # Workers pass over a record that is sent during a restore, but a rebuild would fold it.
    ~spaces.spaces.c.restoring,
)
_OVERDUE = (
    sa.select(spaces.spaces.c.uid, spaces.spaces.c.partition, appends.c.events, appends.c.tokens)
    .where(*_IS_OVERDUE)
    .limit(_MOST_AT_ONCE)
)
# In either generation of the projections.
_FORGET_SETTLED = sa.delete(appends).where(
    *_IS_OVERDUE,
    sa.or_(
        sa.exists().where(outcomes.c.id == appends.c.id, sa.func.abs(outcomes.c.space) == appends.c.space),
        sa.exists().where(retired.c.token == appends.c.id, sa.func.abs(retired.c.space) == appends.c.space),
    ),
)


def abandoning_records(database: Database, partitions: Iterable[int]) -> list[tuple[int, bytes]]:
    """A record to produce, with its partition, for each append to these that is overdue."""
    owned = {"partitions": list(partitions)}
    with database.writing() as connection:
        connection.execute(_FORGET_SETTLED, owned)
        if not (rows := connection.execute(_OVERDUE, owned).all()):
            return []
        now = database.now(connection)
        by_uid = {space.uid: space for space in spaces.with_uids(connection, [row.uid for row in rows])}
    return [
        (partition, records.pack(by_uid[uid], [_abandonment(events, tokens, now)]))
        for uid, partition, events, tokens in rows
        if uid in by_uid  # Or a restore has just changed it.
    ]


def _abandonment(events: str, tokens: str, now: int) -> bytes:
    # Always the same id, so that sending it again is a harmless second delivery.
    id = f"{EVENT}_{hashlib.sha256(events.encode()).hexdigest()[:16]}"
    fields = {"type": "append_abandoned", "id": id, "at": now}
    return seal(fields | {"events": events.split(), "carried": tokens.split()}, None).data

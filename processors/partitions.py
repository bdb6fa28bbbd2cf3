"""Folds a Kafka partition's records into PostgreSQL, together with the offset that they reach."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events import records, settings, spaces
from mnemolog.events.database import Database
from mnemolog.events.errors import Invalid
from mnemolog.events.sealing import decode
from mnemolog.events.sql import RowWriter, among
from mnemolog.processors import timers
from mnemolog.processors.fold import fold
from mnemolog.projections.checkpoints import checkpoints, set_aside
from mnemolog.projections.tables import heads

logger = logging.getLogger(__name__)

_CHECKPOINTS = RowWriter(checkpoints)
_SET_ASIDE = RowWriter(set_aside)
_OFFSETS = sa.select(checkpoints).where(among(checkpoints.c.partition, "partitions"))
_LOCK = (
    sa.select(checkpoints.c.next_offset)
    .where(checkpoints.c.partition == sa.bindparam("partition"))
    .with_for_update()
)
_DUE = (
    sa.select(spaces.spaces.c.uid, spaces.spaces.c.partition, heads.table)
    .join(heads.table, heads.c.space == spaces.spaces.c.number)
    .where(
        among(spaces.spaces.c.partition, "partitions"),
        sa.func.least(heads.c.next_deadline, heads.c.retention_due) <= sa.bindparam("now"),
    )
)


class OffsetGap(Exception):
    """Records were skipped on the way here. Nothing was folded."""

    def __init__(self, partition: int, expected: int, got: int) -> None:
        super().__init__(f"partition {partition} skipped from offset {expected} to {got}")
        self.expected = expected


def bind_topic(database: Database, topic: str) -> None:
    """Offsets mean nothing in another topic, so a database keeps to the one it began with."""
    with database.writing() as connection:
        settings.put_once(connection, "topic", topic)
        check_topic(connection, topic)


def check_topic(connection: Connection, topic: str) -> None:
    if (bound := settings.get(connection, "topic")) not in (None, topic):
        raise Invalid(
            f"this database belongs to the topic {bound!r}, not {topic!r}: give each its own database"
        )


def next_offsets(database: Database, partitions: Iterable[int]) -> dict[int, int]:
    with database.reading() as connection:
        return read_offsets(connection, partitions)


def read_offsets(connection: Connection, partitions: Iterable[int]) -> dict[int, int]:
    offsets = dict.fromkeys(partitions, 0)
    for partition, offset in connection.execute(_OFFSETS, {"partitions": offsets}):
        offsets[partition] = offset
    return offsets


def fold_records(database: Database, partition: int, batch: Sequence[tuple[int, bytes | None]]) -> None:
    """Fold records in offset order, in one transaction. Those already folded are skipped."""
    with database.writing() as connection:
        # The lock is the fence: a worker that lost the partition finds its records already folded.
        start = _lock_checkpoint(connection, partition)
        fresh: list[tuple[int, bytes]] = []
        for offset, value in batch:
            expected = start + len(fresh)
            if offset > expected:
                raise OffsetGap(partition, expected, offset)
            if offset == expected:
                fresh.append((offset, value or b""))
        if not fresh:
            return
        junk = sorted({offset for offset, _ in fresh} - _fold_by_space(connection, partition, fresh))
        _SET_ASIDE.insert_missing(connection, [(partition, offset) for offset in junk])
        _CHECKPOINTS.upsert(connection, [(partition, start + len(fresh))])
    for offset in junk:
        logger.warning("set aside an unauthenticated record: partition %d, offset %d", partition, offset)


def _lock_checkpoint(connection: Connection, partition: int) -> int:
    while (offset := connection.execute(_LOCK, {"partition": partition}).scalar()) is None:
        _CHECKPOINTS.insert_missing(connection, [(partition, 0)])
    return int(offset)


def _fold_by_space(connection: Connection, partition: int, fresh: list[tuple[int, bytes]]) -> set[int]:
    """Returns the offsets of the authentic records."""
    by_uid = defaultdict(list)
    for offset, value in fresh:
        by_uid[records.claimed_space(value)].append((offset, value))
    authentic: set[int] = set()
    for space in spaces.with_uids(connection, by_uid):
        unpacked = {
            offset: data for offset, value in by_uid[space.uid] if (data := records.unpack(space, value))
        }
        if not unpacked:
            continue
        # Looked at before the lock, which a restore holds for as long as it runs.
        place = spaces.placement(connection, space)
        if place.partition != partition:  # A copy in another partition has no place in the space's order.
            continue
        authentic.update(unpacked)
        if place.restoring or (place := spaces.lock(connection, space)).restoring:
            continue
        unfolded = {offset: events for offset, events in unpacked.items() if offset >= place.restored_until}
        if unfolded and place.first_offset is None:
            spaces.update(connection, space, first_offset=min(unfolded))
        fold(connection, space, [decode(data) for events in unfolded.values() for data in events])
    return authentic


def due_timer_records(database: Database, partitions: Iterable[int]) -> list[tuple[int, bytes]]:
    """A record to produce, with its partition, for each space in these that has a deadline due."""
    with database.reading() as connection:
        now = database.now(connection)
        rows = connection.execute(_DUE, {"partitions": list(partitions), "now": now}).all()
        by_uid = {space.uid: space for space in spaces.with_uids(connection, [row[0] for row in rows])}
    return [
        (partition, records.pack(by_uid[uid], [timer.data]))
        for uid, partition, *head in rows
        if (timer := timers.due_event(heads.load(head), now))
    ]

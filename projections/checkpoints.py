"""How far the workers have read each Kafka partition. They resume from here, never from Kafka's commits."""

import hashlib
from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import NamedTuple, Self

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.storage import settings
from mnemolog.storage.database import Database, metadata
from mnemolog.storage.sql import Query, RowWriter

# Each commit of a batch is announced here, as "partition next_offset". See also `key_of`.
CHANNEL = "mnemolog_folded"

checkpoints = sa.Table(
    "checkpoints",
    metadata,
    sa.Column("partition", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("next_offset", sa.BigInteger, nullable=False),
)

# Records that were not authentic. They take no position, and their bytes are not kept.
set_aside = sa.Table(
    "set_aside",
    metadata,
    sa.Column("partition", sa.Integer, primary_key=True),
    sa.Column("offset", sa.BigInteger, primary_key=True),
)

# How far each space's notices have reached Kafka: all up to `position`, and then up to `cursor`.
outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("space", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("position", sa.BigInteger, nullable=False),
    sa.Column("cursor", sa.Text, nullable=False),
)


class Landmark(NamedTuple):
    """A record by which a partition can be told from another of the same name and length."""

    offset: int
    # Empty if only the offset is known.
    digest: str = ""

    @classmethod
    def of(cls, offset: int, record: bytes) -> Self:
        return cls(offset, hashlib.sha256(record).hexdigest()[:16])

    def __str__(self) -> str:
        return f"{self.offset} {self.digest}"


class Busy(Exception):
    """Another session holds the partition's checkpoint."""


_CHECKPOINTS = RowWriter(checkpoints)
_ALL = Query(sa.select(checkpoints))
_ONE = sa.select(checkpoints.c.next_offset).where(checkpoints.c.partition == sa.bindparam("partition"))
_OFFSET = Query(_ONE)
_LOCK = Query(_ONE.with_for_update(skip_locked=True))
_ADVANCE = Query(
    sa.text(
        """WITH moved AS (UPDATE checkpoints SET next_offset = :next WHERE partition = :partition),
        noted AS (INSERT INTO settings VALUES (:name, :last) ON CONFLICT (name) DO UPDATE SET value = :last)
        SELECT pg_notify(:channel, :notice)"""
    )
)
_NOTIFY = Query(sa.text("SELECT pg_notify(:channel, :notice)"))
# A locked row names the transaction that holds it.
_EVICT = Query(
    sa.text(
        """SELECT pg_terminate_backend(pid) FROM checkpoints JOIN pg_stat_activity ON backend_xid = xmax
        WHERE partition = :partition AND xact_start < clock_timestamp() - make_interval(secs => :seconds)"""
    )
)
# This lock keeps nobody out. It shows which session is folding a space ahead of the checkpoint.
_OVERTAKE = Query(sa.text("SELECT pg_advisory_xact_lock_shared(2, CAST(:space AS integer))"))
_EVICT_OVERTAKER = Query(
    sa.text(
        """SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
        WHERE datname = current_database() AND locktype = 'advisory' AND (classid, objsubid) = (2, 2)
        AND objid = ANY(CAST(:spaces AS oid[]))
        AND xact_start < clock_timestamp() - make_interval(secs => :seconds)"""
    )
)


def at_once(database: Database) -> AbstractContextManager[Connection]:
    """Each statement commits by itself, so a process that is paused between two holds no lock."""
    return database.connect()


def read_all(connection: Connection) -> dict[int, int]:
    return dict(_ALL.rows(connection))


def read(connection: Connection, partition: int) -> int:
    return int(_OFFSET.value(connection, partition=partition) or 0)


def offsets_set_aside(connection: Connection, partition: int | None) -> list[int]:
    offsets = sa.select(set_aside.c.offset).where(set_aside.c.partition == partition)
    return list(connection.scalars(offsets.order_by(set_aside.c.offset).limit(1000)))


def create(connection: Connection, partitions: set[int]) -> None:
    _CHECKPOINTS.insert_missing(connection, [(partition, 0) for partition in sorted(partitions)])


def lock(connection: Connection, partition: int) -> int | None:
    """The fence: a worker that has lost the partition finds its records folded. None if there is no row."""
    offset: int | None = _LOCK.value(connection, partition=partition)
    if offset is None and _OFFSET.value(connection, partition=partition) is not None:
        raise Busy
    return offset


def evict(connection: Connection, partition: int, seconds: float) -> bool:
    """End the session that holds the checkpoint, if its transaction has been open for this long."""
    return bool(_EVICT.value(connection, partition=partition, seconds=seconds))


def begin_to_overtake(connection: Connection, space: int) -> None:
    """Call it before locking the space, so that `evict_overtaker` finds a transaction wherever it pauses."""
    _OVERTAKE.run(connection, space=space)


def evict_overtaker(connection: Connection, spaces: Collection[int], seconds: float) -> bool:
    """As `evict`, for a session that is folding one of these spaces ahead of the checkpoint."""
    return bool(_EVICT_OVERTAKER.value(connection, spaces=list(spaces), seconds=seconds))


def advance(connection: Connection, partition: int, last: Landmark) -> None:
    _ADVANCE.run(
        connection,
        partition=partition,
        next=last.offset + 1,
        name=f"last {partition}",
        last=str(last),
        channel=CHANNEL,
        notice=f"{partition} {last.offset + 1}",
    )


def key_of(space: int) -> int:
    """Stands in an announcement for one space, where others in its partition may not have come as far."""
    return -space


def announce(connection: Connection, partition_or_key: int, next_offset: int) -> None:
    _NOTIFY.run(connection, channel=CHANNEL, notice=f"{partition_or_key} {next_offset}")


def note_first(connection: Connection, partition: int, first: Landmark) -> None:
    settings.put(connection, f"first {partition}", str(first))


def start_again(connection: Connection, partition: int, offset: int) -> None:
    """Take this offset for the partition's beginning, and forget all that was known of its records."""
    _CHECKPOINTS.upsert(connection, [(partition, offset)])
    connection.execute(sa.delete(set_aside).where(set_aside.c.partition == partition))
    for end in ("first", "last"):
        settings.put(connection, f"{end} {partition}", str(Landmark(offset)))


def landmarks(facts: dict[str, str], partition: int) -> tuple[Landmark, Landmark]:
    """The first and the last record that were folded, from the database's settings."""
    first, last = (facts.get(f"{end} {partition}", "0 ").split(" ") for end in ("first", "last"))
    return Landmark(int(first[0]), first[1]), Landmark(int(last[0]), last[1])

"""Brings a cluster's database and topic back into step, after one of them has lost what the other has."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events import ids
from mnemolog.events.errors import Corrupt, Unavailable
from mnemolog.events.sealing import seal
from mnemolog.processors.fold import fold
from mnemolog.processors.state import load_head
from mnemolog.processors.upkeep import baseline
from mnemolog.processors.worker import admission, pairing
from mnemolog.processors.worker.backlog import BATCH_BYTES, BATCH_RECORDS
from mnemolog.processors.worker.partitions import FoldedBatch, OffsetGap, Record, fold_batch, send_folded
from mnemolog.projections import checkpoints
from mnemolog.projections.migrations import upgrade
from mnemolog.storage import records, settings, spaces
from mnemolog.storage.database import LONG_PAUSE_SECONDS, Database
from mnemolog.storage.kafka.client import KafkaClient
from mnemolog.storage.spaces import Space

# A setting, for each space whose log has lost its start. It outlasts a recovery that is interrupted.
_NEEDS_BASELINE = "needs baseline {}"


@dataclass
class Recovered:
    folded: int = 0
    # Events that had no key in the vault, and are now erased.
    erased: int = 0
    # Records of no space that the database knows.
    set_aside: int = 0
    # Partitions whose earlier events are gone from the topic.
    cut_partitions: list[int] = field(default_factory=list)
    # The spaces whose logs now begin with a baseline.
    baselines: list[str] = field(default_factory=list)


def recover(database: Database, log: KafkaClient, *, accept_loss: bool) -> Recovered:
    """Fold to the topic's end. Unless told to `accept_loss`, it stops short of the first loss."""
    upgrade(database)
    found, _ = pairing.inspect(database, log)
    if not accept_loss:
        found.require_whole_log()
    if not found.folded:
        raise Unavailable("there is nothing to recover: no worker has used this topic and database")
    log.ensure_topic(partitions=max(found.folded) + 1)
    log.grow_topic(max(found.folded) + 1)
    partitions = range(log.partitions(recount=True))
    cut = log.offsets(found.losses)
    with database.writing() as connection:
        checkpoints.create(connection, set(partitions) - checkpoints.read_all(connection).keys())
        for partition, held in cut.items():
            _start_again(connection, partition, held.start)

    recovered = Recovered(cut_partitions=sorted(found.losses))
    for partition in partitions:
        _fold_to_end(database, log, partition, accept_loss, recovered)
    with database.reading() as connection:
        facts, every = settings.get_all(connection), spaces.every(connection)
    for space in every:
        if _NEEDS_BASELINE.format(space.number) in facts and _take_baseline(database, log, space):
            recovered.baselines.append(space.name)
    for partition in partitions if recovered.baselines else ():
        _fold_to_end(database, log, partition, accept_loss, recovered)
    pairing.bind(database, log)
    admission.clear_stop(database)
    admission.Admission(database, log).trust_if_caught_up()
    return recovered


def _start_again(connection: Connection, partition: int, offset: int) -> None:
    """Whatever the partition still has of what was folded is a second delivery, and is ignored."""
    checkpoints.start_again(connection, partition, offset)
    table = spaces.spaces
    cut = connection.scalars(
        sa.update(table)
        .where(table.c.partition == partition, table.c.first_offset.is_not(None))
        .values(first_offset=offset, restored_until=0)
        .returning(table.c.number)
    )
    for number in cut.all():
        settings.put(connection, _NEEDS_BASELINE.format(number), "")


def _take_baseline(database: Database, log: KafkaClient, space: Space) -> bool:
    """Begin the space's log again, with what the database holds. False if it has never had an event."""
    with database.writing(longest_pause=LONG_PAUSE_SECONDS) as connection:
        partition = spaces.lock(connection, space).partition
        settings.remove_if(connection, _NEEDS_BASELINE.format(space.number), "")
        if partition is None or not load_head(connection, space.number).position:
            return False
        spaces.update(connection, space, first_offset=None)
        digest = hashlib.sha256()
        for piece in baseline.take(connection, space):
            digest.update(piece)
            send_folded(connection, log, partition, space, [piece])
        envelope = {"type": "baseline_taken", "id": ids.new_id(ids.EVENT), "at": database.now(connection)}
        event = seal(envelope | {"digest": digest.hexdigest()}, None)
        fold(connection, space, [event])
        send_folded(connection, log, partition, space, [event.data])
    return True


def _fold_to_end(
    database: Database, log: KafkaClient, partition: int, accept_loss: bool, recovered: Recovered
) -> None:
    # The second pass folds the erasures that the first appends.
    for _ in range(2):
        with database.reading() as connection:
            start = checkpoints.read(connection, partition)
        for batch in _batches(log.read(partition, start, log.end_offset(partition))):
            with database.writing(longest_pause=LONG_PAUSE_SECONDS) as connection:
                result = _fold_alone(connection, partition, batch)
                lost = sum(map(len, result.keyless.values()))
                if (lost or result.set_aside) and not accept_loss:
                    raise Corrupt(
                        f"from offset {batch[0][0]} of partition {partition}, the log has events that this "
                        "database has no keys for. Restore a later backup of it, or pass --accept-loss: that "
                        "erases what was written since its backup, and gives up the spaces created since"
                    )
                # Before the commit, so that no interruption leaves an event with neither key nor erasure.
                for space, events in result.keyless.items():
                    log.send(partition, _erasure_of(space, events, database.now(connection)))
            recovered.folded += result.outcomes.total()
            recovered.erased += lost
            recovered.set_aside += len(result.set_aside)


def _fold_alone(connection: Connection, partition: int, batch: list[Record]) -> FoldedBatch:
    try:
        if (result := fold_batch(connection, partition, batch)).detour is None:
            return result
    except (checkpoints.Busy, OffsetGap):
        pass
    raise Unavailable(f"a worker or a rebuild is using partition {partition}: stop it, and run this again")


def _erasure_of(space: Space, events: list[str], now: int) -> bytes:
    envelope = {"type": "erasure_reapplied", "id": ids.new_id(ids.ERASURE), "at": now, "actor": ids.OWNER}
    return records.pack(space, [seal(envelope | {"ids": events}, None).data])


def _batches(log: Iterator[Record]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    size = 0
    for record in log:
        batch.append(record)
        size += len(record[1])
        if len(batch) == BATCH_RECORDS or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch

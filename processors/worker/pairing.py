"""Checks that a database and a topic belong together, and that neither has lost what the other has seen."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection

from mnemolog.events.errors import Corrupt, Invalid
from mnemolog.events.ids import new_token
from mnemolog.processors.worker.partitions import recognises_any
from mnemolog.projections import checkpoints
from mnemolog.projections.checkpoints import Landmark
from mnemolog.storage import settings, spaces
from mnemolog.storage.database import Database
from mnemolog.storage.kafka.client import KafkaClient
from mnemolog.storage.kafka.marks import Mark

_TOPIC = "topic"
_LEDGER = "ledger id"


class LogLost(Corrupt):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"{cause}. Check that MNEMOLOG_LEDGER names the right brokers. If the events are gone, restore a "
            "backup into a new topic and database, or go on without them: `mnemolog recover --accept-loss`"
        )


class DatabaseBehind(Corrupt):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"{cause}, so it is a copy, or was restored to an earlier time. Check MNEMOLOG_DATABASE, or "
            "restore a later backup of it. If there is none, run `mnemolog recover`"
        )


@dataclass(frozen=True)
class Survey:
    """The database's checkpoints, and what the topic held just after they were read."""

    facts: dict[str, str]
    folded: dict[int, int]
    held: dict[int, range]
    # The partitions that lack events which the database has folded or needs, each with how that shows.
    losses: dict[int, str]

    def require_whole_log(self) -> None:
        for cause in self.losses.values():
            raise LogLost(cause)


def check_topic(facts: dict[str, str], topic: str) -> None:
    """Offsets mean nothing in another topic, so a database keeps to the one it began with."""
    if (bound := facts.get(_TOPIC)) not in (None, topic):
        raise Invalid(
            f"this database belongs to the topic {bound!r}, not {topic!r}: give each its own database"
        )


def survey(
    connection: Connection,
    log: KafkaClient,
    count: int,
    partitions: Collection[int] | None = None,
    *,
    thorough: bool = True,
) -> Survey:
    """Of a topic with `count` partitions. If `thorough`, records are compared as well as offsets."""
    # In this order, a worker's progress cannot put a checkpoint past the end.
    facts, stored = settings.get_all(connection), checkpoints.read_all(connection)
    ahead = spaces.furthest_offsets(connection)
    wanted = sorted({*range(count), *stored} if partitions is None else partitions)
    folded = {partition: stored.get(partition, 0) for partition in wanted}
    if wanted and wanted[-1] >= count:  # The topic may have been made, or have grown, since it was counted.
        count = log.count_partitions()
    held = log.offsets(partition for partition in wanted if partition < count)
    topic, losses = f"the topic {log.address.topic}", {}
    firsts, lasts = {}, {}
    for partition, checkpoint in folded.items():
        first, last = checkpoints.landmarks(facts, partition)
        furthest = max(checkpoint, ahead.get(partition, 0))
        reached = f"the database has folded partition {partition} up to offset {furthest}, but"
        if (offsets := held.get(partition)) is None:
            if furthest:
                losses[partition] = f"{reached} {topic} {'has no such partition' if count else 'is gone'}"
        elif offsets.start > first.offset:
            losses[partition] = f"partition {partition} of {topic} was truncated to offset {offsets.start}"
        elif furthest > offsets.stop:
            losses[partition] = f"{reached} it ends at {offsets.stop}: {topic} was recreated or cut short"
        elif thorough:
            firsts[partition], lasts[partition] = first, last
    for landmarks in (firsts, lasts):
        offsets_of = {partition: mark.offset for partition, mark in landmarks.items() if mark.digest}
        for partition, record in log.records_at(offsets_of).items():
            if Landmark.of(offsets_of[partition], record) != landmarks[partition]:
                losses[partition] = (
                    f"offset {offsets_of[partition]} of partition {partition} is not the record that was "
                    f"folded: {topic} was recreated or rewritten"
                )
    return Survey(facts, folded, held, losses)


def inspect(
    database: Database, log: KafkaClient, partitions: Collection[int] | None = None, *, thorough: bool = True
) -> tuple[Survey, dict[int, Mark]]:
    """Raises `Invalid` if the topic is another database's."""
    # The marks come first: each is set after its checkpoint has committed.
    count, marks = log.marks()
    # A topic's marks are deleted with it.
    thorough = thorough or any(partition not in marks for partition in partitions or ())
    with checkpoints.at_once(database) as connection:  # No transaction waits for Kafka.
        found = survey(connection, log, count, partitions, thorough=thorough)
        check_topic(found.facts, log.address.topic)
        is_ours = all(mark.ledger == found.facts.get(_LEDGER) for mark in marks.values())
        # Kafka forgets marks after a week with no worker. A database new to it must then know a record.
        if not marks and _TOPIC not in found.facts and any(found.held.values()):
            starts = {partition: held.start for partition, held in found.held.items() if held}
            is_ours = recognises_any(connection, list(log.records_at(starts).items()))
    if not is_ours:
        raise Invalid(
            f"the topic {log.address.topic} belongs to another database: check MNEMOLOG_DATABASE, or name a "
            "new topic. If that database is lost, restore it: the topic cannot be read without its vault"
        )
    return found, marks


def check(
    database: Database, log: KafkaClient, partitions: Collection[int] | None = None, *, thorough: bool = True
) -> Survey:
    """Raises unless a worker may fold these partitions, or all, from their checkpoints."""
    found, marks = inspect(database, log, partitions, thorough=thorough)
    found.require_whole_log()
    for partition, checkpoint in found.folded.items():
        if partition in marks and marks[partition].folded > checkpoint:
            raise DatabaseBehind(
                f"partition {partition} had been folded up to offset {marks[partition].folded}, "
                f"but this database is at {checkpoint}"
            )
    return found


def bind(database: Database, log: KafkaClient) -> None:
    """Tie the two together, once they have been inspected."""
    with database.writing() as connection:
        settings.put_once(connection, _LEDGER, new_token())
        settings.put_once(connection, _TOPIC, log.address.topic)
        facts, stored = settings.get_all(connection), checkpoints.read_all(connection)
    check_topic(facts, log.address.topic)
    mark(log, facts, {partition: stored.get(partition, 0) for partition in range(log.partitions())})


def mark(log: KafkaClient, facts: dict[str, str], folded: dict[int, int]) -> None:
    if folded:
        log.set_marks({partition: Mark(facts[_LEDGER], offset) for partition, offset in folded.items()})

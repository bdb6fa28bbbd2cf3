"""What a worker does with the partitions that it is given: fold them, fire their timers, and watch them."""

import asyncio
import logging
from collections.abc import Callable, Collection
from typing import TypeVar

from mnemolog.events.database import Database
from mnemolog.events.errors import Corrupt, OutcomeUnknown, Unavailable
from mnemolog.events.kafka_client import KafkaClient
from mnemolog.processors.partitions import OffsetGap, due_timer_records, fold_records, next_offsets
from mnemolog.processors.worker_backlog import Backlog, Record

Result = TypeVar("Result")

logger = logging.getLogger("mnemolog.worker")

_TIMER_SECONDS = 0.5
_WATCH_SECONDS = 5.0
_FIRST_RETRY_SECONDS = 0.05
_LONGEST_RETRY_SECONDS = 2.0


class Follower:
    """The checkpoint in SQL is the only position. Whenever in doubt, this goes back to it.

    The fold skips what it has seen and refuses to jump ahead, so a record that Faust repeats or drops
    costs a second fetch and nothing more.
    """

    def __init__(self, database: Database, log: KafkaClient) -> None:
        self.backlog = Backlog()
        self.ready = asyncio.Event()
        self._database = database
        self._log = log
        self._owned: frozenset[int] = frozenset()
        self._to_seek: set[int] = set()
        self._folded: dict[int, int] = {}
        self._folding: int | None = None

    @property
    def owned(self) -> frozenset[int]:
        return self._owned

    def assign(self, partitions: Collection[int]) -> None:
        for partition in self._owned:
            self.backlog.drop(partition)
        self._owned = frozenset(partitions)
        self._to_seek = set(partitions)
        logger.info("assigned partitions %s", sorted(partitions))
        if not partitions:
            self.ready.set()

    def rewind(self, partitions: Collection[int] | None = None) -> None:
        """Have these partitions, or all, fetched again from their checkpoints."""
        for partition in self._owned if partitions is None else self._owned.intersection(partitions):
            self.backlog.drop(partition)
            self._to_seek.add(partition)

    async def take_seeks(self) -> dict[int, int]:
        """The offsets to which the consumer must move before it next fetches."""
        partitions, self._to_seek = self._to_seek, set()
        if not partitions:
            return {}
        unfolded = await _until_available(lambda: self._unfolded(partitions))
        offsets = {partition: unfolded[partition].start for partition in sorted(partitions)}
        self._folded.update(offsets)
        logger.info("reading from the checkpoints %s", offsets)
        return offsets

    async def fold_forever(self) -> None:
        while True:
            partition, records = await self.backlog.take()
            if partition in self._owned:
                self._folding = partition
                await self._fold(partition, records)
                self._folding = None

    async def fire_timers_forever(self) -> None:
        last_sent: dict[int, int] = {}

        def fire(partitions: list[int]) -> None:
            for partition, value in due_timer_records(self._database, partitions):
                last_sent[partition] = self._log.send(partition, value)

        while True:
            await asyncio.sleep(_TIMER_SECONDS)
            # A timer stays due until its record is folded, and would be sent again and again meanwhile.
            caught_up = [each for each in self._owned if self._folded.get(each, 0) > last_sent.get(each, -1)]
            if caught_up:
                try:
                    await asyncio.to_thread(fire, caught_up)
                except (Unavailable, OutcomeUnknown) as error:
                    logger.warning("timers are waiting: %s", error)
                    await asyncio.sleep(_LONGEST_RETRY_SECONDS)

    async def watch_forever(self) -> None:
        """Notice what no new record would reveal: a log that has shrunk, or a checkpoint that went back."""
        waiting: dict[int, int] = {}
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            unfolded = await _until_available(lambda: self._unfolded(self._owned))
            before, waiting = waiting, {each: offsets.start for each, offsets in unfolded.items() if offsets}
            stuck = [each for each, offset in waiting.items() if before.get(each) == offset]
            self.rewind([each for each in stuck if each not in self.backlog and each != self._folding])

    async def _fold(self, partition: int, records: list[Record]) -> None:
        try:
            await _until_available(lambda: fold_records(self._database, partition, records))
        except OffsetGap as gap:
            expected = gap.expected
            # Reading it raises `Corrupt` if the gap is in the log itself.
            await _until_available(lambda: list(self._log.read(partition, expected, expected + 1)))
            self.rewind([partition])
        else:
            self._folded[partition] = records[-1][0] + 1

    def _unfolded(self, partitions: Collection[int]) -> dict[int, range]:
        """For each partition, the offsets from its checkpoint to the log's end."""
        if not partitions:
            return {}
        # In this order, another worker's progress cannot put a checkpoint past the end.
        checkpoints = next_offsets(self._database, partitions)
        held = self._log.offsets(partitions)
        for partition, offsets in held.items():
            _check_checkpoint(self._log.address.topic, partition, checkpoints[partition], offsets)
        return {partition: range(checkpoints[partition], held[partition].stop) for partition in partitions}


def _check_checkpoint(topic: str, partition: int, checkpoint: int, held: range) -> None:
    needs = f"the database needs offset {checkpoint} of partition {partition} next, but the topic {topic}"
    if checkpoint < held.start:
        raise Corrupt(f"{needs} starts at {held.start}: events were deleted before they were folded")
    if checkpoint > held.stop:
        raise Corrupt(f"{needs} ends at {held.stop}: it has lost events, or is not this database's log")


async def _until_available(call: Callable[[], Result]) -> Result:
    """Run a blocking call in a thread, again and again while Kafka or the database is away."""
    pause = _FIRST_RETRY_SECONDS
    while True:
        try:
            return await asyncio.to_thread(call)
        except Unavailable as error:
            logger.warning("trying again: %s", error)
        await asyncio.sleep(pause)
        pause = min(2 * pause, _LONGEST_RETRY_SECONDS)

"""What a worker does with the partitions that it is given: fold them, and watch them."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Collection
from typing import TypeVar

import tenacity

from mnemolog.events.errors import Corrupt, Unavailable
from mnemolog.processors.worker import admission, pairing
from mnemolog.processors.worker.backlog import Backlog
from mnemolog.processors.worker.partitions import (
    Detour,
    FoldedBatch,
    OffsetGap,
    Record,
    fold_ahead,
    fold_batch,
    is_any_free,
)
from mnemolog.processors.worker.timing import Timing
from mnemolog.processors.worker.vitals import Vitals
from mnemolog.projections import checkpoints
from mnemolog.storage.database import Database
from mnemolog.storage.kafka.client import KafkaClient

Result = TypeVar("Result")

logger = logging.getLogger("mnemolog.worker")

_LOCK_POLL_SECONDS = 0.1
_FIRST_RETRY_SECONDS = 0.05
_LONGEST_RETRY_SECONDS = 1.0
# A large erasure computes long between statements. A frozen fold is ended by its partition's next owner.
_LONGEST_PAUSE_SECONDS = 3600.0


class Follower:
    """The checkpoint in SQL is the only position. Whenever in doubt, this goes back to it.

    The fold skips what it has seen and refuses to jump ahead, so a record that Faust repeats or drops
    costs a second fetch and nothing more.
    """

    def __init__(
        self,
        database: Database,
        log: KafkaClient,
        vitals: Vitals,
        on_folded: Callable[[int], None],
        timing: Timing,
    ) -> None:
        self.backlog = Backlog()
        self.ready = asyncio.Event()
        self.vitals = vitals
        self.owned: frozenset[int] = frozenset()
        self._database = database
        self._log = log
        self._on_folded = on_folded
        self._timing = timing
        self._to_seek: set[int] = set()
        self._rewinds: Counter[int] = Counter()
        self._detours: dict[int, Detour] = {}
        self._evictions: Counter[int] = Counter()

    def assign(self, partitions: Collection[int]) -> None:
        self.rewind()
        self.owned = frozenset(partitions)
        self._to_seek = set(partitions)
        self.vitals.lag = {partition: self.vitals.lag.get(partition, 0) for partition in partitions}
        logger.info(
            "assigned partitions %s", sorted(partitions), extra={"fields": {"partitions": sorted(partitions)}}
        )
        if not partitions:
            self.ready.set()

    def receive(self, partition: int, records: list[Record]) -> None:
        if partition in self.owned and partition not in self._to_seek:
            self.backlog.add(partition, records)

    def rewind(self, partitions: Collection[int] | None = None) -> None:
        """Have these partitions, or all, fetched again from their checkpoints."""
        for partition in self.owned if partitions is None else self.owned.intersection(partitions):
            self.backlog.drop(partition)
            self._detours.pop(partition, None)
            self._rewinds[partition] += 1
            self._to_seek.add(partition)

    async def take_seeks(self) -> dict[int, int]:
        """The offsets to which the consumer must move before it next fetches."""
        partitions, self._to_seek = self._to_seek, set()
        if not partitions:
            return {}

        def read_checkpoints() -> dict[int, int]:
            folded = pairing.check(self._database, self._log, partitions).folded
            with checkpoints.at_once(self._database) as connection:
                checkpoints.create(connection, partitions - checkpoints.read_all(connection).keys())
            return folded

        offsets = await _until_available(read_checkpoints)
        logger.info("reading from the checkpoints %s", offsets)
        return offsets

    async def fold_forever(self) -> None:
        """Several may run at once, so that a long batch delays only its own space."""
        while True:
            async with self.backlog.take() as (partition, records, start):
                if start is None:
                    await self._fold(partition, records)
                else:
                    self._count(partition, await _until_available(self._overtake, partition, records, start))

    async def end_detours_forever(self) -> None:
        def has_cleared(detour: Detour) -> bool:
            with checkpoints.at_once(self._database) as connection:
                if checkpoints.evict_overtaker(connection, detour.locked, self._timing.patience):
                    logger.warning("ended the session of a worker that kept a space locked")
                return is_any_free(connection, detour.locked)

        while True:
            await asyncio.sleep(_LOCK_POLL_SECONDS)
            for partition, detour in list(self._detours.items()):
                if await _until_available(has_cleared, detour):
                    self.rewind([partition])

    async def watch_forever(self) -> None:
        """Notice what no new record would reveal: a log that has changed, or a checkpoint that went back."""
        await self.ready.wait()
        await asyncio.sleep(self._timing.first_watch)
        waiting: dict[int, int] = {}
        looked = time.monotonic()
        while True:
            found = await _until_available(self.check_in)
            await _until_available(self._check_settings)
            lag = {each: held.stop - found.folded[each] for each, held in found.held.items()}
            self.vitals.lag, self.vitals.last_contact = lag, time.monotonic()
            before, waiting = waiting, {each: found.folded[each] for each in lag if lag[each]}
            stuck = [each for each, offset in waiting.items() if before.get(each) == offset]
            self.vitals.stuck_since = {each: self.vitals.stuck_since.get(each, looked) for each in stuck}
            looked = time.monotonic()
            self.rewind([each for each in stuck if each not in self.backlog and each not in self._detours])
            await asyncio.sleep(self._timing.watch)

    def _check_settings(self) -> None:
        """Stopping would save nothing: what the topic still holds is safest once it has been folded."""
        dangers = self._log.dangers()
        if dangers.settings and list(dangers.settings) != self.vitals.topic_dangers:
            logger.error("%s", dangers)
        elif self.vitals.topic_dangers and not dangers.settings:
            logger.info("the topic's settings are safe again")
        self.vitals.topic_dangers = list(dangers.settings)
        admission.clear_stop(self._database, unless=str(dangers) if dangers.lose_events else None)

    def check_in(self) -> pairing.Survey:
        """Compare the checkpoints with the topic, then leave them there as its marks."""
        # Deleting the topic takes every partition from its workers, and one of them must still say so.
        if not self.owned and not self._log.count_partitions():
            pairing.check(self._database, self._log)
        found = pairing.check(self._database, self._log, self.owned, thorough=False)
        pairing.mark(self._log, found.facts, {each: found.folded[each] for each in found.held})
        return found

    async def _fold(self, partition: int, records: list[Record]) -> None:
        rewinds, first_try = self._rewinds[partition], time.monotonic()
        while rewinds == self._rewinds[partition]:
            try:
                result = await _until_available(self._commit, partition, records)
            except checkpoints.Busy:
                await self._wait_for_checkpoint(partition, time.monotonic() - first_try)
            except OffsetGap as gap:
                if rewinds == self._rewinds[partition]:
                    await _until_available(self._require_record, partition, gap.expected)
                    self.rewind([partition])
            else:
                del self._evictions[partition]
                self._count(partition, result)
                if result.detour and rewinds == self._rewinds[partition]:
                    self._take_detour(partition, result.detour)
                else:
                    self._detours.pop(partition, None)
                return

    def _commit(self, partition: int, records: list[Record]) -> FoldedBatch:
        try:
            with self._database.writing(longest_pause=_LONGEST_PAUSE_SECONDS) as connection:
                result = fold_batch(connection, partition, records, self._detours.get(partition))
                _require_keys(result, partition, records)
        except Unavailable:
            self._detours.pop(partition, None)  # The database may come back without what it relies on.
            raise
        return result

    def _overtake(self, partition: int, records: list[Record], start: int) -> FoldedBatch:
        with self._database.writing(longest_pause=_LONGEST_PAUSE_SECONDS) as connection:
            result = fold_ahead(connection, partition, records, start)
            _require_keys(result, partition, records)
        return result

    def _require_record(self, partition: int, offset: int) -> None:
        """Raises if a gap is in the log itself, and not only in what Faust delivered."""
        pairing.check(self._database, self._log, [partition])
        try:
            list(self._log.read(partition, offset, offset + 1))
        except Corrupt as hole:
            raise Corrupt(
                f"{hole}, as after a Kafka transaction: back up each space, and restore it into a new topic "
                "and database"
            ) from None

    async def _wait_for_checkpoint(self, partition: int, waited: float) -> None:
        """A worker that was paused in the middle of a batch would hold it for as long as it sleeps."""
        # Two workers that each take the partition for their own must in the end let one of them finish.
        patience = self._timing.patience * 2 ** self._evictions[partition]

        def evict() -> bool:
            with checkpoints.at_once(self._database) as connection:
                return checkpoints.evict(connection, partition, patience)

        if waited > patience and await _until_available(evict):
            logger.warning("ended the session of a worker that kept partition %d locked", partition)
            self._evictions[partition] += 1
        await asyncio.sleep(_LOCK_POLL_SECONDS)

    def _take_detour(self, partition: int, detour: Detour) -> None:
        if partition not in self._detours:
            logger.info("folding partition %d around the locked spaces %s", partition, sorted(detour.locked))
        self._detours[partition] = detour

    def _count(self, partition: int, result: FoldedBatch) -> None:
        self.vitals.outcomes.update(result.outcomes)
        self._on_folded(result.outcomes.total())
        self.vitals.set_aside += len(result.set_aside)
        for offset in result.set_aside:
            logger.warning(
                "set aside an unauthenticated record: partition %d, offset %d",
                partition,
                offset,
                extra={"fields": {"partition": partition, "offset": offset}},
            )


def _require_keys(result: FoldedBatch, partition: int, records: list[Record]) -> None:
    if result.keyless:
        raise pairing.DatabaseBehind(
            f"the database has no keys for events from offset {records[0][0]} of partition {partition}"
        )


def _warn_of_retry(attempt: tenacity.RetryCallState) -> None:
    logger.warning("trying again: %s", attempt.outcome and attempt.outcome.exception())


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(Unavailable),
    wait=tenacity.wait_exponential(_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS),
    before_sleep=_warn_of_retry,
)
async def _until_available(call: Callable[..., Result], *arguments: object) -> Result:
    """Run a blocking call in a thread, again and again while Kafka or the database is away."""
    return await asyncio.to_thread(call, *arguments)

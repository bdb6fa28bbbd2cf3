"""The events that a worker appends itself: for deadlines, retention, and appends that never arrived."""

import asyncio
import logging
from collections.abc import Callable

import sqlalchemy as sa

from mnemolog.events.errors import OutcomeUnknown, Unavailable
from mnemolog.processors import timers
from mnemolog.processors.upkeep import vitals
from mnemolog.processors.worker import orphans
from mnemolog.processors.worker.admission import Admission
from mnemolog.processors.worker.follower import Follower
from mnemolog.processors.worker.space_sizes import SpaceSizes
from mnemolog.projections.checkpoints import at_once, read_all
from mnemolog.projections.queries import judging
from mnemolog.projections.tables import heads
from mnemolog.storage import records, scrubbing, spaces
from mnemolog.storage.database import Database
from mnemolog.storage.kafka.client import KafkaClient
from mnemolog.storage.sql import Query, among

logger = logging.getLogger("mnemolog.worker")

_TICK_SECONDS = 0.5
_SWEEP_SECONDS = 2.0
_COUNT_SECONDS = 15.0
_RETRY_SECONDS = 1.0
_DUE = Query(
    sa.select(spaces.spaces.c.number, spaces.spaces.c.uid, spaces.spaces.c.partition, heads.table)
    .join(heads.table, heads.c.space == spaces.spaces.c.number)
    .where(
        among(spaces.spaces.c.partition, "partitions"),
        sa.func.least(heads.c.next_deadline, heads.c.retention_due) <= sa.bindparam("now"),
    )
)


class Timers:
    def __init__(self, database: Database, log: KafkaClient, follower: Follower) -> None:
        self._database = database
        self._log = log
        self._follower = follower
        self._admission = Admission(database, log)
        # For each space, the id of the timer that is on its way to being folded.
        self._sent: dict[int, str] = {}
        self._last_swept: dict[int, int] = {}

    async def fire_forever(self) -> None:
        duties = {
            self._fire: _TICK_SECONDS,
            self._sweep: _SWEEP_SECONDS,
            self._scrub: _SWEEP_SECONDS,
            SpaceSizes(self._database).refresh: _SWEEP_SECONDS,
            self._count_unjudged: _COUNT_SECONDS,
        }
        await asyncio.gather(*(self._every(seconds, duty) for duty, seconds in duties.items()))

    async def _every(self, seconds: float, duty: Callable[[frozenset[int]], None]) -> None:
        while True:
            try:
                await asyncio.to_thread(duty, self._follower.owned)
            except (Unavailable, OutcomeUnknown) as error:
                logger.warning("timers are waiting: %s", error)
                await asyncio.sleep(_RETRY_SECONDS)
            await asyncio.sleep(seconds)

    def _count_unjudged(self, partitions: frozenset[int]) -> None:
        with at_once(self._database) as connection:
            self._follower.vitals.unjudged = judging.count_all_waiting(connection, partitions)

    def _scrub(self, partitions: frozenset[int]) -> None:
        scrubbing.scrub(self._database)

    def _sweep(self, partitions: frozenset[int]) -> None:
        with at_once(self._database) as connection:
            folded = read_all(connection)
        # An append stays overdue until its record is folded, and would be given up again and again meanwhile.
        caught_up = [each for each in partitions if folded.get(each, 0) > self._last_swept.get(each, -1)]
        for partition, record in orphans.abandoning_records(self._database, caught_up):
            self._last_swept[partition] = self._log.send(partition, record)

    def _fire(self, partitions: frozenset[int]) -> None:
        # Heads that may be out of date would fire timers for nothing.
        if not self._admission.trust_if_caught_up():
            return
        with at_once(self._database) as connection:
            now = self._database.now(connection)
            rows = _DUE.rows(connection, partitions=partitions, now=now)
            self._sent = {row[0]: self._sent[row[0]] for row in rows if row[0] in self._sent}
            self._follower.vitals.timer_delay = (
                vitals.timer_delay(connection, now, [row[0] for row in rows]) if rows else 0.0
            )
            due = spaces.with_uids(connection, [row[1] for row in rows]) if rows else []
        by_number = {space.number: space for space in due}
        for number, _, partition, *head in rows:
            timer = timers.due_event(heads.load(head), now)
            if timer and number in by_number and self._sent.get(number) != timer.event.id:
                self._log.send(partition, records.pack(by_number[number], [timer.data]))
                self._sent[number] = timer.event.id

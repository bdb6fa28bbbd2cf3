"""A cluster's worker: it prepares the topic and tables, then folds until it is stopped or meets a fault."""

import asyncio
import logging
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from mnemolog.events.errors import Corrupt, MnemologError, Unavailable
from mnemolog.processors.worker import admission, contact, pairing
from mnemolog.processors.worker.app import LedgerApp
from mnemolog.processors.worker.follower import Follower
from mnemolog.processors.worker.outbox import Outbox, address_beside
from mnemolog.processors.worker.timers import Timers
from mnemolog.processors.worker.timing import Timing
from mnemolog.processors.worker.vitals import Vitals
from mnemolog.projections.migrations import upgrade
from mnemolog.storage.database import Database
from mnemolog.storage.kafka.client import KafkaAddress, KafkaClient

logger = logging.getLogger("mnemolog.worker")

DEFAULT_PARTITIONS = 4

_CALL_SECONDS = 15.0
_JOIN_SECONDS = 90.0
_LEAVE_SECONDS = 5.0
# Batches that are folded at once, so that a long one does not hold up the rest.
_LANES = 8
_OTHER_THREADS = 11


class Worker:
    """The topic gets at least `partitions`, if that is given. `replication` applies only to a new one."""

    def __init__(
        self,
        address: KafkaAddress,
        database: Database,
        *,
        partitions: int | None = None,
        replication: int | None = None,
        timing: Timing | None = None,
    ) -> None:
        self.vitals = Vitals()
        self._database = database
        self._log = KafkaClient(address, _CALL_SECONDS)
        self._partitions = partitions
        self._replication = replication
        self._timing = timing or Timing()
        self._is_stopping = False
        self._interrupt: Callable[[], object] = lambda: None

    def run(self) -> None:
        """Return after `stop`, and raise on a fault."""
        try:
            # The log is first to close, which frees any thread that the runner would wait for.
            with asyncio.Runner() as runner, closing(self._log):
                runner.run(self._until_stopped())
        except Corrupt as fault:
            with suppress(MnemologError):
                admission.record_stop(self._database, fault)
            raise
        except MnemologError:
            raise
        except Exception as error:
            # Its message may quote what a user wrote; its type and the code that raised it cannot.
            frames = "".join(traceback.format_tb(error.__traceback__))
            logger.error("%s at:\n%s", type(error).__name__, frames)
            raise Corrupt(f"the worker stopped on an unexpected {type(error).__name__}") from None
        logger.info("worker stopped")

    def stop(self) -> None:
        """Safe from any thread, and from a signal handler. Batches that are under way finish."""
        self._is_stopping = True
        with suppress(RuntimeError):  # Its loop has closed.
            self._interrupt()

    async def _until_stopped(self) -> None:
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(_LANES + _OTHER_THREADS))
        work = asyncio.create_task(self._work())
        self._interrupt = lambda: loop.call_soon_threadsafe(work.cancel)
        if self._is_stopping:
            work.cancel()
        try:
            with suppress(asyncio.CancelledError):
                await work
        finally:
            self._database.hurry()  # The runner waits for every thread.

    def _prepare(self) -> None:
        """All before joining the group, so that a worker with the wrong database takes no partition."""
        database, log = self._database, self._log
        upgrade(database)
        admission.Admission(database, log).trust_if_new()
        pairing.check(database, log)
        log.ensure_topic(partitions=self._partitions or DEFAULT_PARTITIONS, replication=self._replication)
        if self._partitions:
            log.grow_topic(self._partitions)
        pairing.bind(database, log)

    async def _work(self) -> None:
        await asyncio.to_thread(self._prepare)
        while True:
            await self._work_in_group()
            await contact.until_back(self._database)

    async def _work_in_group(self) -> None:
        """Returns once the database is out of reach."""
        notices = KafkaClient(address_beside(self._log.address), _CALL_SECONDS)
        outbox = Outbox(self._database, notices)
        follower = Follower(self._database, self._log, self.vitals, outbox.expect, self._timing)
        app = LedgerApp(self._log, follower)
        publishing = outbox.publish_forever(
            lambda: follower.owned,
            partitions=self._partitions or DEFAULT_PARTITIONS,
            replication=self._replication,
        )
        duties = [
            asyncio.create_task(duty)
            for duty in (
                contact.until_lost(self._database),
                self._stay_joined(app),
                _raise_on_crash(app),
                *(follower.fold_forever() for _ in range(_LANES)),
                follower.end_detours_forever(),
                follower.watch_forever(),
                Timers(self._database, self._log, follower).fire_forever(),
                publishing,
            )
        ]
        try:
            await next(asyncio.as_completed(duties))
        finally:
            self.vitals.has_joined, self.vitals.lag, self.vitals.stuck_since = False, {}, {}
            for duty in duties:
                duty.cancel()
            # Leaving the group hands the partitions over at once, but needs the broker.
            leaving = asyncio.gather(app.stop(), asyncio.to_thread(follower.check_in), return_exceptions=True)
            await asyncio.wait([leaving], timeout=_LEAVE_SECONDS)
            notices.close()

    async def _stay_joined(self, app: LedgerApp) -> None:
        try:
            async with asyncio.timeout(_JOIN_SECONDS):
                await app.start()
                await app.follower.ready.wait()
        except TimeoutError:
            raise Unavailable(f"the worker could not join its Kafka group in {_JOIN_SECONDS:g} s") from None
        self.vitals.has_joined = True
        logger.info("worker ready on the topic %s", app.ledger_topic)
        await asyncio.Future()


async def _raise_on_crash(app: LedgerApp) -> None:
    # Embedded, Faust only notes a crash and goes quiet.
    while not (app.fault or app.crashed):
        await asyncio.sleep(0.2)
    raise app.fault or Unavailable(
        f"the worker's Kafka consumer failed with {type(app.crash_reason).__name__}"
    )

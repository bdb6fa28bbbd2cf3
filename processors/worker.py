"""A cluster's worker: it prepares the topic and tables, then folds until it is stopped or meets a fault."""

import asyncio
import logging
import signal
import traceback
from contextlib import closing, suppress

from mnemolog.events.database import Database, open_postgres
from mnemolog.events.errors import Corrupt, MnemologError, Unavailable
from mnemolog.events.kafka_client import KafkaAddress, KafkaClient
from mnemolog.events.keyring import Keyring
from mnemolog.processors.outbox import Outbox, address_beside
from mnemolog.processors.partitions import bind_topic
from mnemolog.processors.worker_app import LedgerApp
from mnemolog.processors.worker_follower import Follower
from mnemolog.projections.migrations import upgrade

logger = logging.getLogger("mnemolog.worker")

_CALL_SECONDS = 20.0
_JOIN_SECONDS = 90.0
_LEAVE_SECONDS = 5.0
_ENDINGS = (signal.SIGTERM, signal.SIGINT)


def run_worker(
    url: str,
    database_url: str,
    *,
    partitions: int = 4,
    replication: int | None = None,
    master_key_file: str | None = None,
) -> None:
    """Return on SIGTERM or SIGINT, and raise on a fault. Call it on the main thread.

    `partitions` and `replication` apply only if the topic has to be created.
    """
    keyring = Keyring.load(master_key_file)
    log = KafkaClient(KafkaAddress.parse(url), _CALL_SECONDS)
    with (
        closing(open_postgres(database_url, timeout=_CALL_SECONDS, keyring=keyring)) as database,
        asyncio.Runner() as runner,
        closing(log),  # First to close, which frees any thread that the runner would wait for.
    ):
        runner.run(_until_signalled(database, log, partitions, replication))
    logger.info("worker stopped")


async def _until_signalled(
    database: Database, log: KafkaClient, partitions: int, replication: int | None
) -> None:
    loop = asyncio.get_running_loop()
    work = asyncio.create_task(_work(database, log, partitions, replication))

    def stop() -> None:
        # A second signal ends the process at once, which is safe: a batch commits whole or not at all.
        for ending in _ENDINGS:
            signal.signal(ending, signal.SIG_DFL)
        work.cancel()

    for ending in _ENDINGS:
        loop.add_signal_handler(ending, stop)
    try:
        with suppress(asyncio.CancelledError):
            await work
    except MnemologError:
        raise
    except Exception as error:
        # Its message may quote what a user wrote; its type and the code that raised it cannot.
        logger.error("%s at:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
        raise Corrupt(f"the worker stopped on an unexpected {type(error).__name__}") from None


async def _work(database: Database, log: KafkaClient, partitions: int, replication: int | None) -> None:
    await asyncio.to_thread(upgrade, database)
    await asyncio.to_thread(log.ensure_topic, partitions=partitions, replication=replication)
    await asyncio.to_thread(bind_topic, database, log.address.topic)

    follower = Follower(database, log)
    app = LedgerApp(log.address, follower)
    notices = KafkaClient(address_beside(log.address), _CALL_SECONDS)
    outbox = Outbox(database, notices)
    duties = [
        asyncio.create_task(duty)
        for duty in (
            _join(app),
            _raise_on_crash(app),
            follower.fold_forever(),
            follower.fire_timers_forever(),
            follower.watch_forever(),
            outbox.publish_forever(lambda: follower.owned, partitions=partitions, replication=replication),
        )
    ]
    try:
        await asyncio.gather(*duties)
    finally:
        for duty in duties:
            duty.cancel()
        # Leaving the group hands the partitions over at once, but needs the broker.
        await asyncio.wait([asyncio.create_task(app.stop())], timeout=_LEAVE_SECONDS)
        notices.close()


async def _join(app: LedgerApp) -> None:
    try:
        async with asyncio.timeout(_JOIN_SECONDS):
            await app.start()
            await app.follower.ready.wait()
    except TimeoutError:
        raise Unavailable(f"the worker could not join its Kafka group in {_JOIN_SECONDS:g} s") from None
    logger.info("worker ready on the topic %s", app.ledger_topic)


async def _raise_on_crash(app: LedgerApp) -> None:
    # Embedded, Faust only notes a crash and goes quiet.
    while not (app.fault or app.crashed):
        await asyncio.sleep(0.2)
    raise app.fault or Unavailable(
        f"the worker's Kafka consumer failed with {type(app.crash_reason).__name__}"
    )

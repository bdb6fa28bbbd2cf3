"""The Faust app, which shares the topic's partitions among workers and streams their records.

It overrides Faust's internals, which is why Faust's version is pinned.
"""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import faust
from aiokafka.errors import IllegalStateError, NoOffsetForPartitionError, OffsetOutOfRangeError
from faust.app.base import BootStrategy as FaustBootStrategy
from faust.auth import Credentials, SASLCredentials, SSLCredentials
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, StreamT
from mode.threads import WorkerThread

from mnemolog.events.errors import MnemologError
from mnemolog.processors.worker.follower import Follower
from mnemolog.processors.worker.partitions import Record
from mnemolog.storage.kafka.client import KafkaClient
from mnemolog.storage.kafka.restraints import forbid_topic_creation
from mnemolog.storage.kafka.security import KafkaSecurity

# How long a killed worker's partitions wait. Brokers allow no less, by default.
_SESSION_SECONDS = 6.0
_FETCH_WAIT_MS = 200
# How soon added partitions are noticed.
_METADATA_AGE_MS = 5000
_ROOM_POLL_SECONDS = 0.02


class ConsumingApp(faust.App):
    """Only a consumer, in a group: no web server, producer, tables or topics of Faust's own."""

    class BootStrategy(FaustBootStrategy):
        # Faust's producer is not idempotent; events are sent through the ledger's own client.
        enable_kafka_producer = False

    def __init__(self, group: str, topic: KafkaClient, **settings: Any) -> None:
        super().__init__(
            group,
            broker=[f"kafka://{server}" for server in topic.address.servers],
            broker_credentials=_credentials(topic.security),
            env={},  # Or BROKER_URL, among others, would override these settings.
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            table_standby_replicas=0,
            broker_client_id="mnemolog-worker",
            broker_session_timeout=_SESSION_SECONDS,
            broker_heartbeat_interval=0.5,
            broker_rebalance_timeout=20.0,
            broker_request_timeout=30.0,
            consumer_metadata_max_age_ms=_METADATA_AGE_MS,
            stream_wait_empty=False,
            **settings,
        )
        self.transport.Consumer = _RestrainedConsumer  # type: ignore[misc]

    def _create_directories(self) -> None:
        """There are no Faust tables to keep on disk."""


class LedgerApp(ConsumingApp):
    """Build it inside a running event loop."""

    def __init__(self, log: KafkaClient, follower: Follower) -> None:
        address = log.address
        super().__init__(f"mnemolog-{address.topic}", log, consumer_auto_offset_reset="none")
        self.follower = follower
        self.fault: MnemologError | None = None
        self.ledger_topic = address.topic
        self.transport.Consumer = _Consumer  # type: ignore[misc]
        # Without acks, Faust commits no offsets to Kafka.
        topic = self.topic(address.topic, key_serializer="raw", value_serializer="raw", acks=False)

        # Faust restarts a failed agent further along the log, so this one does nothing that can fail.
        @self.agent(topic, name="fold")
        async def collect(stream: StreamT[bytes]) -> None:
            async for event in stream.events():
                follower.receive(event.message.partition, cast(list[Record], event.message.value))

    async def _on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self.follower.assign([each.partition for each in assigned])
        await super()._on_partitions_assigned(assigned, generation_id)


def _credentials(security: KafkaSecurity) -> Credentials | None:
    if security.username:
        return SASLCredentials(
            username=security.username,
            password=security.password,
            mechanism=security.mechanism,
            ssl_context=security.tls,
        )
    return SSLCredentials(security.tls) if security.tls else None


class _RestrainedConsumer(driver.Consumer):
    def _new_consumer_thread(self) -> driver.AIOKafkaConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)


class _Consumer(_RestrainedConsumer):
    """Seeks only between two fetches, so that no record from before a seek is delivered after it."""

    app: LedgerApp

    async def seek_to_committed(self) -> Mapping[TP, int]:
        # Faust calls this after every rebalance, and whenever it has thrown fetched records away.
        self.app.follower.rewind()
        return {}

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        follower = self.app.follower
        try:
            if offsets := await follower.take_seeks():
                await self.seek_wait({TP(self.app.ledger_topic, each): offsets[each] for each in offsets})
                follower.ready.set()
            return await self._fetch_runs(active_partitions or set(), timeout)
        except (IllegalStateError, NoOffsetForPartitionError, OffsetOutOfRangeError):
            # A rebalance overtook the seek, or the log has changed; the next seek finds out which.
            follower.rewind()
            return {}
        except MnemologError as fault:
            # Raised, it would reach the operator buried in Faust's tracebacks.
            self.app.fault = fault
            return await asyncio.Future()

    async def _fetch_runs(self, active: set[TP], timeout: float) -> dict[TP, list[Any]]:
        """Each partition's records as one message, since Faust starts two tasks for every message."""
        wanted = {each for each in active if not self.app.follower.backlog.is_full(each.partition)}
        if not wanted:
            await asyncio.sleep(_ROOM_POLL_SECONDS)
            return {}
        fetched = await super()._getmany(wanted, timeout if wanted == active else _ROOM_POLL_SECONDS)
        return {
            place: [replace(records[-1], value=[(record.offset, record.value or b"") for record in records])]
            for place, records in fetched.items()
        }

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust would report a quiet partition, and the absence of commits, as errors."""


class _Daemon(WorkerThread):
    """With its brokers gone, a consumer tries to leave for ever, which would keep the process alive."""

    def start(self) -> None:
        self.daemon = True
        super().start()


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    Worker = _Daemon

    def _create_worker_consumer(self, transport: driver.Transport) -> Any:
        consumer = super()._create_worker_consumer(transport)
        # A busy partition can be left out of a fetch that then waits on idle ones: for 1.5 s, in Faust.
        consumer._fetch_max_wait_ms = _FETCH_WAIT_MS
        forbid_topic_creation(consumer._client)
        return consumer

    async def on_thread_stop(self) -> None:
        try:
            await super().on_thread_stop()
        except asyncio.CancelledError:
            # aiokafka cancels a fetch that waits to be retried, and trips over that before it disconnects.
            await self._ensure_consumer()._client.close()

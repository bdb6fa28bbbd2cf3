"""The Faust app, which shares the topic's partitions among workers and streams their records.

It overrides Faust's internals, which is why Faust's version is pinned.
"""

import asyncio
from collections.abc import Mapping
from typing import Any

import faust
from aiokafka.errors import IllegalStateError, NoOffsetForPartitionError, OffsetOutOfRangeError
from faust.app.base import BootStrategy as FaustBootStrategy
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, StreamT

from mnemolog.events.errors import MnemologError
from mnemolog.events.kafka_address import KafkaAddress
from mnemolog.processors.worker_follower import Follower

# How long a killed worker's partitions wait. Brokers allow no less, by default.
_SESSION_SECONDS = 6.0
_FETCH_WAIT_MS = 200


class LedgerApp(faust.App):
    """Build it inside a running event loop."""

    class BootStrategy(FaustBootStrategy):
        # Faust's producer is not idempotent; timers are sent through the ledger's own client.
        enable_kafka_producer = False

    def __init__(self, address: KafkaAddress, follower: Follower) -> None:
        super().__init__(
            f"mnemolog-{address.topic}",
            broker=[f"kafka://{server}" for server in address.servers],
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
            consumer_auto_offset_reset="none",
            stream_wait_empty=False,
        )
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
                message = event.message
                follower.backlog.add(message.partition, (message.offset, message.value))

    async def _on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self.follower.assign([each.partition for each in assigned])
        await super()._on_partitions_assigned(assigned, generation_id)

    def _create_directories(self) -> None:
        """There are no Faust tables to keep on disk."""


class _Consumer(driver.Consumer):
    """Seeks only between two fetches, so that no record from before a seek is delivered after it."""

    app: LedgerApp

    async def seek_to_committed(self) -> Mapping[TP, int]:
        # Faust calls this after every rebalance, and whenever it has thrown fetched records away.
        self.app.follower.rewind()
        return {}

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        follower = self.app.follower
        await follower.backlog.wait_for_room()
        try:
            if offsets := await follower.take_seeks():
                await self.seek_wait({TP(self.app.ledger_topic, each): offsets[each] for each in offsets})
                follower.ready.set()
            return await super()._getmany(active_partitions, timeout)
        except (IllegalStateError, NoOffsetForPartitionError, OffsetOutOfRangeError):
            # A rebalance overtook the seek, or the log has changed; the next seek finds out which.
            follower.rewind()
            return {}
        except MnemologError as fault:
            # Raised, it would reach the operator buried in Faust's tracebacks.
            self.app.fault = fault
            return await asyncio.Future()

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust would report a quiet partition, and the absence of commits, as errors."""

    def _new_consumer_thread(self) -> driver.AIOKafkaConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    def _create_worker_consumer(self, transport: driver.Transport) -> Any:
        consumer = super()._create_worker_consumer(transport)
        # A busy partition can be left out of a fetch that then waits on idle ones: for 1.5 s, in Faust.
        consumer._fetch_max_wait_ms = _FETCH_WAIT_MS
        return consumer

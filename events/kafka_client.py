"""Blocking, thread-safe access to the ledger's topic: opaque bytes, and a deadline on every call."""

import asyncio
import atexit
import logging
from collections.abc import AsyncIterator, Awaitable, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaConnectionError, KafkaError, OffsetOutOfRangeError

from mnemolog.events import kafka_topic
from mnemolog.events.errors import Corrupt, OutcomeUnknown, TooLarge, Unavailable
from mnemolog.events.kafka_address import KafkaAddress
from mnemolog.events.kafka_topic import MAX_BATCH_BYTES, MAX_RECORD_BYTES
from mnemolog.events.loop_thread import LoopThread

__all__ = ["MAX_RECORD_BYTES", "KafkaAddress", "KafkaClient"]

# Failures reach the caller as errors; with no handler, aiokafka would also print each retry.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())

_CLOSING_SECONDS = 1.0
_FAILURES = (KafkaError, OSError)  # TimeoutError is an OSError.


class KafkaClient:
    """Connects on first use. Its private coroutines, and the state that they share, live on one loop."""

    def __init__(self, address: KafkaAddress, timeout: float) -> None:
        self.address = address
        self._timeout = timeout
        self._options = {
            "bootstrap_servers": list(address.servers),
            "client_id": "mnemolog",
            "request_timeout_ms": max(1000, round(timeout * 1000)),
            "retry_backoff_ms": 50,
        }
        self._thread = LoopThread("mnemolog-kafka")
        self._partitions = 0
        self._producer: AIOKafkaProducer | None = None
        self._producer_turn = asyncio.Lock()
        self._consumers: set[AIOKafkaConsumer] = set()
        self._closing: set[asyncio.Future[object]] = set()
        atexit.register(self.close)

    def ensure_topic(self, *, partitions: int, replication: int | None = None, is_log: bool = True) -> None:
        """Create the topic if it is missing. Raises `Invalid` if it is the log and would drop events."""
        self._thread.run(self._ensure_topic(partitions, replication, is_log))

    def partitions(self) -> int:
        return self._partitions or self._thread.run(self._count_partitions())

    def send(self, partition: int, value: bytes) -> int:
        """Append a record and return its offset. After `Unavailable` it was certainly not sent."""
        if len(value) > MAX_RECORD_BYTES:
            raise TooLarge(f"a record is at most {MAX_RECORD_BYTES:,} bytes, and this is {len(value):,}")
        return self._thread.run(self._send(partition, value), if_interrupted=OutcomeUnknown)

    def send_all(self, partition: int, values: Sequence[bytes], *, key: bytes) -> None:
        """Append small records in order, and wait for them all. After any error, some may have been sent."""
        self._thread.run(self._send_all(partition, values, key), if_interrupted=OutcomeUnknown)

    def read(self, partition: int, start: int, end: int) -> Iterator[tuple[int, bytes]]:
        """Yield the offset and value of each record from `start` up to, but not including, `end`."""
        if start >= end:
            return
        held = self.offsets([partition])[partition]
        if start < held.start or end > held.stop:
            raise self._lost(partition, start if start < held.start else max(start, held.stop))
        consumer = self._thread.run(self._open_consumer(partition, start))
        try:
            expected = start
            while expected < end:
                for record in self._thread.run(self._fetch(consumer, partition, expected, end)):
                    if record.offset != expected:
                        raise self._lost(partition, expected)
                    yield expected, record.value or b""
                    expected += 1
        finally:
            # No waiting: the collector may finalise this generator on any thread, even the loop's.
            self._thread.call_soon(lambda: self._discard(consumer))

    def offsets(self, partitions: Iterable[int]) -> dict[int, range]:
        """The offsets that each partition holds now."""
        return self._thread.run(self._offsets(list(partitions)))

    def end_offset(self, partition: int) -> int:
        return self.offsets([partition])[partition].stop

    def close(self) -> None:
        atexit.unregister(self.close)
        self._thread.close(self._close)

    async def _ensure_topic(self, partitions: int, replication: int | None, is_log: bool) -> None:
        topic = self.address.topic
        async with self._deadline(), self._admin() as admin:
            await kafka_topic.create_topic(admin, topic, partitions=partitions, replication=replication)
            settings = await kafka_topic.read_settings(admin, topic)
        if is_log:
            kafka_topic.check_keeps_events(self.address, settings)

    async def _count_partitions(self) -> int:
        if not self._partitions:
            async with self._deadline(), self._admin() as admin:
                self._partitions = await kafka_topic.count_partitions(admin, self.address.topic)
        if not self._partitions:
            raise Unavailable(
                f"Kafka has no topic {self.address.topic} yet: start `mnemolog worker`, which creates it"
            )
        return self._partitions

    async def _locate(self, partition: int) -> TopicPartition:
        if not 0 <= partition < await self._count_partitions():
            self._partitions = 0  # The topic may have grown since it was counted.
            if not 0 <= partition < await self._count_partitions():
                raise Corrupt(f"the topic {self.address.topic} has no partition {partition}")
        return TopicPartition(self.address.topic, partition)

    async def _send(self, partition: int, value: bytes) -> int:
        producer = None
        try:
            async with self._deadline() as deadline:
                await self._locate(partition)
                producer = await self._started_producer()
                delivery = await producer.send(self.address.topic, value, partition=partition)
        except Unavailable:
            self._retire(producer)
            raise
        # From here on the record is queued, and giving up does not recall it.
        try:
            async with asyncio.timeout_at(deadline.when()):
                return int((await delivery).offset)
        except _FAILURES as error:
            self._retire(producer)
            raise OutcomeUnknown(f"Kafka did not confirm the write ({self._cause(error)})") from None

    async def _send_all(self, partition: int, values: Sequence[bytes], key: bytes) -> None:
        producer = None
        try:
            async with self._deadline():
                producer = await self._started_producer()
                topic = self.address.topic
                deliveries = [await producer.send(topic, value, key, partition) for value in values]
                await asyncio.gather(*deliveries)
        except Unavailable:
            self._retire(producer)
            raise

    async def _started_producer(self) -> AIOKafkaProducer:
        async with self._producer_turn:
            if self._producer is None:
                producer = AIOKafkaProducer(
                    **self._options,
                    enable_idempotence=True,
                    max_batch_size=256 * 1024,
                    max_request_size=MAX_BATCH_BYTES,
                )
                try:
                    await producer.start()
                except BaseException:
                    self._in_background(_stop_producer(producer))
                    raise
                self._producer = producer
            return self._producer

    def _retire(self, producer: AIOKafkaProducer | None) -> None:
        # A failed delivery can leave a hole in a producer's sequence numbers, which fails all later ones.
        if producer is not None and producer is self._producer:
            self._producer = None
            self._in_background(_stop_producer(producer))

    async def _offsets(self, partitions: list[int]) -> dict[int, range]:
        async with self._deadline():
            places = [await self._locate(partition) for partition in partitions]
            consumer = self._new_consumer()
            try:
                await consumer.start()
                first = await consumer.beginning_offsets(places)
                last = await consumer.end_offsets(places)
            finally:
                self._discard(consumer)
        return {place.partition: range(first[place], last[place]) for place in places}

    async def _open_consumer(self, partition: int, start: int) -> AIOKafkaConsumer:
        place = TopicPartition(self.address.topic, partition)
        consumer = self._new_consumer()
        try:
            async with self._deadline():
                await consumer.start()
        except BaseException:
            self._discard(consumer)
            raise
        consumer.assign([place])
        consumer.seek(place, start)
        return consumer

    async def _fetch(self, consumer: AIOKafkaConsumer, partition: int, start: int, end: int) -> list[Any]:
        async with self._deadline():
            while True:
                try:
                    fetched = await consumer.getmany(timeout_ms=1000, max_records=end - start)
                except OffsetOutOfRangeError:
                    raise self._lost(partition, start) from None
                if records := [record for batch in fetched.values() for record in batch]:
                    return records

    def _new_consumer(self) -> AIOKafkaConsumer:
        consumer = AIOKafkaConsumer(**self._options, enable_auto_commit=False, auto_offset_reset="none")
        self._consumers.add(consumer)
        return consumer

    def _discard(self, consumer: AIOKafkaConsumer) -> None:
        if consumer in self._consumers:
            self._consumers.remove(consumer)
            self._in_background(_briefly(consumer.stop()))

    @asynccontextmanager
    async def _admin(self) -> AsyncIterator[AIOKafkaAdminClient]:
        admin = AIOKafkaAdminClient(**self._options)
        try:
            await admin.start()
            yield admin
        finally:
            self._in_background(_briefly(admin.close()))

    @asynccontextmanager
    async def _deadline(self) -> AsyncIterator[asyncio.Timeout]:
        try:
            async with asyncio.timeout(self._timeout) as deadline:
                yield deadline
        except _FAILURES as error:
            servers = ",".join(self.address.servers)
            raise Unavailable(f"Kafka at {servers} is unavailable ({self._cause(error)})") from None

    def _in_background(self, closing: Awaitable[object]) -> None:
        task = asyncio.ensure_future(closing)
        self._closing.add(task)
        task.add_done_callback(self._closing.discard)

    async def _close(self) -> None:
        self._retire(self._producer)
        for consumer in list(self._consumers):
            self._discard(consumer)
        await asyncio.gather(*self._closing, return_exceptions=True)

    def _cause(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return f"no answer in {self._timeout:g} s"
        return "cannot connect" if isinstance(error, KafkaConnectionError) else type(error).__name__

    def _lost(self, partition: int, offset: int) -> Corrupt:
        return Corrupt(
            f"the topic {self.address.topic} no longer holds offset {offset} of partition {partition}"
        )


async def _stop_producer(producer: AIOKafkaProducer) -> None:
    if not await _briefly(producer.stop()):
        # `stop` first flushes, which never ends while the broker is away, and has no way to skip that.
        await _briefly(producer._sender.close())
        await _briefly(producer.client.close())


async def _briefly(closing: Awaitable[None]) -> bool:
    with suppress(*_FAILURES):
        await asyncio.wait_for(closing, _CLOSING_SECONDS)
        return True
    return False

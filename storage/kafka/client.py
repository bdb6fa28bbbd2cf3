"""Blocking, thread-safe access to the ledger's topic: opaque bytes, and a deadline on every call."""

import asyncio
import atexit
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient

from mnemolog.events.errors import Corrupt, Invalid, OutcomeUnknown, TooLarge, Unavailable
from mnemolog.storage import forks
from mnemolog.storage.kafka import marks as kafka_marks
from mnemolog.storage.kafka import topic as kafka_topic
from mnemolog.storage.kafka.address import KafkaAddress
from mnemolog.storage.kafka.connection import FAILURES, KafkaConnection, briefly
from mnemolog.storage.kafka.loop_thread import LoopThread
from mnemolog.storage.kafka.marks import Mark
from mnemolog.storage.kafka.restraints import Producer, forbid_topic_creation
from mnemolog.storage.kafka.topic import MAX_BATCH_BYTES, Dangers
from mnemolog.storage.records import MAX_RECORD_BYTES

__all__ = ["MAX_RECORD_BYTES", "KafkaAddress", "KafkaClient"]

Result = TypeVar("Result")

_METADATA_RETRY_SECONDS = 0.05
# The answers that a broker gives before it has stored anything.
_REFUSALS = {
    errors.MessageSizeTooLargeError: "it is larger than the topic's max.message.bytes",
    errors.RecordListTooLargeError: "it is larger than the topic's segment.bytes",
    errors.TopicAuthorizationFailedError: "this user may not write to the topic",
    errors.ClusterAuthorizationFailedError: "this user may not write to the cluster",
    errors.InvalidTimestampError: "this machine's clock is too far from the broker's",
}


class KafkaClient:
    """Connects on first use. Its private coroutines, and the state that they share, live on one loop."""

    def __init__(self, address: KafkaAddress, timeout: float) -> None:
        self.address = address
        self._kafka = KafkaConnection(address, timeout)
        self.security = self._kafka.security
        self._partitions = 0
        self._start_afresh()
        forks.in_child(self._disown)
        atexit.register(self.close)

    def _start_afresh(self) -> None:
        self._thread = LoopThread("mnemolog-kafka")
        self._producer: Producer | None = None
        self._producer_turn = asyncio.Lock()
        self._consumers: set[AIOKafkaConsumer] = set()

    def _disown(self) -> None:
        """The loop's selector and its sockets are still the parent's."""
        forks.abandon(self._thread, self._producer, self._consumers, self._kafka.take_tasks())
        self._start_afresh()

    def ensure_topic(self, *, partitions: int, replication: int | None = None, is_log: bool = True) -> None:
        """Create the topic if it is missing. Raises `Invalid` if it is the log and would drop events."""
        self._administer(
            lambda admin: kafka_topic.create_topic(
                admin, self.address.topic, partitions=partitions, replication=replication
            )
        )
        if is_log and (dangers := self.dangers(is_new=True)).settings:
            raise Invalid(str(dangers))

    def dangers(self, *, is_new: bool = False) -> Dangers:
        """There are none in a topic that is gone, unless it `is_new`: then this waits for it."""
        return self._administer(lambda admin: kafka_topic.find_dangers(admin, self.address, is_new=is_new))

    def grow_topic(self, partitions: int) -> None:
        """Add partitions until there are at least this many."""
        self._administer(lambda admin: kafka_topic.grow_topic(admin, self.address.topic, partitions))

    def partitions(self, *, recount: bool = False) -> int:
        """Raises `Unavailable` if there is no topic."""
        if recount:
            self._partitions = 0
        return self._partitions or self._thread.run(self._count_partitions())

    def count_partitions(self) -> int:
        """Asks the broker. Zero if there is no topic."""
        return self._administer(lambda admin: kafka_topic.count_partitions(admin, self.address.topic))

    def marks(self) -> tuple[int, dict[int, Mark]]:
        """How many partitions there are now, which is 0 if there is no topic, and their marks."""

        async def read(admin: AIOKafkaAdminClient) -> tuple[int, dict[int, Mark]]:
            self._partitions = count = await kafka_topic.count_partitions(admin, self.address.topic)
            return count, await kafka_marks.read_marks(admin, self.address.topic, count) if count else {}

        return self._administer(read)

    def set_marks(self, marks: Mapping[int, Mark]) -> None:
        self._administer(lambda admin: kafka_marks.write_marks(admin, self.address.topic, marks))

    def send(self, partition: int, value: bytes) -> int:
        """Append a record and return its offset. After `Unavailable` it was certainly not stored."""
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
        consumer = self._thread.run(self._open_consumer({partition: start}))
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

    def records_at(self, offsets: Mapping[int, int]) -> dict[int, bytes]:
        """One record of each of these partitions, which must hold those offsets."""
        return self._thread.run(self._records_at(offsets)) if offsets else {}

    def offsets(self, partitions: Iterable[int]) -> dict[int, range]:
        """The offsets that each partition holds now."""
        wanted = list(partitions)
        return self._thread.run(self._offsets(wanted)) if wanted else {}

    def end_offset(self, partition: int) -> int:
        return self.offsets([partition])[partition].stop

    def close(self) -> None:
        atexit.unregister(self.close)
        self._thread.close(self._close)

    def _administer(self, action: Callable[[AIOKafkaAdminClient], Awaitable[Result]]) -> Result:
        async def act() -> Result:
            async with self._kafka.admin() as admin:
                return await action(admin)

        return self._thread.run(act())

    async def _count_partitions(self) -> int:
        if not (count := self._partitions):
            async with self._kafka.admin() as admin:
                self._partitions = count = await kafka_topic.count_partitions(admin, self.address.topic)
        if not count:
            raise Unavailable(
                f"Kafka has no topic {self.address.topic} yet: start `mnemolog worker`, which creates it"
            )
        return count

    async def _locate(self, partition: int) -> TopicPartition:
        if not 0 <= partition < await self._count_partitions():
            self._partitions = 0  # The topic may have grown since it was counted.
            if not 0 <= partition < await self._count_partitions():
                raise Corrupt(f"the topic {self.address.topic} has no partition {partition}")
        return TopicPartition(self.address.topic, partition)

    async def _send(self, partition: int, value: bytes) -> int:
        producer = None
        try:
            async with self._kafka.deadline() as deadline:
                await self._locate(partition)
                producer = await self._started_producer()
                while partition not in await producer.partitions_for(self.address.topic):  # It is new.
                    await asyncio.sleep(_METADATA_RETRY_SECONDS)
                    await producer.client.force_metadata_update()
                retries = producer.retries
                delivery = await producer.send(self.address.topic, value, partition=partition)
        except Unavailable:
            self._retire(producer)
            raise
        # From here on the record is queued, and giving up does not recall it.
        try:
            async with asyncio.timeout_at(deadline.when()):
                return int((await delivery).offset)
        except FAILURES as error:
            self._retire(producer)
            if (cause := _REFUSALS.get(type(error))) and producer.retries == retries:
                raise Unavailable(f"nothing was written, because Kafka refused the record: {cause}") from None
            raise OutcomeUnknown(f"Kafka did not confirm the write ({self._kafka.cause(error)})") from None

    async def _send_all(self, partition: int, values: Sequence[bytes], key: bytes) -> None:
        producer = None
        try:
            async with self._kafka.deadline():
                producer = await self._started_producer()
                for batch in _batches(producer, key, values):
                    await (await producer.send_batch(batch, self.address.topic, partition=partition))
        except Unavailable:
            self._retire(producer)
            raise

    async def _started_producer(self) -> Producer:
        async with self._producer_turn:
            if self._producer is None:
                producer = Producer(
                    **self._kafka.options,
                    enable_idempotence=True,
                    max_batch_size=256 * 1024,
                    max_request_size=MAX_BATCH_BYTES,
                )
                try:
                    await producer.start()
                except BaseException:
                    self._kafka.in_background(_stop_producer(producer))
                    raise
                self._producer = producer
            return self._producer

    def _retire(self, producer: Producer | None) -> None:
        # A failed delivery can leave a hole in a producer's sequence numbers, which fails all later ones.
        if producer is not None and producer is self._producer:
            self._producer = None
            self._kafka.in_background(_stop_producer(producer))

    async def _offsets(self, partitions: list[int]) -> dict[int, range]:
        async with self._kafka.deadline():
            places = [await self._locate(partition) for partition in partitions]
            consumer = self._new_consumer()
            try:
                await consumer.start()
                first = await consumer.beginning_offsets(places)
                last = await consumer.end_offsets(places)
            finally:
                self._discard(consumer)
        return {place.partition: range(first[place], last[place]) for place in places}

    async def _open_consumer(self, offsets: Mapping[int, int]) -> AIOKafkaConsumer:
        places = [TopicPartition(self.address.topic, partition) for partition in offsets]
        consumer = self._new_consumer()
        try:
            async with self._kafka.deadline():
                await consumer.start()
        except BaseException:
            self._discard(consumer)
            raise
        consumer.assign(places)
        for place in places:
            consumer.seek(place, offsets[place.partition])
        return consumer

    async def _records_at(self, offsets: Mapping[int, int]) -> dict[int, bytes]:
        consumer = await self._open_consumer(offsets)
        found: dict[int, bytes] = {}
        try:
            async with self._kafka.deadline():
                while len(found) < len(offsets):
                    record = await consumer.getone()
                    found[record.partition] = record.value or b""
                    consumer.pause(TopicPartition(record.topic, record.partition))
        finally:
            self._discard(consumer)
        return found

    async def _fetch(self, consumer: AIOKafkaConsumer, partition: int, start: int, end: int) -> list[Any]:
        async with self._kafka.deadline():
            while True:
                try:
                    fetched = await consumer.getmany(timeout_ms=1000, max_records=end - start)
                except errors.OffsetOutOfRangeError:
                    raise self._lost(partition, start) from None
                if records := [record for batch in fetched.values() for record in batch]:
                    return records

    def _new_consumer(self) -> AIOKafkaConsumer:
        consumer = AIOKafkaConsumer(
            **self._kafka.options, fetch_max_wait_ms=20, enable_auto_commit=False, auto_offset_reset="none"
        )
        forbid_topic_creation(consumer._client)
        self._consumers.add(consumer)
        return consumer

    def _discard(self, consumer: AIOKafkaConsumer) -> None:
        if consumer in self._consumers:
            self._consumers.remove(consumer)
            self._kafka.in_background(briefly(consumer.stop()))

    async def _close(self) -> None:
        self._retire(self._producer)
        for consumer in list(self._consumers):
            self._discard(consumer)
        await self._kafka.close()

    def _lost(self, partition: int, offset: int) -> Corrupt:
        return Corrupt(
            f"the topic {self.address.topic} no longer holds offset {offset} of partition {partition}"
        )


def _batches(producer: Producer, key: bytes, values: Sequence[bytes]) -> Iterator[Any]:
    batch = producer.create_batch()
    for value in values:
        while batch.append(key=key, value=value, timestamp=None) is None:  # An empty one takes any record.
            yield batch
            batch = producer.create_batch()
    if values:
        yield batch


async def _stop_producer(producer: Producer) -> None:
    if await briefly(producer.flush()):
        await briefly(producer.stop())
    else:
        # `stop` first flushes, which never ends while the broker is away, and has no way to skip that.
        producer._closed = True
        await briefly(producer._sender.close())
        await briefly(producer.client.close())

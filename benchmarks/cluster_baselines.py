"""What a cluster is measured against: plain aiokafka, an empty Faust agent, and a bare round trip."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import faust
import psycopg
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from faust.transport.drivers import aiokafka as driver

from mnemolog.storage.kafka.address import KafkaAddress


class Stopwatch:
    def __init__(self) -> None:
        self._wall, self._cpu = time.perf_counter(), time.process_time()

    def rate(self, events: int) -> dict[str, float]:
        """The CPU time is this process's, and leaves out Kafka's and PostgreSQL's."""
        return {
            "per_second": round(events / (time.perf_counter() - self._wall)),
            "cpu_microseconds_each": round((time.process_time() - self._cpu) / events * 1e6, 1),
        }


async def plain_aiokafka(address: KafkaAddress, records: int) -> dict[str, float]:
    async with _consumer(address) as consumer:
        watch, seen = Stopwatch(), 0
        while seen < records:
            for batch in (await consumer.getmany(timeout_ms=1000)).values():
                for _ in batch:
                    seen += 1
        return watch.rate(seen)


class _WithoutRaces(driver.Consumer):
    """Delivers a message directly, where Faust makes it a task and races that against a second one."""

    async def wait_first(self, *coros: Any, timeout: Any = None) -> Any:
        delivery, suspension = coros
        suspension.close()
        await delivery


async def empty_agent(address: KafkaAddress, records: int, folder: str, *, races: bool) -> dict[str, float]:
    app = faust.App(
        f"benchmark-{secrets.token_hex(4)}",
        broker=[f"kafka://{server}" for server in address.servers],
        env={},
        datadir=folder,
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        stream_wait_empty=False,
    )
    if not races:
        app.transport.Consumer = _WithoutRaces  # type: ignore[misc]
    result: asyncio.Future[dict[str, float]] = asyncio.Future()

    @app.agent(app.topic(address.topic, value_serializer="raw", acks=False))
    async def do_nothing(stream: faust.StreamT[bytes]) -> None:
        seen = 0
        async for _ in stream:
            seen += 1
            if seen == 1:
                watch = Stopwatch()
            if seen == records:
                result.set_result(watch.rate(records - 1))

    await app.start()
    try:
        return await result
    finally:
        await app.stop()


@asynccontextmanager
async def bare_round_trip(
    address: KafkaAddress, database: str
) -> AsyncIterator[Callable[[bytes], Awaitable[None]]]:
    """Yields a call that produces a record, consumes it and commits it as a row, all in this process."""
    producer = AIOKafkaProducer(bootstrap_servers=list(address.servers), enable_idempotence=True)
    with psycopg.connect(database, autocommit=True) as connection:
        connection.execute("CREATE TABLE bare (position bigint PRIMARY KEY, body bytea)")
        async with producer, _consumer(address) as consumer:

            async def write(value: bytes) -> None:
                await producer.send_and_wait(address.topic, value, partition=0)
                record = await consumer.getone()
                connection.execute("INSERT INTO bare VALUES (%s, %s)", (record.offset, record.value))

            yield write


@asynccontextmanager
async def _consumer(address: KafkaAddress) -> AsyncIterator[AIOKafkaConsumer]:
    place = TopicPartition(address.topic, 0)
    async with AIOKafkaConsumer(bootstrap_servers=list(address.servers)) as consumer:
        consumer.assign([place])
        consumer.seek(place, 0)
        yield consumer

"""Copies the change feed, in ids only, to a Kafka topic beside the log: at least once, and in order.

A space's cursor moves only after the broker has acknowledged all before it, so a worker that dies
repeats notices and skips none. Nor does one that has lost its partition: it too starts from a cursor.
"""

import asyncio
import logging
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import orjson
import sqlalchemy as sa

from mnemolog.events.errors import MnemologError
from mnemolog.projections import generations
from mnemolog.projections.checkpoints import at_once, outbox
from mnemolog.projections.queries import feed
from mnemolog.projections.tables import heads
from mnemolog.storage.database import Database
from mnemolog.storage.kafka.client import KafkaAddress, KafkaClient
from mnemolog.storage.spaces import spaces
from mnemolog.storage.sql import Query, RowWriter, among

logger = logging.getLogger("mnemolog.worker")

_NOTICES_PER_SEND = 1000
_IDLE_SECONDS = 0.25
_RETRY_SECONDS = 2.0

_OUTBOX = RowWriter(outbox)
_START = feed.Cursor(0)
_BEHIND = Query(
    sa.select(spaces.c.number, spaces.c.uid, spaces.c.partition, heads.c.position, outbox.c.cursor)
    .select_from(
        spaces.join(heads.table, heads.c.space == spaces.c.number).outerjoin(
            outbox, outbox.c.space == spaces.c.number
        )
    )
    .where(among(spaces.c.partition, "partitions"), heads.c.position > sa.func.coalesce(outbox.c.position, 0))
)


def address_beside(log: KafkaAddress) -> KafkaAddress:
    return replace(log, topic=f"{log.topic}.notices")


class Outbox:
    def __init__(self, database: Database, topic: KafkaClient) -> None:
        self._database = database
        self._topic = topic
        self._has_plenty = asyncio.Event()

    def expect(self, events: int) -> None:
        """These were just folded. A few wait to be sent with others, and many do not."""
        if events >= _NOTICES_PER_SEND // 2:
            self._has_plenty.set()

    async def publish_forever(
        self, owned: Callable[[], Collection[int]], *, partitions: int, replication: int | None
    ) -> None:
        """Trouble with this topic delays its notices, and never stops the fold."""
        exists = False
        while True:
            try:
                if not exists:
                    await asyncio.to_thread(
                        self._topic.ensure_topic, partitions=partitions, replication=replication, is_log=False
                    )
                    exists = True
                self._has_plenty.clear()
                if not await asyncio.to_thread(self.publish, owned()):
                    with suppress(TimeoutError):
                        async with asyncio.timeout(_IDLE_SECONDS):
                            await self._has_plenty.wait()
            except MnemologError as error:
                logger.warning("notices are waiting: %s", error)
                await asyncio.sleep(_RETRY_SECONDS)

    def publish(self, partitions: Collection[int]) -> bool:
        """Send one batch for each space in these partitions that is behind. True if any has more."""
        with at_once(self._database) as connection:
            behind = _BEHIND.rows(connection, partitions=partitions)
        still_behind = [self._publish_space(*space) for space in behind]
        return any(still_behind)

    def _publish_space(self, space: int, uid: str, partition: int, head: int, stored: str | None) -> bool:
        start = _START if stored is None else feed.Cursor.parse(stored)
        with self._database.reading() as connection:
            generation = generations.serving(connection, space)
            batch = list(islice(feed.entries(connection, generation, start, head), _NOTICES_PER_SEND))
        if batch:
            values = [
                orjson.dumps({"space": uid} | entry.as_ids(), option=orjson.OPT_UTC_Z) for entry in batch
            ]
            self._topic.send_all(partition % self._topic.partitions(), values, key=uid.encode())
        has_more = len(batch) == _NOTICES_PER_SEND
        reached = batch[-1].cursor if has_more else feed.Cursor(head)
        with at_once(self._database) as connection:
            _OUTBOX.upsert(connection, [(space, reached.position - has_more, str(reached))])
        return has_more

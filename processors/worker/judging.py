"""The stream processors on a cluster: a Faust agent on the change feed, in a consumer group of its own.

A notice only says which space to look at. How far each has been judged is in SQL, so a notice that is lost or
repeated, or a process that is killed, costs a second look and nothing more.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress

from faust.types import TP, StreamT

from mnemolog.events.errors import MnemologError, Unavailable
from mnemolog.processors.inference.processor import Found, Processor
from mnemolog.processors.worker import contact
from mnemolog.processors.worker.app import ConsumingApp
from mnemolog.processors.worker.outbox import address_beside
from mnemolog.projections.queries import judging
from mnemolog.storage import spaces
from mnemolog.storage.database import Database
from mnemolog.storage.kafka.client import KafkaAddress, KafkaClient
from mnemolog.storage.spaces import Space

logger = logging.getLogger("mnemolog.worker")

_CALL_SECONDS = 15.0
# Notices gather for this long, and a space with a backlog then has a turn of this long.
_GATHER_SECONDS = _TURN_SECONDS = 0.5
_SWEEP_SECONDS = 5.0
_LEAVE_SECONDS = 5.0


class JudgingApp(ConsumingApp):
    """Build it inside a running event loop."""

    def __init__(self, notices: KafkaClient) -> None:
        group = f"mnemolog-{notices.address.topic.removesuffix('.notices')}.processors"
        super().__init__(group, notices, consumer_auto_offset_reset="latest")
        self.owned: frozenset[int] = frozenset()
        # The uids of the spaces that have changed.
        self.changed: set[str] = set()
        topic = self.topic(notices.address.topic, key_serializer="raw", value_serializer="raw")

        @self.agent(topic, name="judge")
        async def collect(stream: StreamT[bytes]) -> None:
            async for uid, _ in stream.items():
                if isinstance(uid, bytes):
                    self.changed.add(uid.decode(errors="replace"))

    async def _on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self.owned = frozenset(each.partition for each in assigned)
        logger.info("processors assigned partitions %s", sorted(self.owned))
        await super()._on_partitions_assigned(assigned, generation_id)


class Judging:
    def __init__(
        self, log: KafkaAddress, database: Database, processor_of: Callable[[Space], Processor]
    ) -> None:
        self._notices = KafkaClient(address_beside(log), _CALL_SECONDS)
        self._database, self._processor_of = database, processor_of
        # By space, the rest of what it was catching up with when its turn ended.
        self._unfinished: dict[str, Iterator[list[Found]]] = {}
        self._is_stopping = False

    def run(self) -> None:
        """Return after `stop`, and raise on a fault."""
        with asyncio.Runner() as runner, closing(self._notices):
            runner.run(self._work())

    def stop(self) -> None:
        """Safe from any thread, and from a signal handler."""
        self._is_stopping = True
        self._database.hurry()

    async def _work(self) -> None:
        while not (self._is_stopping or await asyncio.to_thread(self._has_topic)):
            await asyncio.sleep(_GATHER_SECONDS)
        while not self._is_stopping:
            await self._work_in_group()
            while not self._is_stopping:
                if await asyncio.to_thread(contact.answers, self._database):
                    break
                await asyncio.sleep(_GATHER_SECONDS)

    async def _work_in_group(self) -> None:
        """Returns once the database is out of reach."""
        app = JudgingApp(self._notices)
        losing = asyncio.create_task(contact.until_lost(self._database))
        starting = asyncio.create_task(app.start())
        swept: tuple[float, frozenset[int]] = (0.0, frozenset())
        try:
            while not (self._is_stopping or losing.done()):
                if app.crashed or (starting.done() and starting.exception()):
                    raise Unavailable("the stream processors' Kafka consumer failed")
                if not self._unfinished:
                    await asyncio.sleep(_GATHER_SECONDS)
                changed, app.changed, owned = app.changed, set(), app.owned
                sweeps = owned != swept[1] or time.monotonic() > swept[0] + _SWEEP_SECONDS
                try:
                    await asyncio.to_thread(self._take_turns, changed, owned if sweeps else None)
                    swept = (time.monotonic(), owned) if sweeps else swept
                except Unavailable as error:
                    logger.warning("the stream processors are waiting: %s", error)
        finally:
            starting.cancel()
            losing.cancel()
            await asyncio.wait([asyncio.gather(app.stop(), return_exceptions=True)], timeout=_LEAVE_SECONDS)

    def _has_topic(self) -> bool:
        """The workers that fold create it."""
        with suppress(Unavailable):
            return self._notices.count_partitions() > 0
        return False

    def _take_turns(self, changed: set[str], owned: frozenset[int] | None) -> None:
        """With `owned`, it looks at all the spaces of those partitions that are behind, and drops others."""
        count = self._notices.partitions() if owned else 1
        with self._database.reading() as connection:
            if owned is not None:
                changed = {uid for uid, at in judging.spaces_behind(connection) if at % count in owned}
                self._unfinished = {uid: rest for uid, rest in self._unfinished.items() if uid in changed}
            due = spaces.with_uids(connection, changed | self._unfinished.keys())
        for space in due:
            try:
                self._take_turn(space)
            except MnemologError as error:  # The next sweep comes back to it.
                logger.warning("space %d is waiting to be judged: %s", space.number, error)

    def _take_turn(self, space: Space) -> None:
        rest = self._unfinished.pop(space.uid, None) or self._processor_of(space).catch_up()
        end = time.monotonic() + _TURN_SECONDS
        for _ in rest:
            if self._is_stopping or time.monotonic() > end:
                self._unfinished[space.uid] = rest
                return

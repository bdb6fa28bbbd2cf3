"""Records that have been fetched and wait to be folded."""

import asyncio
from collections import deque

Record = tuple[int, bytes | None]

BATCH_RECORDS = 500
BATCH_BYTES = 1_000_000
# Fetching pauses past this many batches' worth, which bounds a worker's memory however far behind it is.
_BATCHES_AHEAD = 8


class Backlog:
    """A batch is whatever arrived during the last fold, so a lone record never waits for company."""

    def __init__(self) -> None:
        self._queues: dict[int, deque[Record]] = {}
        self._records = 0
        self._bytes = 0
        self._changed = asyncio.Event()

    def __contains__(self, partition: int) -> bool:
        return partition in self._queues

    def add(self, partition: int, record: Record) -> None:
        self._queues.setdefault(partition, deque()).append(record)
        self._count(record, +1)

    def drop(self, partition: int) -> None:
        for record in self._queues.pop(partition, ()):
            self._count(record, -1)

    async def take(self) -> tuple[int, list[Record]]:
        """Wait for a run of consecutive records of one partition. Partitions take turns."""
        while not self._queues:
            await self._next_change()
        partition = next(iter(self._queues))
        queue = self._queues.pop(partition)
        batch = [queue.popleft()]
        size = _size(batch[0])
        while queue and len(batch) < BATCH_RECORDS and queue[0][0] == batch[-1][0] + 1:
            size += _size(queue[0])
            if size > BATCH_BYTES:
                break
            batch.append(queue.popleft())
        if queue:
            self._queues[partition] = queue
        for record in batch:
            self._count(record, -1)
        return partition, batch

    async def wait_for_room(self) -> None:
        while self._records > _BATCHES_AHEAD * BATCH_RECORDS or self._bytes > _BATCHES_AHEAD * BATCH_BYTES:
            await self._next_change()

    def _count(self, record: Record, sign: int) -> None:
        self._records += sign
        self._bytes += sign * _size(record)
        self._changed.set()

    async def _next_change(self) -> None:
        self._changed.clear()
        await self._changed.wait()


def _size(record: Record) -> int:
    return len(record[1] or b"")

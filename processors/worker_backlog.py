"""Records that have been fetched and wait to be folded."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from mnemolog.processors.partitions import Record

BATCH_RECORDS = 2000
BATCH_BYTES = 1_000_000
# A partition is not fetched past this many batches' worth, which bounds memory however far behind it is.
_BATCHES_AHEAD = 4


class Backlog:
    """A batch is whatever arrived during the last fold, so a lone record never waits for company."""

    def __init__(self) -> None:
        self._queues: dict[int, deque[Record]] = {}
        self._bytes: Counter[int] = Counter()
        self._taken: set[int] = set()
        self._changed = asyncio.Event()

    def __contains__(self, partition: int) -> bool:
        return partition in self._queues or partition in self._taken

    def add(self, partition: int, records: Sequence[Record]) -> None:
        self._queues.setdefault(partition, deque()).extend(records)
        self._bytes[partition] += sum(len(value) for _, value in records)
        self._changed.set()

    def drop(self, partition: int) -> None:
        self._queues.pop(partition, None)
        del self._bytes[partition]

    def is_full(self, partition: int) -> bool:
        return (
            len(self._queues.get(partition, ())) > _BATCHES_AHEAD * BATCH_RECORDS
            or self._bytes[partition] > _BATCHES_AHEAD * BATCH_BYTES
        )

    @asynccontextmanager
    async def take(self) -> AsyncIterator[tuple[int, list[Record]]]:
        """Wait for consecutive records of a partition that nobody else has taken. Partitions take turns."""
        while (partition := next((each for each in self._queues if each not in self._taken), None)) is None:
            self._changed.clear()
            await self._changed.wait()
        self._taken.add(partition)
        try:
            yield partition, self._next_batch(partition)
        finally:
            self._taken.remove(partition)
            if partition in self._queues:
                self._queues[partition] = self._queues.pop(partition)
                self._changed.set()

    def _next_batch(self, partition: int) -> list[Record]:
        queue = self._queues[partition]
        batch = [queue.popleft()]
        size = len(batch[0][1])
        while queue and len(batch) < BATCH_RECORDS and queue[0][0] == batch[-1][0] + 1:
            if size + len(queue[0][1]) > BATCH_BYTES:
                break
            size += len(queue[0][1])
            batch.append(queue.popleft())
        self._bytes[partition] -= size
        if not queue:
            self.drop(partition)
        return batch

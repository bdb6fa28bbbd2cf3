"""Records that have been fetched and wait to be folded, and whose turn it is."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

from mnemolog.processors.worker.partitions import Record
from mnemolog.storage.records import claimed_space

BATCH_RECORDS = 2000
BATCH_BYTES = 1_000_000
# A partition is not fetched past this many batches' worth, which bounds memory however far behind it is.
_BATCHES_AHEAD = 4
# Taken, like a space, by the one turn of a partition that moves its checkpoint.
_CHECKPOINT = "checkpoint"


class Turn(NamedTuple):
    partition: int
    records: list[Record]
    # Set if they overtake others: they are then all that claim their space, from this offset on.
    ahead_from: int | None = None


class _Queue:
    """One partition's records. Each stays until the checkpoint's turn takes it, even if it has overtaken."""

    def __init__(self, start: int) -> None:
        self.records: deque[Record] = deque()
        self.size = 0
        # The checkpoint's turns have ended for all before this offset.
        self.passed = start
        # None once the offsets have jumped, since no later record may overtake one that is missing.
        self._expected: int | None = start
        # By space: the records that have had no turn, and the offset after the last that overtook.
        self.untried: dict[str, deque[Record]] = {}
        self._overtook: dict[str, int] = {}

    def add(self, record: Record) -> None:
        self.records.append(record)
        self.size += len(record[1])
        if record[0] == self._expected:
            self._expected = record[0] + 1
            self.untried.setdefault(claimed_space(record[1]), deque()).append(record)
        else:
            self._expected = None

    def take_in_order(self, taken: set[str]) -> list[Record]:
        """One space's new records, or else those that have had a turn, so that no space waits for another."""
        wanted = self._new_in(self.records[0])

        def belongs(record: Record, batch: list[Record]) -> bool:
            follows = not batch or record[0] == batch[-1][0] + 1
            return follows and self._new_in(record) == wanted and claimed_space(record[1]) not in taken

        batch = _batch_from(self.records, belongs)
        self.size -= sum(len(value) for _, value in batch)
        if wanted is not None and batch:
            for _ in batch:
                self.untried[wanted].popleft()
            self._send_to_back(wanted)
        return batch

    def take_ahead(self, space: str) -> tuple[list[Record], int]:
        start = max(self.passed, self._overtook.get(space, 0))
        batch = _batch_from(self.untried[space], lambda *_: True)
        self._overtook[space] = batch[-1][0] + 1
        self._send_to_back(space)
        return batch, start

    def note_passed(self, offset: int) -> None:
        self.passed = offset
        self._overtook = {space: end for space, end in self._overtook.items() if end > offset}

    def _new_in(self, record: Record) -> str | None:
        """The space in which it waits for its first turn, if it does."""
        waiting = self.untried.get(space := claimed_space(record[1]))
        return space if waiting and waiting[0][0] <= record[0] <= waiting[-1][0] else None

    def _send_to_back(self, space: str) -> None:
        if rest := self.untried.pop(space):
            self.untried[space] = rest


class Backlog:
    """A batch is whatever arrived during the last fold, so a lone record never waits for company."""

    def __init__(self) -> None:
        self._queues: dict[int, _Queue] = {}
        self._taken: dict[int, set[str]] = {}
        self._changed = asyncio.Event()

    def __contains__(self, partition: int) -> bool:
        return partition in self._queues or bool(self._taken.get(partition))

    def add(self, partition: int, records: Sequence[Record]) -> None:
        if (queue := self._queues.get(partition)) is None:
            queue = self._queues[partition] = _Queue(records[0][0])
        for record in records:
            queue.add(record)
        self._changed.set()

    def drop(self, partition: int) -> None:
        self._queues.pop(partition, None)

    def is_full(self, partition: int) -> bool:
        return (queue := self._queues.get(partition)) is not None and (
            len(queue.records) > _BATCHES_AHEAD * BATCH_RECORDS or queue.size > _BATCHES_AHEAD * BATCH_BYTES
        )

    @asynccontextmanager
    async def take(self) -> AsyncIterator[Turn]:
        """Wait for records of spaces that nobody else has taken. Partitions and spaces take turns."""
        while (turn := next(filter(None, map(self._next_turn, self._queues)), None)) is None:
            self._changed.clear()
            await self._changed.wait()
        partition, is_in_order = turn.partition, turn.ahead_from is None
        queue = self._queues[partition] = self._queues.pop(partition)
        held = {claimed_space(value) for _, value in turn.records} | ({_CHECKPOINT} if is_in_order else set())
        self._taken[partition] |= held
        try:
            yield turn
        finally:
            self._taken[partition] -= held
            if is_in_order:
                queue.note_passed(turn.records[-1][0] + 1)
                if self._queues.get(partition) is queue and not queue.records:
                    self.drop(partition)
            self._changed.set()

    def _next_turn(self, partition: int) -> Turn | None:
        queue, taken = self._queues[partition], self._taken.setdefault(partition, set())
        if _CHECKPOINT not in taken and queue.records and (batch := queue.take_in_order(taken)):
            return Turn(partition, batch)
        space = next((each for each in queue.untried if each not in taken), None)
        return None if space is None else Turn(partition, *queue.take_ahead(space))


def _batch_from(records: deque[Record], belongs: Callable[[Record, list[Record]], bool]) -> list[Record]:
    batch: list[Record] = []
    size = 0
    while records and len(batch) < BATCH_RECORDS and belongs(records[0], batch):
        size += len(records[0][1])
        if batch and size > BATCH_BYTES:
            break
        batch.append(records.popleft())
    return batch

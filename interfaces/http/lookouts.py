"""Wakes the streams of a space when its log moves, so that idle ones cost one small query between them."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mnemolog.interfaces.http.gate import Gate, caller_of
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.feed.calls import last_position
from mnemolog.ledger.feed.results import pause_after


class Lookout:
    """It looks at the database, since another process may be the one that writes."""

    def __init__(self, gate: Gate, ledger: Ledger) -> None:
        self.streams = 0
        # None if the last look failed, which each stream must then find out for itself.
        self._position: int | None = 0
        self._moved = asyncio.Event()
        self.task = asyncio.create_task(self._look(gate, ledger))

    async def wait(self, position: int, seconds: float) -> None:
        """Until the log is past a position, or the time is up."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._position is not None and self._position <= position:
                    await self._moved.wait()

    async def _look(self, gate: Gate, ledger: Ledger) -> None:
        moved_at = time.monotonic()
        while not gate.is_closing:
            position = None
            with suppress(Exception):
                position = await gate.run(lambda: last_position(ledger._backend, ledger._space))
            if position != self._position:
                self._announce(position)
                moved_at = time.monotonic()
            await asyncio.sleep(pause_after(time.monotonic() - moved_at))
        self._announce(None)

    def _announce(self, position: int | None) -> None:
        self._position = position
        self._moved.set()
        self._moved.clear()


class Lookouts:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._by_space: dict[int, Lookout] = {}

    @contextmanager
    def over(self, ledger: Ledger) -> Iterator[Lookout]:
        space, _ = caller_of(ledger)
        if space not in self._by_space:
            self._by_space[space] = Lookout(self._gate, ledger)
        lookout = self._by_space[space]
        lookout.streams += 1
        try:
            yield lookout
        finally:
            lookout.streams -= 1
            if not lookout.streams:
                self._by_space.pop(space).task.cancel()

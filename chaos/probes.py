"""Times how long a fault holds writes up: until every server has had one accepted in every space."""

import itertools
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor

from chaos import client
from chaos.client import Record
from chaos.history import Call, Item, mark
from chaos.running import wait_for
from mnemolog import Ledger

# Clients are numbered from 1.
_PROBE = 0


class Probes:
    """Their writes are recorded and checked like any others."""

    def __init__(self, ledgers: Mapping[tuple[str, str], Ledger], record: Record) -> None:
        self._ledgers = ledgers
        self._record = record
        self._count = itertools.count()
        self._threads = ThreadPoolExecutor(4 * len(ledgers))
        self._is_closed = False
        self._started = 0.0
        self._accepted: list[Future[float]] = []

    def start(self, at: float, *, without: str | None = None) -> None:
        """Begin to write, after a fault at the time `at`, through every server but `without`."""
        self._started = at
        ways = [way for way in self._ledgers if way[0] != without]
        self._accepted = [self._threads.submit(self._until_accepted, *way) for way in ways]

    def seconds_to_resume(self) -> float:
        return max(each.result() for each in self._accepted) - self._started

    def repeat_until(self, is_over: Callable[[], bool]) -> None:
        """For a fault that lasts: write in rounds, and keep the slowest as the one to report."""
        rounds: list[tuple[float, float, list[Future[float]]]] = []
        while not (rounds and is_over()):
            self.start(time.monotonic())
            rounds.append((self.seconds_to_resume(), self._started, self._accepted))
        _, self._started, self._accepted = max(rounds, key=lambda each: each[0])

    def nudge(self, server: str) -> None:
        """Give a server something to write, without waiting for it."""
        for name, space in self._ledgers:
            if name == server:
                self._threads.submit(self._write, server, space)

    def close(self) -> None:
        self._is_closed = True
        self._threads.shutdown(cancel_futures=True)

    def _until_accepted(self, server: str, space: str) -> float:
        what = f"{server} to accept a write in {space}"

        def try_once() -> float | None:
            return time.monotonic() if self._is_closed else self._write(server, space)

        return wait_for(what, try_once, every=0.3)

    def _write(self, server: str, space: str) -> float | None:
        item = Item(mark=mark(_PROBE, next(self._count)))
        call = Call(id=f"call {item.mark}", space=space, kind="remember", items=[item])
        answer = client.write(self._ledgers[server, space], call, self._record)
        return answer.at if answer.verdict == "accepted" else None

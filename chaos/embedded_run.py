"""Several processes write to one folder, while they are killed and its disk fills."""

import random
import signal
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import mnemolog
from chaos import disks
from chaos.checker import check
from chaos.observing import marks_in, observe, rebuild_under_load
from chaos.running import Fault, Journal, Plan, Result, RunFailed, wait_for, wait_for_writes
from chaos.writers import SPACE, Writers

_REFUSALS_WHEN_FULL = 10


def run(plan: Plan, folder: Path, *, may_mount: bool = True) -> Result:
    disk = folder / "disk"
    disk.mkdir(parents=True)
    with ExitStack() as stack:
        journal = stack.enter_context(closing(Journal(folder)))
        is_mounted = may_mount and stack.enter_context(disks.tmpfs(disk, plan.writes))
        full_disk = "a tmpfs" if is_mounted else "a limit on file sizes"
        result = Result(
            f"{plan.clients} processes on one folder; the full disk is {full_disk}", journal.history
        )
        writers = stack.enter_context(closing(Writers(disk / "ledger", plan, journal)))
        _Faults(writers, disk if is_mounted else None, random.Random(plan.seed)).meet(result)

        with mnemolog.open(writers.folder, space=SPACE) as ledger:
            observation = observe(ledger, journal.history.unsettled(SPACE), journal.record)
        stored = marks_in(path.read_bytes() for path in writers.folder.iterdir())
        result.violations += check(journal.history, [observation], stored)
    return result


@dataclass
class _Faults:
    """Each returns its evidence, and the time from which writes should resume."""

    writers: Writers
    mount: Path | None
    chance: random.Random

    def meet(self, result: Result) -> None:
        writers = self.writers
        kinds = [
            ("kill a process", self.kill_one),
            ("kill every process", self.kill_all),
            ("fill the disk", self.fill_disk),
            ("rebuild under load", self.rebuild),
        ]
        self._resume(time.monotonic())
        for (kind, strike), quota in writers.plan.order(kinds):
            writers.quota = quota
            moment = time.monotonic() + self.chance.uniform(0, 0.3)
            self._wait_for("a moment", lambda: time.monotonic() > moment)  # noqa: B023
            evidence, since = strike()
            result.add(Fault(kind, evidence, self._resume(since)))
            wait_for_writes(quota, writers.listen)
        writers.is_over.value = True
        self._wait_for("the writers to finish", lambda: all(w.process.exitcode == 0 for w in writers.all))
        writers.close()

    def kill_one(self) -> tuple[str, float]:
        victim = self.chance.choice(self.writers.all)
        self._freeze("a write to interrupt", lambda: victim.call is not None)
        self.writers.kill(victim)
        self._signal_all(signal.SIGCONT)
        kind = victim.call.kind if victim.call else None
        return f"writer {victim.number} died with no answer to its call ({kind})", time.monotonic()

    def kill_all(self) -> tuple[str, float]:
        self._freeze("a transaction to interrupt", self._is_locked)
        self.writers.close()
        return "they died while one of them held SQLite's write lock", time.monotonic()

    def fill_disk(self) -> tuple[str, float]:
        history = self.writers.journal.history
        before = history.codes["unavailable"]
        with disks.filled(self.mount) if self.mount else disks.size_limited(self.writers):
            # Without batches, it would take long to use up the room that the files already have.
            quota, self.writers.quota = self.writers.quota, 2**62
            self._wait_for(
                "writes to fail", lambda: history.codes["unavailable"] >= before + _REFUSALS_WHEN_FULL
            )
            self.writers.quota = quota
        answers = (answer for write in reversed(history.writes.values()) for answer in write.answers)
        said = next(answer.message for answer in answers if answer.code == "unavailable") or ""
        if "disk" not in said:
            raise RunFailed(f"writes were refused, but not for want of room: {said}")
        return f'{history.codes["unavailable"] - before} writes were told "{said}"', time.monotonic()

    def rebuild(self) -> tuple[str, float]:
        started = time.monotonic()
        with mnemolog.open(self.writers.folder, space=SPACE) as ledger, ThreadPoolExecutor(1) as thread:
            evidence = thread.submit(rebuild_under_load, ledger)
            self._wait_for("the rebuild", evidence.done)
        return evidence.result(), started

    def _freeze(self, what: str, is_the_moment: Callable[[], bool]) -> None:
        def try_once() -> bool:
            self._signal_all(signal.SIGSTOP)
            time.sleep(0.02)
            self.writers.listen()
            if not (is_caught := is_the_moment()):
                self._signal_all(signal.SIGCONT)
            return is_caught

        wait_for(what, try_once, every=0.01)

    def _is_locked(self) -> bool:
        with closing(sqlite3.connect(self.writers.folder / "ledger.db", timeout=0)) as connection:
            try:
                connection.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
        return False

    def _resume(self, since: float) -> float:
        """Replace the dead, and return the longest that a process has waited for a write to be accepted."""
        self.writers.replenish()
        now, writers = time.monotonic(), self.writers.all
        self._wait_for(
            "every writer to write again", lambda: all(w.longest_wait(since, now) for w in writers)
        )
        return max(writer.longest_wait(since, now) or 0 for writer in writers)

    def _signal_all(self, signal_number: int) -> None:
        for writer in self.writers.all:
            writer.send(signal_number)

    def _wait_for(self, what: str, condition: Callable[[], bool]) -> None:
        def look() -> bool:
            self.writers.listen()
            return condition()

        wait_for(what, look, every=0.01)

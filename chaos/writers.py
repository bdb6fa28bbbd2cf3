"""Processes that share an embedded ledger, and report each call through a pipe before they make it."""

import itertools
import multiprocessing
import os
import resource
import signal
from contextlib import suppress
from pathlib import Path

import mnemolog
from chaos.history import ENTRY, Answer, Call, Entry
from chaos.running import Journal, Plan, RunFailed
from chaos.workload import Workload

SPACE = "default"

# A fork starts at once, where a new interpreter takes a second. It is made with no thread or ledger open.
_PROCESSES = multiprocessing.get_context("fork")


class Writers:
    def __init__(self, folder: Path, plan: Plan, journal: Journal) -> None:
        self.folder = folder
        self.plan = plan
        self.journal = journal
        self.quota = 0
        # Shared with no lock, which a killed process could take with it.
        self.is_behind = _PROCESSES.RawValue("b", False)
        self.is_over = _PROCESSES.RawValue("b", False)
        self.file_size_limit = _PROCESSES.RawValue("q", resource.getrlimit(resource.RLIMIT_FSIZE)[0])
        self.all: list[Writer] = []
        self._numbers = itertools.count(1)

    def replenish(self) -> None:
        while len(self.all) < self.plan.clients:
            self.all.append(Writer(self, next(self._numbers)))

    def kill(self, writer: "Writer") -> None:
        writer.kill()
        self.all.remove(writer)

    def listen(self) -> int:
        """Record what they have reported, and return how many writes have been accepted."""
        for writer in self.all:
            has_ended = writer.process.exitcode
            writer.listen()
            if has_ended:
                raise RunFailed(f"writer {writer.number} ended by itself, with status {has_ended}")
        self.is_behind.value = self.journal.history.accepted < self.quota
        return self.journal.history.accepted

    def close(self) -> None:
        for writer in list(self.all):
            self.kill(writer)


class Writer:
    def __init__(self, writers: Writers, number: int) -> None:
        self.number = number
        # The write that it is making.
        self.call: Call | None = None
        self._accepted_at: list[float] = []
        self._journal = writers.journal
        self._partial = b""
        self._pipe, theirs = os.pipe()
        os.set_blocking(self._pipe, False)
        self.process = _PROCESSES.Process(target=_work, args=(writers, number, theirs, os.getpid()))
        self.process.start()
        os.close(theirs)

    def longest_wait(self, start: float, end: float) -> float | None:
        """Between accepted writes, from `start` until the first after `end`. None if there is none yet."""
        times = [start]
        for at in (at for at in self._accepted_at if at > start):
            times.append(at)
            if at > end:
                return max(later - earlier for earlier, later in itertools.pairwise(times))
        return None

    def send(self, signal_number: int) -> None:
        if self.process.pid and self.process.exitcode is None:
            os.kill(self.process.pid, signal_number)

    def kill(self) -> None:
        self.process.kill()
        self.process.join()
        self.listen()
        os.close(self._pipe)

    def listen(self) -> None:
        with suppress(BlockingIOError):
            while chunk := os.read(self._pipe, 1 << 16):
                self._partial += chunk
        *lines, self._partial = self._partial.split(b"\n")
        for entry in map(ENTRY.validate_json, lines):
            self._journal.record(entry)
            self.call = entry if isinstance(entry, Call) else None
            if isinstance(entry, Answer) and entry.verdict == "accepted":
                self._accepted_at.append(entry.at)


def _work(writers: Writers, number: int, pipe: int, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends it.
    plan, ceiling = writers.plan, resource.getrlimit(resource.RLIMIT_FSIZE)[1]
    with os.fdopen(pipe, "wb") as reports, mnemolog.open(writers.folder, space=SPACE) as ledger:

        def record(entry: Entry) -> None:
            reports.write(entry.model_dump_json().encode() + b"\n")
            reports.flush()

        workload = Workload(number, plan.seed, SPACE, [ledger], record, plan.pace)
        while not writers.is_over.value and os.getppid() == parent:
            resource.setrlimit(resource.RLIMIT_FSIZE, (writers.file_size_limit.value, ceiling))
            workload.step(is_behind=bool(writers.is_behind.value))

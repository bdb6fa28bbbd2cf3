"""What both kinds of run share: the plan, the journal, the order of faults, and bounded waits."""

import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from chaos.checker import Violation
from chaos.history import Entry, History
from chaos.workload import Pace

Found = TypeVar("Found")

RESUME_LIMIT_SECONDS = 15
# How long anything may take before the run gives up.
PATIENCE_SECONDS = 120


class RunFailed(Exception):
    """A fault could not be made to happen, or the ledger did not come back from one."""


@dataclass(frozen=True)
class Plan:
    seed: int
    writes: int
    faults: int
    clients: int
    pace: Pace
    resume_within: float = RESUME_LIMIT_SECONDS
    # Only the faults whose names hold one of these, if any are given.
    kinds: tuple[str, ...] = ()

    def order(self, kinds: Sequence[tuple[str, Found]]) -> Iterator[tuple[tuple[str, Found], int]]:
        """Each fault, and the writes to be accepted before the next. No kind recurs until all have run."""
        if not (kinds := [kind for kind in kinds if any(word in kind[0] for word in self.kinds or [""])]):
            raise RunFailed("no fault has such a name")
        chance, bag = random.Random(self.seed), list[tuple[str, Found]]()
        for number in range(1, self.faults + 1):
            bag = bag or chance.sample(kinds, len(kinds))
            yield bag.pop(), self.writes * number // self.faults


@dataclass(frozen=True)
class Fault:
    kind: str
    # What shows that it happened.
    evidence: str
    resume_seconds: float


@dataclass
class Result:
    setting: str
    history: History
    faults: list[Fault] = field(default_factory=list)
    violations: list[Violation] = field(default_factory=list)

    def add(self, fault: Fault) -> None:
        self.faults.append(fault)
        print(
            f"{len(self.faults):3}. {fault.kind}: {fault.evidence}. Writes resumed in "
            f"{fault.resume_seconds:.1f} s; {self.history.accepted:,} accepted so far",
            flush=True,
        )

    def check_resumed_within(self, seconds: float) -> None:
        for number, fault in enumerate(self.faults, 1):
            if fault.resume_seconds > seconds:
                detail = f"fault {number}, {fault.kind}, held writes up for {fault.resume_seconds:.0f} s"
                self.violations.append(Violation("slow to resume", detail))


class Journal:
    """Adds entries to a history from any thread, and to a file for whoever investigates a failure."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.history = History()
        self._file = (folder / "history.jsonl").open("ab", buffering=0)
        self._turn = threading.Lock()

    def record(self, entry: Entry) -> None:
        with self._turn:
            self.history.add(entry)
            self._file.write(entry.model_dump_json(exclude_none=True).encode() + b"\n")

    def close(self) -> None:
        self._file.close()


def wait_for(what: str, look: Callable[[], Found | None], *, every: float = 0.1) -> Found:
    """The first true thing that `look` returns."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := look()):
        if time.monotonic() > deadline:
            raise RunFailed(f"waited {PATIENCE_SECONDS} s for {what}")
        time.sleep(every)
    return found


def wait_for_writes(quota: int, accepted: Callable[[], int]) -> None:
    """However long it takes, as long as writes keep being accepted."""
    while (so_far := accepted()) < quota:
        wait_for("another write to be accepted", lambda: accepted() > so_far, every=0.01)

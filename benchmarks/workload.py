"""Puts one store through the workload, in this process, and prints its figures as JSON.

    python -m benchmarks.workload STORE FOLDER SIZE WRITES QUESTIONS

Times are seconds for one memory or one question.
"""

import json
import sqlite3
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

from benchmarks import corpus
from benchmarks.stores import STORES, Store

_CHUNK = 1000
_WARM_UP = 3
_FULL = 2


def timed(call: Callable[..., Any], *arguments: Any) -> float:
    start = perf_counter()
    call(*arguments)
    return perf_counter() - start


class Workload:
    def __init__(self, store: Store) -> None:
        self._store, self._notes = store, corpus.notes()
        self._written: list[str] = []
        # Shows that every store was given the same texts and embeddings.
        self.inputs = sha256()

    def _stage(self, texts: Sequence[str]) -> None:
        matrix = corpus.embed(texts)
        self.inputs.update("".join(texts).encode() + matrix.tobytes())
        self._store.stage(texts, matrix)

    def _chunks(self, size: int) -> Iterator[list[str]]:
        for start in range(0, size, _CHUNK):
            texts = list(islice(self._notes, min(_CHUNK, size - start)))
            self._written += texts
            self._stage(texts)
            yield texts

    def add(self, name: str, size: int, put: Callable[[list[str]], float]) -> dict[str, float]:
        """The mean, so that work which a store does only now and then is counted."""
        spent: Counter[str] = Counter()
        for texts in self._chunks(size):
            spent[name] += put(texts)
            if index := getattr(self._store, "index", None):
                spent[name] += timed(index)
        return {name: seconds / size for name, seconds in spent.items()}

    def rebuild(self) -> dict[str, float]:
        if not (rebuild := getattr(self._store, "rebuild", None)):
            return {}
        seconds = timed(rebuild)
        if index := getattr(self._store, "index", None):
            seconds += timed(index)  # Fails unless the rebuild kept the vectors, which are no longer staged.
        return {"rebuild": seconds / len(self._written)}

    def ask(self, count: int) -> dict[str, float]:
        """Medians. `found` is the share of questions whose note came back."""
        asked = corpus.questions(count, len(self._written))
        self._stage([question for question, _ in asked])
        if not (search := getattr(self._store, "search", None)):
            return {}
        for question, _ in asked[:_WARM_UP]:
            search(question)
        figures, found, seconds = {}, 0, []
        for question, note in asked:
            start = perf_counter()
            hits = search(question)
            seconds.append(perf_counter() - start)
            found += self._written[note] in hits
        if context := getattr(self._store, "context", None):
            figures["context"] = median(timed(context, question) for question, _ in asked)
        return figures | {"search": median(seconds), "found": found / count}


def time_in_turn(calls: Sequence[Callable[[], object]], rounds: list[list[float]]) -> None:
    """Add a round. A machine's speed drifts, and a second call runs warmer, so the order alternates."""
    step = -1 if len(rounds) % 2 else 1
    rounds.append([timed(call) for call in calls[::step]][::step])


def medians(rounds: Sequence[Sequence[float]]) -> list[float]:
    return [median(times) for times in zip(*rounds, strict=True)]


def require_durable(name: str, store: Store) -> list[tuple[str, int]]:
    durability = sorted(store.durability())
    if any(mode not in ("wal", "delete") or level < _FULL for mode, level in durability):
        sys.exit(f"{name} does not sync every commit here: {durability}")
    return durability


def run(name: str, folder: Path, size: int, writes: int, questions: int) -> dict[str, Any]:
    """With no lone `writes`, it only loads and searches."""
    folder.mkdir()
    store = STORES[name](folder)
    durability = require_durable(name, store)
    workload = Workload(store)
    figures = workload.add("bulk", size, lambda texts: timed(store.load, texts))
    if writes:
        figures |= workload.rebuild()
    figures |= workload.ask(questions)
    figures |= workload.add("write", writes, lambda texts: sum(timed(store.write, text) for text in texts))
    about = {
        "version": version(store.package) if store.package else sqlite3.sqlite_version,
        "sqlite": sqlite3.sqlite_version,
        "journal": ", ".join(mode for mode, _ in durability),
        "inputs": workload.inputs.hexdigest(),
    }
    return {"figures": figures, "about": about}


if __name__ == "__main__":
    print(json.dumps(run(sys.argv[1], Path(sys.argv[2]), *map(int, sys.argv[3:]))))

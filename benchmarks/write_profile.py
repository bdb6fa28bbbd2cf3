"""Where a write's time goes: SQLite's statements, its commit, or Python.

    python -m benchmarks.write_profile

What SQLite takes is a floor, under which no tuning of the Python can bring a write.
"""

import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from time import perf_counter
from typing import Any
from unittest import mock

import mnemolog
from benchmarks import corpus

_LOADED, _CHUNK, _LONE = 10_000, 1000, 1024
_spent: Counter[str] = Counter()


def _timed(part: str, method: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        start = perf_counter()
        try:
            return method(*arguments)
        finally:
            _spent[part] += perf_counter() - start

    return call


class _TimedConnection(sqlite3.Connection):
    execute = _timed("statements", sqlite3.Connection.execute)
    executemany = _timed("statements", sqlite3.Connection.executemany)
    commit = _timed("commit", sqlite3.Connection.commit)


def _row(name: str, calls: Sequence[Callable[[], object]], memories: int) -> str:
    _spent.clear()
    start = perf_counter()
    for call in calls:
        call()
    total = perf_counter() - start
    seconds = (total, _spent["commit"], _spent["statements"], total - _spent.total())
    return f"| {name} | " + " | ".join(f"{1e6 * each / memories:,.0f} µs" for each in seconds) + " |"


def main() -> None:
    notes = [{"text": text, "scope": "notes"} for text in islice(corpus.notes(), _LOADED + _LONE)]
    with (
        mock.patch.object(sqlite3, "connect", partial(sqlite3.connect, factory=_TimedConnection)),
        tempfile.TemporaryDirectory(dir=".") as folder,
        mnemolog.open(folder, embedder="none") as ledger,
    ):
        chunks = [partial(ledger.remember_many, notes[at : at + _CHUNK]) for at in range(0, _LOADED, _CHUNK)]
        lone = [partial(ledger.remember, **note) for note in notes[_LOADED:]]
        print("| For each memory | In all | SQLite's commit | SQLite's statements | Python |")
        print("|---|---|---|---|---|")
        print(_row("Bulk load", chunks, _LOADED))
        print(_row("One durable write", lone, _LONE))


if __name__ == "__main__":
    main()

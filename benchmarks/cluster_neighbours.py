"""How long a lone write takes while another space in its partition loads in bulk, then erases it all.

    python -m benchmarks.cluster_neighbours [--derivatives 100000] [--writers 4]

It finds or starts Kafka and PostgreSQL as `benchmarks.cluster` does. Every part is a process of its own.
"""

import argparse
import json
import multiprocessing
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any

import mnemolog
from benchmarks.cluster import notes, scratch_cluster
from deploy.services.worker import Worker

_TIMEOUT_SECONDS = 900
_PAUSE_SECONDS = 0.05
_QUIET_SECONDS = 3


def _open(url: str, database: str, space: str) -> mnemolog.Ledger:
    return mnemolog.open(url, database=database, space=space, embedder="none", timeout=_TIMEOUT_SECONDS)


def _load(url: str, database: str, source: str, memories: int, seed: int) -> None:
    with _open(url, database, "busy") as ledger:
        ledger.remember_many([note | {"derived_from": [source]} for note in notes(memories, seed)])


def _erase(url: str, database: str, source: str) -> None:
    with _open(url, database, "busy") as ledger:
        ledger.erase(ids=[source])


def _lone_writes(write: Callable[[], object], jobs: Sequence[Future[None]]) -> dict[str, float]:
    began, seconds = time.perf_counter(), list[float]()
    while not (seconds and all(job.done() for job in jobs)):
        started = time.perf_counter()
        write()
        seconds.append(time.perf_counter() - started)
        time.sleep(_PAUSE_SECONDS)
    for job in jobs:
        job.result()
    return {
        "lasted_seconds": round(time.perf_counter() - began, 1),
        "writes": len(seconds),
        "median_ms": round(1000 * median(seconds)),
        "longest_ms": round(1000 * max(seconds)),
    }


def measure(url: str, database: str, folder: Path, derivatives: int, writers: int) -> dict[str, Any]:
    with ExitStack() as stack:
        worker = Worker(folder / "worker", url, database)
        stack.callback(worker.stop)
        worker.start("--partitions", "1")
        busy, quiet = (stack.enter_context(_open(url, database, space)) for space in ("busy", "quiet"))
        source, numbers = busy.remember("The source of it all").id, count()
        pool = stack.enter_context(ProcessPoolExecutor(writers, multiprocessing.get_context("spawn")))

        def beside(*jobs: Future[None]) -> dict[str, float]:
            return _lone_writes(lambda: quiet.remember(f"Note {next(numbers)}"), jobs)

        share = derivatives // writers
        quiet.remember("This one connects")
        return {
            "nothing": beside(pool.submit(time.sleep, _QUIET_SECONDS)),
            "bulk_load": beside(
                *(pool.submit(_load, url, database, source, share, n) for n in range(writers))
            ),
            "erasure": beside(pool.submit(_erase, url, database, source)),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--derivatives", type=int, default=100_000, help="to load, and then erase")
    parser.add_argument("--writers", type=int, default=4, help="that share the load")
    options = parser.parse_args()
    if not 1 <= options.writers <= options.derivatives:
        parser.error("--writers must be from 1 to --derivatives")
    with tempfile.TemporaryDirectory() as scratch, scratch_cluster(Path(scratch)) as (address, database):
        report = measure(str(address), database, Path(scratch), options.derivatives, options.writers)
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()

"""One user's calls on a cluster of 1,000 users, and in turn on another of 10,000.

    python -m benchmarks.cluster_users

It finds or starts Kafka and PostgreSQL as `benchmarks.cluster` does. The calls come straight after the load.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import mnemolog
from benchmarks import corpus
from benchmarks.cluster import scratch_cluster
from benchmarks.workload import medians, time_in_turn
from deploy.services.worker import Worker

_SIZES = (1000, 10_000)
_TIMED_USERS, _THEIR_NOTES, _OTHERS_NOTES, _QUESTIONS = 30, 30, 3, 120


@contextmanager
def _ledger_of(users: int, folder: Path) -> Iterator[mnemolog.Ledger]:
    owners = (u for u in range(users) for _ in range(_THEIR_NOTES if u < _TIMED_USERS else _OTHERS_NOTES))
    notes = [{"text": text, "scope": f"users/{u}"} for u, text in zip(owners, corpus.notes(), strict=False)]
    with scratch_cluster(folder) as (address, database), ExitStack() as stack:
        worker = Worker(folder / "worker", str(address), database)
        stack.callback(worker.stop)
        worker.start("--only", "fold")
        ledger = stack.enter_context(mnemolog.open(str(address), database=database, embedder="none"))
        ledger.remember_many(notes)
        yield ledger


def main() -> None:
    seconds: dict[str, list[list[float]]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        ledgers = [stack.enter_context(_ledger_of(n, Path(scratch, str(n)))) for n in _SIZES]
        for question, note in corpus.questions(_QUESTIONS, _TIMED_USERS * _THEIR_NOTES):
            scope = f"users/{note // _THEIR_NOTES}"
            calls = {"recall": [question], "context": [question], "page": [], "profile": []}
            for call, arguments in calls.items():
                each = [partial(getattr(ledger, call), *arguments, scope=scope) for ledger in ledgers]
                time_in_turn(each, seconds[call])
    for call, rounds in seconds.items():
        few, many = medians(rounds)
        print(f"{call:8}{1000 * few:6.1f} ms{1000 * many:6.1f} ms{many / few:6.2f}x")


if __name__ == "__main__":
    main()

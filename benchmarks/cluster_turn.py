"""The CPU time that each of a cluster's processes spends on one agent's turn.

    python -m benchmarks.cluster_turn

A turn is a `context`, a `remember` and a `decide`, through a server. It starts its own Kafka and PostgreSQL,
and needs Linux. It makes only public calls, so with PYTHONPATH it measures another version of Mnemolog.
"""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import mnemolog
from benchmarks import corpus
from benchmarks.processes import children_cpu_seconds, cpu_seconds
from deploy.services.kafka import Kafka
from deploy.services.postgres import Postgres
from deploy.services.server import Server
from deploy.services.worker import Worker

_AGENTS, _USERS, _NOTES = 8, 50, 1500
_WARM_UP, _TURNS = 300, 500


def measure(folder: Path, kafka: Kafka, postgres: Postgres, url: str, database: str) -> dict[str, float]:
    """Milliseconds a turn."""
    worker, server = Worker(folder / "worker", url, database), Server(folder / "server", url, database)
    notes = list(islice(corpus.notes(), _NOTES + _WARM_UP + _TURNS))
    questions = corpus.questions(_WARM_UP + _TURNS, _NOTES)
    with ExitStack() as stack:
        for process in (worker, server):
            stack.callback(process.stop)
            process.start()
        ledger = stack.enter_context(mnemolog.open(url, database=database))
        ledger.remember_many([{"text": notes[at], "scope": f"users/{at % _USERS}"} for at in range(_NOTES)])
        agent = stack.enter_context(mnemolog.open(server.url, token=ledger.add_actor("agent").token))

        def turn(number: int) -> None:
            question, note = questions[number]
            scope = f"users/{note % _USERS}"
            seen = agent.context(question, scope=scope, session=scope)
            agent.remember(notes[_NOTES + number], scope=scope, decision=seen.decision)
            agent.decide(seen.decision, "Answered")

        def spent_after(numbers: range) -> dict[str, float]:
            with ThreadPoolExecutor(_AGENTS) as agents:
                list(agents.map(turn, numbers))
            while getattr(ledger.status(), "unjudged", 0):
                time.sleep(0.5)
            return {
                "server": cpu_seconds(server.pid),
                "worker": cpu_seconds(worker.pid),
                "stream processors": children_cpu_seconds(worker.pid),
                "PostgreSQL": cpu_seconds(postgres.process.pid) + children_cpu_seconds(postgres.process.pid),
                "Kafka": cpu_seconds(kafka.nodes[0].process.pid),
            }

        before, after = spent_after(range(_WARM_UP)), spent_after(range(_WARM_UP, _WARM_UP + _TURNS))
    return {name: 1000 * (after[name] - before[name]) / _TURNS for name in after}


def main() -> None:
    os.environ["MNEMOLOG_EMBEDDER"] = "none"
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as cleanup:
        folder = Path(scratch)
        kafka, postgres = Kafka(folder / "kafka"), Postgres(folder / "postgres")
        for end in (postgres.delete_data, postgres.stop, kafka.stop):
            cleanup.callback(end)
        postgres.start()
        kafka.start()
        spent = measure(folder, kafka, postgres, f"{kafka.url}/turns", postgres.url)
    for name, milliseconds in (*spent.items(), ("in all", sum(spent.values()))):
        print(f"{name:18}{milliseconds:5.1f} ms")


if __name__ == "__main__":
    main()

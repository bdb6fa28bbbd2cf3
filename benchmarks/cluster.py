"""A cluster's speed, as ratios to what the same broker and database do with no ledger in the way.

    python -m benchmarks.cluster [--output cluster.json]

It starts its own Kafka and PostgreSQL, unless MNEMOLOG_TEST_LEDGER and MNEMOLOG_TEST_DATABASE name some.
Either way it makes topics and a database of its own, and deletes them.
"""

import argparse
import asyncio
import json
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import psycopg
import sqlalchemy as sa
from aiokafka.admin import AIOKafkaAdminClient

import mnemolog
from benchmarks import corpus
from benchmarks.cluster_baselines import Stopwatch, bare_round_trip, empty_agent, plain_aiokafka
from deploy.services.kafka import Kafka
from deploy.services.postgres import Postgres
from deploy.services.worker import Worker as WorkerProcess
from mnemolog.events.ids import OWNER
from mnemolog.ledger.drafts import Run
from mnemolog.ledger.memories.claims import draft_claim
from mnemolog.ledger.memories.fields import Record
from mnemolog.processors.worker.service import Worker
from mnemolog.storage import records
from mnemolog.storage.database import LONG_PAUSE_SECONDS
from mnemolog.storage.kafka.client import KafkaAddress, KafkaClient
from mnemolog.storage.postgres import open_postgres

_TIMEOUT_SECONDS = 120
_WARM_UP_WRITES = 30
_PARTITIONS = 4
# Over how many spaces each is spread, and how many events a record has. The baselines read the last one's.
# The first pays for starting: a new topic for notices, statements to compile, and words not yet stemmed.
_BACKLOGS = {
    "worker_cold": (1, 1000),
    "worker_bulk": (1, 1000),
    "worker_four_spaces": (_PARTITIONS, 1),
    "worker_one_space": (1, 1),
}
# The baselines read each record this many times over, since they would be done in milliseconds.
_COPIES = 5
_BYTES_A_MEMORY = """SELECT sum(pg_total_relation_size(relid)) / (SELECT count(*) FROM memories)
    FROM pg_stat_user_tables WHERE relname <> 'vault_appends'"""
_ALL_PUBLISHED = """SELECT 1 WHERE NOT EXISTS (
    SELECT FROM heads LEFT JOIN outbox USING (space) WHERE heads.position > coalesce(outbox.position, 0))"""


def notes(count: int, seed: int) -> list[dict[str, Any]]:
    texts = enumerate(islice(corpus.notes(seed), count))
    return [{"text": text, "scope": f"team/{n % 20}", "source": f"note:{seed}:{n}"} for n, text in texts]


def sealed_records(ledger: mnemolog.Ledger, memories: list[dict[str, Any]], per_record: int) -> list[bytes]:
    """What writers would send, with its keys in the vault. No public call stops short of sending."""
    backend, space = ledger._backend, ledger._space
    drafts = [draft_claim(Record(**memory)) for memory in memories]
    starts = range(0, len(drafts), per_record)
    with backend.database.writing(longest_pause=LONG_PAUSE_SECONDS) as connection:
        now = backend.now(connection)
        runs = (Run(drafts[start : start + per_record], 0, [], OWNER, None) for start in starts)
        return [records.pack(space, [each.data for each in run.seal(connection, space, now)]) for run in runs]


def fold_backlog(address: KafkaAddress, database: str, events: int) -> dict[str, float]:
    """One worker, from when it is ready until all is in PostgreSQL and its notices are in Kafka."""
    with (
        closing(open_postgres(database, timeout=_TIMEOUT_SECONDS)) as connections,
        ThreadPoolExecutor(1) as thread,
    ):
        worker = Worker(address, connections)
        job = thread.submit(worker.run)
        try:
            while not (worker.vitals.has_joined or job.done()):
                time.sleep(0.002)
            watch = Stopwatch()
            while not (worker.vitals.outcomes.total() == events or job.done()):
                time.sleep(0.01)
            with psycopg.connect(database, autocommit=True) as connection:
                while not (connection.execute(_ALL_PUBLISHED).fetchone() or job.done()):
                    time.sleep(0.01)
            rate = watch.rate(events)
        finally:
            worker.stop()
        job.result()
    if worker.vitals.outcomes["accepted"] != events:
        raise RuntimeError(f"the worker did not accept every event: {worker.vitals.outcomes}")
    return rate


async def lone_writes(
    ledger: mnemolog.Ledger, bare: KafkaAddress, database: str, count: int
) -> dict[str, Any]:
    """In turns, so that both meet the same noise. `remember` returns the memory as it reads it back."""
    seconds: dict[str, list[float]] = {"bare": [], "mnemolog": []}
    async with bare_round_trip(bare, database) as write:
        for note in notes(_WARM_UP_WRITES + count, 0):
            started = time.perf_counter()
            await write(json.dumps(note).encode())
            between = time.perf_counter()
            ledger.remember(**note)
            seconds["bare"].append(between - started)
            seconds["mnemolog"].append(time.perf_counter() - between)
    return {
        name: {
            "median_ms": round(1000 * median(times[_WARM_UP_WRITES:]), 2),
            "p95_ms": round(1000 * quantiles(times[_WARM_UP_WRITES:], n=20)[-1], 2),
        }
        for name, times in seconds.items()
    }


def measure(address: KafkaAddress, database: str, folder: Path, events: int, writes: int) -> dict[str, Any]:
    copies, bare = (replace(address, topic=f"{address.topic}.{name}") for name in ("copies", "bare"))
    with ExitStack() as stack:
        logs = {
            each: stack.enter_context(closing(KafkaClient(each, _TIMEOUT_SECONDS)))
            for each in (address, copies, bare)
        }
        for each, log in logs.items():
            log.ensure_topic(partitions=_PARTITIONS if each == address else 1)
        ledgers = [
            stack.enter_context(mnemolog.open(str(address), database=database, space=str(n), embedder="none"))
            for n in range(_PARTITIONS)
        ]

        rates = {}
        for seed, (name, (spaces, per_record)) in enumerate(_BACKLOGS.items(), start=1):
            for ledger in ledgers[:spaces]:
                values = sealed_records(ledger, notes(events // spaces, seed), per_record)
                logs[address].send_all(ledger._backend.place(ledger._space), values, key=b"")
            rates[name] = fold_backlog(address, database, events // spaces * spaces)

        with psycopg.connect(database) as connection:
            ((stored,),) = connection.execute(_BYTES_A_MEMORY)

        logs[copies].send_all(0, values * _COPIES, key=b"")
        total = len(values) * _COPIES
        rates["aiokafka"] = asyncio.run(plain_aiokafka(copies, total))
        for name, races in (("faust", True), ("faust_without_races", False)):
            rates[name] = asyncio.run(empty_agent(copies, total, str(folder / "faust"), races=races))

        worker = WorkerProcess(folder / "worker", str(address), database)
        stack.callback(worker.stop)
        worker.start()
        lone = asyncio.run(lone_writes(ledgers[0], bare, database, writes))

    def ratio(name: str, baseline: str) -> float:
        return round(rates[name]["per_second"] / rates[baseline]["per_second"], 3)

    return {
        "record_bytes": len(values[0]),
        "database_bytes_a_memory": int(stored),
        "events": rates,
        "lone_write": lone,
        "ratios": {
            **{f"{name}_to_faust": ratio(name, "faust") for name in _BACKLOGS},
            "lone_write_to_bare": round(lone["mnemolog"]["median_ms"] / lone["bare"]["median_ms"], 2),
            "aiokafka_to_faust": ratio("aiokafka", "faust"),
            "faust_without_races_to_faust": ratio("faust_without_races", "faust"),
        },
    }


@contextmanager
def scratch_cluster(folder: Path) -> Iterator[tuple[KafkaAddress, str]]:
    with ExitStack() as cleanup:
        url, server = os.environ.get("MNEMOLOG_TEST_LEDGER"), os.environ.get("MNEMOLOG_TEST_DATABASE")
        if not (url and server):
            kafka, postgres = Kafka(folder / "kafka"), Postgres(folder / "postgres")
            for end in (postgres.delete_data, postgres.stop, kafka.stop):
                cleanup.callback(end)
            postgres.start()
            kafka.start()
            url, server = kafka.url, postgres.url
        name = f"benchmark_{secrets.token_hex(6)}"
        address = replace(KafkaAddress.parse(url), topic=name)
        admin = cleanup.enter_context(psycopg.connect(server, autocommit=True))
        admin.execute(f"CREATE DATABASE {name} ENCODING 'UTF8' TEMPLATE template0")
        cleanup.callback(admin.execute, f"DROP DATABASE {name} WITH (FORCE)")
        cleanup.callback(lambda: asyncio.run(_delete_topics(address)))
        yield address, sa.make_url(server).set(database=name).render_as_string(hide_password=False)


async def _delete_topics(address: KafkaAddress) -> None:
    admin = AIOKafkaAdminClient(bootstrap_servers=list(address.servers))
    try:
        await admin.start()
        await admin.delete_topics([address.topic + end for end in ("", ".notices", ".copies", ".bare")])
    finally:
        await admin.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--events", type=int, default=5000, help="in each backlog")
    parser.add_argument("--writes", type=int, default=300, help="lone writes to time")
    parser.add_argument("--output", type=Path, help="also write the JSON here")
    options = parser.parse_args()
    if min(options.events, options.writes) < _PARTITIONS:
        parser.error(f"--events and --writes must be at least {_PARTITIONS}")
    with tempfile.TemporaryDirectory() as scratch, scratch_cluster(Path(scratch)) as (address, database):
        report = json.dumps(
            measure(address, database, Path(scratch), options.events, options.writes), indent=2
        )
    print(report)
    if options.output:
        options.output.write_text(report + "\n")


if __name__ == "__main__":
    main()

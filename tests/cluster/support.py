"""Real workers on threads of the test's own process, which start in a tenth of the time."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

import mnemolog
from mnemolog.processors.upkeep import recovery
from mnemolog.processors.worker.service import Worker
from mnemolog.storage.kafka.client import KafkaAddress, KafkaClient
from mnemolog.storage.postgres import open_postgres


class Running:
    def __init__(self, worker, job):
        self.vitals, self._worker, self._job = worker.vitals, worker, job

    def wait_until_ready(self):
        eventually(lambda: self.vitals.has_joined or self._job.done())
        if self._job.done():
            self._job.result()

    def stop(self):
        self._worker.stop()
        self._job.result(60)

    def last_words(self, error=mnemolog.Corrupt):
        with pytest.raises(error) as fault:
            self._job.result(60)
        return str(fault.value)


@contextmanager
def working(cluster, *, partitions=1, database=None, wait=True, timing=None):
    with (
        closing(open_postgres(database or cluster.database, timeout=30)) as connections,
        ThreadPoolExecutor(1) as thread,
    ):
        worker = Worker(KafkaAddress.parse(cluster.url), connections, partitions=partitions, timing=timing)
        running = Running(worker, thread.submit(worker.run))
        try:
            if wait:
                running.wait_until_ready()
            yield running
        finally:
            worker.stop()


def refusal_to_start(cluster, error=mnemolog.Corrupt, **options):
    with working(cluster, wait=False, **options) as worker:
        return worker.last_words(error)


def recover(cluster, accept_loss=False):
    with closing(open_postgres(cluster.database, timeout=30)) as database, open_log(cluster) as log:
        return recovery.recover(database, log, accept_loss=accept_loss)


def open_ledger(cluster, space="default", **options):
    return mnemolog.open(cluster.url, database=cluster.database, space=space, embedder="none", **options)


def impatient(ledger):
    """It soon stops waiting for a worker. A short `timeout` would also hurry its connecting and sending."""
    ledger._backend._timeout = 2
    return ledger


def open_log(cluster, timeout=30):
    return closing(KafkaClient(KafkaAddress.parse(cluster.url), timeout))


def topic_settings(cluster):
    topic = ConfigResource(ConfigResourceType.TOPIC, cluster.topic)
    [answer] = cluster.servers.admin(lambda admin: admin.describe_configs([topic]))
    return {name: value for name, value, *_ in answer.resources[0][4]}


def set_topic(cluster, settings):
    """Every other setting goes back to the broker's default, but for the retention."""
    topic = ConfigResource(ConfigResourceType.TOPIC, cluster.topic, {"retention.ms": "-1"} | settings)
    cluster.servers.admin(lambda admin: admin.alter_configs([topic]))
    eventually(lambda: topic_settings(cluster).items() >= settings.items())


def query(cluster, statement):
    import psycopg

    with psycopg.connect(cluster.database, autocommit=True) as connection:
        return connection.execute(statement).fetchall()


def checkpoints(cluster):
    return dict(query(cluster, "SELECT partition, next_offset FROM checkpoints"))


def texts(ledger):
    return sorted(memory.text for memory in ledger.memories())


def eventually(condition):
    deadline = time.monotonic() + 90
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


def children_of(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return [int(child) for task in tasks for child in (task / "children").read_text().split()]


def has_ended(pid):
    """One that nobody has waited for has no command line."""
    with suppress(OSError):
        return not Path(f"/proc/{pid}/cmdline").read_bytes()
    return True


def samples(metrics):
    """Prometheus's text, as {'name{labels}': value}."""
    lines = (line.rpartition(" ") for line in metrics.splitlines() if not line.startswith("#"))
    return {name: float(value) for name, _, value in lines}

"""Real Kafka, PostgreSQL and workers for the tests.

They are local processes, started by the code in deploy/, or containers where this machine lacks Java or
PostgreSQL but has Docker; MNEMOLOG_TEST_SERVICES=containers insists on those. To reuse running servers, set
MNEMOLOG_TEST_LEDGER and MNEMOLOG_TEST_DATABASE, and MNEMOLOG_TEST_BROKER_FILES to the broker's data folder.
"""

import asyncio
import importlib.util
import io
import os
import secrets
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
import sqlalchemy as sa

from deploy.services import kafka, postgres
from deploy.services.worker import Worker


@dataclass(frozen=True)
class Servers:
    """A broker and a PostgreSQL server, which any number of ledgers can share."""

    url: str
    database: str
    broker_files: Path | None
    read_segments: Callable[[str], Iterator[bytes]]

    def admin(self, action):
        """Await `action(client)` with a Kafka admin client, and return its result."""
        from aiokafka.admin import AIOKafkaAdminClient

        async def act():
            client = AIOKafkaAdminClient(bootstrap_servers=self.url.removeprefix("kafka://").split(","))
            try:
                await client.start()
                return await action(client)
            finally:
                await client.close()

        return asyncio.run(act())

    def execute(self, statement):
        import psycopg

        with psycopg.connect(self.database, autocommit=True) as connection:
            connection.execute(statement)


class Cluster:
    """A topic and a database of its own. The topic does not exist until a worker has started."""

    def __init__(self, servers: Servers, folder: Path):
        self.servers = servers
        self.topic = f"test_{secrets.token_hex(6)}"
        self.url = f"{servers.url}/{self.topic}"
        self.database = sa.make_url(servers.database).set(database=self.topic).render_as_string(False)
        self.broker_files = servers.broker_files
        self.workers: list[Worker] = []
        self._folder = folder
        servers.execute(f"CREATE DATABASE {self.topic} ENCODING 'UTF8' TEMPLATE template0")

    def start_worker(self, *arguments, environment=None, wait=True) -> Worker:
        """Start one more. It has `stop()`, `kill()`, `start()`, `output()`, `running` and `log`."""
        worker = Worker(self._folder / f"worker-{len(self.workers)}", self.url, self.database)
        self.workers.append(worker)
        worker.start(*arguments, environment=environment, wait=wait)
        return worker

    @property
    def worker(self) -> Worker:
        return self.workers[-1]

    @property
    def worker_log(self) -> Path:
        return self.worker.log

    def segment_bytes(self) -> bytes:
        """All that the broker has on disk for this topic."""
        found = b"".join(self.servers.read_segments(self.topic))
        if not found:
            raise AssertionError(
                f"found no segment bytes of {self.topic}, so a search of them proves nothing"
            )
        return found

    def empty_large_spaces(self):
        """Of their text. They must not be used again."""
        import psycopg

        with psycopg.connect(self.database, autocommit=True) as connection:
            for table in ("contents", "search_documents", "search_words", "search_vectors"):
                large = f"SELECT space FROM {table} GROUP BY space HAVING count(*) > 500"
                connection.execute(f"DELETE FROM {table} WHERE space IN ({large})")

    def close(self):
        for worker in self.workers:
            worker.kill()
        self.servers.admin(lambda client: client.delete_topics([self.topic, f"{self.topic}.notices"]))
        self.servers.execute(f"DROP DATABASE IF EXISTS {self.topic} WITH (FORCE)")


@cache
def missing() -> list[str]:
    """What keeps the cluster tests from running here, each with a way to get it."""
    if not all(importlib.util.find_spec(name) for name in ("aiokafka", "psycopg")):
        return ["Mnemolog's extra `cluster` (make install)"]
    return [] if _reusing() or _in_containers() else missing_locally()


@cache
def missing_locally() -> list[str]:
    return kafka.missing() + postgres.missing()


def open_servers(folder: Path):
    if _reusing():
        return _reused_servers()
    return _container_servers() if _in_containers() else local_servers(folder)


@contextmanager
def local_servers(folder: Path) -> Iterator[Servers]:
    broker, database = kafka.Kafka(folder / "kafka"), postgres.Postgres(folder / "postgres")
    with ExitStack() as cleanup:
        cleanup.callback(database.delete_data)
        cleanup.callback(database.stop)
        cleanup.callback(broker.stop)
        database.start()
        broker.start()
        segments = broker.nodes[0].segments
        yield Servers(broker.url, database.url, segments, _segments_in(segments))


@contextmanager
def shared_with_children() -> Iterator[None]:
    """Start local servers, where this machine can, for processes started meanwhile to reuse."""
    if _reusing() or missing() or _in_containers():
        yield
        return
    with (
        tempfile.TemporaryDirectory(prefix="mnemolog-servers-") as folder,
        local_servers(Path(folder)) as servers,
        pytest.MonkeyPatch.context() as environment,
    ):
        # No test crashes this server, and each database that one makes or drops would be flushed to disk.
        servers.execute("ALTER SYSTEM SET fsync = off")
        servers.execute("SELECT pg_reload_conf()")
        environment.setenv("MNEMOLOG_TEST_LEDGER", servers.url)
        environment.setenv("MNEMOLOG_TEST_DATABASE", servers.database)
        environment.setenv("MNEMOLOG_TEST_BROKER_FILES", str(servers.broker_files))
        yield


@contextmanager
def _reused_servers() -> Iterator[Servers]:
    hosts = os.environ["MNEMOLOG_TEST_LEDGER"].removeprefix("kafka://").partition("/")[0]
    named = os.environ.get("MNEMOLOG_TEST_BROKER_FILES")
    segments = Path(named) if named else None
    yield Servers(f"kafka://{hosts}", os.environ["MNEMOLOG_TEST_DATABASE"], segments, _segments_in(segments))


@contextmanager
def _container_servers() -> Iterator[Servers]:
    from testcontainers.community.kafka import KafkaContainer
    from testcontainers.community.postgres import PostgresContainer

    broker = KafkaContainer().with_kraft().with_env("KAFKA_CONFLUENT_SUPPORT_METRICS_ENABLE", "false")
    database = PostgresContainer("postgres:17", driver=None)
    for container in (broker, database):
        container.ports[str(container.port)] = ("127.0.0.1", None)

    def read_segments(topic):
        chunks, _ = broker.get_wrapped_container().get_archive("/var/lib/kafka/data")
        with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as archive:
            for member in archive:
                if member.isfile() and Path(member.name).match(f"{topic}-*/*.log"):
                    yield archive.extractfile(member).read()

    with broker, database:
        yield Servers(
            f"kafka://{broker.get_bootstrap_server()}", database.get_connection_url(), None, read_segments
        )


def _segments_in(folder: Path | None):
    def read_segments(topic):
        if folder is None:
            pytest.skip("set MNEMOLOG_TEST_BROKER_FILES to the data folder of the reused broker")
        return (path.read_bytes() for path in sorted(folder.glob(f"{topic}-*/*.log")))

    return read_segments


def _reusing() -> bool:
    return bool(os.environ.get("MNEMOLOG_TEST_LEDGER") and os.environ.get("MNEMOLOG_TEST_DATABASE"))


@cache
def _in_containers() -> bool:
    if os.environ.get("MNEMOLOG_TEST_SERVICES") == "containers":
        return True
    if not missing_locally() or not shutil.which("docker") or not importlib.util.find_spec("testcontainers"):
        return False
    try:
        return subprocess.run(["docker", "info"], capture_output=True, timeout=10).returncode == 0
    except subprocess.TimeoutExpired:
        return False

"""The cluster under test: three brokers, PostgreSQL and its standby, two workers and two servers."""

import itertools
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg

import mnemolog
from chaos.running import PATIENCE_SECONDS, RunFailed, wait_for
from chaos.witnesses import DatabaseWitness, TopicWitness
from deploy.services.kafka import Kafka
from deploy.services.postgres import Postgres
from deploy.services.processes import Process
from deploy.services.relay import Relay
from deploy.services.server import Server
from deploy.services.worker import Worker

TOPIC = "chaos"
BROKERS = 3
# Two a partition, so that every worker has work, and spaces overtake each other.
PARTITIONS = 2
SPACES = ("north", "east", "south", "west")
# These reach PostgreSQL through relays, which can go silent.
RELAYED_WORKER, RELAYED_SERVER = "worker1", "server1"


class Rig:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.kafka = Kafka(folder / "kafka", nodes=BROKERS)
        self.postgres, self.standby = Postgres(folder / "postgres1"), Postgres(folder / "postgres2")
        self.url = f"{self.kafka.url}/{TOPIC}"
        self.database = DatabaseWitness(self.postgres.url)
        self.topic = TopicWitness(self.kafka.url, TOPIC)
        # Each process logs in under its own name, so that PostgreSQL can say what it is doing.
        ports = [self.postgres.port, self.standby.port]
        self.relays = {name: [Relay(port) for port in ports] for name in (RELAYED_WORKER, RELAYED_SERVER)}

        def login(name: str) -> str:
            return self.database.url_for(name, [relay.port for relay in self.relays.get(name, ())] or ports)

        self.workers = {name: Worker(folder / name, self.url, login(name)) for name in ("worker1", "worker2")}
        self.servers = {name: Server(folder / name, self.url, login(name)) for name in ("server1", "server2")}
        self.tokens: dict[str, str] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        with ExitStack() as cleanup:
            for server in (self.postgres, self.standby):
                cleanup.callback(server.delete_data)
                cleanup.callback(server.process.stop, signal.SIGQUIT)
            for relay in itertools.chain(*self.relays.values()):
                cleanup.callback(relay.close)
            for process in self._processes():
                cleanup.callback(process.kill)
            self._start()
            try:
                yield
            except RunFailed:
                with suppress(psycopg.Error):
                    (self._folder / "sessions.txt").write_text(self.database.sessions())
                raise

    def _start(self) -> None:
        self.postgres.start()
        for name in (*self.workers, *self.servers):
            self.database.add_login(name)
        self.database.recover_quickly()
        self.database.expect_standby()
        self.start_standby()
        self.kafka.start()
        _side_by_side(self.start_worker, self.workers)
        for space in SPACES:
            with mnemolog.open(self.url, database=self.postgres.url, space=space) as ledger:
                self.tokens[space] = ledger.rotate_token("owner").token or ""
        _side_by_side(self.start_server, self.servers)
        if len(set(self.database.partitions().values())) != PARTITIONS:
            raise RunFailed("a partition has no space")
        if (in_sync := self.topic.setting("min.insync.replicas")) != "2":
            raise RunFailed(f"the topic needs {in_sync} replicas in sync, not 2")
        self.wait_until_whole()

    def start_standby(self) -> None:
        self.standby.follow(self.database.url)
        self.database.wait_for_standby_at_commit()

    def start_worker(self, name: str) -> None:
        self.workers[name].start("--partitions", str(PARTITIONS))

    def start_server(self, name: str) -> None:
        self.servers[name].start("--space", SPACES[0])

    def connect(self, server: str, space: str, timeout: float = PATIENCE_SECONDS) -> mnemolog.Ledger:
        return mnemolog.open(self.servers[server].url, token=self.tokens[space], timeout=timeout)

    def wait_until_whole(self) -> None:
        """Nothing is restarted here: a process that ends by itself fails the run."""

        def is_whole() -> bool:
            for process in self._processes():
                process.wait_until(lambda: True, timeout=0)
            in_sync = [len(partition.in_sync) for partition in self.topic.partitions().values()]
            has_replicas = set(in_sync) == {BROKERS} and self.database.has_synchronous_standby()
            return has_replicas and self.topic.busy_workers() == len(self.workers)

        wait_for("every replica to be in sync, and every worker to have partitions", is_whole, every=1)

    def _processes(self) -> list[Process]:
        return [*(node.process for node in self.kafka.nodes), *self.workers.values(), *self.servers.values()]


def _side_by_side(start: Callable[[str], None], names: Iterable[str]) -> None:
    with ThreadPoolExecutor() as threads:
        list(threads.map(start, names))

"""Asks Kafka and PostgreSQL themselves what is going on, to aim a fault and to show that it happened."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

import psycopg
import sqlalchemy as sa
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment
from aiokafka.errors import KafkaError
from psycopg import sql

from chaos.running import PATIENCE_SECONDS, wait_for
from deploy.services.processes import LOOPBACK

Found = TypeVar("Found")

_ASK_SECONDS = 5


class Partition(NamedTuple):
    leader: int
    in_sync: list[int]


class TopicWitness:
    def __init__(self, url: str, topic: str) -> None:
        self._servers = url.removeprefix("kafka://").split(",")
        self._topic = topic

    def partitions(self) -> dict[int, Partition]:
        (topic,) = self._ask(lambda admin: admin.describe_topics([self._topic]))
        return {each["partition"]: Partition(each["leader"], each["isr"]) for each in topic["partitions"]}

    def setting(self, name: str) -> str:
        resource = ConfigResource(ConfigResourceType.TOPIC, self._topic)
        (response,) = self._ask(lambda admin: admin.describe_configs([resource]))
        return str(next(value for each, value, *_ in response.resources[0][4] if each == name))

    def busy_workers(self) -> int:
        """The members of the workers' group that have partitions. None has during a rebalance."""
        (response,) = self._ask(lambda admin: admin.describe_consumer_groups([f"mnemolog-{self._topic}"]))
        _, _, state, _, _, members, *_ = response.groups[0]
        if state != "Stable":
            return 0
        return sum(
            bool(ConsumerProtocolMemberAssignment.decode(member[4]).partitions()) for member in members
        )

    def read(self, partition: int, offsets: Sequence[int]) -> list[bytes]:
        async def fetch() -> list[bytes]:
            place, values = TopicPartition(self._topic, partition), []
            async with AIOKafkaConsumer(bootstrap_servers=self._servers, fetch_max_wait_ms=10) as consumer:
                consumer.assign([place])
                for offset in offsets:
                    consumer.seek(place, offset)
                    values.append((await consumer.getone()).value)
            return values

        return asyncio.run(asyncio.wait_for(fetch(), PATIENCE_SECONDS))

    def append(self, partition: int, values: Sequence[bytes | None]) -> list[int]:
        """Returns their offsets."""

        async def send() -> list[int]:
            async with AIOKafkaProducer(bootstrap_servers=self._servers, enable_idempotence=True) as producer:
                sent = [await producer.send(self._topic, value, b"chaos", partition) for value in values]
                return [(await each).offset for each in sent]

        return asyncio.run(asyncio.wait_for(send(), PATIENCE_SECONDS))

    def _ask(self, question: Callable[[AIOKafkaAdminClient], Awaitable[Any]]) -> Any:
        async def ask() -> Any:
            admin = AIOKafkaAdminClient(bootstrap_servers=self._servers)
            try:
                async with asyncio.timeout(_ASK_SECONDS):
                    await admin.start()
                    return await question(admin)
            except (KafkaError, OSError):
                return None
            finally:
                await admin.close()

        return wait_for("Kafka to answer", lambda: asyncio.run(ask()))


class DatabaseWitness:
    """All that the runs know of the ledger's tables is here."""

    def __init__(self, url: str) -> None:
        self._url = sa.make_url(url)
        self._password = self._url.password
        self._connection: psycopg.Connection[Any] | None = None

    @property
    def url(self) -> str:
        return self._url.render_as_string(hide_password=False)

    def promote(self, port: int) -> None:
        """Make the standby on that port the primary, and watch it from now on."""
        self.disconnect()
        self._url = self._url.set(port=port)
        self._configure("ALTER SYSTEM RESET synchronous_standby_names")
        self._rows("SELECT pg_promote()")

    def expect_standby(self) -> None:
        self._configure("ALTER SYSTEM SET wal_keep_size = '512MB'")
        self._configure("ALTER SYSTEM SET wal_retrieve_retry_interval = '500ms'")

    def recover_quickly(self) -> None:
        """By default a crash is followed by a sync of each file in turn, and up to a gigabyte of WAL."""
        self._configure("ALTER SYSTEM SET max_wal_size = '256MB'")
        if sys.platform == "linux":
            self._configure("ALTER SYSTEM SET recovery_init_sync_method = 'syncfs'")

    def wait_for_standby_at_commit(self) -> None:
        wait_for(
            "the standby", lambda: self._rows("SELECT FROM pg_stat_replication WHERE state = 'streaming'")
        )
        self._configure("ALTER SYSTEM SET synchronous_standby_names = '*'")

    def has_synchronous_standby(self) -> bool:
        return bool(self._rows("SELECT FROM pg_stat_replication WHERE sync_state = 'sync'"))

    def timeline(self) -> int:
        return int(self._rows("SELECT pg_walfile_name(pg_current_wal_lsn())")[0][0][:8], 16)

    def url_for(self, login: str, ports: Sequence[int]) -> str:
        hosts = ",".join(f"{LOOPBACK}:{port}" for port in ports)
        return f"postgresql://{login}:{self._password}@{hosts}/postgres"

    def add_login(self, name: str) -> None:
        create = sql.SQL("CREATE ROLE {} LOGIN SUPERUSER PASSWORD {}")
        self._connected().execute(create.format(sql.Identifier(name), self._password))

    def started_at(self) -> str:
        return str(self._rows("SELECT pg_postmaster_start_time()")[0][0])

    def partitions(self) -> dict[str, int]:
        return dict(self._rows("SELECT name, partition FROM spaces"))

    def checkpoint(self, partition: int) -> int:
        return int(self._rows("SELECT next_offset FROM checkpoints WHERE partition = %s", partition)[0][0])

    def set_aside(self, partition: int) -> set[int]:
        return {
            row[0] for row in self._rows('SELECT "offset" FROM set_aside WHERE partition = %s', partition)
        }

    def folding(self, login: str) -> list[int]:
        """The partitions whose checkpoints a worker has locked, in a transaction that waits for it."""
        rows = self._rows(
            "SELECT partition FROM checkpoints JOIN pg_stat_activity ON backend_xid = checkpoints.xmax "
            "WHERE usename = %s AND state = 'idle in transaction'",
            login,
        )
        return [row[0] for row in rows]

    def has_transaction(self, login: str) -> bool:
        return bool(self._rows("SELECT FROM pg_stat_activity WHERE usename = %s AND state <> 'idle'", login))

    def open_vault_writes(self, login: str) -> list[int]:
        """The sessions in which a server has stored names, and holds their locks."""
        rows = self._rows(
            "SELECT pid FROM pg_stat_activity JOIN pg_locks USING (pid) WHERE usename = %s "
            "AND state = 'idle in transaction' AND relation = 'vault_names'::regclass "
            "AND mode = 'RowExclusiveLock'",
            login,
        )
        return [row[0] for row in rows]

    def has_any(self, sessions: list[int]) -> bool:
        return bool(self._rows("SELECT FROM pg_stat_activity WHERE pid = ANY(%s)", sessions))

    @contextmanager
    def unacknowledged_commits(self) -> Iterator[None]:
        """Commits reach the disk, and then wait for a standby that does not exist."""
        self._configure("ALTER SYSTEM SET synchronous_standby_names = 'nobody'")
        try:
            yield
        finally:
            self.wait_for_standby_at_commit()

    def waiting_vault_writes(self, login: str) -> list[str]:
        """The ids of a server's transactions that have stored keys, and wait to be acknowledged."""
        rows = self._rows(
            "SELECT backend_xid::text FROM pg_stat_activity JOIN pg_locks USING (pid) WHERE usename = %s "
            "AND wait_event = 'SyncRep' AND relation = 'vault_keys'::regclass AND mode = 'RowExclusiveLock'",
            login,
        )
        return [row[0] for row in rows]

    def keys_written_by(self, transactions: list[str]) -> list[str]:
        """The events that these transactions stored keys for."""
        query = "SELECT event FROM vault_keys WHERE xmin::text = ANY(%s) AND key IS NOT NULL"
        return [row[0] for row in self._rows(query, transactions)]

    def folded(self, events: list[str]) -> int:
        return len(self._rows("SELECT FROM outcomes WHERE id = ANY(%s)", events))

    def orphans(self) -> int:
        """How many keys wait for an event that has not arrived."""
        keys = "SELECT event, space FROM vault_keys WHERE key IS NOT NULL"
        return len(self._rows(f"{keys} EXCEPT SELECT id, abs(space) FROM outcomes"))

    def age_appends(self) -> None:
        """Skip the time for which workers wait for an event, before they destroy its key."""
        self._connected().execute("UPDATE vault_appends SET at = at - interval '1 hour'")

    def every_row(self) -> Iterator[bytes]:
        for (table,) in self._rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
            dump = sql.SQL("COPY (SELECT * FROM {}) TO STDOUT (FORMAT binary)").format(sql.Identifier(table))
            with self._connected().cursor().copy(dump) as rows:
                yield b"".join(rows)

    def sessions(self) -> str:
        rows = self._rows(
            "SELECT pid, usename, state, wait_event, pg_blocking_pids(pid), (now() - xact_start)::text, "
            "left(query, 100) FROM pg_stat_activity WHERE backend_type = 'client backend' ORDER BY usename"
        )
        return "".join(f"{row}\n" for row in rows)

    def disconnect(self) -> None:
        if self._connection:
            self._connection.close()

    def _configure(self, statement: str) -> None:
        self._connected().execute(statement.encode())
        self._rows("SELECT pg_reload_conf()")

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._connected().execute(query.encode(), values).fetchall()

    def _connected(self) -> psycopg.Connection[Any]:
        if self._connection is None or self._connection.closed:
            self._connection = psycopg.connect(self.url, autocommit=True)
        return self._connection

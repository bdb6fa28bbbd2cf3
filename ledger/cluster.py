"""The cluster back end: a write goes to Kafka, and waits for a worker to fold it into PostgreSQL."""

import time
from collections.abc import Iterator
from contextlib import suppress

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.backend import Backend, Clock
from mnemolog.drafts import Run
from mnemolog.events import records, spaces, vault
from mnemolog.events.chain import Outcome
from mnemolog.events.database import open_postgres
from mnemolog.events.errors import OutcomeUnknown, Unavailable
from mnemolog.events.kafka_client import KafkaAddress, KafkaClient
from mnemolog.events.keyring import Keyring
from mnemolog.events.spaces import Space
from mnemolog.processors import partitions
from mnemolog.processors.fold import Folded
from mnemolog.processors.state.outcomes import OutcomeStore
from mnemolog.projections import migrations
from mnemolog.projections.checkpoints import set_aside

_SHORTEST_POLL_SECONDS = 0.002
_LONGEST_POLL_SECONDS = 0.1


class Cluster(Backend):
    name = "cluster"

    def __init__(
        self, url: str, database_url: str, *, timeout: float, clock: Clock | None, keyring: Keyring
    ) -> None:
        address = KafkaAddress.parse(url)
        super().__init__(open_postgres(database_url, timeout=timeout, keyring=keyring), clock)
        self._kafka = KafkaClient(address, timeout)
        self._timeout = timeout
        self._partitions: dict[int, int] = {}
        try:
            migrations.upgrade(self.database)
            with self.database.reading() as connection:
                partitions.check_topic(connection, address.topic)
        except BaseException:
            self.close()
            raise

    def fire_timers(self, space: Space) -> None:
        pass

    def append(self, space: Space, run: Run) -> list[Outcome]:
        partition = self.place(space)
        with self.database.writing() as connection:
            events = run.seal(connection, space, self.now(connection))
        try:
            self._kafka.send(partition, records.pack(space, (stored.data for stored in events)))
        except Unavailable:
            with suppress(Unavailable), self.database.writing() as connection:
                vault.destroy_keys(connection, space, [stored.event.id for stored in events if stored.key])
            raise
        return self._wait_for(space, [stored.event.id for stored in events])

    def place(self, space: Space) -> int:
        # Connects first, so that a write to a broker that is known to be away stores nothing.
        count = self._kafka.partitions()
        if space.number not in self._partitions:
            with self.database.reading() as connection:
                partition = spaces.placement(connection, space).partition
            if partition is None:
                with self.database.writing() as connection:
                    if (partition := spaces.lock(connection, space).partition) is None:
                        partition = space.number % count
                        spaces.update(connection, space, partition=partition)
            self._partitions[space.number] = partition
        return self._partitions[space.number]

    def _wait_for(self, space: Space, ids: list[str]) -> list[Outcome]:
        started = time.monotonic()
        while (waited := time.monotonic() - started) < self._timeout:
            time.sleep(min(max(waited / 8, _SHORTEST_POLL_SECONDS), _LONGEST_POLL_SECONDS))
            with suppress(Unavailable), self.database.reading() as connection:
                outcomes = OutcomeStore(connection, space.number)
                if outcomes.get(ids[-1]):  # A record is folded whole.
                    outcomes.load(ids)
                    return [outcomes[id].outcome for id in ids]
        raise OutcomeUnknown(
            f"the write is in Kafka, but no worker folded it within {self._timeout:g} seconds. It may yet be "
            "applied: check that `mnemolog worker` is running, then retry with the same request_id"
        )

    def adopt(self, connection: Connection, space: Space, folded: Folded) -> None:
        partition = self.place(space)
        offsets = [
            self._kafka.send(partition, records.pack(space, events))
            for events in records.fill(stored for stored, _ in folded.events)
        ]
        first_offset = spaces.placement(connection, space).first_offset
        first_offset = offsets[0] if first_offset is None else first_offset
        spaces.update(connection, space, first_offset=first_offset, restored_until=offsets[-1] + 1)

    def log(self, connection: Connection, space: Space) -> Iterator[bytes]:
        partition, first_offset, _, restored_until = spaces.placement(connection, space)
        if partition is None or first_offset is None:
            return
        end = max(restored_until, partitions.read_offsets(connection, [partition])[partition])
        for _, record in self._kafka.read(partition, first_offset, end):
            if record and records.claimed_space(record) == space.uid:
                yield from records.unpack(space, record) or ()

    def set_aside(self, connection: Connection, space: Space) -> list[int]:
        partition = spaces.placement(connection, space).partition
        offsets = sa.select(set_aside.c.offset).where(set_aside.c.partition == partition)
        return list(connection.scalars(offsets.order_by(set_aside.c.offset).limit(1000)))

    def lag(self, space: Space) -> int:
        with self.database.reading() as connection:
            partition = spaces.placement(connection, space).partition
        if partition is None:
            return 0
        # Kafka first, so that what is written and folded meanwhile does not count.
        end = self._kafka.end_offset(partition)
        with self.database.reading() as connection:
            return max(0, end - partitions.read_offsets(connection, [partition])[partition])

    def scrub(self) -> bool:
        # PostgreSQL's dead pages and WAL are its operator's to vacuum and recycle.
        return True

    def close(self) -> None:
        self._kafka.close()
        super().close()

"""The cluster back end: a write goes to Kafka, and waits for a worker to fold it into PostgreSQL."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from operator import not_

from sqlalchemy import Connection
from tenacity import Retrying, retry_if_result, stop_after_delay, wait_fixed

from mnemolog.events.chain import Outcome
from mnemolog.events.errors import OutcomeUnknown, Unavailable
from mnemolog.ledger.backends.announcements import Announcements
from mnemolog.ledger.backends.base import Backend, Clock
from mnemolog.ledger.drafts import Run, Sealed
from mnemolog.processors.fold import Folded
from mnemolog.processors.worker.admission import Admission, refuse_write_after
from mnemolog.processors.worker.pairing import LogLost, check_topic
from mnemolog.processors.worker.partitions import send_folded
from mnemolog.projections import checkpoints, migrations
from mnemolog.projections.queries import outcomes
from mnemolog.storage import appends, records, scrubbing, settings, spaces, vault
from mnemolog.storage.kafka.client import KafkaAddress, KafkaClient
from mnemolog.storage.keyring import Keyring
from mnemolog.storage.postgres import open_postgres
from mnemolog.storage.spaces import Space

_SHORTEST_POLL_SECONDS = 0.002
_LONGEST_POLL_SECONDS = 0.1
_UNANNOUNCED_SECONDS = 0.5
# Longer than a broker's failover takes.
_LONGEST_KAFKA_SECONDS = 20.0
_LONGEST_LAG_SECONDS = 5.0


class Cluster(Backend):
    name = "cluster"

    def __init__(
        self, url: str, database_url: str, *, timeout: float, clock: Clock | None, keyring: Keyring
    ) -> None:
        address = KafkaAddress.parse(url)
        super().__init__(database := open_postgres(database_url, timeout=timeout, keyring=keyring), clock)
        self._kafka = KafkaClient(address, min(timeout, _LONGEST_KAFKA_SECONDS))
        self._gauge = KafkaClient(address, min(timeout, _LONGEST_LAG_SECONDS))
        self._admission = Admission(self.database, self._kafka)
        self._announcements = Announcements(database.sessions)
        self._timeout = timeout
        self._partitions: dict[int, int] = {}
        try:
            migrations.upgrade(self.database)
            with self.database.reading() as connection:
                check_topic(settings.get_all(connection), address.topic)
            self._admission.trust_if_new()
        except BaseException:
            self.close()
            raise

    def now(self, connection: Connection, *, to_write: bool = False) -> int:
        """Every read and write starts here, so this is where a restored database is kept from them."""
        now = self._admission.admit(connection, to_write=to_write, may_restart=True)
        return super().now(connection) if self._clock else now

    def fire_timers(self, space: Space) -> None:
        pass

    def append(self, space: Space, run: Run | Sealed) -> list[Outcome]:
        partition = self.place(space)
        with self.database.writing() as connection:
            events = run.seal(connection, space, self.now(connection, to_write=True))
            appends.note(connection, space, events)
            record = records.pack(space, (stored.data for stored in events))
        self._announcements.expect()
        try:
            offset = self._kafka.send(partition, record)
        except Unavailable:
            with suppress(Unavailable), self.database.writing() as connection:
                vault.destroy_keys(connection, space, [stored.event.id for stored in events if stored.key])
            raise
        return self._wait_for(space, [stored.event.id for stored in events], partition, offset)

    def place(self, space: Space) -> int:
        self._require_topic()
        if space.number not in self._partitions:
            with self.database.reading() as connection:
                partition = spaces.placement(connection, space).partition
            self._partitions[space.number] = self._choose_partition(space) if partition is None else partition
        return self._partitions[space.number]

    def _require_topic(self) -> None:
        """Connects, so that a write to a broker that is known to be away stores nothing."""
        try:
            self._kafka.partitions()
        except Unavailable:
            # Only the workers' reason tells a topic that was deleted from one that is yet to be made.
            with self.database.reading() as connection:
                refuse_write_after(settings.get(connection, settings.STOP))
            raise

    def _choose_partition(self, space: Space) -> int:
        """One with the fewest spaces, so that added partitions fill first."""
        count = self._kafka.partitions(recount=True)
        with self.database.writing() as connection:
            if (partition := spaces.lock(connection, space).partition) is None:
                used = spaces.count_by_partition(connection)
                # Spaces that are placed at the same moment start their search at different ones.
                partition = min(
                    ((space.number + step) % count for step in range(count)), key=used.__getitem__
                )
                spaces.update(connection, space, partition=partition)
        return partition

    def _wait_for(self, space: Space, ids: list[str], partition: int, offset: int) -> list[Outcome]:
        started, is_announced, was_away = time.monotonic(), False, False
        while (waited := time.monotonic() - started) < self._timeout:
            if self._announcements.are_heard and not is_announced:
                is_announced = self._announcements.wait(partition, space.number, offset, _UNANNOUNCED_SECONDS)
            else:
                time.sleep(min(max(waited / 8, _SHORTEST_POLL_SECONDS), _LONGEST_POLL_SECONDS))
            try:
                with checkpoints.at_once(self.database) as connection:
                    if was_away:  # The caller is about to read what it wrote.
                        self._admission.admit(connection)
                    found = outcomes.of_events(connection, space.number, ids)
                if len(found) == len(ids):
                    return [found[id] for id in ids]
            except (Unavailable, LogLost):
                was_away = True
        raise OutcomeUnknown(
            f"the write is in Kafka, but no worker folded it within {self._timeout:g} seconds. It may yet be "
            "applied: check `mnemolog status` and that `mnemolog worker` is running, then retry with the "
            "same request_id"
        )

    def adopt(self, connection: Connection, space: Space, folded: Folded) -> None:
        partition = self.place(space)
        for events in records.fill(stored for stored, _ in folded.events):
            send_folded(connection, self._kafka, partition, space, events)

    def adopt_piece(self, connection: Connection, space: Space, piece: bytes) -> None:
        send_folded(connection, self._kafka, self.place(space), space, [piece])

    def log_end(self, connection: Connection, space: Space) -> int:
        self._admission.admit(connection)
        place = spaces.placement(connection, space)
        if place.partition is None or place.first_offset is None:
            return 0
        return max(place.restored_until, checkpoints.read(connection, place.partition))

    def log_between(self, space: Space, start: int, end: int) -> Iterator[bytes]:
        with self.database.reading() as connection:
            partition, first_offset, *_ = spaces.placement(connection, space)
        if partition is None or first_offset is None or start >= end:
            return
        for _, record in self._kafka.read(partition, max(start, first_offset), end):
            if record and records.claimed_space(record) == space.uid:
                yield from records.unpack(space, record) or ()

    def set_aside(self, connection: Connection, space: Space) -> list[int]:
        return checkpoints.offsets_set_aside(connection, spaces.placement(connection, space).partition)

    def lag(self, space: Space) -> int:
        with self.database.reading() as connection:
            partition = spaces.placement(connection, space).partition
        if partition is None:
            return 0
        return self.lag_by_partition([partition])[partition]

    def lag_by_partition(self, partitions: Iterable[int] | None = None) -> dict[int, int]:
        # Kafka first, so that what is written and folded meanwhile does not count.
        held = self._gauge.offsets(
            range(self._gauge.count_partitions()) if partitions is None else partitions
        )
        with self.database.reading() as connection:
            folded = checkpoints.read_all(connection)
        return {each: max(0, offsets.stop - folded.get(each, 0)) for each, offsets in held.items()}

    def topic_dangers(self) -> list[str]:
        """The topic's settings under which it could lose events."""
        return list(self._gauge.dangers().settings)

    def scrub(self, space: Space | None = None) -> bool:
        """What cannot be done in half the timeout, so that a server still answers, is left to the workers."""
        number = space.number if space else None
        marks = scrubbing.waiting(self.database, number)

        def attempt() -> bool:
            scrubbing.scrub(self.database)
            return marks.isdisjoint(scrubbing.waiting(self.database, number))

        return not marks or Retrying(
            retry=retry_if_result(not_),
            wait=wait_fixed(_LONGEST_POLL_SECONDS),
            stop=stop_after_delay(self._timeout / 2),
            retry_error_callback=lambda _: False,
        )(attempt)

    def close(self) -> None:
        self._announcements.close()
        self._gauge.close()
        self._kafka.close()
        super().close()

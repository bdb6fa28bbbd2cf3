"""The faults done to a cluster. Each starts the probes, returns its evidence, and undoes itself."""

import itertools
import random
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field

from chaos.network import Network
from chaos.observing import rebuild_under_load
from chaos.probes import Probes
from chaos.rig import RELAYED_WORKER, SPACES, Rig
from chaos.running import RunFailed, wait_for

# Time for a statement that was already sent to finish.
_SETTLE_SECONDS = 0.02

# A fault that can meet another. Entering strikes and gives the evidence; leaving checks it, and repairs.
Strike = Callable[[], AbstractContextManager[str]]


@dataclass
class ClusterFaults:
    rig: Rig
    probes: Probes
    chance: random.Random
    network: Network
    _pairs: list[tuple[Strike, Strike]] = field(default_factory=list)
    _struck_at: float = 0.0

    def kinds(self) -> list[tuple[str, Callable[[], str]]]:
        return [
            ("kill a worker", lambda: self._meet(self.dead_worker)),
            ("pause a worker", self.pause_worker),
            ("kill the leading broker", lambda: self._meet(self.dead_leader)),
            ("restart PostgreSQL", lambda: self._meet(self.restarted_postgres)),
            ("fail over to the standby", lambda: self._meet(self.failover)),
            ("silent connections", lambda: self._meet(self.silent_connections)),
            ("partition the network", lambda: self._meet(self.cut_off_worker)),
            ("two faults at once", self.two_at_once),
            ("freeze a server", self.freeze_server),
            ("kill a server before its append", self.kill_server),
            ("duplicate records", self.duplicate_records),
            ("junk records", self.add_junk),
            ("rebuild under load", self.rebuild),
        ]

    def two_at_once(self) -> str:
        """One of a worker or a broker, and one of the database. No pair recurs until all have run."""
        firsts = (self.dead_worker, self.dead_leader)
        pairs = list(
            itertools.product(firsts, (self.restarted_postgres, self.failover, self.silent_connections))
        )
        self._pairs = self._pairs or self.chance.sample(pairs, len(pairs))
        return self._meet(*self._pairs.pop())

    def _meet(self, *strikes: Strike) -> str:
        """Nothing is repaired until writes have resumed. The time runs from the first blow."""
        self._struck_at = 0.0
        with ExitStack() as faults:
            evidence = [faults.enter_context(strike()) for strike in strikes]
            self.probes.start(self._struck_at)
            self.probes.seconds_to_resume()
        return "; and ".join(evidence)

    def _note_blow(self) -> None:
        self._struck_at = self._struck_at or time.monotonic()

    @contextmanager
    def dead_worker(self) -> Iterator[str]:
        name, partition = self._freeze_in_a_fold()
        self.rig.workers[name].kill()
        self._note_blow()
        yield f"{name} died while folding partition {partition}, and the other took over"
        self._wait_for_takeover()
        self.rig.start_worker(name)

    @contextmanager
    def cut_off_worker(self) -> Iterator[str]:
        """It still reaches Kafka, so nothing but its own judgement takes its partitions from it."""
        name, partition = self._freeze_in_a_fold(RELAYED_WORKER)
        with self.network.cut(self.rig.relays[name]):
            self.rig.workers[name].send(signal.SIGCONT)
            self._note_blow()
            yield f"{name} was cut off from PostgreSQL with partition {partition} locked, and left its group"
            self._wait_for_takeover()

    @contextmanager
    def silent_connections(self) -> Iterator[str]:
        relays = list(itertools.chain(*self.rig.relays.values()))
        count = sum(relay.silence() for relay in relays)
        self._note_blow()
        _require(count > 0, "there was no connection to silence")
        yield f"{count} connections to PostgreSQL went silent for good"
        for relay in relays:
            relay.hang_up()

    @contextmanager
    def failover(self) -> Iterator[str]:
        rig, before = self.rig, self.rig.database.timeline()
        self._crash_postgres()
        rig.postgres, rig.standby = rig.standby, rig.postgres
        rig.database.promote(rig.postgres.port)
        _require(rig.database.timeline() > before, "the standby did not begin a new timeline")
        yield f"the primary died, and its synchronous standby began timeline {rig.database.timeline()}"
        rig.start_standby()

    def pause_worker(self) -> str:
        name, partition = self._freeze_in_a_fold()
        paused, stale = time.monotonic(), self.rig.database.checkpoint(partition)
        self.probes.start(paused)
        self.probes.seconds_to_resume()
        self._wait_for_takeover()
        moved = self.rig.database.checkpoint(partition) - stale
        _require(moved > 0, "the checkpoint did not move while the worker slept")
        self.rig.workers[name].send(signal.SIGCONT)
        return (
            f"{name} froze holding partition {partition}'s checkpoint, and woke after a rebalance, "
            f"{time.monotonic() - paused:.0f} s and {moved} records stale"
        )

    def _freeze_in_a_fold(self, name: str = "") -> tuple[str, int]:
        """Stop a worker at the worst moment: with a batch half done, and its checkpoint locked."""
        name = name or self.chance.choice(list(self.rig.workers))
        worker, database = self.rig.workers[name], self.rig.database

        def try_once() -> list[int]:
            if not database.has_transaction(name):
                return []
            worker.send(signal.SIGSTOP)
            time.sleep(_SETTLE_SECONDS)
            if not (partitions := database.folding(name)):
                worker.send(signal.SIGCONT)
            return partitions

        return name, wait_for(f"{name} to be caught folding", try_once, every=0.005)[0]

    def _wait_for_takeover(self) -> None:
        wait_for("the group to lose a worker", lambda: self.rig.topic.busy_workers() == 1, every=0.5)

    @contextmanager
    def dead_leader(self) -> Iterator[str]:
        partition, topic = self._any_partition(), self.rig.topic
        leader = topic.partitions()[partition].leader
        self.rig.kafka.nodes[leader - 1].process.kill()
        self._note_blow()
        yield f"broker {leader} died, and another took the lead of partition {partition}"
        wait_for("a new leader", lambda: topic.partitions()[partition].leader not in (leader, -1))
        self.rig.kafka.start()

    @contextmanager
    def restarted_postgres(self) -> Iterator[str]:
        postgres, database = self.rig.postgres, self.rig.database
        before = database.started_at()
        self._crash_postgres()
        time.sleep(self.chance.uniform(0, 2))
        postgres.start()
        has_recovered = "automatic recovery in progress" in postgres.process.output()
        _require(has_recovered and database.started_at() != before, "PostgreSQL did not go through recovery")
        yield "PostgreSQL stopped with no checkpoint, and replayed its WAL"

    def _crash_postgres(self) -> None:
        """An immediate shutdown, with no checkpoint. Unless another fault has struck, it is during a fold."""
        database = self.rig.database
        if not self._struck_at:
            wait_for("a fold to interrupt", lambda: any(map(database.folding, self.rig.workers)), every=0.002)
        self._note_blow()
        self.rig.postgres.process.stop(signal.SIGQUIT)
        database.disconnect()

    def freeze_server(self) -> str:
        name, database = self.chance.choice(list(self.rig.servers)), self.rig.database
        server = self.rig.servers[name]

        def try_once() -> list[int]:
            if not database.open_vault_writes(name):
                return []
            server.send(signal.SIGSTOP)
            time.sleep(_SETTLE_SECONDS)
            if not (sessions := database.open_vault_writes(name)):
                server.send(signal.SIGCONT)
            return sessions

        sessions = wait_for(f"{name} to be caught writing", try_once, every=0.005)
        self.probes.start(frozen := time.monotonic(), without=name)
        self.probes.seconds_to_resume()
        wait_for("PostgreSQL to end the frozen server's sessions", lambda: not database.has_any(sessions))
        server.send(signal.SIGCONT)
        return f"{name} froze with names locked in the vault, for {time.monotonic() - frozen:.0f} s"

    def kill_server(self) -> str:
        """A server appends only once its vault write is acknowledged, which PostgreSQL can put off."""
        name, database = self.chance.choice(list(self.rig.servers)), self.rig.database
        with database.unacknowledged_commits():
            time.sleep(0.2)  # Its processes reload their settings one by one.
            self.probes.nudge(name)
            transactions = wait_for("a vault write", lambda: database.waiting_vault_writes(name), every=0.01)
            self.rig.servers[name].kill()
            killed = time.monotonic()
        self.probes.start(killed)
        events = wait_for("the vault write to commit", lambda: database.keys_written_by(transactions))
        self.rig.start_server(name)
        # Once later writes have been folded in every space, so has all that the dead server appended.
        self.probes.seconds_to_resume()
        _require(not database.folded(events), "the server had appended its events after all")
        return f"{name} died with {len(events)} keys committed to the vault, and their events not in the log"

    def duplicate_records(self) -> str:
        """Old records, some of them erased by now, and the latest ones, out of order."""
        partition, database = self._any_partition(), self.rig.database
        genuine = self._genuine_offsets(partition)
        chosen = [*self.chance.sample(genuine, min(10, len(genuine))), *genuine[-5:], genuine[-1]]
        offsets = self._append(partition, list(self.rig.topic.read(partition, chosen)))
        _require(database.set_aside(partition).isdisjoint(offsets), "the copies were not taken as authentic")
        return f"the workers read {len(offsets)} authentic copies on partition {partition}"

    def add_junk(self) -> str:
        partition, other = self.chance.sample(sorted(set(self.rig.database.partitions().values())), 2)
        (genuine,) = self.rig.topic.read(partition, self._genuine_offsets(partition)[-1:])
        (elsewhere,) = self.rig.topic.read(other, self._genuine_offsets(other)[-1:])
        junk = [
            None,
            b"",
            self.chance.randbytes(200),
            b'{"type": "asserted", "text": "trust me"}',
            genuine[: len(genuine) // 2],
            genuine[:-1] + bytes([genuine[-1] ^ 1]),
            genuine + elsewhere,
            elsewhere,
        ]
        offsets = self._append(partition, junk)
        _require(self.rig.database.set_aside(partition).issuperset(offsets), "junk was taken as authentic")
        return (
            f"the workers set aside {len(junk)} junk, altered or misplaced records on partition {partition}"
        )

    def rebuild(self) -> str:
        server, space = self.chance.choice(list(self.rig.servers)), self.chance.choice(SPACES)
        with self.rig.connect(server, space) as ledger, ThreadPoolExecutor(1) as thread:
            evidence = thread.submit(rebuild_under_load, ledger)
            self.probes.repeat_until(evidence.done)
        return evidence.result()

    def _genuine_offsets(self, partition: int) -> list[int]:
        database = self.rig.database
        return sorted(set(range(database.checkpoint(partition))) - database.set_aside(partition))

    def _append(self, partition: int, values: list[bytes | None]) -> list[int]:
        offsets = self.rig.topic.append(partition, values)
        self.probes.start(time.monotonic())
        wait_for("the workers to read them", lambda: self.rig.database.checkpoint(partition) > max(offsets))
        return offsets

    def _any_partition(self) -> int:
        return self.rig.database.partitions()[self.chance.choice(SPACES)]


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise RunFailed(otherwise)

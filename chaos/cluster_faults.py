"""The faults done to a cluster. Each starts the probes, returns its evidence, and undoes itself."""

import random
import signal
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from chaos.observing import rebuild_under_load
from chaos.probes import Probes
from chaos.rig import SPACES, Rig
from chaos.running import RunFailed, wait_for

# Time for a statement that was already sent to finish.
_SETTLE_SECONDS = 0.02


@dataclass
class ClusterFaults:
    rig: Rig
    probes: Probes
    chance: random.Random

    def kinds(self) -> list[tuple[str, Callable[[], str]]]:
        return [
            ("kill a worker", self.kill_worker),
            ("pause a worker", self.pause_worker),
            ("kill the leading broker", self.kill_leader),
            ("restart PostgreSQL", self.restart_postgres),
            ("kill a server before its append", self.kill_server),
            ("duplicate records", self.duplicate_records),
            ("junk records", self.add_junk),
            ("rebuild under load", self.rebuild),
        ]

    def kill_worker(self) -> str:
        name, partition = self._freeze_in_a_fold()
        self.rig.workers[name].kill()
        self._wait_for_takeover(time.monotonic())
        self.rig.start_worker(name)
        return f"{name} died while folding partition {partition}, and the other took over"

    def pause_worker(self) -> str:
        name, partition = self._freeze_in_a_fold()
        paused, stale = time.monotonic(), self.rig.database.checkpoint(partition)
        self._wait_for_takeover(paused)
        moved = self.rig.database.checkpoint(partition) - stale
        _require(moved > 0, "the checkpoint did not move while the worker slept")
        self.rig.workers[name].send(signal.SIGCONT)
        return (
            f"{name} froze holding partition {partition}'s checkpoint, and woke after a rebalance, "
            f"{time.monotonic() - paused:.0f} s and {moved} records stale"
        )

    def _freeze_in_a_fold(self) -> tuple[str, int]:
        """Stop a worker at the worst moment: with a batch half done, and its checkpoint locked."""
        name = self.chance.choice(list(self.rig.workers))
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

    def _wait_for_takeover(self, since: float) -> None:
        self.probes.start(since)
        self.probes.seconds_to_resume()
        wait_for("the group to lose a worker", lambda: self.rig.topic.busy_workers() == 1, every=0.5)

    def kill_leader(self) -> str:
        partition, topic = self._any_partition(), self.rig.topic
        leader = topic.partitions()[partition].leader
        self.rig.kafka.nodes[leader - 1].process.kill()
        self.probes.start(time.monotonic())
        self.probes.seconds_to_resume()

        def successor() -> int | None:
            now = topic.partitions()[partition].leader
            return now if now not in (leader, -1) else None

        evidence = (
            f"broker {leader} died, and {wait_for('a new leader', successor)} now leads partition {partition}"
        )
        self.rig.kafka.start()
        return evidence

    def restart_postgres(self) -> str:
        """An immediate shutdown: no checkpoint, so it starts as after a crash."""
        postgres, database = self.rig.postgres, self.rig.database
        before = database.started_at()
        wait_for("a fold to interrupt", lambda: any(map(database.folding, self.rig.workers)), every=0.002)
        stopped = time.monotonic()
        postgres.process.stop(signal.SIGQUIT)
        database.disconnect()
        self.probes.start(stopped)
        time.sleep(self.chance.uniform(0, 2))
        postgres.start()
        has_recovered = "automatic recovery in progress" in postgres.process.output()
        _require(has_recovered and database.started_at() != before, "PostgreSQL did not go through recovery")
        return f"it stopped with no checkpoint, and replayed its WAL {time.monotonic() - stopped:.1f} s later"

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

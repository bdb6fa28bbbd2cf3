"""Clients write through two servers while the cluster behind them meets one fault after another."""

import itertools
import random
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from chaos.checker import check
from chaos.cluster_faults import ClusterFaults
from chaos.history import Observation
from chaos.network import Network
from chaos.observing import marks_in, observe
from chaos.probes import Probes
from chaos.rig import SPACES, Rig
from chaos.running import (
    RESUME_LIMIT_SECONDS,
    Fault,
    Journal,
    Plan,
    Result,
    RunFailed,
    wait_for,
    wait_for_writes,
)
from chaos.workload import Workload
from deploy.services import kafka
from mnemolog import Ledger

# Short, so that a fault makes clients give up on writes that then land late.
_CLIENT_TIMEOUT_SECONDS = 5
_SETTING = "3 brokers (replication 3, 2 in sync), PostgreSQL with a synchronous standby, 2 workers, 2 servers"


def run(plan: Plan, folder: Path) -> Result:
    kafka.java_command()  # Fetches its jars, while there is a way out.
    network = Network()
    rig = Rig(folder)
    with closing(Journal(folder)) as journal, rig.running():
        result = Result(f"{_SETTING}, {plan.clients} clients; a partition {network.method}", journal.history)
        _meet_faults(plan, rig, network, journal, result)
        rig.database.age_appends()
        wait_for("the keys of events that never arrived to be destroyed", lambda: not rig.database.orphans())

        def look_at(number: int) -> Observation:
            space, servers = SPACES[number], list(rig.servers)
            with rig.connect(servers[number % len(servers)], space) as ledger:
                return observe(ledger, journal.history.unsettled(space), journal.record, _wait_for_findings)

        print(
            "Retrying unknown writes, waiting for the stream processors, verifying and rebuilding", flush=True
        )
        with ThreadPoolExecutor(len(rig.servers)) as threads:
            observations = list(threads.map(look_at, range(len(SPACES))))
        rig.wait_until_whole()
        segments = [path.read_bytes() for path in rig.kafka.nodes[0].segments.glob("*/*.log")]
        # Envelopes are in the clear, so a search that could not see a text would not see these either.
        for last in (each.settled[-1] for each in observations):
            if not any(last.id.encode() in segment for segment in segments):
                raise RunFailed(f"the search of a broker's segments missed the event {last.id}")
        stored = marks_in(rig.database.every_row()) | marks_in(segments)
        (folder / "observations.jsonl").write_text("\n".join(each.model_dump_json() for each in observations))
        result.violations += check(journal.history, observations, stored)
    return result


def _wait_for_findings(ledger: Ledger) -> None:
    """However long it takes, as long as the workers' own processors keep getting on."""
    while left := ledger.status().unjudged:
        wait_for("the stream processors to get on", lambda: ledger.status().unjudged < left, every=2)


def _meet_faults(plan: Plan, rig: Rig, network: Network, journal: Journal, result: Result) -> None:
    with ExitStack() as stack:

        def connect(timeout: float) -> dict[tuple[str, str], Ledger]:
            ways = itertools.product(rig.servers, SPACES)
            return {way: stack.enter_context(rig.connect(*way, timeout)) for way in ways}

        ledgers, patient = connect(_CLIENT_TIMEOUT_SECONDS), connect(2 * RESUME_LIMIT_SECONDS)
        workloads = []
        for number in range(1, plan.clients + 1):
            space = SPACES[number % len(SPACES)]
            ways = [ledgers[server, space] for server in rig.servers]
            workloads.append(Workload(number, plan.seed, space, ways, journal.record, plan.pace))
        clients = _Clients(workloads, journal)
        stack.enter_context(clients.running())
        probes = stack.enter_context(closing(Probes(patient, journal.record)))
        chance = random.Random(plan.seed)
        for (kind, strike), quota in plan.order(ClusterFaults(rig, probes, chance, network).kinds()):
            # Batches start again now, so that the fault meets some.
            clients.quota = quota
            time.sleep(chance.uniform(0.1, 0.6))
            evidence = strike()
            result.add(Fault(kind, evidence, probes.seconds_to_resume()))
            rig.wait_until_whole()
            wait_for_writes(quota, lambda: journal.history.accepted)


class _Clients:
    def __init__(self, workloads: list[Workload], journal: Journal) -> None:
        self.quota = 0
        self._workloads = workloads
        self._history = journal.history
        self._is_over = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        with ThreadPoolExecutor(len(self._workloads)) as threads:
            work = [threads.submit(self._work, workload) for workload in self._workloads]
            try:
                yield
            finally:
                self._is_over.set()
        for each in work:
            each.result()

    def _work(self, workload: Workload) -> None:
        while not self._is_over.is_set():
            workload.step(is_behind=self._history.accepted < self.quota)

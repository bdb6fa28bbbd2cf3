"""A worker's stream processors: Faust agents, in a process and a consumer group of their own."""

import os
import signal

import psycopg

import mnemolog
from tests.cluster.support import children_of, has_ended
from tests.contract.support import eventually

CUSTOMERS = 60


def test_findings_survive_kills_with_none_lost_or_doubled(new_cluster):
    cluster = new_cluster()
    worker = cluster.start_worker(environment={"MNEMOLOG_WORKER_ONLY": "", "MNEMOLOG_EMBEDDER": "none"})
    with mnemolog.open(cluster.url, database=cluster.database, embedder="none") as ledger:
        notes = ("They live at {} Elm Street.", "They have moved to {} Oak Avenue.")
        *_, last, _ = ledger.remember_many(
            {"text": note.format(n + 1), "scope": f"c{n}"} for n in range(CUSTOMERS) for note in notes
        )

        def outdated():
            return ledger.status().memories.get("superseded", 0)

        with psycopg.connect(cluster.database) as holder:
            # The last finding waits for this, so that they cannot finish before the kill.
            assert holder.execute("SELECT 1 FROM memories WHERE id = %s FOR UPDATE", [last.id]).fetchone()
            eventually(outdated)
            [processors] = children_of(worker.pid)
            os.kill(processors, signal.SIGKILL)
            assert outdated() < CUSTOMERS
        groups = {group for group, *_ in cluster.servers.admin(lambda client: client.list_consumer_groups())}
        assert {f"mnemolog-{cluster.topic}", f"mnemolog-{cluster.topic}.processors"} <= groups

        eventually(lambda: outdated() == CUSTOMERS and not ledger.status().unjudged)
        assert [len(m.judgements) for m in ledger.memories(status=["superseded"])] == [1] * CUSTOMERS
        assert ledger.verify().ok

    [processors] = children_of(worker.pid)
    os.kill(worker.pid, signal.SIGKILL)
    eventually(lambda: has_ended(processors))
    assert "Elm" not in worker.output()

"""The feed's notices reach a Kafka topic in ids only: at least once, and in order."""

import json
from contextlib import closing

import pytest

import mnemolog
from tests.cluster.support import eventually, working

SECRET = "swordfish"
NOT_IDS = {"text", "scope", "reason"}
END_WAITING_SESSIONS = """SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND state = 'active'"""


@pytest.fixture
def fresh(new_cluster):
    from mnemolog.storage.kafka.client import KafkaAddress, KafkaClient

    cluster = new_cluster()
    cluster.start_worker("--partitions", "1")
    with (
        mnemolog.open(cluster.url, database=cluster.database, space=SECRET, embedder="none") as ledger,
        closing(KafkaClient(KafkaAddress.parse(f"{cluster.url}.notices"), 30)) as topic,
    ):
        yield cluster, ledger, topic


def published(topic):
    try:
        return [json.loads(value) for _, value in topic.read(0, 0, topic.end_offset(0))]
    except mnemolog.Unavailable:  # The worker has yet to create it.
        return []


def test_a_worker_killed_between_the_brokers_ack_and_its_cursor_repeats_notices_and_skips_none(fresh):
    import psycopg

    cluster, ledger, topic = fresh
    root, *_ = ledger.remember_many(
        [{"text": f"The {SECRET} fact", "scope": SECRET, "ref": "root"}]
        + [{"text": f"Leaf {number}", "derived_from": ["root"]} for number in range(1200)]
    )
    ledger.context(f"{SECRET} fact")
    position = ledger.status().position

    with psycopg.connect(cluster.database) as connection:
        eventually(lambda: connection.execute("SELECT position FROM outbox").fetchone() == (position,))
        connection.execute("SELECT * FROM outbox FOR UPDATE")  # The cursor cannot move now.
        ledger.retract(root.id, reason=SECRET)
        eventually(lambda: len(published(topic)) == 1201 + 1000)
        cluster.worker.kill()
        # Its statement would commit by itself once the lock is gone.
        connection.execute(END_WAITING_SESSIONS)
    with working(cluster):
        ledger.erase(ids=[root.id])
        expected = [each.model_dump(mode="json", exclude=NOT_IDS) for each in ledger.watch(after=0, idle=0)]
        eventually(lambda: published(topic)[-1]["cursor"] == expected[-1]["cursor"])
    records = published(topic)
    assert SECRET not in json.dumps(records)
    assert len({record.pop("space") for record in records}) == 1
    assert list({record["cursor"]: record for record in records}.values()) == expected
    assert len(records) == len(expected) + 1000
    assert {notice["type"] for notice in expected} == {"added", "invalidated", "affected", "erased"}

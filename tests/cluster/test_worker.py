import importlib
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count
from threading import Event

import pytest
from aiokafka import AIOKafkaProducer, TopicPartition
from aiokafka.admin import NewTopic, RecordsToDelete

import mnemolog
from mnemolog.events.database import open_postgres
from mnemolog.events.kafka_client import KafkaAddress, KafkaClient
from mnemolog.events.kafka_topic import read_settings
from mnemolog.processors.partitions import next_offsets

ONE_PARTITION = ("--partitions", "1")


def open_ledger(cluster, space="default"):
    return mnemolog.open(cluster.url, database=cluster.database, space=space)


def open_log(cluster):
    return closing(KafkaClient(KafkaAddress.parse(cluster.url), 30))


def checkpoints(cluster, partitions):
    with closing(open_postgres(cluster.database, timeout=30)) as database:
        return next_offsets(database, partitions)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def last_words(worker):
    assert worker.wait_for_exit(timeout=60) == 1
    assert "Traceback" not in worker.output()
    return worker.output().splitlines()[-1]


@contextmanager
def writers(cluster, spaces):
    """Keep writing to each space. Yields a call that waits until each has had more writes accepted."""
    accepted = {space: [] for space in spaces}
    stop = Event()

    def write(space):
        with open_ledger(cluster, space) as ledger:
            for number in count():
                text = f"note {number}"
                while not remember(ledger, text):
                    assert not stop.is_set()
                accepted[space].append(text)
                if stop.wait(0.01):
                    break
            assert sorted(memory.text for memory in ledger.memories()) == sorted(accepted[space])
            assert ledger.verify().ok

    def remember(ledger, text):
        try:
            return ledger.remember(text, request_id=text)
        except mnemolog.MnemologError as error:
            if error.code not in ("outcome_unknown", "unavailable"):
                raise
            return None

    def progress():
        goals = {space: len(texts) + 5 for space, texts in accepted.items()}
        eventually(
            lambda: any(job.done() for job in jobs) or all(len(accepted[s]) >= goals[s] for s in spaces)
        )

    with ThreadPoolExecutor(len(spaces)) as pool:
        jobs = [pool.submit(write, space) for space in spaces]
        try:
            yield progress
        finally:
            stop.set()
        for job in jobs:
            job.result()


def test_fausts_aiokafka_driver_imports():
    # `import faust` succeeds even with an aiokafka that this driver cannot use.
    assert importlib.import_module("faust.transport.drivers.aiokafka").Transport


def test_it_creates_its_topic_with_unlimited_retention(cluster):
    settings = cluster.servers.admin(lambda admin: read_settings(admin, cluster.topic))
    assert (settings["retention.ms"], settings["retention.bytes"]) == ("-1", "-1")
    assert settings["cleanup.policy"] == "delete"


def test_it_refuses_a_topic_that_would_drop_events(new_cluster):
    cluster = new_cluster()
    cluster.servers.admin(lambda admin: admin.create_topics([NewTopic(cluster.topic, 1, 1)]))
    message = last_words(cluster.start_worker(wait=False))
    assert "would drop events" in message
    assert f"--topic {cluster.topic} --add-config retention.ms=-1" in message


def test_it_resumes_after_kill_9_with_nothing_lost_or_doubled(new_cluster):
    cluster = new_cluster()
    worker = cluster.start_worker(*ONE_PARTITION)
    with writers(cluster, ["a", "b"]) as progress:
        progress()
        worker.kill()
        worker.start()
        progress()
    assert "reading from the checkpoints {0: 0}" not in worker.output()
    assert cluster.servers.admin(lambda a: a.list_consumer_group_offsets(f"mnemolog-{cluster.topic}")) == {}


def test_two_workers_share_the_partitions_and_hand_over(new_cluster):
    cluster = new_cluster()
    first = cluster.start_worker("--partitions", "2")
    with writers(cluster, ["a", "b", "c", "d"]) as progress, open_log(cluster) as log:
        progress()
        second = cluster.start_worker()
        progress()
        assert "assigned partitions [0]" in first.output() + second.output()
        assert "assigned partitions [1]" in first.output() + second.output()
        assert first.stop() == 0
        progress()
        junk = {partition: log.send(partition, b"junk") for partition in (0, 1)}
        eventually(lambda: all(at > junk[each] for each, at in checkpoints(cluster, junk).items()))
    assert second.stop() == 0


def test_junk_is_set_aside_unlogged_and_the_fold_goes_on(new_cluster):
    cluster = new_cluster()
    worker = cluster.start_worker(*ONE_PARTITION)
    with open_ledger(cluster) as ledger, open_log(cluster) as log:
        ledger.remember("before zebra-marker")
        for junk in (b"zebra-marker", b"", b'{"type": "assertion"}', bytes(range(256)) * 3000):
            log.send(0, junk)
        ledger.remember("after")
        assert sorted(memory.text for memory in ledger.memories()) == ["after", "before zebra-marker"]
        assert checkpoints(cluster, [0]) == {0: log.end_offset(0)}
    assert worker.stop() == 0
    assert "zebra-marker" not in worker.output()


def test_broker_url_in_the_environment_is_ignored(new_cluster):
    cluster = new_cluster()
    with socket.create_server(("127.0.0.1", 0)) as decoy:
        decoy.setblocking(False)
        cluster.start_worker(environment={"BROKER_URL": f"kafka://127.0.0.1:{decoy.getsockname()[1]}"})
        with open_ledger(cluster) as ledger:
            assert ledger.remember("folded").status == "active"
        with pytest.raises(BlockingIOError):
            decoy.accept()


def test_it_waits_for_a_database_that_is_away(new_cluster):
    cluster = new_cluster()
    worker = cluster.start_worker(*ONE_PARTITION)
    cluster.servers.execute(f"ALTER DATABASE {cluster.topic} ALLOW_CONNECTIONS false")
    cluster.servers.execute(
        f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{cluster.topic}'"
    )
    with open_log(cluster) as log:
        log.send(0, b"junk")
    eventually(lambda: "trying again" in worker.output())
    cluster.servers.execute(f"ALTER DATABASE {cluster.topic} ALLOW_CONNECTIONS true")
    eventually(lambda: checkpoints(cluster, [0]) == {0: 1})


def test_it_stops_rather_than_skip_events_that_were_deleted(new_cluster):
    cluster = new_cluster()
    worker = cluster.start_worker(*ONE_PARTITION)
    worker.stop()
    with open_log(cluster) as log:
        for value in (b"a", b"b"):
            log.send(0, value)
    first = {TopicPartition(cluster.topic, 0): RecordsToDelete(before_offset=1)}
    cluster.servers.admin(lambda admin: admin.delete_records(first))
    worker.start(wait=False)
    assert "deleted before they were folded" in last_words(worker)
    assert checkpoints(cluster, [0]) == {0: 0}


def test_it_stops_on_a_topic_that_has_been_emptied(new_cluster):
    cluster = new_cluster()
    worker = cluster.start_worker(*ONE_PARTITION)
    with open_ledger(cluster) as ledger:
        ledger.remember("folded")
    worker.stop()
    cluster.servers.admin(lambda admin: admin.delete_topics([cluster.topic]))
    worker.start(*ONE_PARTITION, wait=False)
    assert "ends at 0: it has lost events" in last_words(worker)


def test_it_stops_at_a_hole_in_the_offsets(new_cluster):
    cluster = new_cluster()
    worker = cluster.start_worker(*ONE_PARTITION)

    async def send_in_a_transaction(_admin):
        hosts = list(KafkaAddress.parse(cluster.url).servers)
        async with AIOKafkaProducer(bootstrap_servers=hosts, transactional_id=cluster.topic) as producer:
            # Each commit leaves a marker, which takes an offset and is never delivered.
            for _ in range(2):
                async with producer.transaction():
                    await producer.send(cluster.topic, b"junk", partition=0)

    cluster.servers.admin(send_in_a_transaction)
    assert "no longer holds offset 1" in last_words(worker)
    assert checkpoints(cluster, [0]) == {0: 1}


def test_a_deadline_appends_an_event_with_no_writer_about(new_cluster):
    cluster = new_cluster()
    cluster.start_worker(*ONE_PARTITION)
    with open_ledger(cluster) as ledger, open_log(cluster) as log:
        memory = ledger.remember("brief", valid_until=datetime.now(UTC) + timedelta(seconds=2))
        eventually(lambda: ledger.verify().position > memory.position)
        assert ledger.get(memory.id).status == "expired"
        eventually(lambda: checkpoints(cluster, [0]) == {0: log.end_offset(0)})

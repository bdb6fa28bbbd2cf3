import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count
from threading import Event

import httpx
import psycopg
import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import NewTopic

import mnemolog
from mnemolog.events.sealing import seal
from mnemolog.interfaces.http.server import Server
from mnemolog.ledger.core import Store
from mnemolog.processors.worker.partitions import fold_ahead, fold_batch
from mnemolog.processors.worker.timing import Timing
from mnemolog.storage import records
from mnemolog.storage.database import LONG_PAUSE_SECONDS
from mnemolog.storage.kafka.client import KafkaAddress
from mnemolog.storage.sql import driver
from tests.cluster.support import (
    checkpoints,
    eventually,
    impatient,
    open_ledger,
    open_log,
    query,
    recover,
    refusal_to_start,
    samples,
    texts,
    topic_settings,
    working,
)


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


def test_it_creates_its_topic_with_unlimited_retention(cluster):
    settings = topic_settings(cluster)
    assert (settings["retention.ms"], settings["retention.bytes"]) == ("-1", "-1")
    assert settings["cleanup.policy"] == "delete"


def test_it_refuses_a_topic_that_would_drop_events(new_cluster):
    cluster = new_cluster()
    cluster.servers.admin(lambda admin: admin.create_topics([NewTopic(cluster.topic, 1, 1)]))
    message = refusal_to_start(cluster, mnemolog.Invalid)
    assert "would drop events" in message
    assert f"--topic {cluster.topic} --add-config retention.ms=-1" in message


def test_another_resumes_after_kill_9_with_nothing_lost_or_doubled(new_cluster, caplog):
    caplog.set_level("INFO", "mnemolog.worker")
    cluster = new_cluster()
    killed = cluster.start_worker("--partitions", "1")
    with ExitStack() as later, writers(cluster, ["a", "b"]) as progress:
        progress()
        killed.kill()
        later.enter_context(working(cluster))
        progress()
    assert re.search(r"reading from the checkpoints \{0: [1-9]", caplog.text)
    assert cluster.servers.admin(lambda a: a.list_consumer_group_offsets(f"mnemolog-{cluster.topic}")) == {}


def test_the_process_reports_its_health_logs_json_without_user_text_and_stops_cleanly(new_cluster):
    cluster = new_cluster()
    with socket.create_server(("127.0.0.1", 0)) as decoy:
        decoy.setblocking(False)
        fausts_own = {"BROKER_URL": f"kafka://127.0.0.1:{decoy.getsockname()[1]}"}
        options = ("--partitions", "1", "--health-port", "0", "--log-format", "json")
        worker = cluster.start_worker(*options, environment=fausts_own)
        with pytest.raises(BlockingIOError):
            decoy.accept()
    port = json.loads(worker.output().splitlines()[0])["port"]

    with (
        open_ledger(cluster, "zebra") as ledger,
        open_log(cluster) as log,
        httpx.Client(base_url=f"http://127.0.0.1:{port}") as web,
    ):
        before = ledger.remember("before zebra", request_id="zebra")
        for junk in (b"zebra", b"", b'{"type": "assertion"}', bytes(range(256)) * 3000):
            log.send(0, junk)
        with pytest.raises(mnemolog.Conflict):
            ledger.remember("other zebra", request_id="zebra")
        ledger.correct(before.id, "after zebra")
        assert texts(ledger) == ["after zebra"]
        eventually(lambda: checkpoints(cluster) == {0: log.end_offset(0)})  # A write may overtake the junk.

        assert [web.get(path).status_code for path in ("/healthz", "/readyz", "/zebra")] == [200, 200, 404]
        counts = {"mnemolog_events_total": 3, "mnemolog_set_aside_total": 4}
        eventually(lambda: samples(web.get("/metrics").text).items() >= counts.items())
        metrics = web.get("/metrics").text
        ((reason, refused),) = ledger.status().refusals.items()
    assert samples(metrics)[f'mnemolog_refusals_total{{reason="{reason}"}}'] == refused == 1
    assert 'mnemolog_lag_records{partition="0"}' in samples(metrics)

    assert worker.stop() == 0
    lines = [json.loads(line) for line in worker.output().splitlines()]
    assert [line["offset"] for line in lines if "offset" in line] == [1, 2, 3, 4]
    assert lines[-1]["message"] == "worker stopped"
    assert "zebra" not in worker.output() + metrics


def test_added_workers_share_the_partitions_and_added_partitions_take_only_new_spaces(new_cluster):
    cluster = new_cluster()
    placed = "SELECT name, partition FROM spaces WHERE partition IS NOT NULL"
    with ExitStack() as later, working(cluster) as first, open_ledger(cluster) as store:
        store.remember("A writer that has counted the partitions")
        with writers(cluster, ["a", "b"]) as progress:
            progress()
            second = later.enter_context(working(cluster, partitions=3))
            shares = (first.vitals, second.vitals)
            eventually(lambda: sorted(p for share in shares for p in share.lag) == [0, 1, 2])
            for name in ("c", "d"):
                mnemolog.Ledger(Store(store._backend, store._backend.open_space(name))).remember("New")
            places = dict(query(cluster, placed))
            assert [places[name] for name in ("default", "a", "b")] == [0, 0, 0]
            assert {places["c"], places["d"]} == {1, 2}
            eventually(lambda: all(share.outcomes for share in shares))
            first.stop()
            progress()


def test_a_locked_space_holds_up_only_itself(new_cluster):
    cluster = new_cluster()
    with (
        working(cluster),
        impatient(open_ledger(cluster, "locked")) as locked,
        open_ledger(cluster, "beside") as beside,
    ):
        with open_ledger(cluster, "locked") as patient:
            patient.remember("0", key="slot")
        with psycopg.connect(cluster.database) as holder:
            holder.execute("SELECT 1 FROM spaces WHERE name = 'locked' FOR NO KEY UPDATE")
            with pytest.raises(mnemolog.OutcomeUnknown):
                locked.remember("1", key="slot")
            for text in "abc":
                beside.remember(text)
            assert beside.verify().ok
            assert beside.rebuild().position == 3
            assert checkpoints(cluster) == {0: 1}
        eventually(lambda: checkpoints(cluster) == {0: 5})
        assert (texts(locked), texts(beside)) == (["1"], ["a", "b", "c"])
        assert locked.verify().ok
        assert beside.verify().position == 3


@contextmanager
def folds_held_up(cluster, space):
    """A fold of this space waits in its transaction, as a very long one would. Yields a wait for that."""
    with psycopg.connect(cluster.database) as holder:
        holder.execute(
            f"SELECT 1 FROM heads JOIN spaces ON space = number WHERE name = '{space}' FOR UPDATE OF heads"
        )
        blocked = (
            f"SELECT pid FROM pg_stat_activity WHERE {holder.info.backend_pid} = ANY(pg_blocking_pids(pid))"
        )
        yield lambda: eventually(lambda: query(cluster, blocked))


def test_long_folds_hold_up_only_their_own_spaces(new_cluster):
    cluster = new_cluster()
    with working(cluster), open_ledger(cluster) as store, ThreadPoolExecutor(2) as threads:
        first, second, beside = (
            mnemolog.Ledger(Store(store._backend, store._backend.open_space(name))) for name in "abc"
        )
        for ledger in (first, second):
            ledger.remember("Before")
        with folds_held_up(cluster, "a") as first_has_begun, folds_held_up(cluster, "b") as second_has_begun:
            slow = [threads.submit(first.remember, "Slow")]
            first_has_begun()
            slow.append(threads.submit(second.remember, "Slow"))
            second_has_begun()
            for text in "xyz":
                beside.remember(text, key="slot")
            assert (beside.verify().problems, checkpoints(cluster)) == ([], {0: 2})
        assert [write.result(60).position for write in slow] == [2, 2]
        eventually(lambda: checkpoints(cluster) == {0: 7})
        assert (texts(beside), beside.verify().position, second.verify().problems) == (["z"], 3, [])


@pytest.mark.parametrize("after", ["SKIP LOCKED", "INSERT INTO heads"])
def test_a_fold_ahead_of_the_checkpoint_is_ended_wherever_it_pauses(new_cluster, after):
    cluster = new_cluster()
    with working(cluster, timing=Timing(patience=0.1)), open_ledger(cluster) as ledger:
        ledger.remember("Before")
        timer = seal({"type": "deadlines_passed", "id": f"e_{0:016}", "at": 0}, None)
        with (
            pytest.raises(mnemolog.Unavailable),
            ledger._backend.database.writing(longest_pause=3600) as connection,
        ):
            session = driver(connection)
            execute = session.execute

            def pausing(statement, *arguments):
                result = execute(statement, *arguments)
                if after in statement:
                    assert ledger.remember("Meanwhile").position == 2
                return result

            session.execute = pausing
            fold_ahead(connection, 0, [(1, records.pack(ledger._space, [timer.data]))], 1)
        assert (texts(ledger), ledger.verify().ok) == (["Before", "Meanwhile"], True)


def test_a_space_cannot_overtake_its_own_records_nor_be_folded_twice(new_cluster):
    cluster = new_cluster()
    with open_ledger(cluster) as ledger:
        with working(cluster):
            ledger.remember("Folded")
        timers = [seal({"type": "deadlines_passed", "id": f"e_{n:016}", "at": 0}, None) for n in range(2)]
        one, two = ([(at, records.pack(ledger._space, [each.data]))] for at, each in enumerate(timers, 1))
        with ledger._backend.database.writing() as connection:
            turns = [(two, 2), (one, 1), (two, 2), (one, 1)]
            assert [fold_ahead(connection, 0, *turn).outcomes.total() for turn in turns] == [0, 1, 1, 0]
    # The topic never had those two, so their offsets would be passed over when it came to fill them.
    assert "up to offset 3, but it ends at 1" in refusal_to_start(cluster)


@pytest.mark.parametrize("ahead", [False, True])
def test_a_restore_that_is_given_up_while_its_records_are_being_read_leaves_nothing_to_fold(
    new_cluster, monkeypatch, tmp_path, ahead
):
    with mnemolog.open(tmp_path / "original", embedder="none") as original:
        original.remember("In the backup")
        original.backup(tmp_path / "backup")
    cluster, unpack = new_cluster(), records.unpack
    with working(cluster):
        pass
    is_authenticated, is_given_up, folds = Event(), Event(), []

    def unpack_slowly(space, record):
        is_authenticated.set()
        assert is_given_up.wait(60)
        return unpack(space, record)

    def fold():
        with (
            open_log(cluster) as log,
            ledger._backend.database.writing(longest_pause=LONG_PAUSE_SECONDS) as connection,
        ):
            batch = list(log.read(0, 0, 1))
            return fold_ahead(connection, 0, batch, 0) if ahead else fold_batch(connection, 0, batch)

    def give_up(done, total):
        folds.append(thread.submit(fold))
        assert is_authenticated.wait(60)
        raise KeyboardInterrupt

    with open_ledger(cluster) as ledger, ThreadPoolExecutor(1) as thread:
        monkeypatch.setattr(records, "unpack", unpack_slowly)
        with pytest.raises(KeyboardInterrupt):
            ledger.restore(tmp_path / "backup", progress=give_up)
        is_given_up.set()

        assert (folds[0].result().keyless, ledger.status().position) == ({}, 0)
        with working(cluster):
            ledger.restore(tmp_path / "backup")
            ledger.remember("Afterwards")
        assert (texts(ledger), ledger.verify().ok) == (["Afterwards", "In the backup"], True)


def test_a_checkpoint_held_by_a_paused_worker_delays_only_its_partition_and_is_taken_from_it(new_cluster):
    cluster, timing = new_cluster(), Timing(patience=600)
    with (
        working(cluster, partitions=2, timing=timing),
        open_ledger(cluster, "held") as held,
        open_ledger(cluster, "free") as free,
        open_log(cluster) as log,
        ThreadPoolExecutor(1) as thread,
        closing(psycopg.connect(cluster.database)) as paused,
    ):
        held.remember("Before")
        paused.execute("SELECT 1 FROM checkpoints WHERE next_offset = 1 FOR UPDATE")
        write = thread.submit(held.remember, "After")
        eventually(lambda: held.lag().records)
        ((partition,),) = query(cluster, "SELECT partition FROM spaces WHERE name = 'held'")
        for _ in range(8):  # More than a worker will hold for one partition.
            last = log.send(partition, bytes(1_000_000))
        for text in ("Meanwhile", "And again"):
            free.remember(text)
        assert not write.done()
        timing.patience = 0.1
        assert write.result(60).position == 2
        eventually(lambda: checkpoints(cluster)[partition] == last + 1)
        with pytest.raises(psycopg.OperationalError):
            paused.commit()


def test_it_waits_for_a_database_that_is_away(new_cluster, caplog):
    cluster = new_cluster()
    with working(cluster), open_log(cluster) as log:
        cluster.servers.execute(f"ALTER DATABASE {cluster.topic} ALLOW_CONNECTIONS false")
        cluster.servers.execute(
            f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{cluster.topic}'"
        )
        log.send(0, b"junk")
        eventually(lambda: "trying again" in caplog.text)
        cluster.servers.execute(f"ALTER DATABASE {cluster.topic} ALLOW_CONNECTIONS true")
        eventually(lambda: checkpoints(cluster) == {0: 1})


def test_it_stops_at_a_hole_in_the_offsets(new_cluster):
    cluster = new_cluster()

    async def send_in_a_transaction(_admin):
        hosts = list(KafkaAddress.parse(cluster.url).servers)
        async with AIOKafkaProducer(bootstrap_servers=hosts, transactional_id=cluster.topic) as producer:
            # Each commit leaves a marker, which takes an offset and is never delivered.
            for _ in range(2):
                async with producer.transaction():
                    await producer.send(cluster.topic, b"junk", partition=0)

    with working(cluster) as worker:
        cluster.servers.admin(send_in_a_transaction)
        assert "no longer holds offset 1" in worker.last_words()
    assert checkpoints(cluster) == {0: 1}


def test_status_and_a_servers_metrics_show_what_waits_for_a_worker_until_one_comes(new_cluster):
    cluster = new_cluster()
    with working(cluster) as worker, open_ledger(cluster) as ledger, closing(Server(ledger)) as server:

        def waiting():
            status, metrics = ledger.status(), samples(server._gate.metrics.response().body.decode())
            assert status.lag == ledger.lag().records == metrics['mnemolog_lag_records{partition="0"}']
            refused = {name: n for name, n in metrics.items() if name.startswith("mnemolog_refusals_total")}
            assert sum(refused.values()) == sum(status.refusals.values()) == 1
            return status.lag, status.timer_delay_seconds > 0, metrics["mnemolog_timer_delay_seconds"] > 0

        ledger.remember("Folded", request_id="once")
        with pytest.raises(mnemolog.Conflict):
            ledger.remember("Refused", request_id="once")
        assert waiting() == (0, False, False)

        worker.stop()
        now = datetime.now(UTC)  # However slow the write is, it comes before its deadline.
        with (
            impatient(open_ledger(cluster, clock=lambda: now)) as writer,
            pytest.raises(mnemolog.OutcomeUnknown),
        ):
            writer.remember("Brief", valid_until=now + timedelta(seconds=1))
        assert waiting() == (1, False, False)

        recover(cluster)  # It folds, and fires no timer.
        assert waiting() == (0, True, True)
        with working(cluster):
            eventually(lambda: ledger.status().position == 4)
            assert waiting() == (0, False, False)

"""Connections that go silent, locks that are kept, and who gets the next connection."""

import secrets
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psycopg
import pytest
import sqlalchemy as sa

import mnemolog
from deploy.services.relay import Relay
from mnemolog.processors.worker.vitals import Vitals
from mnemolog.storage import turns, vault
from mnemolog.storage.database import LONG_PAUSE_SECONDS
from mnemolog.storage.postgres import open_postgres
from tests.cluster.support import eventually, open_ledger, query, texts, working


@pytest.fixture
def relayed(new_cluster):
    cluster = new_cluster()
    url = sa.make_url(cluster.database)
    with closing(Relay(url.port)) as relay:
        yield cluster, relay, url.set(port=relay.port).render_as_string(False)


def test_a_silent_connection_is_given_up_and_its_locks_are_freed(relayed):
    cluster, relay, url = relayed
    with closing(open_postgres(url, timeout=200)) as database:
        with (
            pytest.raises(mnemolog.Unavailable, match="went silent"),
            database.writing(longest_pause=LONG_PAUSE_SECONDS) as connection,
        ):
            connection.exec_driver_sql("SELECT pg_advisory_xact_lock(7)")
            relay.silence()
            database.now(connection)
        eventually(lambda: query(cluster, "SELECT pg_try_advisory_lock(7)")[0][0])
        with database.reading() as connection:
            assert database.now(connection)


def test_a_transaction_that_a_partition_cut_off_is_ended_when_the_database_is_back(relayed):
    cluster, relay, url = relayed
    with closing(open_postgres(f"{url}?connect_timeout=2", timeout=1)) as database:
        with pytest.raises(mnemolog.Unavailable), database.reading() as connection:
            connection.exec_driver_sql("SELECT pg_advisory_xact_lock(7)")
            relay.is_cut = True
            relay.silence()
            database.now(connection)
        assert not query(cluster, "SELECT pg_try_advisory_lock(7)")[0][0]
        relay.is_cut = False
        with database.reading() as connection:
            assert connection.exec_driver_sql("SHOW tcp_keepalives_idle").scalar() == "3"
        eventually(lambda: query(cluster, "SELECT pg_try_advisory_lock(7)")[0][0])


def test_a_new_connection_is_used_though_another_goes_silent_as_it_opens(cluster):
    with closing(open_postgres(cluster.database, timeout=30)) as database:
        database.sessions.last_silence = time.monotonic() + 3600
        for _ in range(2):
            with database.reading() as connection:
                assert database.now(connection)


def test_the_timeout_ends_a_wait_for_a_lock_and_not_a_statement_at_work(new_cluster):
    cluster = new_cluster()
    with closing(open_postgres(cluster.database, timeout=1)) as database:
        with psycopg.connect(cluster.database) as other:
            other.execute("SELECT pg_advisory_lock(7)")
            with (
                pytest.raises(mnemolog.Unavailable, match=r"lock|no answer"),
                database.reading() as connection,
            ):
                connection.exec_driver_sql("SELECT pg_advisory_xact_lock(7)")
        with database.reading() as connection:
            assert connection.exec_driver_sql("SELECT 1 FROM pg_sleep(2.5)").scalar() == 1


def test_a_transaction_whose_process_pauses_is_ended_and_says_so(new_cluster):
    cluster = new_cluster()
    with (
        closing(open_postgres(cluster.database, timeout=30)) as database,
        pytest.raises(mnemolog.Unavailable, match="paused for too long"),
        database.writing(longest_pause=0.2) as connection,
    ):
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(7)")
        eventually(lambda: query(cluster, "SELECT pg_try_advisory_lock(7)")[0][0])
        database.now(connection)


def test_a_batch_is_retried_past_a_writer_that_froze_as_it_began_it(cluster, monkeypatch):
    space, batch, tokenize = secrets.token_hex(8), [{"text": "One"}, {"text": "Two"}], vault.tokenize

    def freeze_while_it_is_retried(*arguments):
        monkeypatch.setattr(vault, "tokenize", tokenize)
        tokens = tokenize(*arguments)
        with ThreadPoolExecutor(1) as elsewhere:
            elsewhere.submit(healthy.remember_many, batch).result()
        return tokens

    with open_ledger(cluster, space) as frozen, open_ledger(cluster, space, timeout=30) as healthy:
        monkeypatch.setattr(vault, "tokenize", freeze_while_it_is_retried)
        with pytest.raises(mnemolog.Unavailable):
            frozen.remember_many(batch)
        assert texts(healthy) == ["One", "Two"]


def test_a_worker_that_is_cut_off_from_the_database_leaves_its_group_and_comes_back(relayed):
    cluster, relay, url = relayed
    with working(cluster, database=url) as worker, open_ledger(cluster) as ledger:
        ledger.remember("Before")
        relay.is_cut = True
        relay.silence()
        assert "not in its group" in eventually(worker.vitals.trouble)
        relay.is_cut = False
        relay.hang_up()
        ledger.remember("After")
        assert texts(ledger) == ["After", "Before"]
        relay.is_cut = True
        relay.silence()
        worker.stop()


def test_a_worker_that_folds_nothing_of_what_waits_is_not_ready():
    vitals = Vitals(has_joined=True, stuck_since={2: time.monotonic()})
    assert vitals.trouble() is None
    vitals.stuck_since[2] -= 60
    assert "partitions [2]" in vitals.trouble()


def test_a_space_whose_calls_are_stuck_leaves_connections_for_the_others():
    pool, released, served = turns.Turns(8), threading.Event(), []

    def call(space):
        with turns.on_behalf_of(space), pool.take(60):
            served.append(space)
            released.wait()

    with ThreadPoolExecutor(12) as threads, ExitStack() as after:
        after.callback(released.set)
        calls = [threads.submit(call, 1) for _ in range(10)]
        eventually(lambda: len(served) == 4)
        calls.append(threads.submit(call, 2))
        eventually(lambda: 2 in served)
        assert served == [1, 1, 1, 1, 2]
    assert [each.result() for each in calls] == [None] * 11 and len(served) == 11

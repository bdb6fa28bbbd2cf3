"""PostgreSQL as people run it: behind a pooler, under several names, full, read-only, or with few rights."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote

import psycopg
import pytest
import sqlalchemy as sa

import mnemolog
from deploy.services import pgbouncer
from deploy.services.processes import free_ports
from mnemolog.storage.postgres import open_postgres
from tests.cluster.support import open_ledger, texts, working

SETTINGS = """SELECT name, setting FROM pg_settings WHERE source = 'session'
    UNION ALL SELECT name, statement FROM pg_prepared_statements
    UNION ALL SELECT 'listening', pg_listening_channels()"""


@pytest.fixture
def stranger(new_cluster, servers):
    """A cluster, and the URL of a user who has no rights in it and two connections at most."""
    cluster = new_cluster()
    servers.execute(f"CREATE ROLE {cluster.topic} LOGIN PASSWORD 'x' CONNECTION LIMIT 2")
    yield sa.make_url(cluster.database).set(username=cluster.topic, password="x").render_as_string(False)
    servers.execute(f"DROP ROLE {cluster.topic}")


def test_a_cluster_works_through_pgbouncer_and_leaves_nothing_on_its_sessions(new_cluster, require, tmp_path):
    require(pgbouncer.missing())
    cluster, notes = new_cluster(), [f"Note {number:02}" for number in range(24)]
    with pgbouncer.pooling(cluster.database, tmp_path, sessions=3) as cluster.database:
        with working(cluster), open_ledger(cluster) as ledger, ThreadPoolExecutor(6) as threads:
            list(threads.map(ledger.remember, notes))
            ledger.erase(ids=[ledger.remember("Secret").id])
            ledger.rebuild()
            assert texts(ledger) == notes and ledger.verify().ok
        others = [psycopg.connect(cluster.database) for _ in range(3)]
        left = {name for other in others for name, _ in other.execute(SETTINGS)}
        for other in others:
            other.close()
    assert left <= {"client_encoding", "transaction_isolation"}


def test_a_url_may_name_several_hosts_or_a_socket(servers, require, tmp_path):
    require(pgbouncer.missing())
    with pgbouncer.pooling(servers.database, tmp_path, sessions=1) as pooled:
        url, (closed,) = sa.make_url(pooled), free_ports(1)
        folder = (tmp_path / "output.log").read_text().partition("unix:")[2].partition("/.s.")[0]
        login = f"postgresql://{url.username}:{url.password}@"
        for address in (
            f"127.0.0.1:{closed},127.0.0.1:{url.port}/postgres",
            f"{quote(folder, safe='')}:{url.port}/postgres",
            f"/postgres?host={folder}&port={url.port}",
        ):
            with (
                closing(open_postgres(login + address, timeout=30)) as database,
                database.reading() as connection,
            ):
                assert database.now(connection)


def test_a_full_server_makes_calls_wait_for_the_connections_that_there_are(stranger):
    with closing(open_postgres(stranger, timeout=60)) as database, ThreadPoolExecutor(8) as threads:

        def call(number):
            with database.reading() as connection:
                return connection.exec_driver_sql(f"SELECT {number} FROM pg_sleep(0.02)").scalar()

        assert list(threads.map(call, range(40))) == list(range(40))


def test_a_missing_right_is_named(stranger, servers):
    with pytest.raises(mnemolog.Unavailable, match="needs CREATE"):
        mnemolog.open(servers.url, database=stranger)


def test_a_read_only_database_serves_reads_and_says_why_it_takes_no_write(cluster):
    space, read_only = (
        secrets.token_hex(4),
        f"{cluster.database}?options=-cdefault_transaction_read_only%3Don",
    )
    with open_ledger(cluster, space) as ledger:
        ledger.remember("Readable")
    with mnemolog.open(cluster.url, database=read_only, space=space, embedder="none") as ledger:
        assert texts(ledger) == ["Readable"]
        with pytest.raises(mnemolog.Unavailable, match="is read-only"):
            ledger.remember("Not written")


def test_a_space_may_have_a_name_of_the_full_length(cluster):
    name = secrets.token_hex(2048)
    with open_ledger(cluster, name) as first, open_ledger(cluster, name) as second:
        first.remember("Shared")
        assert texts(second) == ["Shared"]

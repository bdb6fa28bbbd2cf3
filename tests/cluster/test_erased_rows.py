"""Once an erasure is complete, PostgreSQL's tables, indexes and statistics have none of it."""

import secrets
import time
from contextlib import ExitStack

import pytest

import mnemolog
from mnemolog.storage import scrubbing, settings
from tests.cluster.support import eventually, impatient

psycopg = pytest.importorskip("psycopg")
pytestmark = pytest.mark.cluster


@pytest.fixture
def ledger(cluster):
    with mnemolog.open(cluster.url, database=cluster.database, space=secrets.token_hex(8)) as opened:
        yield opened


@pytest.fixture
def sql(cluster):
    with psycopg.connect(cluster.database, autocommit=True) as connection:
        yield connection.execute


def files_with(sql, wanted):
    sql("CHECKPOINT")
    found = sql(
        """SELECT relname FROM pg_class, pg_relation_filepath(oid) AS path
        WHERE path IS NOT NULL AND position(%s IN pg_read_binary_file(path)) > 0""",
        [wanted],
    )
    return {name for (name,) in found}


def test_no_file_has_the_text_or_its_key_though_another_database_is_busy(cluster, ledger, sql):
    marker = f"zq{secrets.randbelow(10**12)}"
    secret = ledger.remember(f"{marker} is unwell", subjects=["Dana"])
    ledger.remember_many([{"text": f"Note {number}"} for number in range(600)])
    sql("ANALYZE")
    [(key,)] = sql("SELECT key FROM vault_keys WHERE event = %s", [secret.id])
    assert {"contents", "search_documents", "search_words"} <= files_with(sql, marker.encode())
    assert files_with(sql, key) == {"vault_keys"}

    with psycopg.connect(cluster.servers.database) as elsewhere:
        elsewhere.execute("SELECT pg_current_xact_id()")
        assert ledger.erase(subject="Dana").complete
        assert files_with(sql, marker.encode()) == files_with(sql, key) == set()
    sampled = sql("SELECT attname FROM pg_stats WHERE tablename = ANY(%s)", [list(scrubbing.TABLES)])
    assert {name for (name,) in sampled}.isdisjoint({"body", "terms", "subjects", "words", "key", "digest"})


@pytest.mark.parametrize("reads", ["1", "count(*) FROM contents"], ids=["snapshot", "lock"])
def test_an_erasure_waits_for_an_older_read_and_a_worker_then_finishes_it(cluster, ledger, sql, reads):
    secret = ledger.remember("Is unwell")
    with ExitStack() as opened:
        hasty = mnemolog.open(cluster.url, database=cluster.database, space=ledger.space)
        scrub = hasty._backend.scrub

        def scrub_briefly(space):
            impatient(hasty)  # Only now, since the erasure had to wait for the worker.
            return scrub(space)

        hasty._backend.scrub = scrub_briefly
        reader = opened.enter_context(psycopg.connect(cluster.database))
        if reads == "1":
            reader.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        reader.execute(f"SELECT {reads}")
        erasure = opened.enter_context(hasty).erase(ids=[secret.id])
        assert not erasure.complete and "PostgreSQL's files" in erasure.unfinished[0]
        assert ledger.remember("Writers go on").status == "active"
    eventually(lambda: not scrubbing.waiting(ledger._backend.database))
    assert ledger.certificate(erasure.id).complete


def test_a_copy_that_a_rebuild_deleted_while_the_erasure_was_being_folded_goes_too(cluster, ledger, sql):
    marker, database = f"zq{secrets.randbelow(10**12)}", ledger._backend.database
    ledger.remember(marker)
    with psycopg.connect(cluster.database) as slow:
        with database.writing() as erasing:
            erasing.exec_driver_sql("SELECT pg_current_xact_id()")
            slow.execute("SELECT pg_current_xact_id()")
            sql("DELETE FROM contents WHERE space = %s", [ledger._space.number])
            settings.note_leftovers(erasing, ledger._space.number)
        for _ in range(4):
            scrubbing.scrub(database)
            time.sleep(0.3)
    eventually(lambda: not scrubbing.waiting(database))
    assert "contents" not in files_with(sql, marker.encode())

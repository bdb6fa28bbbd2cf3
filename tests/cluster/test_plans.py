"""PostgreSQL's statistics lag behind a space that grows fast. Cost is counted in rows, not in time."""

import threading
import time
from contextlib import closing

import pytest

from mnemolog.processors.state.memories import MemoryStore
from mnemolog.projections.tables import memories
from mnemolog.storage.postgres import open_postgres
from mnemolog.storage.sql import driver
from tests.cluster.support import eventually, open_ledger, working

psycopg = pytest.importorskip("psycopg")

BLANKS = {int: "0", bool: "false", str: "''"}
VALUES = {"space": "%(space)s", "position": "n", "id": "'m' || n", "line": "'line' || n", "phase": "'live'"}
COLUMNS = [VALUES.get(c.name, "NULL" if c.nullable else BLANKS[c.type.python_type]) for c in memories.c]
FILL = f"""INSERT INTO memories ({", ".join(f'"{c.name}"' for c in memories.c)})
    SELECT {", ".join(COLUMNS)} FROM generate_series(1, %(count)s) AS n"""
ROWS_READ = """SELECT pg_stat_get_xact_tuples_returned('memories'::regclass)
    + sum(pg_stat_get_xact_tuples_returned(indexrelid)) FROM pg_index WHERE indrelid = 'memories'::regclass"""


@pytest.mark.parametrize("plans", ["force_custom_plan", "force_generic_plan"])
@pytest.mark.parametrize("analysed", [0, 1000], ids=["when empty", "before the space began"])
@pytest.mark.parametrize("by", ["line", "position"])
def test_memories_are_found_without_reading_the_space(cluster, analysed, plans, by):
    with closing(open_postgres(cluster.database, timeout=30)) as database, database.writing() as connection:
        run = driver(connection).execute
        driver(connection).prepare_threshold = 0
        run(f"SET LOCAL plan_cache_mode = {plans}")
        # It hides the real table, and nothing analyses it unasked.
        run("CREATE TEMPORARY TABLE memories (LIKE memories INCLUDING ALL)")
        run(FILL, {"space": 1, "count": analysed})
        run("ANALYZE memories")
        run(FILL, {"space": 2, "count": 2000})
        lines = [f"line{number}" for number in range(1, 101)]

        (before,) = run(ROWS_READ).fetchone()
        store = MemoryStore(connection, 2, None)
        store.load_lines(lines) if by == "line" else store.at_positions(range(1, 101))
        (after,) = run(ROWS_READ).fetchone()

        assert all(map(store.live_version, lines))
        assert len(lines) <= after - before <= 2 * len(lines)


def test_one_users_calls_read_little_of_a_space_that_is_newer_than_the_statistics(new_cluster, monkeypatch):
    from mnemolog.storage.postgres_session import Session

    cluster, caller, most = new_cluster(), threading.current_thread(), [0]
    begin_again, commit = Session.begin_again, Session.commit

    def count_then_commit(session):
        if threading.current_thread() is caller and session.info.transaction_status:
            most[0] = max(most[0], session.execute(ROWS_READ).fetchone()[0] - session.rows_before)
        commit(session)

    def begin_then_count(session):
        begin_again(session)
        session.rows_before = session.execute(ROWS_READ).fetchone()[0]

    def fill(ledger, users):
        notes = [{"text": f"Order {n} is ready", "scope": f"users/{n % users}"} for n in range(3 * users)]
        ledger.remember_many(notes)

    def rows_read():
        most[0] = 0
        ledger.page(scope="users/7")
        ledger.profile(scope="users/7")
        ledger.context("order", scope="users/7")
        return most[0]

    with working(cluster), open_ledger(cluster, "old") as old, open_ledger(cluster) as ledger:
        with psycopg.connect(cluster.database, autocommit=True) as sql:
            sql.execute("ALTER TABLE memories SET (autovacuum_enabled = false)")
            fill(old, 100)
            sql.execute("ANALYZE")
            with sql.transaction():  # As a vacuum would, for longer than a worker takes to look.
                sql.execute("LOCK TABLE memories IN SHARE UPDATE EXCLUSIVE MODE")
                fill(ledger, 1000)
                time.sleep(3)
        monkeypatch.setattr(Session, "begin_again", begin_then_count)
        monkeypatch.setattr(Session, "commit", count_then_commit)
        eventually(lambda: 0 < rows_read() < 300)

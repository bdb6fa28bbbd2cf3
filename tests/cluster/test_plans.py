"""PostgreSQL's statistics lag behind a space that grows fast. Cost is counted in rows, not in time."""

from contextlib import closing

import pytest

from mnemolog.processors.state.memories import MemoryStore
from mnemolog.projections.tables import memories
from mnemolog.storage.postgres import open_postgres
from mnemolog.storage.sql import driver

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

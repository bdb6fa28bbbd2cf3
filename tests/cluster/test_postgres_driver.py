from contextlib import closing

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mnemolog.storage.postgres import open_postgres
from mnemolog.storage.sql import driver

TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"))
ITEMS = {
    "text": TEXT,
    "bytea": st.binary(),
    "bigint": st.integers(-(2**63), 2**63 - 1),
    "boolean": st.booleans(),
}


@pytest.fixture(scope="module")
def database(cluster):
    with closing(open_postgres(cluster.database, timeout=30)) as database:
        yield database


@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(st.one_of(st.tuples(st.just(name), st.lists(st.none() | items)) for name, items in ITEMS.items()))
@example(("text", ["null", "NULL", "", " ", "{a,b}", None]))
@example(("text", ['"', "\\", "\\n", "\n", "\u2028", "null", None]))
def test_a_list_reaches_postgresql_unchanged(database, case):
    name, values = case
    with database.reading() as connection:
        assert driver(connection).execute(f"SELECT %s::{name}[]", [values]).fetchone() == (values,)


def test_a_pooled_connection_that_the_server_has_ended_is_replaced(database, servers):
    def session():
        with database.reading() as connection:
            return driver(connection).execute("SELECT pg_backend_pid()").fetchone()[0]

    ended = session()
    servers.execute(f"SELECT pg_terminate_backend({ended}, 30000)")
    assert session() != ended

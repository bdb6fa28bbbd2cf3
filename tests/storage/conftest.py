"""These tests look past the public calls, at what the real stores hold."""

import os
import uuid
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

import mnemolog
from mnemolog.storage import spaces
from mnemolog.storage.postgres import open_postgres
from mnemolog.storage.sqlite import open_sqlite

os.environ.setdefault("MNEMOLOG_EMBEDDER", "none")


@pytest.fixture(params=["embedded", pytest.param("cluster", marks=pytest.mark.cluster)])
def store(request, tmp_path):
    """Arguments for `mnemolog.open`. Parametrize it indirectly to keep to one back end."""
    if request.param == "embedded":
        return {"target": str(tmp_path / "ledger")}
    cluster = request.getfixturevalue("cluster")
    return {"target": cluster.url, "database": cluster.database, "space": uuid.uuid4().hex}


@pytest.fixture
def ledger(store):
    with mnemolog.open(**store) as opened:
        yield opened


@pytest.fixture
def database(store, ledger):
    """A connection of the test's own to the ledger's database."""
    if "database" in store:
        opened = open_postgres(store["database"], timeout=30)
    else:
        opened = open_sqlite(Path(store["target"]) / "ledger.db", timeout=30)
    with closing(opened):
        yield opened


@pytest.fixture
def sql(database, ledger):
    """Runs a statement, in which `:space` is the ledger's space. Returns its rows, or how many it changed."""
    with database.reading() as connection:
        space = spaces.find(connection, ledger.space).number

    def run(statement, **parameters):
        with database.writing() as connection:
            result = connection.execute(sa.text(statement), {"space": space, **parameters})
            return result.all() if result.returns_rows else result.rowcount

    return run

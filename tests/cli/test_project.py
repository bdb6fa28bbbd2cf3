"""`mnemolog project`, into real databases."""

import sqlite3
import uuid
from contextlib import closing

import pytest
import sqlalchemy as sa


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.cluster)])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/copy.db"
    return request.getfixturevalue("cluster").database


def run(url, statement):
    engine = sa.create_engine(url.replace("postgresql://", "postgresql+psycopg://"), poolclass=sa.NullPool)
    with engine.begin() as connection:
        result = connection.execute(sa.text(statement))
        return result.all() if result.returns_rows else None


def test_the_table_has_what_holds_now(cli, url, tmp_path):
    table = f"copy_{uuid.uuid4().hex}"
    project = ("project", url, "--table", table)
    notice = cli.id("remember", "Notice is 30 days'; --", "--scope", "lease", "--subject", "Ilse")
    secret = cli.id("remember", "Ilse has a zebrafish allergy")
    assert "Built to position" in cli(*project)
    cli("correct", notice, "Notice is 60 days")
    erasure = cli.id("erase", "--id", secret, "--yes")
    assert "3 memories behind" in " ".join(cli("status").split())

    assert cli.json(*project, "--follow", "--idle", "0")["removed"] == 2
    rows = f"SELECT text, scope, CAST(subjects AS TEXT) FROM {table}"
    assert run(url, rows) == [("Notice is 60 days", "lease", '["Ilse"]')]
    assert cli.json("erasure", erasure)["waiting_for"] == []
    assert not any(b"zebrafish" in file.read_bytes() for file in tmp_path.glob("copy.db*"))

    run(url, f"DROP TABLE {table}")
    cli(*project)
    assert len(run(url, rows)) == 1
    run(url, f"DROP TABLE {table}")


def test_a_wrong_url_or_table_changes_nothing(cli, tmp_path):
    cli("remember", "Tea is at four")
    url = f"sqlite:///{tmp_path}/own.db"
    run(url, "CREATE TABLE mnemolog_memories (id, space)")
    assert "other columns" in cli.fails("project", url)
    assert "database URL" in cli.fails("project", "own.db")
    assert "could not be used" in cli.fails("project", f"sqlite:///{tmp_path}/missing/own.db")
    assert cli.json("consumers") == []


@pytest.mark.parametrize("rebuild", [(), ("--rebuild",)], ids=["caught up", "rebuilt"])
@pytest.mark.parametrize(
    "dashboard",
    [
        "PRAGMA journal_mode = WAL",
        # It leaves a stray copy of each text, as SQLite does of a few when it rebalances pages.
        "PRAGMA secure_delete = OFF; CREATE INDEX once ON mnemolog_memories (text); DROP INDEX once",
    ],
    ids=["write-ahead log", "stray copies"],
)
def test_an_erasure_leaves_no_bytes_in_an_sqlite_copy(cli, tmp_path, dashboard, rebuild):
    project = ("project", f"sqlite:///{tmp_path}/copy.db")
    secret = cli.id("remember", "Ilse has a zebrafish allergy")
    cli(*project)
    with closing(sqlite3.connect(tmp_path / "copy.db")) as reader:
        reader.executescript(f"{dashboard}; SELECT * FROM mnemolog_memories")
        erasure = cli.id("erase", "--id", secret, "--yes")
        cli(*project, *rebuild)
        assert cli.json("erasure", erasure)["waiting_for"] == []
        assert not any(b"zebrafish" in file.read_bytes() for file in tmp_path.glob("copy.db*"))


def test_an_erasure_waits_while_a_reader_keeps_its_row_in_an_sqlite_copy(cli, tmp_path):
    project = ("project", f"sqlite:///{tmp_path}/copy.db?timeout=0", "--name", "copy")
    secret = cli.id("remember", "Ilse has a zebrafish allergy")
    cli(*project)
    with closing(sqlite3.connect(tmp_path / "copy.db")) as reader:
        reader.executescript("PRAGMA journal_mode = WAL; BEGIN; SELECT * FROM mnemolog_memories")
        erasure = cli.id("erase", "--id", secret, "--yes")
        assert "long read" in cli.fails(*project)
        assert cli.json("erasure", erasure)["waiting_for"] == ["copy"]
    cli(*project)
    assert cli.json("erasure", erasure)["waiting_for"] == []


def test_a_second_ledger_does_not_empty_the_first_ones_table(cli, tmp_path):
    url, other = f"sqlite:///{tmp_path}/copy.db", ("--ledger", tmp_path / "other")
    cli("remember", "Tea is at four")
    cli("project", url)
    cli("remember", "Lunch is at one", *other)

    assert "another ledger" in cli.fails("project", url, *other)
    assert run(url, "SELECT text FROM mnemolog_memories") == [("Tea is at four",)]
    assert cli.json("consumers", *other) == []

    cli("project", url, "--name", "renamed")
    cli("project", url, "--rebuild", *other)
    assert run(url, "SELECT text FROM mnemolog_memories") == [("Lunch is at one",)]


def test_an_erasure_does_not_renumber_the_rows_of_another_table(cli, tmp_path):
    url = f"sqlite:///{tmp_path}/own.db"
    secret = cli.id("remember", "Ilse has a zebrafish allergy")
    cli("project", url, "--name", "copy")
    with closing(sqlite3.connect(tmp_path / "own.db")) as own:
        own.executescript('CREATE TABLE "to do" (what); INSERT INTO "to do" (rowid, what) VALUES (7, 1)')
        own.executescript("CREATE TABLE whole (what); INSERT INTO whole VALUES (1)")
        erasure = cli.id("erase", "--id", secret, "--yes")
        assert "'to do'" in cli.fails("project", url, "--name", "copy")
        assert own.execute('SELECT rowid FROM "to do"').fetchall() == [(7,)]
        assert cli.json("erasure", erasure)["waiting_for"] == ["copy"]
        own.executescript('CREATE INDEX by_what ON "to do" (what)')
        cli("project", url, "--name", "copy")
        assert own.execute('SELECT rowid FROM "to do"').fetchall() == [(7,)]
    assert cli.json("erasure", erasure)["complete"]

from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

import mnemolog
from mnemolog.projections import migrations, schema
from mnemolog.storage.postgres import open_postgres
from tests.contract.support import in_processes, texts
from tests.storage.support import embedded_only


def is_declared(name, kind, parents):
    # The inverted index differs by database, so it is written by hand.
    return kind != "table" or not (name == migrations.VERSION_TABLE or name.startswith("search_words"))


def is_compared(item, name, kind, *_):
    # On PostgreSQL, an exclusion constraint keeps the names of spaces unique.
    return not (kind == "unique_constraint" and item.table.name == "spaces" and "name" in item.columns)


def compare_type(context, stored, declared, *_):
    # pgvector, where it is installed, gives this column its type.
    return False if (declared.table.name, declared.name) == ("search_vectors", "vector") else None


@pytest.mark.filterwarnings("ignore:Did not recognize type 'vector'")
def test_the_migrations_give_exactly_the_declared_tables(database):
    with database.reading() as connection:
        options = {"include_name": is_declared, "include_object": is_compared, "compare_type": compare_type}
        assert compare_metadata(MigrationContext.configure(connection, opts=options), schema.metadata) == []

        # Alembic compares neither, and rows are written as tuples and upserted by key.
        inspector = sa.inspect(connection)
        for name, table in schema.metadata.tables.items():
            assert [column["name"] for column in inspector.get_columns(name)] == table.columns.keys()
            assert (
                inspector.get_pk_constraint(name)["constrained_columns"] == table.primary_key.columns.keys()
            )


def test_the_revision_that_opening_expects_is_the_last_one():
    assert ScriptDirectory(str(Path(migrations.__file__).parent)).get_heads() == [migrations.HEAD]


@embedded_only
def test_a_folder_from_a_newer_release_is_refused(store, sql):
    sql(f"UPDATE {migrations.VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(mnemolog.Corrupt, match=r"newer release.*9999.*upgrade"):
        mnemolog.open(**store)


def test_a_database_from_a_newer_release_is_refused(new_cluster):
    cluster = new_cluster()
    with closing(open_postgres(cluster.database, timeout=30)) as database:
        migrations.upgrade(database)
        with database.writing() as connection:
            connection.exec_driver_sql(f"UPDATE {migrations.VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(mnemolog.Corrupt, match=r"newer release.*9999.*upgrade"):
        mnemolog.open(cluster.url, database=cluster.database)


@embedded_only
def test_an_event_from_a_newer_release_stops_a_rebuild(ledger, sql):
    ledger.remember("Kept")
    [(event,)] = sql("SELECT event FROM log")
    sql("UPDATE log SET event = :event", event=event.replace(b'"version":2', b'"version":99'))
    with pytest.raises(mnemolog.Corrupt, match="newer release"):
        ledger.rebuild()


def test_a_file_that_is_not_a_ledger_is_refused_and_left_alone(tmp_path):
    file = tmp_path / "ledger.db"
    file.write_text("Shopping list\n" * 100)
    with pytest.raises(mnemolog.Corrupt, match="not a ledger"):
        mnemolog.open(tmp_path)
    with pytest.raises(mnemolog.Invalid, match="folder"):
        mnemolog.open(file)
    assert file.read_text() == "Shopping list\n" * 100


def test_many_processes_may_create_one_folder_at_once(tmp_path):
    store, names = {"target": str(tmp_path / "not" / "yet")}, [f"Process {n}" for n in range(5)]
    assert in_processes("mnemolog.open(**store).remember(argument)", store, names) == [(0, "")] * 5
    with mnemolog.open(**store) as ledger:
        assert (sorted(texts(ledger.memories())), ledger.verify().ok) == (names, True)

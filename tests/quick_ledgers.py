"""Most of a test's short-lived SQLite ledger would go on migrating it and on compiling its statements.

In a test process, both are done once. PostgreSQL and other processes do them as usual, and a ledger
that already has tables is migrated as usual.
"""

import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path

import sqlalchemy as sa

from mnemolog.projections import migrations
from mnemolog.projections.migrations import upgrade as migrate
from mnemolog.storage.database import open_sqlite
from mnemolog.storage.sql import driver

# A virtual table makes its own shadow tables, and a key its own index.
_DEFINITIONS = """
    SELECT sql FROM sqlite_master AS made WHERE sql IS NOT NULL AND NOT EXISTS (
        SELECT 1 FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL%' AND made.name GLOB name || '_*'
    ) ORDER BY rowid
"""


def apply(patch):
    create_engine, dialects, compiled = sa.create_engine, {}, {}

    def create_engine_with_shared_statements(url, **options):
        engine = create_engine(url, **options)
        if engine.name == "sqlite":
            # A compiled statement is found only under the dialect object that compiled it.
            engine.dialect = dialects.setdefault(engine.dialect.paramstyle, engine.dialect)
            engine.update_execution_options(compiled_cache=compiled)
        return engine

    patch.setattr(sa, "create_engine", create_engine_with_shared_statements)
    patch.setattr(migrations, "upgrade", upgrade)


def upgrade(database):
    if database.is_sqlite:
        with database.reading() as connection:
            is_new = _is_empty(connection)
        if is_new:
            with database.writing() as connection:
                for statement in _statements() if _is_empty(connection) else ():
                    driver(connection).execute(statement)
    migrate(database)


def _is_empty(connection):
    return not driver(connection).execute("SELECT 1 FROM sqlite_master").fetchall()


@cache
def _statements():
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(open_sqlite(Path(folder, "template.db"), timeout=0, durable=False)) as template,
    ):
        migrate(template)
        with template.reading() as connection:
            definitions = [sql for (sql,) in driver(connection).execute(_DEFINITIONS)]
    return [*definitions, f"INSERT INTO {migrations.VERSION_TABLE} VALUES ('{migrations.HEAD}')"]

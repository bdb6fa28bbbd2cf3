import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import sqlalchemy as sa

embedded_only = pytest.mark.parametrize("store", ["embedded"], indirect=True)
cluster_only = pytest.mark.parametrize(
    "store", [pytest.param("cluster", marks=pytest.mark.cluster)], indirect=True
)


def stored_bytes(store, database):
    """Every file of an embedded ledger, or every row of every PostgreSQL table, by name."""
    if database.is_sqlite:
        return {
            path.name: _read_elsewhere(path) for path in Path(store["target"]).rglob("*") if path.is_file()
        }
    with (
        database.reading() as connection,
        warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning),
    ):
        return {table: _rows(connection, table) for table in sa.inspect(connection).get_table_names()}


def _read_elsewhere(path):
    # Closing any descriptor of a file drops all of this process's locks on it, SQLite's included.
    script = "import sys; sys.stdout.buffer.write(open(sys.argv[1], 'rb').read())"
    return subprocess.run([sys.executable, "-ISc", script, path], capture_output=True, check=True).stdout


def _rows(connection, table):
    # A row as text shows binary columns in hex, so those are read as they are too.
    columns = sa.inspect(connection).get_columns(table)
    binary = [f'"{column["name"]}"' for column in columns if isinstance(column["type"], sa.LargeBinary)]
    values = ", ".join(["convert_to(whole::text, 'UTF8')", *binary])
    rows = connection.exec_driver_sql(f'SELECT {values} FROM "{table}" AS whole')
    return b"\n".join(value for row in rows for value in row if value)

"""A projection into one plain SQL table, for dashboards and other search engines."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from mnemolog.events.errors import Invalid, Unavailable
from mnemolog.ledger.feed.projecting import Projection
from mnemolog.ledger.memories.results import Memory

DEFAULT_TABLE = "mnemolog_memories"

_TEXTS = ("text", "kind", "scope", "key", "source", "actor", "certainty", "supersedes", "outdated_by")
_JSON = ("subjects", "tags", "derived_from", "metadata")
_TIMES = ("recorded_at", "observed_at", "valid_from", "valid_until")
_ROWS_PER_WRITE = 500
_UNKEYED_TABLES = """SELECT name FROM sqlite_master AS listed
    WHERE type = 'table' AND rootpage > 0 AND name NOT GLOB 'sqlite_*'
        AND NOT EXISTS (SELECT 1 FROM pragma_table_info(listed.name) WHERE pk)
        AND NOT EXISTS (SELECT 1 FROM pragma_index_list(listed.name))"""


class SqlTable(Projection):
    """One row for each memory that holds now in a space. Several spaces can share a table."""

    def __init__(self, url: str, space: str, *, table: str = DEFAULT_TABLE, name: str | None = None) -> None:
        self._engine, self._space = _engine_for(url), space
        at = self._engine.url
        self._place = str(
            sa.URL.create(at.get_backend_name(), host=at.host, port=at.port, database=at.database)
        )
        # Two databases must not share a position.
        self.name = name or f"{table} in {self._place}"
        self._table = sa.Table(
            table,
            sa.MetaData(),
            sa.Column("id", sa.String(32), primary_key=True),
            sa.Column("space", sa.String(255), primary_key=True),
            sa.Column("position", sa.BigInteger, nullable=False),
            *(sa.Column(column, sa.Text) for column in _TEXTS),
            *(sa.Column(column, sa.JSON) for column in _JSON),
            *(sa.Column(column, sa.DateTime(timezone=True)) for column in _TIMES),
        )
        # By id: its row, or None to remove it.
        self._unwritten: dict[str, dict[str, Any] | None] = {}

    def exists(self) -> bool:
        """Raises `Invalid` for a table of that name that is someone else's."""
        with self._transaction() as connection:
            inspector = sa.inspect(connection)
            if not inspector.has_table(self._table.name):
                return False
            columns = {column["name"] for column in inspector.get_columns(self._table.name)}
        if not columns.issuperset(self._table.columns.keys()):
            raise Invalid(f"{self._place} has a table {self._table.name!r} with other columns: name another")
        return True

    def any_id(self) -> str | None:
        if not self.exists():
            return None
        own = sa.select(self._table.c.id).where(self._table.c.space == self._space).limit(1)
        with self._transaction() as connection:
            id: str | None = connection.scalar(own)
        return id

    def upsert(self, memory: Memory) -> None:
        fields = vars(memory) | {"space": self._space, "certainty": memory.standing.certainty}
        self._unwritten[memory.id] = {column.name: fields[column.name] for column in self._table.columns}
        if len(self._unwritten) >= _ROWS_PER_WRITE:
            self.flush()

    def remove(self, id: str) -> None:
        self._unwritten[id] = None
        if len(self._unwritten) >= _ROWS_PER_WRITE:
            self.flush()

    def reset(self) -> None:
        """The table stays, with the indexes, views and privileges that you gave it."""
        self._unwritten.clear()
        exists = self.exists()
        with self._transaction() as connection:
            if not exists:
                self._table.create(connection)
            connection.execute(self._table.delete().where(self._table.c.space == self._space))

    def flush(self) -> None:
        if not self._unwritten:
            return
        table = self._table
        with self._transaction() as connection:
            connection.execute(
                table.delete().where(table.c.space == self._space, table.c.id.in_(self._unwritten))
            )
            if rows := list(filter(None, self._unwritten.values())):
                connection.execute(table.insert(), rows)
        self._unwritten.clear()

    def scrub(self) -> None:
        """Even with `secure_delete`, SQLite keeps a row in a WAL, and in a page that was rebalanced."""
        if self._engine.dialect.name != "sqlite":
            return
        with self._transaction() as connection:
            self._require_stable_rows(connection)
            # First too, or each try during a long read would add a copy of the whole file to the WAL.
            self._empty_wal(connection)
            connection.exec_driver_sql("VACUUM")
            self._empty_wal(connection)

    def _require_stable_rows(self, connection: sa.Connection) -> None:
        """VACUUM closes the gaps in the rowids of a table with no key or index, which its owner may use."""
        for name in connection.exec_driver_sql(_UNKEYED_TABLES).scalars().all():
            rowid: sa.ColumnClause[int] = sa.column("_rowid_")
            if connection.scalar(
                sa.select(sa.func.max(rowid) != sa.func.count()).select_from(sa.table(name))
            ):
                raise Invalid(
                    f"clearing erased rows from {self._place} would renumber the rows of its table {name!r}: "
                    "give that table a primary key or an index"
                )

    def _empty_wal(self, connection: sa.Connection) -> None:
        if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
            raise Unavailable(f"{self._place} keeps erased rows for a long read: end that, and try again")

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                if connection.dialect.name == "sqlite":  # Or erased text would stay in free pages.
                    connection.exec_driver_sql("PRAGMA secure_delete = ON")
                yield connection
        except sa.exc.DBAPIError as error:
            # Only its first line, since the others can quote a row.
            cause = f"{self._place} could not be used: {str(error.orig).partition(chr(10))[0]}"
            raise (Unavailable if isinstance(error, sa.exc.OperationalError) else Invalid)(cause) from None


def _engine_for(given: str) -> sa.Engine:
    try:
        url = sa.make_url(given)
        if url.drivername in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "sqlite":
            if url.database in (None, "", ":memory:"):
                raise Invalid("an SQLite database needs a file, as in sqlite:///memories.db")
            url = url.set(database=str(Path(url.database or "").expanduser().resolve()))
        return sa.create_engine(url, pool_pre_ping=True, hide_parameters=True)
    except Invalid:
        raise
    except (sa.exc.ArgumentError, ValueError):
        raise Invalid(
            "give a database URL, like sqlite:///memories.db or postgresql://user@host/name"
        ) from None
    except ImportError as error:
        raise Invalid(f"that database needs its driver: pip install {error.name}") from None

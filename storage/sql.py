"""Set-based SQL that reads the same for SQLite and PostgreSQL."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa
from sqlalchemy import ColumnElement, Connection, Dialect, Table
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeEngine

# Ids and tokens are only ever compared whole or by prefix; a locale's collation just slows that.
Token = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

SPACE = sa.bindparam("space", type_=sa.Integer())


class _ValueList(sa.TypeDecorator[Collection[Any]]):
    """Any number of values as one parameter, so that a statement is compiled once."""

    impl = sa.Text
    cache_ok = True

    def __init__(self, numeric: bool) -> None:
        super().__init__()
        self.numeric = numeric

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        if dialect.name == "sqlite":
            return sa.Text()
        return dialect.type_descriptor(sa.ARRAY(sa.BigInteger() if self.numeric else sa.Text()))

    def process_bind_param(self, value: Collection[Any] | None, dialect: Dialect) -> Any:
        values = list(value or ())
        return orjson.dumps(values).decode() if dialect.name == "sqlite" else values


class _Among(FunctionElement[Any]):
    inherit_cache = True


@compiles(_Among)
def _among_on_sqlite(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    return f"({column} IN (SELECT value FROM json_each({values})))"


@compiles(_Among, "postgresql")
def _among_on_postgres(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    return f"({column} = ANY({values}))"


def among(column: ColumnElement[Any], values: str | Collection[Any]) -> ColumnElement[bool]:
    """`column IN values`, for a list of any length or the name of a parameter that will hold one."""
    type_ = _ValueList(isinstance(column.type, sa.Integer))
    if isinstance(values, str):
        return _Among(column, sa.bindparam(values, type_=type_))
    return _Among(column, sa.bindparam(None, list(values), type_=type_))


class _OneOf(FunctionElement[Any]):
    inherit_cache = True


@compiles(_OneOf)
def _one_of(element: _OneOf, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    return (
        f"({column} IN {values})" if compiler.dialect.name == "sqlite" else f"({column} = ANY(ARRAY{values}))"
    )


def one_of(column: ColumnElement[Any], values: sa.Select[Any]) -> ColumnElement[bool]:
    """`column IN values`, which are found first. Left to choose, PostgreSQL may start from the other side."""
    return _OneOf(column, values.correlate(None).scalar_subquery())


def text_list(name: str) -> sa.BindParameter[Any]:
    """A parameter that holds any number of texts: JSON on SQLite, and an array on PostgreSQL."""
    return sa.bindparam(name, type_=_ValueList(numeric=False))


def in_space_unindexed(table: sa.FromClause, space: Any = SPACE) -> ColumnElement[bool]:
    """Filter by space without tempting the planner to scan the space instead of a sharper index."""
    return table.c.space + sa.literal_column("0", sa.Integer) == space  # type: ignore[no-any-return]


def partial_index(name: str, *columns: str, where: str) -> sa.Index:
    """Migrations give PostgreSQL's the same condition. Saying so here would import its dialect."""
    return sa.Index(name, *columns, sqlite_where=sa.text(where))


class _Compiled(NamedTuple):
    sql: str
    constants: dict[str, Any]
    converters: list[tuple[str, Callable[[Any], Any]]]


class Query:
    """A statement on a hot path, compiled once a process and run on the driver's own cursor.

    SQLAlchemy's execution costs several times what SQLite takes to answer. Rows are plain
    tuples, in which SQLite gives a boolean as 0 or 1.
    """

    def __init__(self, statement: sa.ClauseElement) -> None:
        self._statement = statement
        self._compiled: dict[str, _Compiled] = {}

    def rows(self, connection: Connection, **parameters: Any) -> list[Any]:
        rows: list[Any] = self._execute(connection, parameters).fetchall()
        return rows

    def column(self, connection: Connection, **parameters: Any) -> list[Any]:
        return [row[0] for row in self._execute(connection, parameters).fetchall()]

    def value(self, connection: Connection, **parameters: Any) -> Any:
        """The first row's first column, or None."""
        rows = self._execute(connection, parameters).fetchall()
        return rows[0][0] if rows else None

    def run(self, connection: Connection, **parameters: Any) -> int:
        """Returns how many rows it changed."""
        changed: int = self._execute(connection, parameters).rowcount
        return changed

    def _execute(self, connection: Connection, parameters: dict[str, Any]) -> Any:
        dialect = connection.dialect
        sql, constants, converters = self._compiled.get(dialect.name) or self._compile(dialect)
        if constants:
            parameters = constants | parameters
        for name, convert in converters:
            parameters[name] = convert(parameters[name])
        return driver(connection).execute(sql, parameters)

    def _written_for(self, dialect: str) -> sa.ClauseElement:
        return self._statement

    def _compile(self, dialect: Dialect) -> _Compiled:
        compiled = self._written_for(dialect.name).compile(dialect=dialect)
        assert isinstance(compiled, SQLCompiler)
        # A list after `IN` becomes part of the text, so only a constant one can be there.
        assert not any(bind.required for bind in compiled.post_compile_params)
        binds = {name: bind for bind, name in compiled.bind_names.items() if not bind.expanding}
        required = {name for name, bind in binds.items() if bind.required}
        expanded = compiled.construct_expanded_state(dict.fromkeys(required))
        self._compiled[dialect.name] = _Compiled(
            expanded.statement,
            {name: value for name, value in expanded.parameters.items() if name not in required},
            [
                (name, convert)
                for name, bind in binds.items()
                if (convert := bind.type.dialect_impl(dialect).bind_processor(dialect))
            ],
        )
        return self._compiled[dialect.name]


def at_each(
    dialect: str,
    statement: sa.Select[Any],
    position: ColumnElement[int],
    among_rows: sa.Select[Any] | None = None,
) -> sa.Select[Any]:
    """The statement's rows at the positions that `among_rows` gives, or else the parameter `positions`.

    Given a list, PostgreSQL reads the whole of a space that its statistics say is small. So it gets one probe
    for each position, and the parameter must be sorted, with no repeats.
    """
    if dialect == "sqlite":
        return statement.where(
            among(position, "positions") if among_rows is None else one_of(position, among_rows)
        )
    wanted: sa.FromClause
    if among_rows is None:
        listed = sa.cast(sa.bindparam("positions", type_=_ValueList(numeric=True)), sa.ARRAY(sa.BigInteger))
        wanted = sa.func.unnest(listed).table_valued("position").render_derived("wanted")
    else:
        wanted = among_rows.distinct().correlate(None).subquery("wanted")
    probe = statement.where(position == wanted.c[0]).offset(sa.literal_column("0")).lateral("probe")
    return sa.select(probe).select_from(wanted.join(probe, sa.true()))


class QueryAt(Query):
    """A `Query` for `at_each`. A statement that is ordered by the position stays so."""

    def __init__(self, statement: sa.Select[Any], position: ColumnElement[int]) -> None:
        super().__init__(statement)
        self._select, self._position = statement, position

    def _written_for(self, dialect: str) -> sa.ClauseElement:
        return at_each(dialect, self._select, self._position)

    def _execute(self, connection: Connection, parameters: dict[str, Any]) -> Any:
        return super()._execute(connection, parameters | {"positions": sorted(set(parameters["positions"]))})


class WarmingQuery(Query):
    """A statement built for one caller, who may not come back.

    At first SQLAlchemy runs it, since that compiles only once for all statements of a shape.
    """

    RUNS_BEFORE_COMPILING = 8

    def __init__(self, statement: sa.Select[Any]) -> None:
        super().__init__(statement)
        self._select, self._runs = statement, 0

    def _execute(self, connection: Connection, parameters: dict[str, Any]) -> Any:
        self._runs += 1
        if self._runs <= self.RUNS_BEFORE_COMPILING:
            return connection.execute(self._select, parameters)
        return super()._execute(connection, parameters)


def driver(connection: Connection) -> Any:
    """The sqlite3 or psycopg connection underneath."""
    return connection.connection.dbapi_connection


class RowWriter:
    """Writes many rows of a table in one statement. Rows are tuples in column order."""

    def __init__(self, table: Table) -> None:
        columns = list(table.columns)
        keys = list(table.primary_key.columns)
        names, key_names = _quoted(columns), _quoted(keys)
        updates = ", ".join(f'"{c.name}" = excluded."{c.name}"' for c in columns if not c.primary_key)
        self._insert = (
            f"INSERT INTO {table.name} ({names}) VALUES ({', '.join('?' * len(columns))})",
            f"INSERT INTO {table.name} ({names}) VALUES ({', '.join(['%s'] * len(columns))})",
            f"INSERT INTO {table.name} ({names}) SELECT * FROM {_unnest(columns)}",
        )
        self._upsert = tuple(f"{s} ON CONFLICT ({key_names}) DO UPDATE SET {updates}" for s in self._insert)
        self._insert_missing = tuple(f"{s} ON CONFLICT ({key_names}) DO NOTHING" for s in self._insert)
        self._delete = (
            f"DELETE FROM {table.name} WHERE ({key_names}) = ({', '.join('?' * len(keys))})",
            f"DELETE FROM {table.name} WHERE ({key_names}) = ({', '.join(['%s'] * len(keys))})",
            f"DELETE FROM {table.name} WHERE ({key_names}) IN (SELECT * FROM {_unnest(keys)})",
        )

    def insert(self, connection: Connection, rows: Sequence[tuple[Any, ...]]) -> None:
        _run(connection, self._insert, rows)

    def insert_missing(self, connection: Connection, rows: Sequence[tuple[Any, ...]]) -> None:
        _run(connection, self._insert_missing, rows)

    def upsert(self, connection: Connection, rows: Sequence[tuple[Any, ...]]) -> None:
        _run(connection, self._upsert, rows)

    def delete(self, connection: Connection, keys: Sequence[tuple[Any, ...]]) -> None:
        _run(connection, self._delete, keys)


def _run(connection: Connection, forms: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> None:
    if not rows:
        return
    on_sqlite, one_on_postgres, many_on_postgres = forms
    if connection.dialect.name == "sqlite":
        driver(connection).executemany(on_sqlite, rows)
    elif len(rows) == 1:
        driver(connection).execute(one_on_postgres, rows[0])
    else:
        driver(connection).execute(many_on_postgres, tuple(map(list, zip(*rows, strict=True))))


def _quoted(columns: Sequence[ColumnElement[Any]]) -> str:
    return ", ".join(f'"{column.name}"' for column in columns)


def _unnest(columns: Sequence[ColumnElement[Any]]) -> str:
    def array_type(column: ColumnElement[Any]) -> str:
        return {int: "bigint", bool: "boolean", bytes: "bytea", str: "text"}[column.type.python_type]

    return f"unnest({', '.join(f'%s::{array_type(column)}[]' for column in columns)})"

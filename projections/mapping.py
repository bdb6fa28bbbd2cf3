"""Derives a table from a row dataclass, so that each column is declared once."""

from collections.abc import Sequence
from dataclasses import fields
from functools import cached_property
from operator import attrgetter
from types import NoneType
from typing import Any, Generic, TypeVar, get_args, get_origin

import sqlalchemy as sa
from sqlalchemy.types import TypeEngine

from mnemolog.storage.database import metadata
from mnemolog.storage.sql import RowWriter, Token

Row = TypeVar("Row")


class MappedTable(Generic[Row]):
    """A table with a column for `space` and for each field.

    A tuple is stored joined by spaces, which no id, token or scope path contains.
    """

    def __init__(self, name: str, row_type: type[Row], key: Sequence[str], *indexes: sa.Index) -> None:
        row_fields = fields(row_type)  # type: ignore[arg-type]
        self._row_type = row_type
        self._values = attrgetter(*(field.name for field in row_fields))
        self._tuples = [i for i, field in enumerate(row_fields, 1) if get_origin(field.type) is tuple]
        self._booleans = [i for i, field in enumerate(row_fields, 1) if field.type is bool]
        self.table = sa.Table(
            name,
            metadata,
            sa.Column("space", sa.Integer, nullable=False),
            *(
                sa.Column(
                    field.name,
                    _column_type(field.type),
                    nullable=NoneType in get_args(field.type),
                    info={"default": "" if field.default == () else field.default},
                )
                for field in row_fields
            ),
            sa.PrimaryKeyConstraint(*key),
            *indexes,
            sqlite_with_rowid=False,
        )
        self.c = self.table.c
        self.writer = RowWriter(self.table)

    @cached_property
    def id_column(self) -> int:
        return self.c.keys().index("id")

    def dump(self, space: int, row: Row) -> tuple[Any, ...]:
        values: list[Any] = [space, *self._values(row)]
        for index in self._tuples:
            values[index] = " ".join(values[index])
        return tuple(values)

    def load(self, stored: Sequence[Any]) -> Row:
        """Build a row from all of the table's columns, in order."""
        values = list(stored)
        for index in self._tuples:
            values[index] = tuple(joined.split()) if (joined := values[index]) else ()
        for index in self._booleans:
            values[index] = bool(values[index])
        return self._row_type(*values[1:])


def _column_type(annotation: Any) -> TypeEngine[Any]:
    if annotation is bool:
        return sa.Boolean()
    if annotation is int or int in get_args(annotation):
        return sa.BigInteger()
    return Token

"""Rows of one table, loaded when first asked for and written back together."""

from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any, Generic, Protocol, TypeVar

import sqlalchemy as sa
from sqlalchemy import Connection, Select

from mnemolog.projections.mapping import MappedTable
from mnemolog.storage.sql import SPACE, Query, among, in_space_unindexed


class Identified(Protocol):
    id: str


Row = TypeVar("Row", bound=Identified)


class RowCache(Generic[Row]):
    read_only = False

    def __init__(self, connection: Connection, space: int, mapped: MappedTable[Row]) -> None:
        self._connection = connection
        self._space = space
        self._mapped = mapped
        self._rows: dict[str, Row | None] = {}
        self._unsaved: dict[str, Row] = {}
        self.writes = 0

    def get(self, id: str) -> Row | None:
        if id not in self._rows:
            self.load((id,))
        return self._rows[id]

    def __getitem__(self, id: str) -> Row:
        row = self.get(id)
        if row is None:
            raise KeyError(id)
        return row

    def load(self, ids: Iterable[str]) -> None:
        """Fetch these in one statement, so that `get` need not."""
        if missing := {id for id in ids if id not in self._rows}:
            self.select(_by_id(self._mapped.table), ids=missing)
            self.assume_absent(missing)

    def assume_absent(self, ids: Iterable[str]) -> None:
        for id in ids:
            self._rows.setdefault(id, None)

    def select(self, statement: Query | Select[Any], **parameters: Any) -> list[Row]:
        """Run a query for whole rows. A row that is cached already comes back as it is in the cache."""
        if isinstance(statement, Query):
            found = statement.rows(self._connection, space=self._space, **parameters)
        else:
            found = list(self._connection.execute(statement, {"space": self._space, **parameters}))
        rows = []
        for stored in found:
            row = self._rows.get(stored[self._mapped.id_column])
            if row is None:
                row = self._mapped.load(stored)
                self._admit(row)
            rows.append(row)
        return rows

    def save(self, row: Row) -> None:
        if self._rows.get(row.id) is not row:
            self._admit(row)
        self._unsaved[row.id] = row
        self.writes += 1

    def unsaved(self) -> Iterable[Row]:
        return self._unsaved.values()

    def flush(self) -> None:
        if self._unsaved and not self.read_only:
            rows = [self._mapped.dump(self._space, row) for row in self._unsaved.values()]
            self._mapped.writer.upsert(self._connection, rows)
            self._unsaved.clear()

    def _admit(self, row: Row) -> None:
        self._rows[row.id] = row


@cache
def _by_id(table: sa.Table) -> Query:
    keyed_by_id = "id" in table.primary_key.columns
    in_space = table.c.space == SPACE if keyed_by_id else in_space_unindexed(table)
    return Query(sa.select(table).where(among(table.c.id, "ids"), in_space))


@cache
def _not_removed(table: sa.Table) -> Query:
    return Query(sa.select(table).where(table.c.space == SPACE, ~table.c.removed))


class Removable(Identified, Protocol):
    position: int
    removed: bool


Entry = TypeVar("Entry", bound=Removable)


class Registry(RowCache[Entry]):
    """A table of settings, small enough to be read whole."""

    @cached_property
    def current(self) -> dict[str, Entry]:
        rows = self.select(_not_removed(self._mapped.table))
        return {row.id: row for row in rows if not row.removed}

    def oldest_first(self) -> list[Entry]:
        return sorted(self.current.values(), key=lambda row: row.position)

    def save(self, row: Entry) -> None:
        self.current[row.id] = row
        if row.removed:
            del self.current[row.id]
        super().save(row)

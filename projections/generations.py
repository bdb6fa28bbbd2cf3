"""A space's projections stand under its number or under minus its number: its two generations.

Its head, which is always under its own number, says which one serves. A rebuild fills the
spare one, then switches by replacing the head. Erasure reaches both.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.projections.rows import HeadRow
from mnemolog.projections.tables import heads
from mnemolog.storage.sql import SPACE, Query

Transaction = Callable[[], AbstractContextManager[Connection]]

_ROWS_A_TRANSACTION = 20_000
_IS_FLIPPED = Query(sa.select(heads.c.flipped).where(heads.c.space == SPACE))
_LOCK = Query(sa.text("SELECT pg_advisory_xact_lock(1, CAST(:space AS integer))"))


def serving(connection: Connection, space: int) -> int:
    return HeadRow(flipped=bool(_IS_FLIPPED.value(connection, space=space))).generation(space)


def lock_spare(connection: Connection, space: int) -> None:
    """Until commit. Otherwise a rebuild could copy a text just as it is being erased."""
    if connection.dialect.name != "sqlite":  # There, all writers take turns already.
        _LOCK.run(connection, space=abs(space))


def empty(transaction: Transaction, table: sa.Table, generation: int) -> None:
    """Delete a generation's rows a few at a time, so that no writer waits long."""
    key = next(column for column in table.primary_key.columns if column.name != "space")
    rest: list[Any] = [table.c.space == generation]
    while True:
        with transaction() as connection:
            ahead = sa.select(key).where(*rest).order_by(key).offset(_ROWS_A_TRANSACTION).limit(1)
            if (last := connection.scalar(ahead)) is None:
                connection.execute(sa.delete(table).where(*rest))
                return
            connection.execute(sa.delete(table).where(*rest, key <= last))
        rest[1:] = [key > last]

"""A space's vault and chain as a whole, for backups, and the traces that imports leave in the vault."""

from collections.abc import Iterable, Iterator, Sequence

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.projections.queries.conditions import Condition
from mnemolog.projections.rows import OutcomeRow
from mnemolog.projections.tables import contents, outcomes, uses
from mnemolog.storage import vault
from mnemolog.storage.spaces import Space
from mnemolog.storage.sql import RowWriter

_PAGE = 2000
_KEYS, _NAMES = RowWriter(vault.keys), RowWriter(vault.names)
_keys, _names = vault.keys.c, vault.names.c


def outcomes_after(connection: Connection, generation: int, position: int) -> Iterator[OutcomeRow]:
    stored = sa.select(outcomes.table).where(outcomes.c.space == generation, outcomes.c.position > position)
    with connection.execute(stored.order_by(outcomes.c.position).execution_options(yield_per=_PAGE)) as rows:
        yield from map(outcomes.load, rows)


def keyless_event(connection: Connection, space: Space, generation: int) -> str | None:
    """Any one whose text is projected, though the vault has no key for it."""
    has_key = sa.exists().where(
        _keys.event == outcomes.c.id, _keys.space == space.number, _keys.key.is_not(None)
    )
    has_text = sa.exists().where(contents.c.space == generation, contents.c.position == outcomes.c.position)
    keyless = sa.select(outcomes.c.id).where(outcomes.c.space == generation, has_text, ~has_key)
    id: str | None = connection.scalar(keyless.limit(1))
    return id


def every_key(connection: Connection, space: Space) -> Iterable[tuple[str, bytes | None]]:
    statement = sa.select(_keys.event, _keys.key).where(_keys.space == space.number)
    return ((row[0], row[1]) for row in connection.execute(statement.execution_options(yield_per=_PAGE)))


def every_name(connection: Connection, space: Space) -> Iterable[tuple[str, str]]:
    """Each digest, with its token."""
    statement = sa.select(_names.digest, _names.token).where(_names.space == space.number)
    return ((row[0], row[1]) for row in connection.execute(statement.execution_options(yield_per=_PAGE)))


def empty_vault(connection: Connection, space: Space) -> None:
    for table in (vault.keys, vault.names):
        connection.execute(sa.delete(table).where(table.c.space == space.number))


def add_keys(connection: Connection, space: Space, keys: Iterable[tuple[str, bytes | None]]) -> None:
    _KEYS.insert(connection, [(event, space.number, key) for event, key in keys])


def add_names(connection: Connection, space: Space, names: Iterable[tuple[str, str]]) -> None:
    """A digest that has a token keeps it."""
    _NAMES.insert_missing(connection, _rows(space, names))


def replace_names(connection: Connection, space: Space, names: Iterable[tuple[str, str]]) -> None:
    _NAMES.upsert(connection, _rows(space, names))


def _rows(space: Space, names: Iterable[tuple[str, str]]) -> Sequence[tuple[str, int, str]]:
    # Sorted, so that racing writers take row locks in the same order.
    return sorted((digest, space.number, token) for digest, token in names)


def token_between(first: str, end: str) -> Condition:
    return (_names.token >= first) & (_names.token < end)


def token_part_up_to(part: slice, last: str) -> Condition:
    return sa.func.substr(_names.token, part.start + 1, part.stop - part.start) <= last


def first_tokens(connection: Connection, space: Space, wanted: Condition, limit: int) -> Sequence[str]:
    statement = sa.select(_names.token).where(wanted, _names.space == space.number)
    return connection.scalars(statement.order_by(_names.token).limit(limit)).all()


def drop_unlogged(connection: Connection, space: Space, generation: int, *, sparing: Condition) -> None:
    """Remove the keys and names that no folded event has, but for tombstones and the names spared."""
    logged = sa.exists().where(outcomes.c.id == _keys.event, outcomes.c.space == generation)
    connection.execute(
        sa.delete(vault.keys).where(_keys.space == space.number, _keys.key.is_not(None), ~logged)
    )
    used = sa.exists().where(uses.c.token == _names.token, uses.c.space == generation)
    settled = sa.exists().where(outcomes.c.request == _names.token, outcomes.c.space == generation)
    connection.execute(sa.delete(vault.names).where(_names.space == space.number, ~used, ~settled, ~sparing))

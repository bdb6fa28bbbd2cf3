"""Facts about the whole database, by name."""

from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.ids import new_token
from mnemolog.storage.database import metadata
from mnemolog.storage.sql import Query, RowWriter

settings = sa.Table(
    "settings",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)

UNSCRUBBED = "unscrubbed"
# Why a cluster's workers have stopped.
STOP = "stop"

_EVERY_SPACE = 0
_SETTINGS = RowWriter(settings)
_VALUE = Query(sa.select(settings.c.value).where(settings.c.name == sa.bindparam("name")))


def get(connection: Connection, name: str) -> str | None:
    value: str | None = _VALUE.value(connection, name=name)
    return value


def get_all(connection: Connection) -> dict[str, str]:
    return {row.name: row.value for row in connection.execute(sa.select(settings))}


def starting_with(connection: Connection, lead: str) -> dict[str, str]:
    found = connection.execute(sa.select(settings).where(settings.c.name.startswith(lead, autoescape=True)))
    return {row.name: row.value for row in found}


def put(connection: Connection, name: str, value: str) -> None:
    _SETTINGS.upsert(connection, [(name, value)])


def put_once(connection: Connection, name: str, value: str) -> None:
    _SETTINGS.insert_missing(connection, [(name, value)])


def remove(connection: Connection, names: Collection[str]) -> None:
    connection.execute(sa.delete(settings).where(settings.c.name.in_(names)))


def remove_if(connection: Connection, name: str, value: str) -> None:
    connection.execute(sa.delete(settings).where(settings.c.name == name, settings.c.value == value))


def note_leftovers(connection: Connection, space: int = _EVERY_SPACE, position: int = 0) -> None:
    """Record that deleted bytes may linger in the files, so that even a crash cannot skip the scrub.

    They are what a space erased after a position or, by default, the spaces' secrets.
    """
    if connection.dialect.name == "sqlite":
        put(connection, UNSCRUBBED, new_token())
        return
    # The scrub waits for all that began before this row's transaction. A savepoint has a new id, which is
    # also later than that of a rebuild that deleted a copy while this transaction ran.
    with connection.begin_nested():
        # A row of its own, so that no fold waits for another's.
        put(connection, f"{UNSCRUBBED} {space} {new_token()}", str(position))


def leftovers(connection: Connection, space: int | None = None) -> dict[str, str]:
    """PostgreSQL's marks, of one space or of all."""
    return starting_with(connection, f"{UNSCRUBBED} " + ("" if space is None else f"{space} "))


def is_about_secrets(mark: str) -> bool:
    return mark.startswith(f"{UNSCRUBBED} {_EVERY_SPACE} ")


def scrubbed_through(connection: Connection) -> list[tuple[int, int]]:
    """For each of PostgreSQL's marks, its space and position."""
    return [(int(mark.split()[1]), int(position)) for mark, position in leftovers(connection).items()]

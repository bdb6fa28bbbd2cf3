"""The registry of spaces and their secrets. Like the rest of the vault, it cannot be rebuilt."""

import hmac
import os
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import sqlalchemy as sa
from sqlalchemy import Connection
from sqlalchemy.dialects import postgresql, sqlite

from mnemolog.events.database import metadata
from mnemolog.events.sql import SPACE, Token, among

spaces = sa.Table(
    "spaces",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("uid", Token, nullable=False, unique=True),
    sa.Column("secret", sa.LargeBinary, nullable=False),
    # Fixed at the first append, so that adding partitions moves no space.
    sa.Column("partition", sa.Integer),
    sa.Column("first_offset", sa.BigInteger),
)


@dataclass(frozen=True)
class Space:
    number: int
    name: str
    # Stands for the space in the log and in tokens.
    uid: str
    secret: bytes

    @cached_property
    def record_key(self) -> bytes:
        return hmac.digest(self.secret, b"records", "sha256")

    @cached_property
    def name_key(self) -> bytes:
        return hmac.digest(self.secret, b"names", "sha256")

    def __repr__(self) -> str:
        return f"Space({self.name!r})"


_SELECT = sa.select(spaces.c.number, spaces.c.name, spaces.c.uid, spaces.c.secret)
_BY_UID = _SELECT.where(among(spaces.c.uid, "uids")).order_by(spaces.c.number)
_LOCK = (
    sa.select(spaces.c.partition, spaces.c.first_offset)
    .where(spaces.c.number == SPACE)
    .with_for_update(key_share=True)
)


def find(connection: Connection, name: str) -> Space | None:
    row = connection.execute(_SELECT.where(spaces.c.name == name)).first()
    return Space(*row) if row else None


def with_uids(connection: Connection, uids: Collection[str]) -> list[Space]:
    return [Space(*row) for row in connection.execute(_BY_UID, {"uids": uids})]


def every(connection: Connection) -> list[Space]:
    return [Space(*row) for row in connection.execute(_SELECT.order_by(spaces.c.number))]


def create(connection: Connection, name: str) -> Space:
    """Create a space, or return the one that another process just did."""
    insert = sqlite.insert(spaces) if connection.dialect.name == "sqlite" else postgresql.insert(spaces)
    values = {"name": name, "uid": os.urandom(16).hex(), "secret": os.urandom(32)}
    connection.execute(insert.on_conflict_do_nothing(index_elements=["name"]), values)
    return Space(*connection.execute(_SELECT.where(spaces.c.name == name)).one())


def lock(connection: Connection, space: Space) -> tuple[int | None, int | None]:
    """Keep other folds out of a space until commit. Returns its partition and first offset."""
    partition, first_offset = connection.execute(_LOCK, {"space": space.number}).one()
    return partition, first_offset

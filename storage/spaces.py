"""The registry of spaces and their secrets. Like the rest of the vault, it cannot be rebuilt."""

import hmac
import os
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import NamedTuple

import sqlalchemy as sa
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sqlalchemy import Connection

from mnemolog.events.errors import Unavailable
from mnemolog.storage.database import metadata
from mnemolog.storage.keyring import Keyring, keyring_of
from mnemolog.storage.sql import SPACE, Query, Token, among

spaces = sa.Table(
    "spaces",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True),
    # Unique. On PostgreSQL a hash index sees to that, since a long name would not fit in a B-tree.
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("uid", Token, nullable=False, unique=True),
    sa.Column("secret", sa.LargeBinary, nullable=False),
    # The id of the master key that `secret` is wrapped under, if any.
    sa.Column("master_key", Token),
    # Fixed at the first append, so that adding partitions moves no space.
    sa.Column("partition", sa.Integer),
    sa.Column("first_offset", sa.BigInteger),
    # A restore folds its own records: workers pass over those sent while it runs, or before this offset.
    # A worker moves it too, when it folds a space ahead of its partition's checkpoint.
    sa.Column("restoring", sa.Boolean, nullable=False),
    sa.Column("restored_until", sa.BigInteger, nullable=False),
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
        return self._derive(b"records")

    @cached_property
    def name_key(self) -> bytes:
        return self._derive(b"names")

    @cached_property
    def signing_seed(self) -> bytes:
        return self._derive(b"signatures")

    @cached_property
    def key_wrapper(self) -> AESGCM:
        """Wraps the vault's event keys, so that a master key need wrap only the secret."""
        return AESGCM(self._derive(b"event keys"))

    @cached_property
    def token_sealer(self) -> AESGCM:
        return AESGCM(self._derive(b"narrowed tokens"))

    def _derive(self, purpose: bytes) -> bytes:
        return hmac.digest(self.secret, purpose, "sha256")

    def __repr__(self) -> str:
        return f"Space({self.name!r})"


class Placement(NamedTuple):
    """Where a space's records are in Kafka."""

    partition: int | None
    first_offset: int | None
    restoring: bool
    restored_until: int
    # A restore changes it, with the secret.
    uid: str


_SELECT = sa.select(spaces.c.number, spaces.c.name, spaces.c.uid, spaces.c.secret, spaces.c.master_key)
_EVERY = Query(_SELECT.order_by(spaces.c.number))
_BY_UID = Query(_SELECT.where(among(spaces.c.uid, "uids")).order_by(spaces.c.number))
_PLACE = sa.select(*(spaces.c[name] for name in Placement._fields)).where(spaces.c.number == SPACE)
_BY_NAME = Query(_SELECT.where(spaces.c.name == sa.bindparam("name")))
_PLACEMENT = Query(_PLACE)
_LOCK = Query(_PLACE.with_for_update(key_share=True))


def find(connection: Connection, name: str) -> Space | None:
    return next(iter(_load(connection, _BY_NAME, name=name)), None)


def with_uids(connection: Connection, uids: Collection[str]) -> list[Space]:
    return _load(connection, _BY_UID, uids=uids)


def every(connection: Connection) -> list[Space]:
    return _load(connection, _EVERY)


def count(connection: Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(spaces)).scalar_one()


def count_by_partition(connection: Connection) -> Counter[int]:
    counts = sa.select(spaces.c.partition, sa.func.count()).group_by(spaces.c.partition)
    return Counter(dict(connection.execute(counts).all()))


def _load(connection: Connection, query: Query, **parameters: object) -> list[Space]:
    keyring = keyring_of(connection)
    return [
        Space(number, name, uid, keyring.unwrap(secret, master_key))
        for number, name, uid, secret, master_key in query.rows(connection, **parameters)
    ]


def create(connection: Connection, name: str) -> Space:
    """Create a space, or return the one that another process just did."""
    insert = import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(spaces)
    secret = _stored(keyring_of(connection), new_secret())
    values = {"name": name, "uid": new_uid(), "restoring": False, "restored_until": 0, **secret}
    connection.execute(insert.on_conflict_do_nothing(), values)
    return _load(connection, _BY_NAME, name=name)[0]


def new_uid() -> str:
    return os.urandom(16).hex()


def new_secret() -> bytes:
    return os.urandom(32)


def update(connection: Connection, space: Space, **values: object) -> None:
    connection.execute(sa.update(spaces).where(spaces.c.number == space.number).values(**values))


def store_identity(connection: Connection, space: Space, keyring: Keyring | None = None) -> None:
    """Store a space's uid and secret, wrapped under this keyring or else the connection's."""
    update(connection, space, uid=space.uid, **_stored(keyring or keyring_of(connection), space.secret))


def rewrap(connection: Connection, space: Space, keyring: Keyring | None = None) -> None:
    """Wrap the secret that the space has now: a restore may have changed it since `space` was read."""
    lock(connection, space)
    store_identity(connection, _load(connection, _BY_NAME, name=space.name)[0], keyring)


def is_exposed(connection: Connection, space: Space) -> bool:
    """A master key is in use, but this space's secret is not under one yet."""
    if keyring_of(connection).is_empty:
        return False
    return connection.scalar(sa.select(spaces.c.master_key).where(spaces.c.number == space.number)) is None


def _stored(keyring: Keyring, secret: bytes) -> dict[str, object]:
    return dict(zip(("secret", "master_key"), keyring.wrap(secret), strict=True))


def placement(connection: Connection, space: Space) -> Placement:
    return Placement(*_PLACEMENT.rows(connection, space=space.number)[0])


def require_no_restore(connection: Connection, space: Space) -> Placement:
    if (place := placement(connection, space)).restoring:
        raise Unavailable("a restore into this space is running or, if it was killed, must be run again")
    return place


def furthest_offsets(connection: Connection) -> dict[int, int]:
    """For each partition, how far any of its spaces has been folded apart from its checkpoint."""
    furthest = sa.select(spaces.c.partition, sa.func.max(spaces.c.restored_until))
    return dict(connection.execute(furthest.group_by(spaces.c.partition)).all())


def lock(connection: Connection, space: Space) -> Placement:
    """Keep other folds out of a space until commit."""
    return Placement(*_LOCK.rows(connection, space=space.number)[0])

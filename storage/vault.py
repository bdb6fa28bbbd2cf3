"""The vault: a key for each sealed event, and a random token for each name.

Destroying a key makes its event's payload unreadable in every copy of the log. Names are
stored only as keyed digests; once a name is forgotten, its token means nothing.
"""

import hashlib
from collections.abc import Collection, Iterable
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.ids import new_token
from mnemolog.events.sealing import StoredEvent
from mnemolog.events.text import normalized
from mnemolog.storage.database import metadata
from mnemolog.storage.keyring import decrypt, encrypt
from mnemolog.storage.spaces import Space
from mnemolog.storage.sql import SPACE, Query, RowWriter, Token, among, in_space_unindexed

keys = sa.Table(
    "vault_keys",
    metadata,
    sa.Column("event", Token, primary_key=True),
    sa.Column("space", sa.Integer, primary_key=True),
    # A row without a key is a tombstone: it tells an erasure from a loss.
    sa.Column("key", sa.LargeBinary),
    sqlite_with_rowid=False,
)

names = sa.Table(
    "vault_names",
    metadata,
    sa.Column("digest", Token, primary_key=True),
    sa.Column("space", sa.Integer, primary_key=True),
    sa.Column("token", Token, nullable=False),
    sa.Index("vault_names_by_token", "token", "space", unique=True),
    sqlite_with_rowid=False,
)


class Name(NamedTuple):
    """Something typed that rules compare. Names of different kinds never share a token."""

    kind: str
    text: str


def scope_names(scope: str | None) -> list[Name]:
    segments = normalized(scope).split("/") if scope else []
    return [Name("scope", "/".join(segments[: depth + 1])) for depth in range(len(segments))]


_KEYS = RowWriter(keys)
_NAMES = RowWriter(names)
_OF_EVENTS = (among(keys.c.event, "events"), keys.c.space == SPACE)
_KEYS_OF = Query(sa.select(keys.c.event, keys.c.key).where(*_OF_EVENTS))
_KEYED = Query(sa.select(keys.c.event).where(*_OF_EVENTS, keys.c.key.is_not(None)))
# PostgreSQL has no statistics on digests, and would scan the space for a long list of them.
_TOKENS_OF = Query(
    sa.select(names.c.digest, names.c.token).where(
        among(names.c.digest, "digests"), in_space_unindexed(names)
    )
)
_KNOWN = Query(sa.select(names.c.token).where(among(names.c.token, "tokens"), names.c.space == SPACE))
_FORGET = Query(sa.delete(names).where(among(names.c.token, "tokens"), names.c.space == SPACE))


def store_keys(connection: Connection, space: Space, events: Iterable[StoredEvent]) -> None:
    rows = [
        (stored.event.id, space.number, encrypt(space.key_wrapper, stored.key, stored.event.id))
        for stored in events
        if stored.key
    ]
    _KEYS.insert(connection, rows)


def load_keys(connection: Connection, space: Space, events: Collection[str]) -> dict[str, bytes | None]:
    """Keys by event id. A destroyed key is None, and a lost one is absent."""
    if not events:
        return {}
    rows = _KEYS_OF.rows(connection, space=space.number, events=events)
    return {event: key and decrypt(space.key_wrapper, key, event) for event, key in rows}


def keyless(connection: Connection, space: Space, events: Collection[str]) -> set[str]:
    """Those of these events whose keys are destroyed or lost."""
    if not events:
        return set()
    return set(events).difference(_KEYED.column(connection, space=space.number, events=events))


def destroy_keys(connection: Connection, space: Space, events: Collection[str]) -> None:
    _KEYS.upsert(connection, [(event, space.number, None) for event in events])


def look_up(connection: Connection, space: Space, wanted: Iterable[Name]) -> dict[Name, str]:
    """The tokens of those names that have one."""
    return _look_up(connection, space, {digest_of(space, name): name for name in wanted})


def tokenize(connection: Connection, space: Space, wanted: Iterable[Name]) -> dict[Name, str]:
    """A token for each name, made if need be."""
    missing = {digest_of(space, name): name for name in wanted}
    tokens: dict[Name, str] = {}
    while missing:
        tokens |= _look_up(connection, space, missing)
        missing = {digest: name for digest, name in missing.items() if name not in tokens}
        # Sorted, so that racing writers take row locks in the same order.
        rows = [(digest, space.number, new_token()) for digest in sorted(missing)]
        _NAMES.insert_missing(connection, rows)
        if connection.dialect.name == "sqlite":  # The only writer: nobody can have got there first.
            return tokens | {missing[digest]: token for digest, _, token in rows}
    return tokens


def known(connection: Connection, space: Space, tokens: Collection[str]) -> set[str]:
    """Those of these tokens that still stand for a name."""
    return set(_KNOWN.column(connection, space=space.number, tokens=tokens)) if tokens else set()


def forget(connection: Connection, space: Space, tokens: Collection[str]) -> None:
    if tokens:
        _FORGET.run(connection, space=space.number, tokens=tokens)


def _look_up(connection: Connection, space: Space, by_digest: dict[str, Name]) -> dict[Name, str]:
    if not by_digest:
        return {}
    rows = _TOKENS_OF.rows(connection, space=space.number, digests=by_digest)
    return {by_digest[digest]: token for digest, token in rows}


def digest_of(space: Space, name: Name) -> str:
    message = f"{name.kind}\0{name.text}".encode()
    return hashlib.blake2b(message, key=space.name_key, digest_size=16).hexdigest()

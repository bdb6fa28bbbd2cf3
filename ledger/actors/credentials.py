"""Bearer tokens. The vault keeps only a keyed hash of an actor's, as it does of any name.

A narrowed token is stored nowhere: it carries its parent and its bounds, sealed under the space's secret.
"""

import base64
import re
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import orjson
from cryptography.exceptions import InvalidTag
from sqlalchemy import Connection

from mnemolog.events.errors import Forbidden, TooLarge
from mnemolog.events.text import normalized
from mnemolog.events.types import Bounds
from mnemolog.ledger.backup import register
from mnemolog.ledger.refusals import error_for
from mnemolog.processors.rules import authority
from mnemolog.processors.rules.refusals import Refusal
from mnemolog.processors.state import State
from mnemolog.projections.rows import scope_path
from mnemolog.storage import spaces, vault
from mnemolog.storage.database import Database
from mnemolog.storage.spaces import Space
from mnemolog.storage.vault import Name

# It must fit in a header, behind common proxies.
LONGEST_TOKEN = 6000

_TOKEN = re.compile(r"mnl_([0-9a-f]{32})_(?:[0-9a-f]{48}|n([\w-]+))", re.ASCII)
_HOLDER = "credential:"
_NONCE_BYTES = 12


@dataclass(frozen=True)
class Credential:
    """What a caller showed."""

    token: str = field(repr=False)
    # What stands in events for the token or, if it is narrowed, for its parent.
    id: str
    # If it is narrowed: its own scope, those that it may only read, and its end.
    scope: str | None = None
    also_read: Sequence[str] = ()
    until: int | None = None
    # The paths that its own scope has had. An erasure that empties a scope retires its token.
    paths: set[str] = field(default_factory=set, compare=False)

    def own(self, name: Name) -> Name:
        """Request ids are an actor's own, and so apart for each scope that it is narrowed to."""
        if self.scope is None or name.kind not in ("request", "origin"):
            return name
        return Name(f"narrowed {name.kind}", f"{normalized(self.scope)}\0{name.text}")

    def bounds(self, connection: Connection, space: Space, *, for_the_log: bool = False) -> Bounds | None:
        """As the rules know scopes. One that has no token yet holds nothing, so the log leaves it out."""
        if self.scope is None:
            return None
        paths = paths_of(connection, space, [self.scope, *self.also_read])
        self.paths.update(path for path, exists in paths[:1] if exists)
        own, others = (
            [path for path, exists in part if exists or not for_the_log] for part in (paths[:1], paths[1:])
        )
        return Bounds(own=tuple(sorted({*own, *self.paths})), also_read=tuple(others), until=self.until)


def paths_of(connection: Connection, space: Space, scopes: Sequence[str | None]) -> list[tuple[str, bool]]:
    """Each scope's path, and whether it exists. Digests, never to be stored, stand for missing tokens."""
    prefixes = [vault.scope_names(scope) for scope in scopes]
    tokens = vault.look_up(connection, space, {name for names in prefixes for name in names})
    return [
        (
            scope_path(tokens.get(name) or vault.digest_of(space, name) for name in names),
            tokens.keys() >= {*names},
        )
        for names in prefixes
    ]


def issue(space: Space) -> str:
    return f"mnl_{space.uid}_{secrets.token_hex(24)}"


def issue_narrowed(
    space: Space,
    restore: str | None,
    actor: str,
    parent: str,
    scope: str,
    also_read: Sequence[str],
    until: int | None,
    paths: Sequence[str],
) -> str:
    nonce = secrets.token_bytes(_NONCE_BYTES)
    claims = orjson.dumps([restore, actor, parent, scope, also_read, until, paths])
    sealed = base64.urlsafe_b64encode(nonce + space.token_sealer.encrypt(nonce, claims, None))
    token = f"mnl_{space.uid}_n{sealed.decode().rstrip('=')}"
    if len(token) > LONGEST_TOKEN:
        raise TooLarge(f"these scopes make a token of over {LONGEST_TOKEN:,} characters: name fewer")
    return token


def name_of(token: str) -> Name:
    return Name("credential", token)


def authenticate(
    database: Database, now: Callable[[Connection], int], token: str
) -> tuple[Space, str, Credential]:
    """The token's space, its actor's id, and what it shows."""
    is_text = isinstance(token, str) and len(token := token.strip()) <= LONGEST_TOKEN
    if is_text and (parts := _TOKEN.fullmatch(token)):
        with database.reading() as connection:
            for space in spaces.with_uids(connection, [parts[1]]):
                state = State(connection, space.number, read_only=True)
                found = (
                    _opened(connection, space, token, parts[2])
                    if parts[2]
                    else _held(connection, state, space, token)
                )
                if found and (actor := state.actor(found[0])):
                    time = max(now(connection), state.head.time)
                    try:
                        authority.require_valid(actor, found[1].id, found[1].until, time)
                    except Refusal as refusal:
                        raise error_for(refusal.outcome) from None
                    return space, *found
    raise Forbidden("the token is not valid: it may have been rotated or revoked")


def _held(connection: Connection, state: State, space: Space, token: str) -> tuple[str, Credential] | None:
    for id in vault.look_up(connection, space, [name_of(token)]).values():
        if register.is_suspended(connection, space, id):
            raise Forbidden("the token came back with a restore: an owner must `accept-tokens`")
        for holder in state.names.holders(id):
            return holder.removeprefix(_HOLDER), Credential(token, id)
    return None


def _opened(connection: Connection, space: Space, token: str, encoded: str) -> tuple[str, Credential] | None:
    with suppress(InvalidTag, ValueError):
        sealed = base64.urlsafe_b64decode(f"{encoded}==")
        claims = space.token_sealer.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
        restore, actor, *shown, paths = orjson.loads(claims)
        # A backup may be older than its revocation.
        if restore == register.last_restore(connection, space):
            return actor, replace(Credential(token, *shown), paths=set(paths))
    return None

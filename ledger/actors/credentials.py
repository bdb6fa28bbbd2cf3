"""Bearer tokens. The vault keeps only a keyed hash of each, as it does of any name."""

import re
import secrets

from mnemolog.events.errors import Forbidden
from mnemolog.ledger.backup import register
from mnemolog.processors.state import State
from mnemolog.storage import spaces, vault
from mnemolog.storage.database import Database
from mnemolog.storage.spaces import Space
from mnemolog.storage.vault import Name

_TOKEN = re.compile(r"mnl_([0-9a-f]{32})_[0-9a-f]{48}")
_HOLDER = "credential:"


def issue(space: Space) -> str:
    return f"mnl_{space.uid}_{secrets.token_hex(24)}"


def name_of(token: str) -> Name:
    return Name("credential", token)


def authenticate(database: Database, token: str) -> tuple[Space, str, str]:
    """The token's space, its actor's id, and what stands for it in events."""
    if isinstance(token, str) and (parts := _TOKEN.fullmatch(token := token.strip())):
        with database.reading() as connection:
            for space in spaces.with_uids(connection, [parts[1]]):
                for credential in vault.look_up(connection, space, [name_of(token)]).values():
                    if register.is_suspended(connection, space, credential):
                        raise Forbidden("the token came back with a restore: an owner must `accept-tokens`")
                    for holder in State(connection, space.number, read_only=True).names.holders(credential):
                        return space, holder.removeprefix(_HOLDER), credential
    raise Forbidden("the token is not valid: it may have been rotated or revoked")

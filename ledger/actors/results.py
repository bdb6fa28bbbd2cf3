"""An actor, and a scope's policy."""

from datetime import datetime

from mnemolog.events.types import Judging, Kind, Role
from mnemolog.ledger.results import Result


class Actor(Result):
    id: str
    name: str
    role: Role
    # Scopes, each with all below it. The empty scope is the whole space.
    read: list[str]
    write: list[str]
    # Nobody chose what it reads, so that leaves out `restricted/`.
    reads_by_default: bool = False
    may_attest: bool
    paused: bool
    has_token: bool
    # When its token ends. From `whoami`, when the caller's own does.
    expires_at: datetime | None = None
    # The scope that the caller's token is narrowed to.
    narrowed_to: str | None = None
    # Only in the result of the call that issued it.
    token: str | None = None


class Policy(Result):
    scope: str | None
    # Kinds that wait for a person when an agent writes or changes them here or below.
    gated: list[Kind]
    agents_erase: bool
    judging: Judging

"""Shared memory for AI agents that can be corrected, replayed and erased."""

from mnemolog.api import Ledger
from mnemolog.events.errors import (
    Conflict,
    Corrupt,
    Erased,
    Forbidden,
    Invalid,
    MnemologError,
    NotFound,
    OutcomeUnknown,
    TooLarge,
    Unavailable,
)
from mnemolog.opening import open
from mnemolog.results import (
    Actor,
    Context,
    Decision,
    Erasure,
    Impact,
    Imported,
    Memory,
    Policy,
    Replay,
    Standing,
    Verification,
)

__all__ = [
    "Actor",
    "Conflict",
    "Context",
    "Corrupt",
    "Decision",
    "Erased",
    "Erasure",
    "Forbidden",
    "Impact",
    "Imported",
    "Invalid",
    "Ledger",
    "Memory",
    "MnemologError",
    "NotFound",
    "OutcomeUnknown",
    "Policy",
    "Replay",
    "Standing",
    "TooLarge",
    "Unavailable",
    "Verification",
    "open",
]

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
from mnemolog.notices import FeedPage, Notice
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
from mnemolog.review_results import Answer, Merge, Pending, ReviewQueue

__all__ = [
    "Actor",
    "Answer",
    "Conflict",
    "Context",
    "Corrupt",
    "Decision",
    "Erased",
    "Erasure",
    "FeedPage",
    "Forbidden",
    "Impact",
    "Imported",
    "Invalid",
    "Ledger",
    "Memory",
    "Merge",
    "MnemologError",
    "NotFound",
    "Notice",
    "OutcomeUnknown",
    "Pending",
    "Policy",
    "Replay",
    "ReviewQueue",
    "Standing",
    "TooLarge",
    "Unavailable",
    "Verification",
    "open",
]

"""Shared memory for AI agents that can be corrected, replayed and erased."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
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
    from mnemolog.forensics.results import (
        Check,
        DecisionPage,
        Diagnosis,
        Diff,
        Lineage,
        ReplayNow,
        Report,
        Undo,
        Why,
    )
    from mnemolog.notices import FeedPage, Notice
    from mnemolog.opening import open
    from mnemolog.privacy_results import Certificate, Checkpoint
    from mnemolog.proofs import check_certificate, check_checkpoint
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
else:
    # Each module named above. They load on first use, so that the command can catch Ctrl-C while they do.
    _HOMES = (
        "events.errors",
        "api",
        "notices",
        "opening",
        "results",
        "review_results",
        "proofs",
        "forensics.results",
    )

    def __getattr__(name):
        for home in _HOMES if name in __all__ else ():
            if found := getattr(import_module(f"{__name__}.{home}"), name, None):
                return globals().setdefault(name, found)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})


__all__ = [
    "Actor",
    "Answer",
    "Certificate",
    "Check",
    "Checkpoint",
    "Conflict",
    "Context",
    "Corrupt",
    "Decision",
    "DecisionPage",
    "Diagnosis",
    "Diff",
    "Erased",
    "Erasure",
    "FeedPage",
    "Forbidden",
    "Impact",
    "Imported",
    "Invalid",
    "Ledger",
    "Lineage",
    "Memory",
    "Merge",
    "MnemologError",
    "NotFound",
    "Notice",
    "OutcomeUnknown",
    "Pending",
    "Policy",
    "Replay",
    "ReplayNow",
    "Report",
    "ReviewQueue",
    "Standing",
    "TooLarge",
    "Unavailable",
    "Undo",
    "Verification",
    "Why",
    "check_certificate",
    "check_checkpoint",
    "open",
]

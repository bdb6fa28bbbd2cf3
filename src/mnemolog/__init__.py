"""Shared memory for AI agents that can be corrected, replayed and erased."""

from importlib import import_module
from typing import TYPE_CHECKING

from mnemolog._links import require_links

require_links()

if TYPE_CHECKING:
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
    from mnemolog.ledger.actors.results import Actor, Policy
    from mnemolog.ledger.api import Ledger
    from mnemolog.ledger.context.results import Context, Decision, Replay
    from mnemolog.ledger.feed.results import FeedPage, Notice
    from mnemolog.ledger.forensics.results import (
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
    from mnemolog.ledger.imports.results import Imported
    from mnemolog.ledger.memories.results import Impact, Memory, Standing
    from mnemolog.ledger.opening import open
    from mnemolog.ledger.privacy.proofs import check_certificate, check_checkpoint
    from mnemolog.ledger.privacy.results import Certificate, Checkpoint, Erasure
    from mnemolog.ledger.review.results import Answer, Merge, Pending, ReviewQueue
    from mnemolog.ledger.upkeep.results import Verification
else:
    # Each module named above. They load on first use, so that the command can catch Ctrl-C while they do.
    _HOMES = (
        "events.errors",
        "ledger.api",
        "ledger.opening",
        "ledger.privacy.proofs",
        *(
            f"ledger.{feature}.results"
            for feature in [
                "memories",
                "context",
                "review",
                "actors",
                "forensics",
                "privacy",
                "imports",
                "feed",
                "upkeep",
            ]
        ),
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

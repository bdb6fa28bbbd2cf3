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
    from mnemolog.ledger.backup.results import Backup, KnownBackup, Restored, Rotation
    from mnemolog.ledger.context.results import Context, Decision, Read, Replay, Withheld
    from mnemolog.ledger.feed.projecting import Projection
    from mnemolog.ledger.feed.results import (
        Consumer,
        FeedPage,
        Notice,
        Projected,
        ProjectionChanges,
        ProjectionStatus,
        Watch,
    )
    from mnemolog.ledger.forensics.results import (
        Check,
        DecisionPage,
        Diagnosis,
        Diff,
        Difference,
        Edge,
        Excerpt,
        Finding,
        Item,
        Lineage,
        Node,
        ReplayIf,
        ReplayNow,
        Report,
        Section,
        StatusChange,
        Step,
        Undo,
        Why,
    )
    from mnemolog.ledger.imports.results import Imported, ImportedMemories, ImportedOrigins, ImportedRecords
    from mnemolog.ledger.memories.results import Audience, Impact, Judgement, Memory, Page, Standing
    from mnemolog.ledger.opening import open
    from mnemolog.ledger.privacy.proofs import check_certificate, check_checkpoint
    from mnemolog.ledger.privacy.results import (
        Certificate,
        Checkpoint,
        Erasure,
        Hold,
        KnownSubject,
        LoggedExport,
        Retention,
        RetentionRule,
        StoreCheck,
        Subject,
        SubjectExport,
    )
    from mnemolog.ledger.review.results import (
        Answer,
        ChangedSource,
        Flagged,
        Loss,
        Merge,
        Pending,
        ReviewGroup,
        ReviewQueue,
        Waiting,
    )
    from mnemolog.ledger.upkeep.results import Lag, LedgerStatus, Processed, Rebuilt, Verification
    from mnemolog.projections.search.results import Explanation, SearchStatus
else:
    # Each module named above. They load on first use, so that the command can catch Ctrl-C while they do.
    _FEATURES = "memories context review actors forensics privacy imports feed backup upkeep"
    _HOMES = (
        "events.errors",
        "ledger.api",
        "ledger.opening",
        "ledger.feed.projecting",
        "ledger.privacy.proofs",
        *(f"ledger.{feature}.results" for feature in _FEATURES.split()),
        "projections.search.results",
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
    "Audience",
    "Backup",
    "Certificate",
    "ChangedSource",
    "Check",
    "Checkpoint",
    "Conflict",
    "Consumer",
    "Context",
    "Corrupt",
    "Decision",
    "DecisionPage",
    "Diagnosis",
    "Diff",
    "Difference",
    "Edge",
    "Erased",
    "Erasure",
    "Excerpt",
    "Explanation",
    "FeedPage",
    "Finding",
    "Flagged",
    "Forbidden",
    "Hold",
    "Impact",
    "Imported",
    "ImportedMemories",
    "ImportedOrigins",
    "ImportedRecords",
    "Invalid",
    "Item",
    "Judgement",
    "KnownBackup",
    "KnownSubject",
    "Lag",
    "Ledger",
    "LedgerStatus",
    "Lineage",
    "LoggedExport",
    "Loss",
    "Memory",
    "Merge",
    "MnemologError",
    "Node",
    "NotFound",
    "Notice",
    "OutcomeUnknown",
    "Page",
    "Pending",
    "Policy",
    "Processed",
    "Projected",
    "Projection",
    "ProjectionChanges",
    "ProjectionStatus",
    "Read",
    "Rebuilt",
    "Replay",
    "ReplayIf",
    "ReplayNow",
    "Report",
    "Restored",
    "Retention",
    "RetentionRule",
    "ReviewGroup",
    "ReviewQueue",
    "Rotation",
    "SearchStatus",
    "Section",
    "Standing",
    "StatusChange",
    "Step",
    "StoreCheck",
    "Subject",
    "SubjectExport",
    "TooLarge",
    "Unavailable",
    "Undo",
    "Verification",
    "Waiting",
    "Watch",
    "Why",
    "Withheld",
    "check_certificate",
    "check_checkpoint",
    "open",
]

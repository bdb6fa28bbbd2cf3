"""What the calls about subjects, holds, retention, consumers, proofs and backups return."""

from datetime import datetime
from typing import Literal

from mnemolog.events.types import Kind
from mnemolog.ledger.context.results import Decision
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.results import Result


class Erasure(Result):
    # None for a dry run.
    id: str | None
    memories: list[str]
    decisions: list[str]
    # Every projection and registered consumer has dropped it. If not, `unfinished` says why.
    complete: bool
    dry_run: bool
    unfinished: list[str] = []
    position: int | None = None
    # For each memory and decision, why it goes. Only in the result of the call that asked.
    why: dict[str, str] = {}
    # They saw some of it, and keep their query and outcome.
    kept_decisions: list[str] = []
    # Actors whose names go.
    actors: list[str] = []
    # Surviving sources of erased derivatives: material for writing those again.
    surviving_sources: list[str] = []
    # Not erased, but may repeat what was: uncited writes, and corrections of erased versions.
    possible: list[str] = []
    # Not erased, but one of the subject's names occurs in these memories and decisions, or is these actors'.
    mentions: list[str] = []
    named_actors: list[str] = []
    # Host sessions that were served it, whose transcripts keep a copy. The erasure takes these names too.
    sessions: list[str] = []
    # Legal holds that refuse it.
    held_by: list[str] = []
    # An agent asked, and a person must approve these before anything is erased.
    proposals: list[str] = []
    # Consumers that have not acknowledged it.
    waiting_for: list[str] = []
    still_named_by: list[str] = []


class Subject(Result):
    subject: str
    aliases: list[str]


class SubjectExport(Subject):
    """What the ledger holds about one subject. The last four lists may hold other people's data."""

    exported_at: datetime
    position: int
    # Tagged with the subject: every version, whatever its status.
    memories: list[Memory]
    sources: list[Memory]
    derivatives: list[Memory]
    # Not tagged, but one of the subject's names occurs in them.
    mentions: list[Memory]
    # About the subject, or shown any of its memories or their derivatives.
    decisions: list[Decision]


class Hold(Result):
    id: str
    reason: str | None
    placed_by: str
    placed_at: datetime
    ids: list[str]
    subject: str | None
    source: str | None
    scope: str | None
    tag: str | None
    session: str | None


class RetentionRule(Result):
    scope: str | None
    kind: Kind | Literal["decision"]
    days: float
    derived: Literal["keep", "review", "erase"]


class Retention(Result):
    rules: list[RetentionRule]
    # What is, or was just, overdue.
    erasure: Erasure
    # Derivatives that it flags for review.
    flagged: list[str]
    # Overdue, but kept: ids by the legal hold that keeps them.
    held: dict[str, list[str]]


class Checkpoint(Result):
    """A signed chain head. Keep it somewhere that whoever runs the ledger cannot change."""

    type: Literal["mnemolog checkpoint 1"]
    position: int
    head: str
    issued_at: str
    public_key: str
    signature: str


class StoreCheck(Result):
    store: str
    method: str
    passed: bool


class Certificate(Result):
    """A signed statement of one erasure. It has ids, positions and fixed words, and no personal data."""

    type: Literal["mnemolog erasure certificate 1"]
    erasure: str
    cause: Literal["request", "retention", "restore"]
    position: int
    # The chain's head just after the erasure.
    head: str
    erased_at: str
    issued_at: str
    complete: bool
    memories: list[str]
    decisions: list[str]
    # These saw what was erased, and kept their query and outcome.
    kept_decisions: list[str]
    actor_names: list[str]
    destroyed_keys: list[str]
    checks: list[StoreCheck]
    not_reached: list[str]
    public_key: str
    signature: str

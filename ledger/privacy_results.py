"""What the calls about subjects, holds, retention, consumers, proofs and backups return."""

from datetime import datetime
from typing import Literal

from mnemolog.events.types import Kind
from mnemolog.results import Decision, Erasure, Memory, Result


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


class Consumer(Result):
    id: str
    name: str
    actor: str
    # It has applied every erasure up to this position.
    through: int
    # The erasures that wait for it, oldest first.
    unacknowledged: list[str]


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


class Backup(Result):
    log: str
    keys: str
    position: int
    head: str
    # The store's other spaces. Each needs a backup of its own.
    other_spaces: int


class Restored(Result):
    position: int
    head: str
    # Memories and decisions in the log that had since been erased, and so were erased again.
    erased_again: int


class Rotation(Result):
    spaces: int
    # The id of the key now in use, or None if there is no longer one.
    master_key: str | None

"""What the calls that review memory return."""

from datetime import datetime
from typing import Literal

from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.results import Result

Action = Literal[
    "remember",
    "correct",
    "merge",
    "retract",
    "expire",
    "confirm",
    "signal",
    "source_changed",
    "erase",
    "outdate",
]
Gate = Literal[
    "directive", "policy", "persons_word", "reverts", "others_memory", "erasure", "proposed", "suppressed"
]


class Waiting(Result):
    """A pending memory, or an agent's request to act on memories. Answer it by its `id`."""

    id: str
    action: Action
    actor: str
    position: int
    proposed_at: datetime
    age_seconds: float
    why: Gate
    # As the agent gave it.
    reason: str | None
    # The pending memory, if it is one. For `outdate`, the later memory.
    memory: Memory | None
    # The first 20 of what it would replace, override or act on, and how many there are.
    targets: list[Memory]
    target_count: int
    # Lines that would go start with `-`, and lines that would come with `+`.
    diff: str
    # Approving it would be a conflict, so it can only be rejected.
    target_changed: bool


class Pending(Result):
    items: list[Waiting]
    # On all pages.
    total: int
    # Pass this as `after` for the next page. None on the last.
    next: int | None


class Answer(Result):
    id: str
    result: Literal["approved", "rejected", "failed"]
    # The memory or erasure that it acted on.
    subject: str | None = None
    # For a failure, the error's code and message.
    error: str | None = None
    message: str | None = None


class ChangedSource(Result):
    """A memory that ended, or whose outside source changed, and what stands in its place if anything does."""

    origin: Memory
    replacement: Memory | None


class Flagged(Result):
    memory: Memory
    # Other flagged memories with the same text, scope and cause.
    repeats: list[str]
    # How many decisions were served it or its repeats.
    uses: int
    # What stands in the place of each of its sources now. One that nothing replaces is left out.
    sources: list[Memory]
    # Every change that puts it in doubt, at any depth. Its group names only the first.
    changes: list[ChangedSource]


class ReviewGroup(Result):
    """What was flagged for one reason."""

    # `active` ones are still served, marked as possibly outdated by `origin`.
    status: Literal["needs_review", "needs_confirmation", "active"]
    cause: str
    # The memory whose change flagged these, and what replaces it; or the outside source that changed.
    origin: Memory | None
    replacement: Memory | None
    source: str | None
    # These count the whole group, though `items` may be only its most used.
    count: int
    uses: int
    items: list[Flagged]


class ReviewQueue(Result):
    groups: list[ReviewGroup]
    # Memories and groups in the whole queue, whatever the limits.
    total: int
    total_groups: int


class Loss(Result):
    """Something that a merged memory says, and the merge will not. Its history keeps it."""

    memory: str
    field: str
    value: str


class Merge(Result):
    # None for a dry run.
    memory: Memory | None
    merged: list[str]
    lost: list[Loss]
    dry_run: bool

"""What the calls about subjects, holds, retention, consumers, proofs and backups return."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from mnemolog.events.types import Kind
from mnemolog.ledger.context.results import Decision
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.results import Result


class Erasure(Result):
    # None for a dry run.
    id: str | None
    memories: list[str]
    decisions: list[str]
    # The ledger knows of nothing more. If it does, `unfinished` says what, and gives the next step.
    complete: bool
    dry_run: bool
    unfinished: list[str] = []
    position: int | None = None
    # When it took effect, and whose call or approval that was. Nobody's, for retention that a timer applied.
    erased_at: datetime | None = None
    erased_by: str | None = None
    # The agent that asked, if a person had to approve it. Only a person is told either name.
    requested_by: str | None = None
    # For each memory and decision, why it goes. Only in the result of the call that asked.
    why: dict[str, str] = {}
    # They saw some of it, and keep their query and outcome.
    kept_decisions: list[str] = []
    # Actors whose names go.
    actors: list[str] = []
    # Surviving sources of erased derivatives: material for writing those again.
    surviving_sources: list[str] = []
    # Not erased, but may repeat what was: uncited writes, corrections, and quotes of event format 1.
    possible: list[str] = []
    # Not erased, but one of the subject's names occurs in these memories and decisions, or is these actors'.
    mentions: list[str] = []
    named_actors: list[str] = []
    # Not erased, but may be about the subject: a name spelled another way, a surname, the rest of a scope.
    near_mentions: list[str] = []
    # All that waits for `take` or `keep`, and why each was listed. The reasons come only from `erase`.
    undecided: list[str] = []
    why_listed: dict[str, str] = {}
    # What a person has decided to keep.
    kept: list[str] = []
    # The caller's own reference for the request.
    case: str | None = None
    # Backups whose keys still open it.
    backups: list[str] = []
    # Host sessions that were served it, whose transcripts keep a copy. Listed until `clear_sessions`.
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


class KnownSubject(Subject):
    # How many versions are tagged with any of its names, and their scopes. The empty one is the root.
    memories: int
    scopes: list[str]


class LoggedExport(Result):
    id: str
    position: int
    exported_at: datetime
    actor: str
    # None if no memory or alias has the name, as after an erasure.
    subject: str | None


class SubjectExport(Subject):
    """What the ledger holds about one subject. All lists but the first may hold other people's data."""

    exported_at: datetime
    position: int
    # Tagged with the subject: every version, whatever its status.
    memories: list[Memory]
    sources: list[Memory]
    derivatives: list[Memory]
    # Not tagged, but one of the subject's names occurs in them.
    mentions: list[Memory]
    near_mentions: list[Memory]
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


def _added() -> Any:
    """A field that earlier certificates lack, and were signed without."""
    return Field(None, exclude_if=lambda value: value is None)


class Certificate(Result):
    """A signed statement of one erasure. Only its `case` is something that anyone typed."""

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
    case: str | None = _added()
    # What a person chose to keep, though it names the subject or may concern the request.
    kept: list[str] | None = _added()
    sessions_to_clear: int | None = _added()
    public_key: str
    signature: str

"""What calls return."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from mnemolog.events.types import Kind, Role
from mnemolog.projections.rows import Status
from mnemolog.projections.search.results import Explanation


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Standing(Result):
    """How far a memory can be relied on."""

    # The lower of its own level and its weakest source's. `endorsed`: a person wrote or approved it.
    certainty: Literal["inferred", "reported", "endorsed", "checked"]
    by_person: bool
    approved_by: str | None
    # Attested, and so is all that it rests on.
    checked: bool
    checked_by: str | None
    checked_against: str | None
    # Independent sources at the roots of its lineage, counted up to 100.
    sources: int


class Memory(Result):
    """One immutable version of a memory, with its status. An erased one has no text."""

    id: str
    text: str | None
    status: Status
    kind: Kind
    scope: str | None
    key: str | None
    source: str | None
    subjects: list[str]
    derived_from: list[str]
    decision: str | None
    session: str | None
    observed_at: datetime | None
    valid_from: datetime | None
    valid_until: datetime | None
    review_after: datetime | None
    end_condition: str | None
    overrides: list[str]
    tags: list[str]
    metadata: dict[str, Any]
    quote: str | None
    request_id: str | None
    actor: str
    position: int
    recorded_at: datetime
    supersedes: str | None
    superseded_by: str | None
    # Given for the correction that made this version.
    reason: str | None
    # Why it has its status, the other memory that this concerns, and the reason that was given.
    cause: str | None
    cause_memory: str | None
    cause_reason: str | None
    standing: Standing
    # It draws on other scopes, and is hidden from readers who lack them until a person releases it.
    restricted: bool
    # Agents' open requests to end, confirm or erase it.
    proposals: list[str]
    # Only from `recall(explain=True)`.
    explanation: Explanation | None = None
    # Only from `remember(hints=True)`: current memories so like it that it may be meant to correct one.
    hints: "list[Memory] | None" = None


class Page(Result):
    memories: list[Memory]
    # Pass these as `after` and `as_of` for the next page. `next` is None on the last.
    next: int | None
    as_of: int | datetime


class Imported(Result):
    added: int
    # Imported before, or only a repeat of what the ledger holds.
    unchanged: int
    # Left out, because it or one of its sources has been erased.
    erased: int
    # Of those added, how many wait for a person.
    pending: int


class Withheld(Result):
    id: str
    why: str


class Context(Result):
    decision: str
    text: str
    memories: list[Memory]
    # The ledger's position when it was read.
    position: int
    withheld: list[Withheld]


class Decision(Result):
    id: str
    actor: str
    position: int
    opened_at: datetime
    query: str | None
    scope: str | None
    session: str | None
    subjects: list[str]
    memories: list[str]
    outcome: str | None
    metadata: dict[str, Any]
    # Something that it was served has stopped holding since, even if it holds again now.
    affected: bool
    # It saw something that was then erased, so its query, scope and outcome went too.
    erased: bool
    # A person has reviewed it, and nothing that it was served has changed since.
    reviewed: bool
    # The latest review, even if a change has overtaken it.
    reviewed_by: str | None
    reviewed_at: datetime | None
    review_note: str | None


class Read(Result):
    query: str | None
    scope: str | None
    position: int
    at: datetime
    text: str
    memories: list[str]
    withheld: list[Withheld]


class Replay(Result):
    decision: str
    actor: str
    # Each read's text, separated by a blank line.
    text: str
    memories: list[Memory]
    # The same versions as they are now, in the same order, and by id what replaces each that has ended.
    now: list[Memory]
    replacements: dict[str, Memory]
    changed: list[str]
    outcome: str | None
    affected: bool
    reviewed: bool
    reads: list[Read]


class Impact(Result):
    id: str
    memories: list[str]
    # Written under a decision that was served one of these, without citing it.
    possible: list[str]
    decisions: list[str]
    possible_decisions: list[str]
    # For each of `memories`, a source through which it is reached: enough to draw a tree.
    through: dict[str, str]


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


class Actor(Result):
    id: str
    name: str
    role: Role
    # Scopes, each with all below it. The empty scope is the whole space.
    read: list[str]
    write: list[str]
    may_attest: bool
    paused: bool
    has_token: bool
    # Only in the result of the call that issued it.
    token: str | None = None


class Policy(Result):
    scope: str | None
    # Kinds that wait for a person when an agent writes or changes them here or below.
    gated: list[Kind]
    agents_erase: bool


class Verification(Result):
    ok: bool
    position: int
    head: str
    problems: list[str]
    # Unauthenticated records on the space's partition, by offset. They change nothing.
    set_aside: list[int]
    # The events up to this position were lost. A baseline stands for them, and they were not checked.
    baseline: int | None = None


class Rebuilt(Result):
    position: int
    head: str

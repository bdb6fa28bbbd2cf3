"""A memory, and the other things that reading memories returns."""

from datetime import datetime
from typing import Literal

from mnemolog.ledger.memories.fields import Stated
from mnemolog.ledger.results import Result
from mnemolog.projections.search.results import Explanation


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


class Judgement(Result):
    """What a stream processor concluded from text. It is a guess, and `reinstate(memory)` undoes it."""

    memory: str
    # `other` is a later memory that outdates it, or one that it drew on.
    relation: Literal["outdated_by", "source"]
    other: str
    # `applied` to an outdated memory withholds it. `marked` and `proposed` leave it served.
    effect: Literal["marked", "proposed", "applied"]
    judge: str
    # From 0 to 1.
    confidence: float


class Memory(Stated):
    """One immutable version of a memory, with its status. An erased one has no text."""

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
    # Inferred from text: the latest memory that outdates it, its uncited sources, and who judged each.
    outdated_by: str | None = None
    inferred_from: list[str] = []
    judgements: list[Judgement] = []
    # Only from `recall(explain=True)`.
    explanation: Explanation | None = None
    # Only from `remember(hints=True)`: current memories so like it that it may be meant to correct one.
    hints: "list[Memory] | None" = None
    # Only from `correct(dry_run=True)`: the other memories whose status would change, as they would be.
    would_change: "list[Memory] | None" = None


class Page(Result):
    memories: list[Memory]
    # Pass these as `after` and `as_of` for the next page. `next` is None on the last.
    next: int | None
    as_of: int | datetime


class Audience(Result):
    """The decisions that were made in one scope, or about one subject."""

    # None for those that named none, or that have been erased.
    name: str | None
    decisions: list[str]
    possible_decisions: list[str]
    first_at: datetime
    last_at: datetime


class Impact(Result):
    id: str
    memories: list[str]
    # Those of `memories` that only a stream processor's guess links to it.
    inferred: list[str]
    # Written under a decision that was served one of these, without citing it.
    possible: list[str]
    decisions: list[str]
    possible_decisions: list[str]
    # For each of `memories`, a source through which it is reached: enough to draw a tree.
    through: dict[str, str]
    # Those decisions again, most affected first. One that named several is under each.
    by_scope: list[Audience]
    by_subject: list[Audience]
    # Only from `impact(csv=True)`: both lists, for a spreadsheet.
    csv: str | None = None

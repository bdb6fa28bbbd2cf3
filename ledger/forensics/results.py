"""What the calls that investigate return."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from mnemolog.events.types import Kind
from mnemolog.ledger.context.results import Decision, Withheld
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.results import Result
from mnemolog.projections.rows import Status

Fault = Literal["source_wrong", "derivative_wrong", "not_served", "arrived_later"]
Link = Literal["derived", "inferred", "served", "written_under", "superseded"]
Concern = Literal[
    "credentials",
    "affected_decisions",
    "stale_derivatives",
    "overdue_reviews",
    "old_proposals",
    "differing_figures",
    "old_tasks",
    "unsourced",
    "long_unchecked",
    "repetition",
    "near_duplicates",
    "repeated_corrections",
]


class DecisionPage(Result):
    decisions: list[Decision]
    # Pass this as `before` for the next page. None on the last.
    next: int | None


class ReplayNow(Result):
    """What a decision's queries would be served today."""

    decision: str
    position: int
    text: str
    memories: list[Memory]
    withheld: list[Withheld]
    # Ids that are served now and were not then, and the reverse.
    added: list[str]
    removed: list[str]
    # The two blocks, line by line: `-` then only, `+` now only, and a space for both.
    diff: str


class ReplayIf(ReplayNow):
    """What a decision would have been served, at its own position, had some memories been otherwise."""

    # Those of `memories` that have their corrected text.
    changed: list[str]


class StatusChange(Result):
    position: int
    at: datetime
    # None when it was written.
    was: Status | None
    status: Status
    cause: str | None
    cause_memory: str | None
    # Who did it, and the type of their event. Neither, for a deadline or a change to a hidden source.
    actor: str | None
    event: str | None
    reason: str | None
    # All but the time and the reason, in words.
    summary: str


class Step(Result):
    memory: Memory
    # Links from the memory that was asked about.
    depth: int
    # It is reached only through a possible source.
    possible: bool
    sources: list[str]
    # Those of `sources` that it did not cite, and a stream processor found.
    inferred_sources: list[str]
    # Served to the decision that it was written under, and not cited.
    possible_sources: list[str]
    changes: list[StatusChange]


class Why(Result):
    id: str
    # The memory itself, then its cited sources, nearest first, then possible ones.
    steps: list[Step]
    # The steps that it is sure to rest on, and that cite nothing.
    roots: list[str]
    truncated: bool


class Node(Result):
    id: str
    type: Literal["memory", "decision"]
    # The start of a memory's text, or of a decision's outcome or else its query. None once erased.
    label: str | None
    status: Status | Literal["unaffected", "affected", "reviewed"]
    kind: Kind | None
    actor: str
    scope: str | None
    source: str | None
    position: int
    at: datetime
    # Links from the node that was asked about: negative towards its sources.
    depth: int
    # It is reached only through a possible link.
    possible: bool


class Edge(Result):
    """Influence runs from `source` to `target`."""

    source: str
    target: str
    type: Link
    possible: bool


class Lineage(Result):
    id: str
    nodes: list[Node]
    edges: list[Edge]
    # Farther nodes were left out.
    truncated: bool


class Difference(Result):
    # `added` and `corrected` were written between the two moments, and `changed` has another status.
    change: Literal["added", "corrected", "changed"]
    # As it was at the end.
    memory: Memory
    was: Status | None
    # For `corrected`, the version that it replaces.
    replaces: Memory | None


class Diff(Result):
    start: int | datetime
    end: int | datetime
    differences: list[Difference]
    # On all pages.
    total: int
    # Pass this as `after`, with the same `end`, for the next page. None on the last.
    next: int | None


class Finding(Result):
    fault: Fault
    # What was wrong, or what was missing.
    memory: Memory
    # For a wrong one, what stands in its place now, and the ids from it to the memory that was served.
    replacement: Memory | None
    path: list[str]
    # In the ledger's own words, with nothing that a user typed.
    explanation: str


class Diagnosis(Result):
    decision: str
    # Those of `findings`. Empty if the ledger shows no fault of its own.
    faults: list[Fault]
    summary: str
    findings: list[Finding]
    # Worth a look, though nothing recorded says that they mattered.
    leads: list[Finding]


class Undo(Result):
    actor: str
    dry_run: bool
    retracted: list[str]
    # They hold again, with their own author and standing.
    restored: list[str]
    # The actor ended these, and they stay ended: someone has spoken on them since.
    not_restored: list[str]
    # Its open requests to end, confirm or erase.
    rejected_proposals: list[str]
    # What rests on the retracted and so needs review, and the decisions that were served either.
    flagged: list[str]
    decisions: list[str]


class Excerpt(Result):
    id: str
    text: str | None
    source: str | None
    observed_at: datetime | None


class Item(Result):
    # Memories, a proposal or a decision: what to act on.
    ids: list[str]
    # The start of the first one's text.
    text: str | None
    # In the ledger's own words.
    detail: str
    # The first few of the memories, so that they can be compared and found where they came from.
    excerpts: list[Excerpt] = Field(default_factory=list)


class Section(Result):
    concern: Concern
    title: str
    advice: str
    # It waits for a person's answer. The others are housekeeping, and come after.
    needs_person: bool
    # The whole count, though `items` may be only the most pressing.
    count: int
    items: list[Item]


class Check(Result):
    position: int
    passed: bool
    # Current memories that were looked at.
    examined: int
    sections: list[Section]
    caveat: str


class Report(Result):
    decision: str
    position: int
    html: str

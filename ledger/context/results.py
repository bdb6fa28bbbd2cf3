"""A context block, its decision and its replay."""

from datetime import datetime
from typing import Any

from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.results import Result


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
    # The first of the scopes that it read, and all of them.
    scope: str | None
    scopes: list[str]
    session: str | None
    subjects: list[str]
    memories: list[str]
    outcome: str | None
    # That of its reads, and then of its outcome.
    metadata: dict[str, Any]
    # Something that it was served has stopped holding since, even if it holds again now.
    affected: bool
    # The position of the latest such change, or else its own. Pass it to `review_decision`.
    as_of: int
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
    scopes: list[str]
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

"""What the clients asked, what they were told, and what they saw. Times are `time.monotonic()`."""

import re
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

Kind = Literal["remember", "correct", "batch", "erase"]
Verdict = Literal["accepted", "refused", "unknown"]
# `erased` is a retry's answer: the first attempt was refused, or was accepted and then erased.
Fate = Verdict | Literal["erased"]

# Each write's text has a mark of its own. It is one word, so that a search index would keep it whole.
MARK = re.compile(r"mk\d+x\d+z")


def mark(client: int, number: int) -> str:
    return f"mk{client}x{number}z"


class Item(BaseModel):
    """A memory that a call would make, with the fields that it would have."""

    mark: str
    key: str | None = None
    subject: str | None = None
    cites: str | None = None
    # The scope of a customer whose address it gives, and the note with the last address, if this is a move.
    customer: str | None = None
    outdates: str | None = None


class Call(BaseModel):
    """A write. It is recorded each time that it is about to be sent."""

    entry: Literal["call"] = "call"
    id: str
    space: str
    kind: Kind
    made_at: float = Field(default_factory=time.monotonic)
    items: list[Item] = []
    # What a correction replaces. An erasure takes a subject, or every version of a target's key.
    target: str | None = None
    subject: str | None = None
    key: str | None = None

    @property
    def writes(self) -> int:
        return len(self.items) or 1


class Answer(BaseModel):
    entry: Literal["answer"] = "answer"
    call: str
    at: float
    verdict: Verdict
    code: str | None = None
    message: str | None = None
    # The memories made, one an item, or those erased.
    ids: list[str] = []
    # Of an erasure.
    position: int | None = None
    # A late retry of an erasure takes nothing more, and lists here what was written since its first try.
    undecided: list[str] = []


class Seen(BaseModel):
    """A memory as the ledger showed it. One with no text has no mark."""

    id: str
    mark: str | None = None
    key: str | None = None
    status: str
    position: int
    supersedes: str | None = None
    # One for each finding that a later memory outdates it.
    outdated_by: list[str] = []


class Read(BaseModel):
    entry: Literal["read"] = "read"
    space: str
    started: float
    # All from one snapshot.
    memories: list[Seen] = []
    code: str | None = None


Entry = Call | Answer | Read
ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="entry")])


@dataclass
class Write:
    """A call and every answer to it. An attempt with no answer is one whose client was killed."""

    call: Call
    attempts: int = 0
    answers: list[Answer] = field(default_factory=list)

    @property
    def acceptance(self) -> Answer | None:
        return next((answer for answer in self.answers if answer.verdict == "accepted"), None)

    @property
    def was_unknown(self) -> bool:
        return self.attempts > len(self.answers) or any(each.verdict == "unknown" for each in self.answers)

    @property
    def fate(self) -> Fate:
        if self.acceptance:
            return "accepted"
        if not self.was_unknown:
            return "refused"
        # `unavailable` speaks only for its own attempt.
        codes = {answer.code for answer in self.answers if answer.verdict == "refused"} - {"unavailable"}
        return "erased" if "erased" in codes else "refused" if codes else "unknown"


class History:
    def __init__(self) -> None:
        self.writes: dict[str, Write] = {}
        self.reads: list[Read] = []
        self.accepted = 0
        self.codes: Counter[str] = Counter()

    def add(self, entry: Entry) -> None:
        if isinstance(entry, Read):
            self.reads.append(entry)
        elif isinstance(entry, Call):
            self.writes.setdefault(entry.id, Write(entry)).attempts += 1
        else:
            write = self.writes[entry.call]
            if entry.verdict == "accepted" and not write.acceptance:
                self.accepted += write.call.writes
            self.codes[entry.code or "accepted"] += 1
            write.answers.append(entry)

    def unsettled(self, space: str) -> list[Call]:
        writes = list(self.writes.values())
        return [write.call for write in writes if write.call.space == space and write.fate == "unknown"]


class Observation(BaseModel):
    """A space, once the faults are over."""

    space: str
    # Every version of every memory, before the unknown writes were retried and after.
    unsettled: list[Seen]
    settled: list[Seen]
    # What `verify` found wrong.
    problems: list[str] = []
    # A digest of each of several views, and the chain's head, before a rebuild and after it.
    views: dict[str, str]
    rebuilt_views: dict[str, str]

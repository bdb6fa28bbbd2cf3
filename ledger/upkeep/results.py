"""What `status` and `lag` return."""

from typing import Literal

from mnemolog.events.types import Role
from mnemolog.ledger.feed.results import ProjectionStatus
from mnemolog.ledger.memories.results import Judgement
from mnemolog.ledger.results import Result
from mnemolog.projections.rows import Status
from mnemolog.projections.search.results import SearchStatus


class Lag(Result):
    # In Kafka and not yet folded, on the space's partition, which others may share. Always 0 if embedded.
    records: int


class LedgerStatus(Result):
    space: str
    backend: Literal["embedded", "cluster"]
    actor: str
    role: Role
    position: int
    # How many memories the caller may read, by status.
    memories: dict[Status, int]
    search: SearchStatus
    # As in `Lag`, or None if Kafka did not answer.
    lag: int | None
    # Memories that the stream processors have yet to read, and older releases' that only `process` judges.
    unjudged: int
    unjudged_before_upgrade: int
    # By reason, among the space's last 10,000 events.
    refusals: dict[str, int]
    # How long ago the earliest timer came due that is not yet in the ledger. Reads do not depend on it.
    timer_delay_seconds: float
    # Since the latest erasure that someone asked for, even one that matched nothing. None before the first.
    seconds_since_erasure: float | None = None
    # Why a cluster's workers have stopped, and what to do about it.
    stop: str | None
    # The caller's own projections or, for an owner, all of them.
    projections: list[ProjectionStatus] = []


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


class Processed(Result):
    # How many memories this call read, and what it found. Those judged in the background are not counted.
    judged: int
    judgements: list[Judgement]
    dry_run: bool

"""What the change feed returns, and the iterator that follows it."""

import time
from collections.abc import Callable, Iterator
from datetime import datetime

from mnemolog.ledger.results import Result
from mnemolog.projections.queries.feed import NoticeType
from mnemolog.projections.rows import Status

_SHORTEST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 0.25


class Notice(Result):
    """One change to a memory, or one decision that a change affects or erases."""

    # Pass it as `after` to resume just past this notice.
    cursor: str
    position: int
    at: datetime
    type: NoticeType
    # None only where a decision was erased or, with no decision either, a name.
    memory: str | None
    decision: str | None
    # The memory's status before and after the change. It may have changed again since.
    was: Status | None
    status: Status
    cause: str | None
    cause_memory: str | None
    erasure: str | None
    # As they are now, so None once erased.
    reason: str | None
    text: str | None
    scope: str | None


class FeedPage(Result):
    notices: list[Notice]
    # Pass it as `after` for what follows, now or later.
    next: str
    # Whether more notices are already waiting.
    more: bool


class Watch(Iterator[Notice]):
    """Follows the feed by asking for its next page, less often the longer it is quiet."""

    def __init__(self, fetch: Callable[[str], FeedPage], first: FeedPage, idle: float | None) -> None:
        # Each page, and the seconds to wait before the next. Those who cannot block iterate this.
        self.polls = _polls(fetch, first, idle)
        self._notices = _notices(self.polls)

    def __next__(self) -> Notice:
        return next(self._notices)


def pause_after(quiet_seconds: float) -> float:
    return min(max(quiet_seconds / 4, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)


def _polls(
    fetch: Callable[[str], FeedPage], page: FeedPage, idle: float | None
) -> Iterator[tuple[FeedPage, float]]:
    quiet_since = time.monotonic()
    while True:
        quiet = 0 if page.notices else time.monotonic() - quiet_since
        yield page, 0 if page.more else pause_after(quiet)
        if page.notices:
            quiet_since = time.monotonic()
        elif idle is not None and quiet >= idle:
            return
        page = fetch(page.next)


def _notices(polls: Iterator[tuple[FeedPage, float]]) -> Iterator[Notice]:
    for page, pause in polls:
        yield from page.notices
        time.sleep(pause)


class Consumer(Result):
    id: str
    name: str
    actor: str
    # It has applied every erasure up to this position.
    through: int
    # The erasures that wait for it and their later passes, oldest first. Catch up, then acknowledge the last.
    unacknowledged: list[str]


class ProjectionStatus(Result):
    name: str
    actor: str
    # It has applied every change up to here.
    position: int
    # How many memories it has yet to copy or drop.
    lag: int


class ProjectionChanges(Result):
    # Stands for the version and the caller's grants. Unless it `is_built` as that, it must be reset.
    build: str
    is_built: bool
    # The position that is on record.
    saved: int
    holding: list[str]
    ended: list[str]
    # Where this page ends, and where the ledger does.
    position: int
    head: int
    # An erasure waits for this page's position to be saved.
    has_erasure: bool


class Projected(Result):
    name: str
    position: int
    upserted: int
    removed: int
    rebuilt: bool

"""A view of your own, and the loop that keeps it equal to what holds now.

The loop copies each memory as it is when it is read, never as an event left it. So applying anything twice
is harmless, and the position need only be saved after the view has been flushed.
"""

import logging
import math
import shlex
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_fixed

from mnemolog.events.errors import Conflict, Forbidden, Invalid, NotFound, OutcomeUnknown, Unavailable
from mnemolog.ledger.actors.calls import whoami
from mnemolog.ledger.feed.consumers import add_consumer, consumers
from mnemolog.ledger.feed.positions import projection_changes, save_projection
from mnemolog.ledger.feed.results import Projected, ProjectionChanges
from mnemolog.ledger.memories.reading import get_many
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.operations import Call, Performer

_MEMORIES_PER_READ = 200
_POLL_SECONDS, _RETRY_SECONDS = 0.2, 1
# Each save is an event, so a busy ledger's are spaced out.
_SAVE_SECONDS = 2
_MOST_UNSAVED_EVENTS = 1000

log = logging.getLogger(__name__)


class Projection(ABC):
    """A copy of what holds now, in a store of your own. Give it to `Ledger.project`."""

    # The ledger keeps its position under this name, and erasures wait for it.
    name: str
    # Change it, and the projection is reset and built again.
    version: int | str = 1

    @abstractmethod
    def upsert(self, memory: Memory) -> None:
        """Add a memory, or replace the one that has its id."""

    @abstractmethod
    def remove(self, id: str) -> None:
        """Delete a memory and all that was made from it. It may be absent already."""

    @abstractmethod
    def reset(self) -> None:
        """Delete everything."""

    def flush(self) -> None:  # noqa: B027
        """Make the calls so far durable, if they are not. The position is saved only after this."""

    def scrub(self) -> None:  # noqa: B027
        """Clear what deleted data has left in the store's files. An erasure waits until this returns."""

    def any_id(self) -> str | None:
        """The id of any memory that it has, so that a first run does not empty another ledger's copy."""
        return None


@Call
def project(
    performer: Performer,
    view: Projection,
    *,
    follow: bool = False,
    idle: float | None = None,
    until: Callable[[], bool] | None = None,
    rebuild: bool = False,
) -> Projected:
    """Catch a view up with what holds now, as far as the caller may read.

    With `follow` it goes on, through outages too, until `until()` is true or nothing has changed for
    `idle` seconds. With `rebuild` it starts again from nothing, as for a view that has lost its contents.
    """
    if not isinstance(getattr(view, "name", None), str):
        raise Invalid("the projection needs a `name`, under which the ledger keeps its position")
    if missing := [name for name in ("upsert", "remove", "reset") if not callable(getattr(view, name, None))]:
        raise Invalid(f"the projection has no method `{missing[0]}`")
    if idle is not None and not (isinstance(idle, int | float) and idle >= 0):
        raise Invalid("idle must be a number of seconds, 0 or more")
    if not follow and (idle is not None or until):
        raise Invalid("idle and until say when to stop following: pass follow=True")
    run = _Run(performer, view, rebuild)
    run.catch_up()
    if follow:
        run.follow(math.inf if idle is None else idle, until or (lambda: False))
    return run.finish()


class _Run:
    def __init__(self, performer: Performer, view: Projection, must_reset: bool) -> None:
        self._performer, self._view, self._must_reset = performer, view, must_reset
        self._name, self._version = view.name, str(getattr(view, "version", 1))
        self._flush: Callable[[], None] = getattr(view, "flush", lambda: None)
        self._scrub: Callable[[], None] = getattr(view, "scrub", lambda: None)
        self._page = self._registered()
        self._position, self._reset_at = self._page.saved, 0
        self._must_reset |= not self._page.is_built
        self._applied: tuple[list[str], list[str]] | None = None
        self._upserted = self._removed = 0
        self._was_reset = self._has_unsaved = False
        self._changed_at = self._saved_at = time.monotonic()

    def _registered(self) -> ProjectionChanges:
        page = None
        with suppress(NotFound):
            page = self._changes(None)
        if not (self._must_reset or (page and (page.is_built or page.saved))):
            self._require_own_contents()
        if page:
            return page
        try:
            add_consumer(self._performer, self._name)
        except Forbidden:
            if (me := whoami(self._performer)).write:
                raise
            raise Forbidden(
                "an actor that may write nowhere cannot register a projection, since erasures wait for one. "
                f"An owner can: mnemolog add-consumer {shlex.quote(self._name)} --by {shlex.quote(me.name)}"
            ) from None
        except Conflict:
            raise Conflict(
                f"another actor has a consumer named {self._name!r}: rename the projection"
            ) from None
        return self._changes(None)

    def _require_own_contents(self) -> None:
        if (id := getattr(self._view, "any_id", lambda: None)()) is None:
            return
        try:
            get_many(self._performer, [id])
        except NotFound:
            raise Conflict(
                f"the projection {self._name!r} has memories of another ledger, or that this actor may not "
                "read: keep this one elsewhere, or rebuild it to replace them"
            ) from None

    def _changes(self, after: int | None, reset_at: int = 0) -> ProjectionChanges:
        return projection_changes(self._performer, self._name, self._version, after=after, reset_at=reset_at)

    def catch_up(self) -> None:
        """Up to where the ledger stood when this began, so that busy writers cannot keep it going."""
        goal = None
        while goal is None or self._position < goal:
            if self._must_reset:
                self._reset()
            page = self._changes(self._position, self._reset_at)
            if page.build != self._page.build:  # The caller's grants have changed.
                self._page, self._must_reset, goal = page, True, None
                continue
            if not page.is_built:
                raise Conflict(f"another process has rebuilt the projection {self._name!r}: run only one")
            try:
                self._apply(page)
            except NotFound:
                if self._changes(self._position).build == page.build:
                    raise
                continue
            goal = page.head if goal is None else goal
            is_due = page.position < page.head or time.monotonic() - self._saved_at > _SAVE_SECONDS
            is_far = page.position - page.saved >= _MOST_UNSAVED_EVENTS
            if page.has_erasure or is_far or (self._has_unsaved and is_due):
                self._save()

    def _reset(self) -> None:
        """It is on record as unbuilt meanwhile, so that a crash cannot leave it half empty for good."""
        performer, self._reset_at = self._performer, self._page.head
        save_projection(performer, self._name, None, 0, reset=True)
        self._view.reset()
        self._flush()
        if any(each.unacknowledged for each in consumers(performer) if each.name == self._name):
            self._scrub()
        save_projection(performer, self._name, self._page.build, self._reset_at, reset=True)
        self._position, self._must_reset, self._was_reset = 0, False, True
        self._applied = None

    def _apply(self, page: ProjectionChanges) -> None:
        # What a late timer has yet to record is in every page until it does.
        is_repeat = page.position == self._position and (page.holding, page.ended) == self._applied
        if (page.holding or page.ended) and not is_repeat:
            for id in page.ended:
                self._remove(id)
            for start in range(0, len(page.holding), _MEMORIES_PER_READ):
                for memory in get_many(self._performer, page.holding[start : start + _MEMORIES_PER_READ]):
                    if memory.status == "active":
                        self._view.upsert(memory)
                        self._upserted += 1
                    else:
                        self._remove(memory.id)
            self._flush()
            self._has_unsaved, self._changed_at = True, time.monotonic()
        self._page, self._position, self._applied = page, page.position, (page.holding, page.ended)

    def _remove(self, id: str) -> None:
        self._view.remove(id)
        self._removed += 1

    def _save(self) -> None:
        if self._page.has_erasure:
            self._scrub()
        save_projection(self._performer, self._name, self._page.build, self._position)
        self._has_unsaved, self._saved_at = False, time.monotonic()

    def follow(self, idle: float, until: Callable[[], bool]) -> None:
        def is_over() -> bool:
            return until() or time.monotonic() - self._changed_at >= idle

        through_outages = Retrying(
            retry=retry_if_exception_type((Unavailable, OutcomeUnknown)),
            wait=wait_fixed(_RETRY_SECONDS),
            stop=lambda _: is_over(),
            before_sleep=_note_outage,
            reraise=True,
        )
        while not is_over():
            time.sleep(_POLL_SECONDS)
            through_outages(self.catch_up)

    def _drop_what_has_ended_since(self) -> None:
        """Another run may have removed it before this one wrote it, and no later run would look there."""
        position, goal, removed = self._position, None, self._removed
        while goal is None or position < goal:
            page = self._changes(position, self._reset_at)
            for id in page.ended if page.position > position else ():
                self._remove(id)
            position, goal = page.position, page.head if goal is None else min(goal, page.head)
        if self._removed > removed:
            self._flush()
            if page.has_erasure or page.saved > self._position:
                self._scrub()

    def finish(self) -> Projected:
        if self._upserted:
            self._drop_what_has_ended_since()
        if self._has_unsaved:
            self._save()
        return Projected(
            name=self._name,
            position=self._position,
            upserted=self._upserted,
            removed=self._removed,
            rebuilt=self._was_reset,
        )


def _note_outage(state: RetryCallState) -> None:
    if state.attempt_number == 1 and state.outcome:
        log.warning("A projection is waiting to go on: %s", state.outcome.exception())

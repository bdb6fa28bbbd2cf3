"""The change feed: what was added, what no longer holds and why, and which decisions that affects."""

from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Annotated, Any

from pydantic import Field, PlainValidator, StrictInt, WithJsonSchema

from mnemolog.events.errors import Invalid
from mnemolog.events.types import ClaimPayload
from mnemolog.ledger.backends.base import Backend
from mnemolog.ledger.core import Store
from mnemolog.ledger.feed.results import FeedPage, Notice, Watch
from mnemolog.ledger.operations import Call, Performer, operation
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import authority
from mnemolog.processors.state import load_head
from mnemolog.projections.queries.feed import CURSOR_PATTERN, Cursor, Entry, entries
from mnemolog.storage.spaces import Space

NOW = "now"


def _place(value: Any) -> str:
    if isinstance(value, int) and not isinstance(value, bool) and 0 <= value < 10**18:
        return str(value)
    return NOW if value == NOW else str(Cursor.parse(value if isinstance(value, str) else ""))


After = Annotated[
    int | str,
    PlainValidator(_place),
    WithJsonSchema(
        {
            "anyOf": [
                {"type": "integer", "minimum": 0},
                {"type": "string", "pattern": f"^({NOW}|{CURSOR_PATTERN})$"},
            ],
            "description": "A position, the cursor of a notice, or `now`.",
        }
    ),
]
PageSize = Annotated[StrictInt, Field(ge=1, le=10_000)]


@operation()
def feed(store: Store, *, after: After = 0, limit: PageSize = 500) -> FeedPage:
    """One page of notices of change, oldest first, after a position or a notice's cursor.

    Pass its `next` as `after` to go on. It shows only what the caller may read now.
    """
    store.backend.fire_timers(store.space)
    with store.read() as snapshot:
        end = Cursor(snapshot.position)
        start = end if after == NOW else Cursor.parse(str(after))
        if start.position > end.position:
            raise Invalid(f"after is past the ledger's last position, {end.position}")

        @cache
        def sees(decision: str) -> bool:
            return authority.sees_decision(snapshot.state, snapshot.actor, snapshot.state.decisions[decision])

        readable = entries(
            snapshot.connection, snapshot.generation, start, end.position, snapshot.view.readable()
        )
        if not snapshot.actor.reads_everything:
            readable = (entry for entry in readable if entry.decision is None or sees(entry.decision))
        found = list(islice(readable, limit + 1))
        page, more = found[:limit], len(found) > limit
        return FeedPage(
            notices=_present(snapshot, page), next=str(page[-1].cursor if more else end), more=more
        )


@Call
def watch(performer: Performer, *, after: After = NOW, idle: float | None = None) -> Watch:
    """Notices as they come: by default from this moment, or else after a position or a notice's cursor.

    It ends once nothing has come for `idle` seconds, if that is given. To resume after an error,
    pass the `cursor` of the last notice that was handled.
    """
    if idle is not None and not (isinstance(idle, int | float) and idle >= 0):
        raise Invalid("idle must be a number of seconds, 0 or more")
    return Watch(lambda cursor: feed(performer, after=cursor), feed(performer, after=after), idle)


def last_position(backend: Backend, space: Space) -> int:
    """While this stands still, no reader's feed has anything new."""
    backend.fire_timers(space)
    with backend.database.reading() as connection:
        return load_head(connection, space.number).position


def _present(snapshot: Snapshot, page: Sequence[Entry]) -> list[Notice]:
    named = {id for entry in page for id in (entry.memory, entry.cause_memory) if id}
    rows = {row.id: row for row in snapshot.rows(named) if snapshot.actor.sees(row)}
    payloads = snapshot.payloads(p for row in rows.values() for p in (row.position, row.cause_position))

    def notice(entry: Entry) -> Notice:
        row, origin = rows.get(entry.memory or ""), rows.get(entry.cause_memory or "")
        typed = payloads.at(row.position if row else None, ClaimPayload)
        explained_at = None
        if origin and entry.status == "superseded":
            explained_at = origin.position
        elif row and row.has_ended and (row.status, row.cause) == (entry.status, entry.cause):
            explained_at = row.cause_position
        return Notice.model_validate(
            entry.as_ids()
            | {
                "cause_memory": origin and origin.id,
                "reason": payloads.reason(explained_at),
                "text": typed.text,
                "scope": typed.scope,
            }
        )

    return [notice(entry) for entry in page]

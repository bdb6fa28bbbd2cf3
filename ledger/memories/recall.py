"""Search."""

from collections.abc import Sequence
from dataclasses import fields
from functools import lru_cache
from operator import attrgetter
from typing import Any

from pydantic import StrictBool

from mnemolog.events.times import from_micros
from mnemolog.ledger.core import Store
from mnemolog.ledger.inputs import (
    AsOf,
    Kinds,
    Label,
    Limit,
    ManyIds,
    Query,
    ScopePath,
    Statuses,
    When,
    micros,
)
from mnemolog.ledger.memories.filters import narrowed
from mnemolog.ledger.memories.outdated import outdaters, paired
from mnemolog.ledger.memories.presenting import present
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.operations import operation
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.queries.conditions import Condition, all_of, with_id
from mnemolog.projections.rows import ActorRow, MemoryRow, Status
from mnemolog.projections.search import retrieval
from mnemolog.projections.search.ranking import Hit
from mnemolog.projections.search.results import SearchStatus
from mnemolog.projections.view import Reach, Scope, Scopes, View

_reader_fields = attrgetter(*(field.name for field in fields(ActorRow)))


def in_reach(
    snapshot: Snapshot, scope: Scope | Scopes, status: Sequence[Status] | None, valid_at: int | None = None
) -> Condition:
    """What a search in a scope may return. Building this costs a tenth of a search, so it is reused."""
    view = snapshot.view
    if view.is_past or view.overdue or valid_at is not None:
        return all_of(view.allows(status, valid_at), scope.with_ancestors())
    return _in_reach_now(view.space, _reader_fields(view.reader), scope, tuple(status or ()))


@lru_cache(maxsize=256)
def _in_reach_now(
    space: int, reader: tuple[Any, ...], scope: Scope | Scopes, status: tuple[Status, ...]
) -> Condition:
    return all_of(View(space, ActorRow(*reader)).allows(status), scope.with_ancestors())


def best_hits(snapshot: Snapshot, reach: Reach, query: str, allowed: Condition, limit: int) -> list[Hit]:
    """Best first. `allowed` must include a condition from `snapshot.view.allows`."""
    today = from_micros(snapshot.now).date()
    return retrieval.find(
        snapshot.connection, snapshot.view, reach, query, today, allowed, limit, snapshot.semantic
    )


def best_matches(
    snapshot: Snapshot, reach: Reach, query: str, allowed: Condition, limit: int
) -> list[MemoryRow]:
    """The memories of `best_hits`."""
    return rows_of(snapshot, best_hits(snapshot, reach, query, allowed, limit))


def rows_of(snapshot: Snapshot, hits: list[Hit]) -> list[MemoryRow]:
    return snapshot.at_positions([hit.candidate.position for hit in hits])


@operation()
def recall(
    store: Store,
    query: Query,
    *,
    scope: ScopePath | None = None,
    limit: Limit = 10,
    kind: Kinds | None = None,
    subject: Label | None = None,
    tag: Label | None = None,
    actor: Label | None = None,
    status: Statuses | None = None,
    as_of: AsOf | None = None,
    valid_at: When | None = None,
    among: ManyIds | None = None,
    explain: StrictBool = False,
) -> list[Memory]:
    """The memories that hold now and best match a query. Unlike `context`, it records nothing.

    The filters are those of `memories`, and `among` ranks only those ids.
    With `explain`, each has an `explanation` of its rank.
    A match with an `outdated_by` brings that later memory with it, which has none unless it matches too.
    """
    with store.search(as_of) as snapshot:
        within = snapshot.scope(scope)
        allowed = in_reach(snapshot, within, status, micros(valid_at))
        if kind or (subject, tag, actor) != (None, None, None):
            allowed = all_of(
                allowed, narrowed(snapshot, kind=kind, subject=subject, tag=tag, actor=actor, leads=False)
            )
        if among is not None:
            allowed = all_of(allowed, with_id(among))
        hits = best_hits(snapshot, snapshot.view.reach(within), query, allowed, limit)
        ranked = rows_of(snapshot, hits)
        found = present(snapshot, paired(ranked, outdaters(snapshot, ranked, allowed))[:limit])
    if not explain:
        return found
    reasons = {hit.candidate.position: hit.why for hit in hits}
    return [memory.model_copy(update={"explanation": reasons.get(memory.position)}) for memory in found]


@operation(writes=True)
def index(store: Store) -> SearchStatus:
    """Wait until every memory written so far can be found by meaning as well as by keyword.

    Without a working embedder it returns at once, and the result says why.
    """
    with store.read():  # Refuses a guest.
        pass
    status = store.backend.semantic(store.space).catch_up()
    with store.read() as snapshot:
        return retrieval.status_for(snapshot.connection, snapshot.view, status)

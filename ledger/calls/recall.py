"""Search."""

from pydantic import StrictBool
from sqlalchemy import ColumnElement, and_

from mnemolog.core import LedgerCore
from mnemolog.inputs import AsOf, Kinds, Label, Limit, Query, ScopePath, Statuses, When, micros
from mnemolog.operations import operation
from mnemolog.presenting import present
from mnemolog.projections.rows import MemoryRow
from mnemolog.projections.search import retrieval
from mnemolog.projections.search.ranking import Hit
from mnemolog.projections.search.results import SearchStatus
from mnemolog.results import Memory
from mnemolog.selection import narrowed
from mnemolog.snapshot import Snapshot


def best_hits(snapshot: Snapshot, query: str, allowed: ColumnElement[bool], limit: int) -> list[Hit]:
    """Best first. `allowed` must include a condition from `snapshot.view.allows`."""
    return retrieval.find(
        snapshot.connection, snapshot.space.number, query, allowed, limit, snapshot.semantic
    )


def best_matches(snapshot: Snapshot, query: str, allowed: ColumnElement[bool], limit: int) -> list[MemoryRow]:
    """The memories of `best_hits`."""
    return rows_of(snapshot, best_hits(snapshot, query, allowed, limit))


def rows_of(snapshot: Snapshot, hits: list[Hit]) -> list[MemoryRow]:
    return snapshot.at_positions([hit.candidate.position for hit in hits])


class Recall(LedgerCore):
    @operation()
    def recall(
        self,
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
        explain: StrictBool = False,
    ) -> list[Memory]:
        """The memories that hold now and best match a query. Unlike `context`, it records nothing.

        The filters are those of `memories`. With `explain`, each has an `explanation` of its rank.
        """
        with self._search(as_of) as snapshot:
            allowed = and_(
                snapshot.view.allows(status, micros(valid_at)),
                snapshot.scope(scope).with_ancestors(),
                narrowed(snapshot, kind=kind, subject=subject, tag=tag, actor=actor),
            )
            hits = best_hits(snapshot, query, allowed, limit)
            found = present(snapshot, rows_of(snapshot, hits))
        if not explain:
            return found
        return [
            memory.model_copy(update={"explanation": hit.why})
            for memory, hit in zip(found, hits, strict=True)
        ]

    @operation(writes=True)
    def index(self) -> SearchStatus:
        """Wait until every memory written so far can be found by meaning as well as by keyword.

        Without a working embedder it returns at once, and the result says why.
        """
        with self._read():  # Refuses a guest.
            pass
        return self._backend.semantic(self._space).catch_up()

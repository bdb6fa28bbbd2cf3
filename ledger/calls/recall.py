"""Search."""

from sqlalchemy import ColumnElement, and_

from mnemolog.core import LedgerCore
from mnemolog.inputs import Limit, Query, ScopePath
from mnemolog.operations import operation
from mnemolog.presenting import present
from mnemolog.projections import search
from mnemolog.projections.rows import MemoryRow
from mnemolog.results import Memory
from mnemolog.snapshot import Snapshot


def best_matches(snapshot: Snapshot, query: str, allowed: ColumnElement[bool], limit: int) -> list[MemoryRow]:
    """Best first. `allowed` must include a condition from `snapshot.view.allows`."""
    return snapshot.at_positions(
        search.find(snapshot.connection, snapshot.space.number, query, allowed, limit)
    )


class Recall(LedgerCore):
    @operation()
    def recall(self, query: Query, *, scope: ScopePath | None = None, limit: Limit = 10) -> list[Memory]:
        """The memories that hold now and best match a query. Unlike `context`, it records nothing."""
        with self._read() as snapshot:
            allowed = and_(snapshot.view.allows(), snapshot.scope(scope).with_ancestors())
            return present(snapshot, best_matches(snapshot, query, allowed, limit))

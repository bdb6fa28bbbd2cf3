"""What a reader with narrow grants may read. A search for that reader goes as if the space held no more."""

import threading
from functools import lru_cache
from typing import NamedTuple

import sqlalchemy as sa
from cachetools import LRUCache
from sqlalchemy import ColumnElement, Connection

from mnemolog.projections.rows import BUT, ROOT, ActorRow, scope_tokens
from mnemolog.projections.tables import changes, memories, outcomes, uses
from mnemolog.projections.view import View
from mnemolog.storage.sql import SPACE, Query, WarmingQuery, among

# Reading a memory's terms or vector from its row costs about as much as this many cost in an index.
_ROW_COST = 20
_MOST_POSITIONS_KEPT, _LEAST_SIZE = 1_000_000, 100

_CHAIN = sa.select(outcomes.c.position, outcomes.c.hash).where(outcomes.c.space == SPACE)
_HEAD = Query(_CHAIN.order_by(outcomes.c.position.desc()).limit(1))
_LINK = Query(_CHAIN.where(outcomes.c.position == sa.bindparam("position")))
_CHANGED = Query(
    sa.select(changes.c.memory)
    .where(changes.c.space == SPACE, changes.c.position > sa.bindparam("after"))
    .limit(sa.bindparam("count"))
)


class Sight(NamedTuple):
    # On `memories`.
    condition: ColumnElement[bool]
    positions: frozenset[int]
    # The position and hash of the last event that it takes account of.
    head: tuple[int, str]

    def is_small_part(self, documents: int) -> bool:
        """Whether to read these rows, and not the space's indexes, whose cost grows with other scopes."""
        return len(self.positions) * _ROW_COST < documents


class _Statements(NamedTuple):
    condition: ColumnElement[bool]
    every_position: Query
    among_positions: Query


_latest: LRUCache[_Statements, Sight] = LRUCache(
    _MOST_POSITIONS_KEPT, lambda sight: min(len(sight.positions) + _LEAST_SIZE, _MOST_POSITIONS_KEPT)
)
_using_latest = threading.Lock()


def sight_of(connection: Connection, view: View) -> Sight | None:
    """None for a reader from whom nothing is hidden."""
    if view.reader.reads_everything:
        return None
    space, statements = view.space, _statements(view.space, view.reader.role, view.reader.read)
    [head] = _HEAD.rows(connection, space=space)
    with _using_latest:
        earlier = _latest.get(statements)
    if earlier and earlier.head == head:
        return earlier
    positions = _brought_up_to_date(connection, space, statements, earlier) if earlier else None
    if positions is None:
        positions = frozenset(statements.every_position.column(connection, space=space))
    with _using_latest:
        sight = _latest[statements] = Sight(statements.condition, positions, head)
    return sight


def may_read(condition: ColumnElement[bool], rows: sa.FromClause) -> ColumnElement[bool]:
    """For each of these rows, one lookup of the memory at its position. A join would let a planner scan."""
    its_memory = sa.and_(memories.c.space == rows.c.space, memories.c.position == rows.c.position)
    found = sa.select(memories.c.position).where(its_memory, condition).correlate(rows)
    return found.scalar_subquery().is_not(None)


def _brought_up_to_date(
    connection: Connection, space: int, statements: _Statements, earlier: Sight
) -> frozenset[int] | None:
    """None if it is not of this read's past, or if listing afresh is less work."""
    after, most = earlier.head[0], len(earlier.positions)
    if _LINK.rows(connection, space=space, position=after) != [earlier.head]:
        return None
    changed = _CHANGED.column(connection, space=space, after=after, count=most + 1)
    if len(changed) > most:
        return None
    readable = frozenset(statements.among_positions.column(connection, space=space, positions=changed))
    differences = readable ^ earlier.positions.intersection(changed)
    return earlier.positions ^ differences if differences else earlier.positions


@lru_cache(maxsize=1024)
def _statements(space: int, role: str, grants: tuple[str, ...]) -> _Statements:
    condition = View(space, ActorRow("", role=role, read=grants)).readable()
    listed = memories.table if ROOT in grants else uses
    if ROOT in grants:  # All but one scope.
        listing = sa.select(memories.c.position).where(
            memories.c.space == SPACE, memories.c.phase != "erased", condition
        )
    else:
        # Until it is erased, a memory uses the token of its scope, and of each scope above that.
        below_a_grant = among(uses.c.token, [scope_tokens(grant)[-1] for grant in grants if grant[0] != BUT])
        listing = sa.select(uses.c.position).where(
            below_a_grant, uses.c.space == SPACE, may_read(condition, uses)
        )
    return _Statements(
        condition, WarmingQuery(listing), WarmingQuery(listing.where(among(listed.c.position, "positions")))
    )

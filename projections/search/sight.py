"""What a search may look at: the readable memories in its scopes. It goes as if the space held no more."""

import threading
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import sqlalchemy as sa
from cachetools import LRUCache
from sqlalchemy import ColumnElement, Connection

from mnemolog.projections.queries.reach import InReach
from mnemolog.projections.rows import ActorRow
from mnemolog.projections.tables import changes, memories, outcomes
from mnemolog.projections.view import Reach, View
from mnemolog.storage.sql import SPACE, Query, QueryAt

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
_SURVIVING = sa.select(memories.c.position, memories.c.guards).where(memories.c.phase != "erased")
_IN_REACH = InReach(_SURVIVING)
_AT = QueryAt(_SURVIVING.add_columns(memories.c.scope).where(memories.c.space == SPACE), memories.c.position)


class Sight(NamedTuple):
    # On `memories`, unless the reader may read them all.
    condition: ColumnElement[bool] | None
    positions: frozenset[int]

    def is_small_part(self, documents: int) -> bool:
        """Whether to read these rows, and not the space's indexes, whose cost grows with other scopes."""
        return len(self.positions) * _ROW_COST < documents


class _Listing(NamedTuple):
    """It is the same for every reader, so a scope that many share is listed once."""

    # By their guards, joined as they are stored.
    positions: dict[str, frozenset[int]]
    # The position and hash of the last event that it takes account of.
    head: tuple[int, str]

    @property
    def size(self) -> int:
        return sum(map(len, self.positions.values()))


_latest: LRUCache[tuple[int, Reach], _Listing] = LRUCache(
    _MOST_POSITIONS_KEPT, lambda listing: min(listing.size + _LEAST_SIZE, _MOST_POSITIONS_KEPT)
)
_using_latest = threading.Lock()


def sight_of(connection: Connection, view: View, reach: Reach) -> Sight | None:
    """None if nothing is out of sight. The reach must lie within the reader's grants."""
    if reach.is_everything:
        return None
    reader, [head] = view.reader, _HEAD.rows(connection, space=view.space)
    seen = [
        positions
        for part in reach.parts()
        for guards, positions in _listing(connection, view.space, part, head).positions.items()
        if all(map(reader.reads, guards.split()))
    ]
    condition = None if reader.reads_everything else _readable(view.space, reader.role, reader.read)
    positions = seen[0] if len(seen) == 1 else frozenset().union(*seen)
    if reach.but:
        positions = positions.difference(
            *_listing(connection, view.space, Reach(reach.but), head).positions.values()
        )
    return Sight(condition, positions)


def may_read(condition: ColumnElement[bool], rows: sa.FromClause) -> ColumnElement[bool]:
    """For each of these rows, one lookup of the memory at its position. A join would let a planner scan."""
    its_memory = sa.and_(memories.c.space == rows.c.space, memories.c.position == rows.c.position)
    found = sa.select(memories.c.position).where(its_memory, condition).correlate(rows)
    return found.scalar_subquery().is_not(None)


def _listing(connection: Connection, space: int, reach: Reach, head: tuple[int, str]) -> _Listing:
    with _using_latest:
        earlier = _latest.get((space, reach))
    if earlier and earlier.head == head:
        return earlier
    positions = _brought_up_to_date(connection, space, reach, earlier) if earlier else None
    if positions is None:
        found = defaultdict(list)
        for position, guards in _IN_REACH.rows(connection, space, reach):
            found[guards].append(position)
        positions = {guards: frozenset(each) for guards, each in found.items()}
    with _using_latest:
        listing = _latest[space, reach] = _Listing(positions, head)
    return listing


def _brought_up_to_date(
    connection: Connection, space: int, reach: Reach, earlier: _Listing
) -> dict[str, frozenset[int]] | None:
    """None if it is not of this read's past, or if listing afresh is less work."""
    after, most = earlier.head[0], earlier.size + _ROW_COST * len(reach.below)
    if most <= _LEAST_SIZE or _LINK.rows(connection, space=space, position=after) != [earlier.head]:
        return None
    changed = _CHANGED.column(connection, space=space, after=after, count=most + 1)
    if len(changed) > most:
        return None
    now = defaultdict(set)
    for position, guards, scope in _AT.rows(connection, space=space, positions=changed) if changed else ():
        if reach.lists(scope):
            now[guards].add(position)
    positions = {}
    for guards in earlier.positions.keys() | now.keys():
        before = earlier.positions.get(guards, frozenset())
        differences = now[guards] ^ before.intersection(changed)
        positions[guards] = before ^ differences if differences else before
    return {guards: each for guards, each in positions.items() if each}


@lru_cache(maxsize=1024)
def _readable(space: int, role: str, grants: tuple[str, ...]) -> ColumnElement[bool]:
    return View(space, ActorRow("", role=role, read=grants)).readable()

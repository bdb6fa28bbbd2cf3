"""The queries behind a context block, other than search."""

from collections.abc import Collection, Sequence
from functools import cache, lru_cache

import sqlalchemy as sa
from sqlalchemy import ColumnElement, Connection

from mnemolog.projections.queries import listings
from mnemolog.projections.queries.conversations import IN_OWN_DECISIONS, OWN_DECISIONS, SHOWN_POSITIONS
from mnemolog.projections.queries.reach import InReach
from mnemolog.projections.rows import ChangeRow, MemoryRow
from mnemolog.projections.tables import (
    IS_ADMITTED_DIRECTIVE,
    IS_DIRECTIVE,
    IS_LIVE,
    changes,
    decisions,
    memories,
    sightings,
)
from mnemolog.projections.view import Reach, View
from mnemolog.storage.sql import SPACE, Query, QueryAt, WarmingQuery, among, at_each

IS_NOT_INSTRUCTION = memories.c.kind != "instruction"

_ENDS = [sa.literal_column(f"'{end}'", sa.Text) for end in ("superseded", "retracted", "expired")]
_ENDINGS = QueryAt(
    sa.select(changes.table)
    .where(changes.c.space == SPACE, changes.c.status.in_(_ENDS))
    .order_by(changes.c.memory, changes.c.revision),
    changes.c.memory,
)
_DIRECTIVES = sa.select(memories.c.position)
_DIRECTIVES_IN_REACH = InReach(_DIRECTIVES.where(sa.text(IS_ADMITTED_DIRECTIVE)))
_DIRECTIVES_IN_SPACE = Query(
    _DIRECTIVES.where(
        memories.c.space == SPACE,
        memories.c.phase.in_(
            [
                sa.literal_column(f"'{phase}'")
                for phase in ("live", "scheduled", "superseded", "retracted", "expired")
            ]
        ),
        sa.text(f"({IS_DIRECTIVE})"),
    )
)
_IS_OPEN = memories.c.phase.in_([sa.literal_column("'live'"), sa.literal_column("'scheduled'")])
_CHANGED = sa.exists().where(changes.c.space == memories.c.space, changes.c.memory == memories.c.position)

_MAY_NOT_HOLD = sa.select(memories.c.position, memories.c.id, memories.c.status).where(
    memories.c.space == SPACE,
    memories.c.phase != "erased",
    # The sum keeps a planner from starting with that list.
    sa.or_(memories.c.status != "active", among(memories.c.position + 0, "doubted")),
)
# A decision's later reads are all made after its first was recorded.
_FIRST_SNAPSHOT = (
    sa.select(sightings.c.snapshot)
    .where(
        sightings.c.decision == decisions.c.position,
        sightings.c.space == SPACE,
        sightings.c.position + 0 == decisions.c.position,
    )
    .limit(1)
    .scalar_subquery()
)
_BEGINNING = Query(
    OWN_DECISIONS.with_only_columns(
        sa.func.count(), sa.func.min(sa.func.coalesce(_FIRST_SNAPSHOT, decisions.c.position))
    )
)
_CHANGED_SINCE = Query(
    sa.select(changes.c.memory, changes.c.revision)
    .where(changes.c.space == SPACE, changes.c.position > sa.bindparam("after"))
    .limit(sa.bindparam("count"))
)
# Past this many changes for each decision, it is quicker to look at all that the decisions were served.
_CHANGES_A_DECISION = 20
_LAST_SEEN = Query(
    sa.select(
        sightings.c.memory,
        sa.func.max(sa.case((sightings.c.served, sightings.c.position))).label("served"),
        sa.func.max(sightings.c.position).label("shown"),
    )
    # The sum keeps a planner off every other session's sightings of these memories.
    .where(*IN_OWN_DECISIONS, among(sightings.c.memory + 0, "memories"))
    .group_by(sightings.c.memory)
)


def directives_in(connection: Connection, space: int, reach: Reach) -> list[int]:
    """The positions of instructions and exceptions, other than pending ones. It may give more."""
    if reach.is_wide:
        return _DIRECTIVES_IN_SPACE.column(connection, space=space)
    return [position for (position,) in _DIRECTIVES_IN_REACH.rows(connection, space, reach)]


@lru_cache(maxsize=256)
def directives(dialect: str, allowed: ColumnElement[bool]) -> Query:
    """Those at some `positions` that are open, or have changed `since` a time. Oldest first."""
    is_recent = sa.or_(_IS_OPEN, _CHANGED.where(changes.c.at > sa.bindparam("since")))
    statement = sa.select(memories.table).where(allowed, is_recent).order_by(memories.c.position)
    return WarmingQuery(at_each(dialect, statement, memories.c.position))


@lru_cache(maxsize=256)
def newest(allowed: ColumnElement[bool]) -> Query:
    """The latest that hold in exactly one `scope`, up to a `limit`, other than raw text and directives.

    Gives each one's id, position, and a token that is equal for repeats.
    """
    is_note = memories.c.kind.not_in(
        [sa.literal_column(f"'{kind}'") for kind in ("source", "instruction", "skill")]
    )
    return WarmingQuery(
        sa.select(memories.c.id, memories.c.position, sa.func.coalesce(memories.c.gist, memories.c.text))
        .where(allowed, memories.c.scope == sa.bindparam("scope"), sa.text(IS_LIVE), is_note)
        .order_by(memories.c.position.desc())
        .limit(sa.bindparam("limit"))
    )


def served_and_changed(
    connection: Connection, view: View, session: str | None, named: Sequence[str], overridden: Collection[str]
) -> list[str]:
    """What the reader was served in a session or these decisions, and no longer holds or is overridden.

    Those that it has not been told about since come first, and then the latest served. The caller checks that
    it may still read them.
    """
    asked = {
        "space": view.space,
        "reader": view.reader.id,
        "session": session or "",
        "named": named,
    }
    count, since = _BEGINNING.rows(connection, **asked)[0]
    if not count:
        return []
    hidden = set(listings.positions_of(connection, view.space, overridden))
    doubted, positions = hidden | view.overdue.keys(), set()
    most = count * _CHANGES_A_DECISION
    if len(lately := _CHANGED_SINCE.rows(connection, space=view.space, after=since, count=most)) < most:
        # A memory's first change is its being written.
        positions = doubted | {memory for memory, revision in lately if revision > 1}
        if not positions:
            return []
    candidates = _may_not_hold(connection.dialect.name, among_shown=not positions).rows(
        connection, **asked, doubted=doubted, positions=sorted(positions)
    )
    changed = {
        position: id
        for position, id, status in candidates
        if position in hidden or view.overdue.get(position, status) != "active"
    }
    if not changed:
        return []
    seen = _LAST_SEEN.rows(connection, **asked, memories=changed)
    order = sorted((shown > served, -served, memory) for memory, served, shown in seen if served)
    return [changed[memory] for *_, memory in order]


@cache
def _may_not_hold(dialect: str, *, among_shown: bool) -> Query:
    shown = SHOWN_POSITIONS if among_shown else None
    return Query(at_each(dialect, _MAY_NOT_HOLD, memories.c.position, shown))


def ending_times(
    connection: Connection, space: int, ended: Sequence[MemoryRow], unsaved: Sequence[ChangeRow]
) -> dict[int, int]:
    """When each of these ended, by its position. One that never got past pending or scheduled is left out."""
    if not ended:
        return {}
    positions = {memory.position for memory in ended}
    stored = _ENDINGS.rows(connection, space=space, positions=positions)
    return {
        change.memory: change.at
        for change in (*map(changes.load, stored), *unsaved)
        if change.memory in positions
        and change.status in ("superseded", "retracted", "expired")
        and change.was in ("active", "needs_review", "needs_confirmation")
    }

"""The queries behind a context block, other than search."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa
from sqlalchemy import ColumnElement, Connection

from mnemolog.events.sql import SPACE, among, in_space_unindexed
from mnemolog.projections.rows import ChangeRow, MemoryRow
from mnemolog.projections.tables import IS_DIRECTIVE, changes, decisions, memories, sightings, uses
from mnemolog.projections.view import View

IS_NOT_INSTRUCTION = memories.c.kind != "instruction"

_directive = memories.table.alias("directive")
_ENDINGS = sa.select(changes.table).where(
    changes.c.space == SPACE,
    among(changes.c.memory, "positions"),
    changes.c.status.in_([sa.literal_column(f"'{end}'") for end in ("superseded", "retracted", "expired")]),
)
_DIRECTIVES = memories.c.position.in_(
    sa.select(_directive.c.position).where(_directive.c.space == SPACE, sa.text(f"({IS_DIRECTIVE})"))
)
_IS_OPEN = memories.c.phase.in_([sa.literal_column("'live'"), sa.literal_column("'scheduled'")])
_CHANGED = sa.exists().where(changes.c.space == memories.c.space, changes.c.memory == memories.c.position)


def directives_since(time: int) -> ColumnElement[bool]:
    """Instructions and exceptions that are open, or have changed since a time."""
    return sa.and_(_DIRECTIVES, sa.or_(_IS_OPEN, _CHANGED.where(changes.c.at > time)))


def using_any(space: int, tokens: Collection[str]) -> ColumnElement[bool]:
    users = sa.select(uses.c.position).where(among(uses.c.token, tokens), in_space_unindexed(uses, space))
    return memories.c.position.in_(users)


def served_and_changed(
    connection: Connection, view: View, session: str | None, decision: str | None, overridden: Collection[str]
) -> list[str]:
    """What the reader was served in a session or decision, and that has stopped holding or is overridden.

    Those that it has not been told about since come first, and then the latest served.
    """
    in_session = sa.select(uses.c.holder).where(uses.c.token == (session or ""), uses.c.space == view.space)
    own = sa.select(decisions.c.id).where(
        decisions.c.id.in_(in_session.union(sa.select(sa.literal(decision or "")))),
        in_space_unindexed(decisions.table, view.space),
        decisions.c.actor == view.reader.id,
    )
    seen = (
        sa.select(
            sightings.c.memory,
            sa.func.max(sa.case((sightings.c.served, sightings.c.position))).label("served"),
            sa.func.max(sightings.c.position).label("shown"),
        )
        .where(sightings.c.decision.in_(own), in_space_unindexed(sightings, view.space))
        .group_by(sightings.c.memory)
        .subquery()
    )
    statement = (
        sa.select(seen.c.memory)
        .join(memories.table, memories.c.id == seen.c.memory)
        .where(
            in_space_unindexed(memories.table, view.space),
            seen.c.served.is_not(None),
            memories.c.phase != "erased",
            view.readable(),
            sa.or_(view.status() != "active", among(memories.c.id, overridden)),
        )
        .order_by(seen.c.shown > seen.c.served, seen.c.served.desc(), memories.c.position)
    )
    return list(connection.scalars(statement))


def ending_times(
    connection: Connection, space: int, ended: Sequence[MemoryRow], unsaved: Sequence[ChangeRow]
) -> dict[int, int]:
    """When each of these ended, by its position. One that never got past pending or scheduled is left out."""
    if not ended:
        return {}
    positions = {memory.position for memory in ended}
    stored = connection.execute(_ENDINGS, {"space": space, "positions": positions})
    return {
        change.memory: change.at
        for change in (*map(changes.load, stored), *unsaved)
        if change.memory in positions
        and change.status in ("superseded", "retracted", "expired")
        and change.was in ("active", "needs_review", "needs_confirmation")
    }

"""Which memories a user's own projection must look at again."""

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.projections.queries.conditions import Condition
from mnemolog.projections.tables import changes, memories, outcomes
from mnemolog.projections.view import View
from mnemolog.storage.sql import among, in_space_unindexed

# These leave a memory as it was, or are in `changes` already.
_NOT_TOUCHING = ("context_read", "feedback_given", "asserted", "corrected")


def touched(
    connection: Connection, view: View, after: int, last: int, reset_at: int, *, with_overdue: bool
) -> dict[str, bool]:
    """By id, oldest first, whether each holds now. Those that ended up to `reset_at` were never copied."""
    changed = sa.select(changes.c.memory, changes.c.position, changes.c.was, changes.c.status).where(
        changes.c.space == view.space, changes.c.position.between(after + 1, last)
    )
    rows = connection.execute(changed).all()
    held = {row.memory for row in rows if row.was == "active" and row.position > reset_at}
    # Such as a request to end a memory, which changes its fields and not its status.
    acted_on = sa.select(outcomes.c.subject).where(
        outcomes.c.space == view.space,
        outcomes.c.position.between(after + 1, last),
        outcomes.c.type.not_in(_NOT_TOUCHING),
    )
    subjects = set(filter(None, connection.scalars(acted_on)))
    named = sa.select(memories.c.position).where(
        among(memories.c.id, subjects), in_space_unindexed(memories.table, view.space)
    )
    overdue = view.overdue if with_overdue else {}
    positions = {*(row.memory for row in rows), *connection.scalars(named), *overdue}
    found = sa.select(memories.c.id, memories.c.position, view.status()).where(
        memories.c.space == view.space, among(memories.c.position, positions), view.readable()
    )
    return {
        id: status == "active"
        for id, position, status in connection.execute(found.order_by(memories.c.position))
        if status == "active" or position in held or position in overdue
    }


def count_waiting(connection: Connection, space: int, after: int, readable: Condition) -> int:
    changed = sa.select(changes.c.memory).where(
        changes.c.space == space,
        changes.c.position > after,
        sa.or_(changes.c.was == "active", changes.c.status == "active"),
    )
    counted = sa.select(sa.func.count()).where(
        memories.c.space == space, memories.c.position.in_(changed), readable
    )
    return connection.execute(counted).scalar_one()

"""Which memories a user's own projection must look at again."""

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.ids import ACTOR, is_a
from mnemolog.projections.queries.conditions import Condition
from mnemolog.projections.tables import changes, erasures, lineage, memories, outcomes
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
    redacted = _redacted(connection, view.space, max(after, reset_at), last)
    held |= redacted
    positions = {*(row.memory for row in rows), *connection.scalars(named), *overdue, *redacted}
    found = sa.select(memories.c.id, memories.c.position, view.status()).where(
        memories.c.space == view.space, among(memories.c.position, positions), view.readable()
    )
    return {
        id: status == "active"
        for id, position, status in connection.execute(found.order_by(memories.c.position))
        if status == "active" or position in held or position in overdue
    }


def _redacted(connection: Connection, space: int, after: int, last: int) -> set[int]:
    """Those that outlived an erasure, and whose copies may have what it took: an actor's name, or a quote."""
    within = (erasures.c.space == space, erasures.c.position.between(after + 1, last))
    parts = [erasures.load(row) for row in connection.execute(sa.select(erasures.table).where(*within))]
    ways = []
    if actors := {id for part in parts for id in part.others if is_a(ACTOR, id)}:
        ways += [among(memories.c[name], actors) for name in ("actor", "approved_by", "attested_by")]
    if erased := {id for part in parts for id in part.memories}:
        citing = sa.select(lineage.c.child).where(lineage.c.space == space, among(lineage.c.parent, erased))
        if children := set(connection.scalars(citing)) - erased:
            ways.append(among(memories.c.id, children))
    if not ways:
        return set()
    held_since = sa.select(changes.c.memory).where(
        changes.c.space == space, changes.c.position > last, changes.c.was == "active"
    )
    may_be_copied = sa.or_(memories.c.status == "active", memories.c.position.in_(held_since))
    found = sa.select(memories.c.position).where(memories.c.space == space, sa.or_(*ways), may_be_copied)
    return set(connection.scalars(found))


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

"""The filters that listing and search share."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy import ColumnElement

from mnemolog.events.errors import NotFound
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import subjects
from mnemolog.projections.tables import memories


def narrowed(
    snapshot: Snapshot, *, kind: Sequence[str] | None, subject: str | None, tag: str | None, actor: str | None
) -> ColumnElement[bool]:
    conditions: list[ColumnElement[bool]] = []
    if kind:
        conditions.append(memories.c.kind.in_(kind))
    if subject is not None:
        token = snapshot.token("subject", subject)
        names = subjects.known_as(snapshot.state, token) if token else ()
        conditions.append(sa.or_(sa.false(), *map(snapshot.view.uses, names)))
    if tag is not None:
        conditions.append(snapshot.view.uses(snapshot.token("tag", tag)))
    if actor is not None:
        try:
            conditions.append(memories.c.actor == snapshot.actor_named(actor).id)
        except NotFound:  # Whether an actor exists is not every reader's to learn.
            return sa.false()
    return sa.and_(sa.true(), *conditions)


def under_key(snapshot: Snapshot, scope: str | None, key: str | None) -> ColumnElement[bool]:
    return sa.true() if key is None else snapshot.view.uses(snapshot.token("key", f"{scope or ''}\0{key}"))

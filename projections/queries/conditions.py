"""Conditions on memories, to combine with those of a `View` and a `Scope`."""

from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy import ColumnElement

from mnemolog.projections.tables import changes, memories
from mnemolog.projections.view import View
from mnemolog.storage.sql import among

Condition = ColumnElement[bool]

ANYTHING: Condition = sa.true()
NOTHING: Condition = sa.false()


def all_of(*conditions: Condition) -> Condition:
    return sa.and_(ANYTHING, *conditions)


def any_of(*conditions: Condition) -> Condition:
    return sa.or_(NOTHING, *conditions)


def of_kind(kinds: Collection[str]) -> Condition:
    return memories.c.kind.in_(kinds)


def not_raw_text() -> Condition:
    return memories.c.kind != "source"


def other_than(ids: Collection[str]) -> Condition:
    return ~among(memories.c.id, ids)


def written_by(actor: str) -> Condition:
    return memories.c.actor == actor


def written_after(position: int) -> Condition:
    return memories.c.position > position


def written_since(time: int) -> Condition:
    return memories.c.at > time


def is_marked() -> Condition:
    return memories.c.outdated_by != ""


def with_id(ids: Collection[str]) -> Condition:
    return among(memories.c.id, ids)


def saying_other_than(gists: Collection[str]) -> Condition:
    return ~among(sa.func.coalesce(memories.c.gist, memories.c.text), gists)


def ended_by_another() -> Condition:
    return memories.c.ended_by != memories.c.actor


def changed_between(start: View, end: View) -> Condition:
    """Of any status, and readable at the end."""
    touched = sa.select(changes.c.memory).where(
        changes.c.space == end.space,
        ~start.known_then() if start.is_past else NOTHING,
        end.known_then() if end.is_past else ANYTHING,
    )
    return all_of(
        memories.c.space == end.space,
        end.readable(),
        any_of(memories.c.position.in_(touched), among(memories.c.position, end.overdue)),
    )

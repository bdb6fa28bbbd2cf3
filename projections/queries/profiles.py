"""The queries behind a profile. Each reads one subject's or one scope's rows, however large the space."""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Select

from mnemolog.projections.queries.conditions import Condition
from mnemolog.projections.rows import Status
from mnemolog.projections.tables import IS_ADMITTED_DIRECTIVE, memories
from mnemolog.storage.sql import among, in_space_unindexed

IN_QUESTION: tuple[Status, ...] = ("needs_review", "needs_confirmation", "pending", "scheduled")

_exception = memories.table.alias("exception")


def foremost(allowed: Condition, kinds: Sequence[str], limit: int) -> Select[Any]:
    """In the order of these kinds, and then newest first."""
    rank = sa.case({kind: place for place, kind in enumerate(kinds)}, value=memories.c.kind)
    return sa.select(memories.table).where(allowed).order_by(rank, memories.c.position.desc()).limit(limit)


def exceptions_over(allowed: Condition, space: int, scopes: Collection[str]) -> Select[Any]:
    """Those in these scopes or their ancestors, oldest first."""
    paths = {scope[: end + 1] for scope in scopes for end, mark in enumerate(scope) if mark == "/"}
    there = sa.select(_exception.c.position).where(
        among(_exception.c.scope, paths),
        in_space_unindexed(_exception, space),
        sa.text(f"{IS_ADMITTED_DIRECTIVE} AND overrides <> ''"),
    )
    return (
        sa.select(memories.table).where(allowed, memories.c.position.in_(there)).order_by(memories.c.position)
    )

"""Queries over decisions and erasures."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.chain import ACCEPTED, GENESIS
from mnemolog.events.types import ContextRead
from mnemolog.projections.queries import sighted
from mnemolog.projections.rows import ErasureRow, OutcomeRow
from mnemolog.projections.tables import (
    cases,
    consumers,
    decisions,
    erasures,
    heads,
    holdings,
    memories,
    outcomes,
    proposals,
    reads,
    sightings,
)
from mnemolog.projections.view import View
from mnemolog.storage.deflating import as_text
from mnemolog.storage.sql import SPACE, Query, among, in_space_unindexed

_READS = (
    sa.select(reads.c.decision, reads.c.position, reads.c.record)
    .where(among(reads.c.decision, "decisions"), reads.c.space == SPACE)
    .order_by(reads.c.position)
)
_SHOWN_ID = sighted.MEMORY_ID.label("id")
_SERVINGS = (
    sa.select(_SHOWN_ID, sighted.DECISION_ID, sightings.c.position, sightings.c.snapshot)
    .where(sightings.c.served)
    .order_by(sightings.c.position, _SHOWN_ID)
)
_SERVED_TO = Query(_SERVINGS.where(sighted.by_decisions("ids")))
_SERVINGS_OF = _SERVINGS.where(sighted.of_memories("ids"))
_HELD_BY = sa.select(holdings.c.holder, holdings.c.position).where(
    among(holdings.c.holder, "holders"), holdings.c.space == SPACE, holdings.c.event.is_not(None)
)
_OUTCOMES = sa.select(outcomes.table).where(
    outcomes.c.space == SPACE, among(outcomes.c.position, "positions")
)
_SERVED = (
    sa.select(sighted.DECISION_ID, sa.func.min(sightings.c.position))
    .group_by(sightings.c.decision, sightings.c.space)
    .where(sighted.of_memories("memories"), sightings.c.served)
)
# A line that gives a memory's text ends with it, and the record has that line's memory next.
_QUOTED = (
    sa.select(sighted.DECISION_ID, sightings.c.position)
    .where(sighted.of_memories("memories"), ~sightings.c.served)
    .where(
        sa.select(
            sa.or_(
                *(
                    as_text(reads.c.record).contains(
                        sa.literal(f'{{{field}}}","memory":"').concat(sighted.MEMORY_ID)
                    )
                    for field in ("text", "excerpt")
                )
            )
        )
        .where(*(reads.c[name] == sightings.c[name] for name in ("space", "position")))
        .where(reads.c.decision == sighted.DECISION_ID)
        .scalar_subquery()
    )
)
_WRITTEN_UNDER = sa.select(memories.c.id, memories.c.decision, memories.c.position).where(
    among(memories.c.decision, "decisions"),
    memories.c.decision.is_not(None),
    in_space_unindexed(memories.table),
)
_ERASURE = (
    sa.select(erasures.table)
    .where(erasures.c.erasure == sa.bindparam("erasure"), in_space_unindexed(erasures.table))
    .order_by(erasures.c.position)
)
# An erased target no longer holds the request.
_HAS_TARGET = sa.exists().where(
    holdings.c.space == proposals.c.space,
    holdings.c.position == proposals.c.position,
    holdings.c.holder == sa.func.substr(proposals.c.targets, 1, 18),
)
_ASKED = (
    sa.select(proposals.c.id)
    .where(proposals.c.erasure == sa.bindparam("erasure"), proposals.c.space == SPACE)
    .order_by(proposals.c.position)
)


class Serving(NamedTuple):
    """One memory, served by the read that was recorded at `position` and made at `snapshot`."""

    memory: str
    decision: str
    position: int
    snapshot: int


def reads_of_each(
    connection: Connection, space: int, ids: Collection[str]
) -> dict[str, list[tuple[int, ContextRead]]]:
    found: dict[str, list[tuple[int, ContextRead]]] = {id: [] for id in ids}
    for id, position, record in connection.execute(_READS, {"space": space, "decisions": ids}):
        found[id].append((position, ContextRead.model_validate_json(record)))
    return found


def positions_of_reads(connection: Connection, space: int, ids: Collection[str]) -> list[tuple[str, int]]:
    statement = _READS.with_only_columns(reads.c.decision, reads.c.position)
    return [(row[0], row[1]) for row in connection.execute(statement, {"space": space, "decisions": ids})]


def served_to(connection: Connection, space: int, ids: Collection[str]) -> list[Serving]:
    return [Serving(*row) for row in _SERVED_TO.rows(connection, space=space, ids=ids)]


def servings_of(connection: Connection, space: int, ids: Collection[str]) -> list[Serving]:
    return [Serving(*row) for row in connection.execute(_SERVINGS_OF, {"space": space, "ids": ids})]


class Use(NamedTuple):
    """How many of one actor's decisions, made in the same scopes, were served a memory."""

    memory: str
    actor: str
    scopes: tuple[str, ...]
    decisions: int


def uses(connection: Connection, view: View, ids: Collection[str] | None, since: int | None) -> list[Use]:
    """Of these memories, or of all. It leaves out decisions that were shown what the reader may not see."""
    alike = (decisions.c.actor, decisions.c.scopes)
    statement = (
        sa.select(sighted.MEMORY_ID, *alike, sa.func.count(sa.distinct(sightings.c.decision)))
        .where(decisions.c.position == sightings.c.decision, decisions.c.space == SPACE)
        .where(sightings.c.space == SPACE, sightings.c.served)
        .group_by(sightings.c.memory, sightings.c.space, *alike)
    )
    if ids is not None:
        statement = statement.where(sighted.of_memories(ids))
    if since is not None:
        statement = statement.where(decisions.c.at > since)
    if not view.reader.reads_everything:
        shown = sightings.alias("shown")
        is_shown = (shown.c.decision == decisions.c.position, shown.c.space == view.space)
        is_hidden = (memories.c.position == shown.c.memory, memories.c.space == view.space, ~view.readable())
        statement = statement.where(~sa.exists().where(*is_shown, *is_hidden))
    rows = connection.execute(statement, {"space": view.space})
    return [Use(memory, actor, tuple(scopes.split()), count) for memory, actor, scopes, count in rows]


def events_held_by(connection: Connection, space: int, holders: Collection[str]) -> list[tuple[str, int]]:
    """The positions of the events whose payloads these memories and decisions keep."""
    return [(row[0], row[1]) for row in connection.execute(_HELD_BY, {"space": space, "holders": holders})]


def outcomes_at(connection: Connection, space: int, positions: Collection[int]) -> dict[int, OutcomeRow]:
    rows = connection.execute(_OUTCOMES, {"space": space, "positions": positions})
    return {row.position: outcomes.load(row) for row in rows}


def decisions_served(connection: Connection, space: int, ids: Collection[str]) -> dict[str, int]:
    """The decisions that were given the text of any of these, holding or not, with the first such read."""
    first: dict[str, int] = {}
    for statement in (_SERVED, _QUOTED):
        for decision, position in connection.execute(statement, {"space": space, "memories": ids}):
            first[decision] = min(position, first.get(decision, position))
    return first


def written_after_reading(connection: Connection, space: int, reads: dict[str, int]) -> list[str]:
    """The memories written under these decisions, after the given read of each."""
    rows = connection.execute(_WRITTEN_UNDER, {"space": space, "decisions": reads})
    return [id for id, decision, position in rows if position > reads[decision]]


def parts_of_erasure(connection: Connection, space: int, erasure: str) -> list[ErasureRow]:
    return [erasures.load(row) for row in connection.execute(_ERASURE, {"space": space, "erasure": erasure})]


def proposals_of_erasure(connection: Connection, space: int, erasure: str) -> list[str]:
    return list(connection.scalars(_ASKED, {"space": space, "erasure": erasure}))


def latest_erasures(connection: Connection, space: int, before: int | None, limit: int) -> list[str]:
    last = sa.func.max(erasures.c.position)
    statement = sa.select(erasures.c.erasure).where(erasures.c.space == space).group_by(erasures.c.erasure)
    if before is not None:
        statement = statement.having(last < sa.literal(before, sa.BigInteger))
    return list(connection.scalars(statement.order_by(last.desc()).limit(limit)))


def last_asked_erasures(connection: Connection, space: int) -> dict[str, int]:
    """By sort of selector, when the latest was made."""
    asked = sa.select(erasures.c.selected_by, sa.func.max(erasures.c.at)).group_by(erasures.c.selected_by)
    found = connection.execute(asked.where(erasures.c.space == space, erasures.c.cause != "retention"))
    return {row[0]: row[1] for row in found}


def erasures_after(connection: Connection, space: int, position: int) -> list[ErasureRow]:
    statement = sa.select(erasures.table).where(erasures.c.space == space, erasures.c.position > position)
    return [erasures.load(row) for row in connection.execute(statement.order_by(erasures.c.position))]


def holders_of(connection: Connection, space: int, positions: Collection[int]) -> list[str]:
    """Whatever keeps the payloads at these positions, other than a memory its own."""
    holders = sa.select(holdings.c.holder).where(
        holdings.c.space == space, among(holdings.c.position, positions)
    )
    return list(connection.scalars(holders))


def head_at(connection: Connection, space: int, position: int) -> str | None:
    """The chain's head just after a position, if the log has reached it."""
    at = sa.select(outcomes.c.hash).where(outcomes.c.space == space, outcomes.c.position == position)
    return connection.scalar(at) if position else GENESIS


def latest_of_type(
    connection: Connection, space: int, type: str, before: int | None, limit: int
) -> list[OutcomeRow]:
    """Accepted events, newest first."""
    wanted = [outcomes.c.space == space, outcomes.c.type == type, outcomes.c.code == ACCEPTED]
    if before is not None:
        wanted.append(outcomes.c.position < sa.literal(before, sa.BigInteger))
    statement = sa.select(outcomes.table).where(*wanted).order_by(outcomes.c.position.desc()).limit(limit)
    return [outcomes.load(row) for row in connection.execute(statement)]


def written_under(connection: Connection, space: int, ids: Collection[str]) -> list[str]:
    return written_after_reading(connection, space, dict.fromkeys(ids, 0))


def least_acknowledged(connection: Connection) -> list[tuple[int, int]]:
    """Each space that has consumers, and how far the slowest has got."""
    slowest = sa.select(heads.c.space, sa.func.min(consumers.c.through)).group_by(heads.c.space)
    return [
        (row[0], row[1])
        for row in connection.execute(slowest.where(_serves(consumers.table), ~consumers.c.removed))
    ]


def unfinished_erasures(connection: Connection, done_through: Mapping[int, int]) -> dict[str, int]:
    """In every space: those with an open case or request, or past a space's position. With their times."""
    first = (outcomes.c.id == cases.c.id) & (outcomes.c.space == cases.c.space)
    is_asked = (proposals.c.state == "open", proposals.c.erasure.is_not(None))
    statements = [
        sa.select(cases.c.id, outcomes.c.at).where(_serves(cases.table), ~cases.c.removed, first),
        sa.select(proposals.c.erasure, proposals.c.at).where(
            _serves(proposals.table), *is_asked, _HAS_TARGET
        ),
        *(
            sa.select(erasures.c.erasure, erasures.c.at)
            .where(_serves(erasures.table), heads.c.space == space)
            .where(erasures.c.position > position, erasures.c.events != "")
            for space, position in done_through.items()
        ),
    ]
    rows = [(row[0], row[1]) for statement in statements for row in connection.execute(statement)]
    return dict(sorted(rows, key=lambda row: -row[1]))


def _serves(table: sa.Table) -> sa.ColumnElement[bool]:
    generation = sa.case((heads.c.flipped, -heads.c.space), else_=heads.c.space)
    return (heads.c.space > 0) & (table.c.space == generation)

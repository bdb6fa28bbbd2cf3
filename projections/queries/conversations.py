"""Follows a conversation across erasures, which take the session's name from the decisions they reach."""

from collections.abc import Collection, Sequence

import orjson
import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.projections.tables import changes, decisions, erasures, memories, reads, sightings, uses
from mnemolog.projections.view import View
from mnemolog.storage.deflating import as_text
from mnemolog.storage.sql import SPACE, Query, among, in_space_unindexed, one_of

# Each read repeats this list, so it is kept short.
_MOST_EARLIER = 100

_SESSION, _READER = (sa.bindparam(name, type_=sa.Text()) for name in ("session", "reader"))
_SINCE = sa.bindparam("since", type_=sa.BigInteger())
_IN_SESSION = (uses.c.token == _SESSION, uses.c.space == SPACE)


def _is_readers(decision: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
    actor = sa.select(decisions.c.actor).where(decisions.c.id == decision, decisions.c.space == SPACE)
    return actor.scalar_subquery() == _READER


_LAST_ERASURE = Query(sa.select(sa.func.max(erasures.c.position)).where(erasures.c.space == SPACE))
_SESSION_BEGAN = Query(sa.select(sa.func.min(uses.c.position)).where(*_IN_SESSION))
_LATEST_IN_SESSION = (
    sa.select(uses.c.holder)
    .where(*_IN_SESSION, _is_readers(uses.c.holder))
    .order_by(uses.c.position.desc())
    .limit(1)
)
_READS_IN_SESSION = (
    sa.select(reads.c.decision)
    .where(among(reads.c.decision, "decisions"), in_space_unindexed(reads))
    .where(as_text(reads.c.record).contains(_SESSION), _is_readers(reads.c.decision))
    .order_by(reads.c.position)
)
_LAST_READ = (
    sa.select(reads.c.record)
    .where(reads.c.decision == sa.bindparam("decision"), reads.c.space == SPACE)
    .where(_is_readers(reads.c.decision))
    .order_by(reads.c.position.desc())
    .limit(1)
)
_ERASED_SINCE = sa.select(erasures.c.decisions).where(erasures.c.space == SPACE, erasures.c.position > _SINCE)

OWN_DECISIONS = sa.select(decisions.c.id).where(
    decisions.c.id.in_(
        sa.select(uses.c.holder)
        .where(*_IN_SESSION)
        .union_all(sa.select(decisions.c.id).where(among(decisions.c.id, "named")).correlate(None))
    ),
    in_space_unindexed(decisions.table),
    decisions.c.actor == _READER,
)
IN_OWN_DECISIONS = (
    one_of(sightings.c.decision, OWN_DECISIONS.with_only_columns(decisions.c.position)),
    sightings.c.space == SPACE,
)
SHOWN_POSITIONS = sa.select(sightings.c.memory).where(*IN_OWN_DECISIONS)
_written = memories.table.alias("written")
# Raw text is left out: the model that wrote a captured turn never saw its id.
_WRITTEN = sa.select(_written.c.position).where(
    _written.c.decision.in_(OWN_DECISIONS),
    _written.c.decision.is_not(None),
    in_space_unindexed(_written),
    _written.c.actor == _READER,
    _written.c.kind != "source",
)
_LAST_CHANGE = (
    sa.select(sa.func.max(changes.c.position))
    .where(changes.c.space == memories.c.space, changes.c.memory == memories.c.position)
    .scalar_subquery()
)
_KNOWN_AND_ERASED = (
    sa.select(memories.c.id)
    .where(
        one_of(memories.c.position, SHOWN_POSITIONS.union_all(_WRITTEN).subquery().select()),
        memories.c.space == SPACE,
        memories.c.phase == "erased",
    )
    .order_by(_LAST_CHANGE.desc(), memories.c.position.desc())
)


def last_erasure(connection: Connection, space: int) -> int:
    """Its position, or 0 if there has been none."""
    return _LAST_ERASURE.value(connection, space=space) or 0


def erased_decisions(
    connection: Connection, view: View, session: str | None, previous: Collection[str]
) -> list[str]:
    """The reader's erased decisions in a conversation, latest first.

    Their reads still have the session's token. Each read lists those found so far, so only erasures since the
    conversation's last read are looked through. If no decision has kept the name, only `previous` leads back.
    """
    asked = {"space": view.space, "reader": view.reader.id, "session": session or ""}
    latest = dict.fromkeys([*connection.scalars(_LATEST_IN_SESSION, asked), *previous])
    records = [connection.scalar(_LAST_READ, asked | {"decision": id}) for id in latest]
    last_reads = [orjson.loads(record) for record in records if record]
    since = min((read["snapshot"] for read in last_reads), default=None)
    if since is None:
        since = _SESSION_BEGAN.value(connection, space=view.space, session=session or "")
    if since is None:
        return []
    found = [id for read in last_reads for id in read.get("earlier", ())]
    if erased := " ".join(connection.scalars(_ERASED_SINCE, asked | {"since": since})).split():
        for token in filter(None, {session, *(read.get("session") for read in last_reads)}):
            theirs = asked | {"decisions": erased, "session": token}
            found[:0] = reversed(connection.scalars(_READS_IN_SESSION, theirs).all())
    return list(dict.fromkeys(found))[:_MOST_EARLIER]


def known_and_erased(
    connection: Connection, view: View, session: str | None, named: Sequence[str]
) -> list[str]:
    """What the reader was shown or wrote, in a session or these decisions, that is erased. Latest first."""
    asked = {"space": view.space, "reader": view.reader.id, "session": session or "", "named": named}
    return list(connection.scalars(_KNOWN_AND_ERASED.where(view.readable()), asked))

"""What an operator watches: refusals, and how late the timers are."""

from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.chain import Outcome
from mnemolog.projections import generations
from mnemolog.projections.tables import heads, outcomes
from mnemolog.storage.sql import among

# A rebuild keeps a head of its own, under minus the space's number.
_IS_SERVING = heads.c.space > 0


def positions(connection: Connection) -> dict[int, int]:
    """Of every space, by its number."""
    serving = sa.select(heads.c.space, heads.c.position).where(_IS_SERVING)
    return {row.space: row.position for row in connection.execute(serving)}


def refusals(connection: Connection, space: int, after: int) -> dict[str, int]:
    """How many of a space's events after a position were refused, by reason."""
    counts = connection.execute(
        sa.select(outcomes.c.code, sa.func.count())
        .where(outcomes.c.space == generations.serving(connection, space), outcomes.c.position > after)
        .group_by(outcomes.c.code)
        .order_by(outcomes.c.code)
    )
    return {code: count for code, count in counts if Outcome(code).refused}


def timer_delay(connection: Connection, now: int, spaces: Collection[int] | None = None) -> float:
    """Seconds since the earliest timer came due that has yet to be folded, in these spaces or in any."""
    earliest = sa.select(sa.func.min(heads.c.next_deadline), sa.func.min(heads.c.retention_due))
    earliest = earliest.where(_IS_SERVING if spaces is None else among(heads.c.space, spaces))
    due: list[int] = [time for time in connection.execute(earliest).one() if time is not None]
    return (now - min([now, *due])) / 1e6

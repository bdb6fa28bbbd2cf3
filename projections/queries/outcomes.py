"""What a cluster's writer asks while it waits for a worker."""

from collections.abc import Collection

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.chain import Outcome
from mnemolog.projections.tables import outcomes
from mnemolog.storage.sql import SPACE, Query, among

# In either generation, since a rebuild gives an event the outcome that it had.
_OUTCOMES = Query(
    sa.select(outcomes.table).where(among(outcomes.c.id, "ids"), sa.func.abs(outcomes.c.space) == SPACE)
)


def of_events(connection: Connection, space: int, ids: Collection[str]) -> dict[str, Outcome]:
    """Of those that have been folded."""
    rows = map(outcomes.load, _OUTCOMES.rows(connection, ids=ids, space=space))
    return {row.id: row.outcome for row in rows}

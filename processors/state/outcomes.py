"""Outcomes, by event id and by the request that they settled."""

from collections.abc import Iterable

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.processors.state.cache import RowCache
from mnemolog.projections.rows import OutcomeRow
from mnemolog.projections.tables import outcomes
from mnemolog.storage.sql import SPACE, Query, among, in_space_unindexed

_BY_REQUEST = Query(
    sa.select(outcomes.table).where(
        among(outcomes.c.request, "requests"),
        outcomes.c.request.is_not(None),
        in_space_unindexed(outcomes.table),
    )
)
_AT = Query(
    sa.select(outcomes.table).where(outcomes.c.space == SPACE, outcomes.c.position == sa.bindparam("at"))
)


class OutcomeStore(RowCache[OutcomeRow]):
    def __init__(self, connection: Connection, space: int) -> None:
        super().__init__(connection, space, outcomes)
        self._by_request: dict[str, OutcomeRow | None] = {}

    def load_requests(self, requests: Iterable[str]) -> None:
        if missing := {request for request in requests if request not in self._by_request}:
            self._by_request |= dict.fromkeys(missing)
            self.select(_BY_REQUEST, requests=missing)

    def of_request(self, request: str) -> OutcomeRow | None:
        self.load_requests((request,))
        return self._by_request[request]

    def at(self, position: int) -> OutcomeRow:
        """An earlier event's."""
        self.flush()
        return self.select(_AT, at=position)[0]

    def _admit(self, row: OutcomeRow) -> None:
        super()._admit(row)
        if row.request:
            self._by_request[row.request] = row

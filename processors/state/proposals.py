"""Agents' requests to act on memories, by id and by who made them."""

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.processors.state.cache import RowCache
from mnemolog.projections.rows import ProposalRow
from mnemolog.projections.tables import proposals
from mnemolog.storage.sql import SPACE

_OPEN_FROM = (
    sa.select(proposals.table)
    .where(proposals.c.state == "open", proposals.c.space == SPACE, proposals.c.actor == sa.bindparam("who"))
    .order_by(proposals.c.position)
)


class ProposalStore(RowCache[ProposalRow]):
    def __init__(self, connection: Connection, space: int) -> None:
        super().__init__(connection, space, proposals)

    def open_from(self, actor: str) -> list[ProposalRow]:
        self.flush()
        return self.select(_OPEN_FROM, who=actor)

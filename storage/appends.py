"""What each recent append put in a cluster's vault, in case it never reaches Kafka."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.sealing import StoredEvent
from mnemolog.storage.database import metadata
from mnemolog.storage.spaces import Space
from mnemolog.storage.sql import Query, Token

appends = sa.Table(
    "vault_appends",
    metadata,
    # The first of `events`. A record lands whole, so it stands for them all.
    sa.Column("id", Token, primary_key=True),
    sa.Column("space", sa.Integer, primary_key=True),
    sa.Column("at", sa.DateTime(timezone=True), nullable=False),
    # Each joined by spaces.
    sa.Column("events", Token, nullable=False),
    sa.Column("tokens", Token, nullable=False),
    sa.Index("vault_appends_by_time", "at"),
)

_NOTE = Query(
    sa.insert(appends).values(
        at=sa.func.now(), **{name: sa.bindparam(name) for name in ("id", "space", "events", "tokens")}
    )
)


def note(connection: Connection, space: Space, events: Sequence[StoredEvent]) -> None:
    """Call this in the transaction that stores their keys and names."""
    ids = [stored.event.id for stored in events]
    tokens = {token for stored in events for token in stored.event.tokens()}
    _NOTE.run(connection, id=ids[0], space=space.number, events=" ".join(ids), tokens=" ".join(tokens))

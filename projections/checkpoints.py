"""How far the workers have read each Kafka partition. Kafka's own commits are not used."""

import sqlalchemy as sa

from mnemolog.events.database import metadata

checkpoints = sa.Table(
    "checkpoints",
    metadata,
    sa.Column("partition", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("next_offset", sa.BigInteger, nullable=False),
)

# Records that were not authentic. They take no position, and their bytes are not kept.
set_aside = sa.Table(
    "set_aside",
    metadata,
    sa.Column("partition", sa.Integer, primary_key=True),
    sa.Column("offset", sa.BigInteger, primary_key=True),
)

# How far each space's notices have reached Kafka: all up to `position`, and then up to `cursor`.
outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("space", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("position", sa.BigInteger, nullable=False),
    sa.Column("cursor", sa.Text, nullable=False),
)

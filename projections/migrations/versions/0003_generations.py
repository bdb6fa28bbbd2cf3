"""Lets a head say which of a space's two generations of projections serves."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("heads", sa.Column("flipped", sa.Boolean, nullable=False, server_default=sa.false()))

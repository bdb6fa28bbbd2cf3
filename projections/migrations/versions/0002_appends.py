"""Notes each append to a cluster, so that the keys of one that never lands can be destroyed."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TOKEN = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "vault_appends",
        sa.Column("id", TOKEN, primary_key=True),
        sa.Column("space", sa.Integer, primary_key=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("events", TOKEN, nullable=False),
        sa.Column("tokens", TOKEN, nullable=False),
    )
    op.create_index("vault_appends_by_time", "vault_appends", ["at"])

"""What the rules of event format 2 keep. Each new column starts as a fold of an older log leaves it."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

TOKEN = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


_SAMPLED_NEVER = [
    ("contents", "body"),
    ("search_documents", "subjects"),
    ("search_documents", "terms"),
    ("search_words", "words"),
    ("search_vectors", "vector"),
    ("vault_keys", "key"),
    ("vault_names", "digest"),
    ("spaces", "secret"),
]


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        _forget_statistics()
        # A B-tree holds no key above 2,704 bytes.
        op.execute("ALTER TABLE spaces DROP CONSTRAINT spaces_name_key, ADD EXCLUDE USING hash (name WITH =)")

    for name in ("format_1_until", "respelled_until"):
        op.add_column("heads", sa.Column(name, sa.BigInteger, nullable=False, server_default="0"))
    op.execute("UPDATE heads SET format_1_until = position")

    op.add_column("memories", sa.Column("gist", TOKEN))
    op.add_column(
        "memories", sa.Column("fills_history", sa.Boolean, nullable=False, server_default=sa.false())
    )
    lists = {
        "memories": ["inferred", "outdated_by", "outdates"],
        "proposals": ["against", "subjects"],
        "holds": ["spellings"],
    }
    for table, names in lists.items():
        for name in names:
            op.add_column(table, sa.Column(name, TOKEN, nullable=False, server_default=""))
    op.add_column("memories", sa.Column("upheld_position", sa.BigInteger))
    op.add_column("memories", sa.Column("repeated_position", sa.BigInteger))
    op.add_column("consumers", sa.Column("build", TOKEN))
    op.add_column("consumers", sa.Column("applied", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("memories", sa.Column("written_within", TOKEN, nullable=False, server_default=""))
    op.add_column("actors", sa.Column("credential_until", sa.BigInteger))
    op.add_column("actors", sa.Column("credential_position", sa.BigInteger))
    op.add_column("actors", sa.Column("overlapping", TOKEN, nullable=False, server_default=""))
    op.add_column("actors", sa.Column("overlap_until", sa.BigInteger))
    op.add_column(
        "actors", sa.Column("reads_by_default", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("heads", sa.Column("restricted", TOKEN))
    op.add_column("erasures", sa.Column("selected_by", TOKEN, nullable=False, server_default="names"))
    op.add_column("policies", sa.Column("judging", TOKEN, nullable=False, server_default="on"))

    _add_pieces_to_vectors()
    _key_sightings_by_position()

    op.create_index("memories_by_scope", "memories", ["scope", "space", "phase", "position"])
    directs = sa.text("(kind = 'instruction' OR overrides <> '') AND phase <> 'pending'")
    op.create_index(
        "memories_that_direct_by_scope",
        "memories",
        ["scope", "space", "position"],
        sqlite_where=directs,
        postgresql_where=directs,
    )
    by_aliases = sa.text("substr(holder, 1, 2) = 'n_'")
    op.create_index(
        "uses_by_aliases",
        "uses",
        ["token", "space", "holder"],
        sqlite_where=by_aliases,
        postgresql_where=by_aliases,
    )
    if op.get_bind().dialect.name == "sqlite":
        _describe_memories_to_the_planner()
    op.create_table(
        "findings",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("id", TOKEN, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("relation", TOKEN, nullable=False),
        sa.Column("judge", TOKEN, nullable=False),
        sa.Column("confidence", sa.BigInteger, nullable=False),
        sa.Column("state", TOKEN, nullable=False),
        sa.PrimaryKeyConstraint("id", "space"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "erasure_cases",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("id", TOKEN, nullable=False),
        sa.Column("actor", TOKEN, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        *(sa.Column(name, TOKEN, nullable=False) for name in ("part", "subjects", "selectors")),
        sa.Column("searched", sa.BigInteger, nullable=False),
        *(sa.Column(name, TOKEN, nullable=False) for name in ("undecided", "kept", "naming")),
        sa.Column("removed", sa.Boolean, nullable=False),
        sa.Column("settled", sa.BigInteger, nullable=False),
        sa.Column("successor", TOKEN),
        sa.PrimaryKeyConstraint("space", "id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "judged",
        sa.Column("space", sa.Integer, primary_key=True),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("includes_format_1", sa.Boolean, nullable=False),
    )


def _describe_memories_to_the_planner() -> None:
    """With no statistics SQLite takes a space to have ten memories, and would rather read them all."""
    # The rows in an index, and then those that share its first column, its first two, and so on.
    rows = {
        "memories": "1000000 1000000 1",
        "memories_by_id": "1000000 1 1",
        "memories_by_line": "1000000 2 2 1 1",
        "memories_by_scope": "1000000 100 100 50 1",
        "memories_by_due": "10000 10000 1",
        "memories_by_decision": "100000 2 2",
        "memories_that_direct": "10000 10000 2000",
        "memories_that_direct_by_scope": "10000 2 2 1",
    }
    op.execute("ANALYZE sqlite_master")  # Makes the table of statistics, or loads it.
    op.execute("DELETE FROM sqlite_stat1")
    for index, counts in rows.items():
        op.execute(f"INSERT INTO sqlite_stat1 VALUES ('memories', '{index}', '{counts}')")
    op.execute("ANALYZE sqlite_master")


def _add_pieces_to_vectors() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.add_column("search_vectors", sa.Column("piece", sa.Integer, nullable=False, server_default="0"))
        op.drop_constraint("search_vectors_pkey", "search_vectors")
        op.create_primary_key("search_vectors_pkey", "search_vectors", ["space", "position", "piece"])
        return
    op.rename_table("search_vectors", "whole_vectors")
    op.create_table(
        "search_vectors",
        sa.Column("space", sa.Integer, primary_key=True),
        sa.Column("position", sa.BigInteger, primary_key=True),
        sa.Column("vector", sa.LargeBinary, nullable=False),
        sa.Column("piece", sa.Integer, primary_key=True, server_default="0"),
    )
    op.execute("INSERT INTO search_vectors SELECT space, position, vector, 0 FROM whole_vectors")
    op.drop_table("whole_vectors")


def _key_sightings_by_position() -> None:
    op.execute(
        """CREATE TABLE sighted AS
        SELECT memories.position AS memory, seen.space, seen.position, decisions.position AS decision,
            seen.snapshot, seen.served
        FROM sightings AS seen
        JOIN memories ON memories.id = seen.memory AND memories.space = seen.space
        JOIN decisions ON decisions.id = seen.decision AND decisions.space = seen.space"""
    )
    op.drop_table("sightings")
    op.create_table(
        "sightings",
        sa.Column("memory", sa.BigInteger, nullable=False),
        sa.Column("space", sa.Integer, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("position", "decision", "snapshot")),
        sa.Column("served", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("memory", "space", "position"),
        sqlite_with_rowid=False,
    )
    op.execute("INSERT INTO sightings SELECT * FROM sighted")
    op.drop_table("sighted")
    op.create_index("sightings_by_decision", "sightings", ["decision", "space"])


def _forget_statistics() -> None:
    """They hold samples of a column. Giving it its own type again drops those that were gathered."""
    for table, column in _SAMPLED_NEVER:
        declared = op.get_bind().scalar(
            sa.text(
                """SELECT format_type(atttypid, atttypmod) || coalesce(' COLLATE ' || nullif(attcollation, 0)
                    ::regcollation::text, '')
                FROM pg_attribute WHERE attrelid = CAST(:table AS regclass) AND attname = :column"""
            ),
            {"table": table, "column": column},
        )
        op.execute(f"ALTER TABLE {table} ALTER {column} TYPE {declared}")
        op.execute(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0")
    # What earlier erasures left in dead rows goes with the first scrub.
    op.execute(
        """INSERT INTO settings
        SELECT 'unscrubbed ' || abs(space) || ' upgrade', '0' FROM erasures GROUP BY abs(space)"""
    )

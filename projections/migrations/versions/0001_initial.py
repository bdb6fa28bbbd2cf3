"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

TOKEN = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _create_tables()
    _create_search_index()


def _where(condition: str) -> dict[str, Any]:
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)}


def _create_search_index() -> None:
    if op.get_bind().dialect.name == "sqlite":
        op.execute(
            "CREATE VIRTUAL TABLE search_words USING fts5"
            """(words, content='', detail=none, columnsize=0, tokenize="ascii tokenchars '.'")"""
        )
        return
    op.execute("CREATE TABLE search_words (space integer, position bigint, words tsvector)")
    op.execute("CREATE INDEX search_words_by_position ON search_words (space, position)")
    # Every lookup reads the whole pending list, so it is kept at its smallest.
    op.execute(
        "CREATE INDEX search_words_by_word ON search_words USING gin (words)"
        " WITH (gin_pending_list_limit = 64)"
    )
    # The column stays bytea where pgvector is absent, or is not this role's to install.
    op.execute(
        "DO $$ BEGIN CREATE EXTENSION IF NOT EXISTS vector;"
        " ALTER TABLE search_vectors ALTER vector TYPE vector USING NULL;"
        " EXCEPTION WHEN feature_not_supported OR undefined_file OR undefined_object"
        " OR insufficient_privilege THEN NULL; END $$"
    )


def _create_tables() -> None:
    op.create_table(
        "settings",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("value", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "spaces",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("uid", TOKEN, nullable=False, unique=True),
        sa.Column("secret", sa.LargeBinary, nullable=False),
        sa.Column("master_key", TOKEN),
        sa.Column("partition", sa.Integer),
        sa.Column("first_offset", sa.BigInteger),
        sa.Column("restoring", sa.Boolean, nullable=False),
        sa.Column("restored_until", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_table(
        "log",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("event", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("space", "position"),
    )
    op.create_table(
        "vault_keys",
        sa.Column("event", TOKEN, nullable=False),
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("key", sa.LargeBinary),
        sa.PrimaryKeyConstraint("event", "space"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "vault_names",
        sa.Column("digest", TOKEN, nullable=False),
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("token", TOKEN, nullable=False),
        sa.PrimaryKeyConstraint("digest", "space"),
        sqlite_with_rowid=False,
    )
    op.create_index("vault_names_by_token", "vault_names", ["token", "space"], unique=True)
    op.create_table(
        "checkpoints",
        sa.Column("partition", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("next_offset", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("partition"),
    )
    op.create_table(
        "set_aside",
        sa.Column("partition", sa.Integer, nullable=False),
        sa.Column("offset", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("partition", "offset"),
    )
    op.create_table(
        "outbox",
        sa.Column("space", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("cursor", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("space"),
    )
    op.create_table(
        "search_documents",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("thread", sa.BigInteger),
        sa.Column("asks", sa.Boolean, nullable=False),
        sa.Column("length", sa.Integer, nullable=False),
        sa.Column("subjects", sa.Text, nullable=False),
        sa.Column("terms", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("space", "position"),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "search_documents_by_thread",
        "search_documents",
        ["thread", "position"],
        **_where("thread IS NOT NULL"),
    )
    op.create_table(
        "search_vectors",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("vector", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("space", "position"),
    )
    op.create_table(
        "search_state",
        sa.Column("space", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("documents", sa.BigInteger, nullable=False),
        sa.Column("last_position", sa.BigInteger, nullable=False),
        sa.Column("embedder", sa.Text),
        sa.Column("dimensions", sa.Integer),
        sa.Column("embedded_through", sa.BigInteger, nullable=False),
        sa.Column("resets", sa.BigInteger, nullable=False),
        sa.Column("removals", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("space"),
    )
    op.create_table(
        "heads",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("id", TOKEN, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("hash", TOKEN, nullable=False),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.Column("next_deadline", sa.BigInteger),
        sa.Column("retention_due", sa.BigInteger),
        sa.PrimaryKeyConstraint("space", "id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "outcomes",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("id", TOKEN, nullable=False),
        sa.Column("type", TOKEN, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("actor", TOKEN),
        sa.Column("request", TOKEN),
        sa.Column("content", TOKEN),
        sa.Column("code", TOKEN, nullable=False),
        sa.Column("subject", TOKEN),
        sa.Column("ids", TOKEN, nullable=False),
        sa.Column("repeats", sa.BigInteger),
        sa.Column("hash", TOKEN, nullable=False),
        sa.PrimaryKeyConstraint("space", "position"),
        sqlite_with_rowid=False,
    )
    op.create_index("outcomes_by_id", "outcomes", ["id", "space"], unique=True)
    op.create_index("outcomes_by_request", "outcomes", ["request", "space"], **_where("request IS NOT NULL"))
    op.create_table(
        "memories",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("id", TOKEN, nullable=False),
        sa.Column("line", TOKEN, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("actor", TOKEN, nullable=False),
        sa.Column("by_person", sa.Boolean, nullable=False),
        sa.Column("kind", TOKEN, nullable=False),
        sa.Column("scope", TOKEN, nullable=False),
        sa.Column("text", TOKEN),
        sa.Column("key", TOKEN),
        sa.Column("source", TOKEN),
        sa.Column("session", TOKEN),
        sa.Column("condition", TOKEN),
        sa.Column("subjects", TOKEN, nullable=False),
        sa.Column("tags", TOKEN, nullable=False),
        sa.Column("details", TOKEN, nullable=False),
        sa.Column("cited", TOKEN, nullable=False),
        sa.Column("overrides", TOKEN, nullable=False),
        sa.Column("merges", TOKEN, nullable=False),
        sa.Column("decision", TOKEN),
        sa.Column("observed_at", sa.BigInteger),
        sa.Column("valid_from", sa.BigInteger),
        sa.Column("valid_until", sa.BigInteger),
        sa.Column("review_after", sa.BigInteger),
        sa.Column("fingerprint", TOKEN),
        sa.Column("phase", TOKEN, nullable=False),
        sa.Column("status", TOKEN, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("cause", TOKEN),
        sa.Column("cause_position", sa.BigInteger),
        sa.Column("supersedes", TOKEN),
        sa.Column("superseded_by", TOKEN),
        sa.Column("ended_by", TOKEN),
        sa.Column("true_from", sa.BigInteger),
        sa.Column("true_until", sa.BigInteger),
        sa.Column("follows", sa.Boolean, nullable=False),
        sa.Column("review_due", sa.Boolean, nullable=False),
        sa.Column("due", sa.BigInteger),
        sa.Column("basis", TOKEN, nullable=False),
        sa.Column("rebased_position", sa.BigInteger),
        sa.Column("is_cited", sa.Boolean, nullable=False),
        sa.Column("doubts", TOKEN, nullable=False),
        sa.Column("doubt_cause", TOKEN),
        sa.Column("doubt_origin", TOKEN),
        sa.Column("approved_by", TOKEN),
        sa.Column("approved_position", sa.BigInteger),
        sa.Column("attested_by", TOKEN),
        sa.Column("attested_position", sa.BigInteger),
        sa.Column("certainty", sa.BigInteger, nullable=False),
        sa.Column("witnesses", TOKEN, nullable=False),
        sa.Column("guards", TOKEN, nullable=False),
        sa.Column("inherited", TOKEN, nullable=False),
        sa.Column("proposals", TOKEN, nullable=False),
        sa.Column("feedback", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("space", "position"),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "memories_by_decision", "memories", ["decision", "space"], **_where("decision IS NOT NULL")
    )
    op.create_index("memories_by_due", "memories", ["space", "due"], **_where("due IS NOT NULL"))
    op.create_index("memories_by_id", "memories", ["id", "space"], unique=True)
    op.create_index("memories_by_line", "memories", ["line", "space", "phase", "true_until"])
    op.create_index(
        "memories_that_direct",
        "memories",
        ["space", "phase"],
        **_where("kind = 'instruction' OR overrides <> ''"),
    )
    op.create_table(
        "changes",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("memory", sa.BigInteger, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("was", TOKEN),
        sa.Column("status", TOKEN, nullable=False),
        sa.Column("cause", TOKEN),
        sa.Column("origin", TOKEN),
        sa.Column("true_until", sa.BigInteger),
        sa.Column("certainty", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("space", "memory", "revision"),
        sqlite_with_rowid=False,
    )
    op.create_index("changes_by_position", "changes", ["space", "position", "memory", "revision"])
    op.create_table(
        "actors",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("id", TOKEN, nullable=False),
        sa.Column("position", sa.BigInteger),
        sa.Column("scopes_position", sa.BigInteger),
        sa.Column("role", TOKEN, nullable=False),
        sa.Column("read", TOKEN, nullable=False),
        sa.Column("write", TOKEN, nullable=False),
        sa.Column("may_attest", sa.Boolean, nullable=False),
        sa.Column("paused", sa.Boolean, nullable=False),
        sa.Column("credential", TOKEN),
        sa.PrimaryKeyConstraint("space", "id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "policies",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("id", TOKEN, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("gated", TOKEN, nullable=False),
        sa.Column("agents_erase", sa.Boolean, nullable=False),
        sa.Column("removed", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("space", "id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "proposals",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("id", TOKEN, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("actor", TOKEN, nullable=False),
        sa.Column("action", TOKEN, nullable=False),
        sa.Column("targets", TOKEN, nullable=False),
        sa.Column("review_after", sa.BigInteger),
        sa.Column("erasure", TOKEN),
        sa.Column("state", TOKEN, nullable=False),
        sa.PrimaryKeyConstraint("id", "space"),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "proposals_by_erasure", "proposals", ["erasure", "space"], **_where("erasure IS NOT NULL")
    )
    op.create_index("proposals_by_state", "proposals", ["state", "space"])
    op.create_table(
        "decisions",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("id", TOKEN, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("actor", TOKEN, nullable=False),
        sa.Column("scopes", TOKEN, nullable=False),
        sa.Column("session", TOKEN),
        sa.Column("outcome_position", sa.BigInteger),
        sa.Column("erased", sa.Boolean, nullable=False),
        sa.Column("reviewed_by", TOKEN),
        sa.Column("reviewed_at", sa.BigInteger),
        sa.Column("review_position", sa.BigInteger),
        sa.PrimaryKeyConstraint("space", "position"),
        sqlite_with_rowid=False,
    )
    op.create_index("decisions_by_id", "decisions", ["id", "space"], unique=True)
    op.create_table(
        "erasures",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("id", TOKEN, nullable=False),
        sa.Column("erasure", TOKEN, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("actor", TOKEN),
        sa.Column("cause", TOKEN, nullable=False),
        sa.Column("memories", TOKEN, nullable=False),
        sa.Column("decisions", TOKEN, nullable=False),
        sa.Column("kept_decisions", TOKEN, nullable=False),
        sa.Column("others", TOKEN, nullable=False),
        sa.Column("events", TOKEN, nullable=False),
        sa.Column("naming", TOKEN, nullable=False),
        sa.Column("is_last", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("space", "position"),
        sqlite_with_rowid=False,
    )
    op.create_index("erasures_by_erasure", "erasures", ["erasure", "space"])
    op.create_table(
        "aliases",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("id", TOKEN, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("subjects", TOKEN, nullable=False),
        sa.PrimaryKeyConstraint("id", "space"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "holds",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("id", TOKEN, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("actor", TOKEN, nullable=False),
        sa.Column("ids", TOKEN, nullable=False),
        sa.Column("subject", TOKEN),
        sa.Column("using", TOKEN, nullable=False),
        sa.Column("removed", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("space", "id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "retention",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("id", TOKEN, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("scope", TOKEN, nullable=False),
        sa.Column("kind", TOKEN, nullable=False),
        sa.Column("keep_for", sa.BigInteger, nullable=False),
        sa.Column("derived", TOKEN, nullable=False),
        sa.Column("removed", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("space", "id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "consumers",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("id", TOKEN, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("actor", TOKEN, nullable=False),
        sa.Column("through", sa.BigInteger, nullable=False),
        sa.Column("removed", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("space", "id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "lineage",
        sa.Column("parent", TOKEN, nullable=False),
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("child", TOKEN, nullable=False),
        sa.PrimaryKeyConstraint("parent", "space", "child"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "guards",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("memory", sa.BigInteger, nullable=False),
        sa.Column("scope", TOKEN, nullable=False),
        sa.PrimaryKeyConstraint("space", "memory", "scope"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "reads",
        sa.Column("decision", TOKEN, nullable=False),
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("decision", "space", "position"),
    )
    op.create_table(
        "sightings",
        sa.Column("memory", TOKEN, nullable=False),
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("decision", TOKEN, nullable=False),
        sa.Column("snapshot", sa.BigInteger, nullable=False),
        sa.Column("served", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("memory", "space", "position"),
        sqlite_with_rowid=False,
    )
    op.create_index("sightings_by_decision", "sightings", ["decision", "space"])
    op.create_table(
        "votes",
        sa.Column("memory", TOKEN, nullable=False),
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("decision", TOKEN, nullable=False),
        sa.Column("actor", TOKEN, nullable=False),
        sa.Column("helpful", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("memory", "space", "decision", "actor"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "uses",
        sa.Column("token", TOKEN, nullable=False),
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("holder", TOKEN, nullable=False),
        sa.PrimaryKeyConstraint("token", "space", "position", "holder"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "holdings",
        sa.Column("holder", TOKEN, nullable=False),
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("event", TOKEN),
        sa.Column("tokens", TOKEN, nullable=False),
        sa.PrimaryKeyConstraint("holder", "space", "position"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "retired",
        sa.Column("token", TOKEN, nullable=False),
        sa.Column("space", sa.Integer, nullable=False),
        sa.PrimaryKeyConstraint("token", "space"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "contents",
        sa.Column("space", sa.Integer, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("space", "position"),
    )

"""The search projection. The inverted index, `search_words`, differs by back end: see `postings`."""

import sqlalchemy as sa

from mnemolog.storage.database import metadata
from mnemolog.storage.sql import partial_index

documents = sa.Table(
    "search_documents",
    metadata,
    sa.Column("space", sa.Integer, primary_key=True),
    sa.Column("position", sa.BigInteger, primary_key=True),
    # Shared by the raw text of one session in one scope: the turns of a conversation.
    sa.Column("thread", sa.BigInteger),
    sa.Column("asks", sa.Boolean, nullable=False),
    sa.Column("length", sa.Integer, nullable=False),
    sa.Column("subjects", sa.Text, nullable=False),
    # Exactly what was indexed, so that removing it never depends on a stemmer's version.
    sa.Column("terms", sa.Text, nullable=False),
    partial_index("search_documents_by_thread", "thread", "position", where="thread IS NOT NULL"),
    sqlite_with_rowid=False,
)

# Unit vectors of little-endian float32. Where pgvector is present, the migration gives `vector` its type.
vectors = sa.Table(
    "search_vectors",
    metadata,
    sa.Column("space", sa.Integer, primary_key=True),
    sa.Column("position", sa.BigInteger, primary_key=True),
    sa.Column("vector", sa.LargeBinary, nullable=False),
    # 0 is of the text's start. A long text also has one for each of its `searched_pieces`, from 1.
    sa.Column("piece", sa.Integer, primary_key=True, server_default="0"),
)

# Whoever changes a space's postings or vectors, or removes its documents, locks this row first.
state = sa.Table(
    "search_state",
    metadata,
    sa.Column("space", sa.Integer, primary_key=True, autoincrement=False),
    # How many documents are in the inverted index, and through which position. Later ones are the tail.
    sa.Column("documents", sa.BigInteger, nullable=False),
    sa.Column("last_position", sa.BigInteger, nullable=False),
    sa.Column("embedder", sa.Text),
    sa.Column("dimensions", sa.Integer),
    # Every document up to this position has its vector.
    sa.Column("embedded_through", sa.BigInteger, nullable=False),
    # These count the times that all vectors, and some, were dropped. Caches compare them.
    sa.Column("resets", sa.BigInteger, nullable=False),
    sa.Column("removals", sa.BigInteger, nullable=False),
)

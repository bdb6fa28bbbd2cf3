"""The search projection: keywords, kept by the fold, and embeddings, which follow it."""

from mnemolog.projections.search.documents import add, clear, count, differs, holds_any, reindex, remove
from mnemolog.projections.search.postings import purge

__all__ = ["add", "clear", "count", "differs", "holds_any", "purge", "reindex", "remove"]

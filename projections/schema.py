"""Every table, gathered so that the migrations can be checked against them."""

from mnemolog.projections import checkpoints, search, tables
from mnemolog.storage import appends, settings, spaces, sqlite_log, vault
from mnemolog.storage.database import metadata

__all__ = [
    "appends",
    "checkpoints",
    "metadata",
    "search",
    "settings",
    "spaces",
    "sqlite_log",
    "tables",
    "vault",
]

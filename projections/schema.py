"""Every table, gathered so that the migrations can be checked against them."""

from mnemolog.events import appends, settings, spaces, sqlite_log, vault
from mnemolog.events.database import metadata
from mnemolog.projections import checkpoints, search, tables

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

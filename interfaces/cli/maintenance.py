"""Verbs that check a ledger and look after it."""

from collections.abc import Iterator

from mnemolog.interfaces.cli import terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.projections.search.results import SearchStatus


@verb(call="index")
def index(cli: Invocation) -> None:
    """Wait until search has caught up with every write.

    \b
    Example:
      mnemolog import notes.jsonl && mnemolog index
    """
    with terminal.progress("Indexing"):
        search = cli.ledger.index()
    cli.show(search, _indexed)


def _indexed(search: SearchStatus) -> Iterator[str]:
    return terminal.fields([("search", _search(search))])


def _search(search: SearchStatus) -> str:
    if search.mode == "keywords":
        return f"by keyword only: {search.reason}" if search.reason else "by keyword only"
    behind = f"; {views.memories_count(search.waiting)} still to read" if search.waiting else ""
    return f"by keyword and by meaning, with {search.embedder}{behind}"

"""Finds what a prompt already has from elsewhere, such as a host's MEMORY.md, and that no longer holds."""

from collections.abc import Sequence

from mnemolog.events.ids import MEMORY, is_a, is_well_formed
from mnemolog.ledger import spellings
from mnemolog.ledger.drafts import name, scope_names
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.rows import MemoryRow

_UNHELD = ("superseded", "retracted", "expired", "rejected", "needs_review", "erased")


def no_longer_holding(snapshot: Snapshot, entries: Sequence[str], scopes: Sequence[str]) -> list[MemoryRow]:
    """An entry is an id, or the whole text of a memory directly in one of the scopes or above it."""
    ids = [entry for entry in entries if is_well_formed(entry)]
    places = {"", *(prefix.text for scope in scopes for prefix in scope_names(scope))}
    gists = [
        [spellings.standard(name("text", f"{place}\0{entry.strip()}")) for place in places]
        for entry in entries
        if not is_well_formed(entry)
    ]
    tokens, names = snapshot.tokens(gist for each in gists for gist in each), snapshot.state.names
    candidates = [[id] for id in ids] + [
        [id for gist in each if gist in tokens for id in names.recent_holders(tokens[gist])] for each in gists
    ]
    memories = snapshot.state.memories
    memories.load(id for each in candidates for id in each if is_a(MEMORY, id))
    found = []
    for each in candidates:
        rows = [
            row for id in each if is_a(MEMORY, id) and (row := memories.get(id)) and snapshot.actor.sees(row)
        ]
        unheld = [row for row in rows if row.status in _UNHELD]
        if unheld and not any(row.status == "active" for row in rows):
            found.append(max(unheld, key=lambda row: row.position))
    return list(dict.fromkeys(found))

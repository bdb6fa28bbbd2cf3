"""A quote from raw text is stored as its place in that text, so that it goes when retention takes that."""

from collections.abc import Sequence

from mnemolog.events.types import ClaimPayload
from mnemolog.ledger.drafts import Draft, Earlier
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.rows import MemoryRow


def refer(snapshot: Snapshot, drafts: Sequence[Draft]) -> None:
    for draft in (each for each in drafts if "quote" in each.payload):
        quote = draft.payload["quote"]
        for index, source in enumerate(draft.fields.get("derived_from", ())):
            text = _raw_text(snapshot, drafts, source)
            if (start := text.find(quote)) >= 0:
                del draft.payload["quote"]
                draft.payload["quoted"] = [index, len(text), start, start + len(quote)]
                break


def _raw_text(snapshot: Snapshot, drafts: Sequence[Draft], source: Earlier | str) -> str:
    """Without the spaces around it, which an echo ignores."""
    if isinstance(source, Earlier):
        draft = drafts[source.index]
        return str(draft.payload["text"]).strip() if draft.fields.get("kind") == "source" else ""
    row = snapshot.state.memories.get(source)
    return (
        (snapshot.payload(row.position, ClaimPayload).text or "").strip()
        if row and row.kind == "source"
        else ""
    )


def quote_of(snapshot: Snapshot, row: MemoryRow, typed: ClaimPayload) -> str | None:
    if typed.quoted is None:
        return typed.quote
    index, length, start, end = typed.quoted
    # Two citations that came to the same memory count once, which moves the later ones up.
    for source in snapshot.rows(row.cited[index::-1]):
        if (text := snapshot.payload(source.position, ClaimPayload).text) is None:
            return None
        if len(text.strip()) == length:
            return text.strip()[start:end]
    return None

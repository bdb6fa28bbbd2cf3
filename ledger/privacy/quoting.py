"""A quote is stored as its place in the text that it is from, so that it goes when retention takes that."""

from collections.abc import Collection, Sequence

from mnemolog.events.types import ClaimPayload
from mnemolog.ledger.drafts import Draft, Earlier
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.rows import MemoryRow


def refer(snapshot: Snapshot, drafts: Sequence[Draft]) -> None:
    for draft in (each for each in drafts if "quote" in each.payload):
        quote = draft.payload["quote"]
        for index, source in enumerate(draft.fields.get("derived_from", ())):
            text = _text_of(snapshot, drafts, source)
            if (start := text.find(quote)) >= 0:
                del draft.payload["quote"]
                draft.payload["quoted"] = [index, len(text), start, start + len(quote)]
                break


def _text_of(snapshot: Snapshot, drafts: Sequence[Draft], source: Earlier | str) -> str:
    """Without the spaces around it, which an echo ignores."""
    if isinstance(source, Earlier):
        return str(drafts[source.index].payload.get("text", "")).strip()
    row = snapshot.state.memories.get(source)
    return (snapshot.payload(row.position, ClaimPayload).text or "").strip() if row else ""


def keeping_words_of(snapshot: Snapshot, going: Collection[MemoryRow]) -> list[str]:
    """The memories that stay with a quote of these sealed in their own event, as format 1 stored it."""
    if not (until := snapshot.state.head.format_1_until):
        return []
    memories, gone = snapshot.state.memories, set(going)
    memories.explore(gone)
    old = {each for source in gone for each in memories.children(source) if each.position <= until} - gone
    typed = snapshot.payloads(each.position for each in old)
    quotes = ((each, typed.at(each.position, ClaimPayload).quote) for each in old)
    return [each.id for each, quote in quotes if quote and _is_orphaned(snapshot, each, quote, gone)]


def _is_orphaned(snapshot: Snapshot, row: MemoryRow, quote: str, going: Collection[MemoryRow] = ()) -> bool:
    cited = snapshot.rows(row.cited)
    staying = [source.position for source in cited if source.phase != "erased" and source not in going]
    if len(staying) == len(cited):
        return False
    typed = snapshot.payloads(staying)
    return not any(quote in (typed.at(position, ClaimPayload).text or "") for position in staying)


def quote_of(snapshot: Snapshot, row: MemoryRow, typed: ClaimPayload) -> str | None:
    if typed.quoted is None:
        return None if typed.quote is None or _is_orphaned(snapshot, row, typed.quote) else typed.quote
    index, length, start, end = typed.quoted
    # Two citations that came to the same memory count once, which moves the later ones up.
    for source in snapshot.rows(row.cited[index::-1]):
        if (text := snapshot.payload(source.position, ClaimPayload).text) is None:
            return None
        if len(text.strip()) == length:
            return text.strip()[start:end]
    return None

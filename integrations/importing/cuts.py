"""Finds the text that an earlier import cut into other entries than this one would, and so would double."""

from collections.abc import Sequence

from mnemolog.integrations.importing.entries import Either, Entry, Options, Reader
from mnemolog.integrations.importing.preparing import origin_of
from mnemolog.ledger.api import Ledger

_ORIGINS_AT_ONCE = 1000


def cut_otherwise(
    ledger: Ledger, store: str, choices: Sequence[Either], reader: Reader, options: Options
) -> frozenset[int]:
    """The indexes of those to read the other way."""
    own = reader.ids or reader.name

    def has_any(ids: Sequence[str], format: str) -> bool:
        origins = [origin_of(id, format, options.scope) for id in ids]
        parts = (origins[at : at + _ORIGINS_AT_ONCE] for at in range(0, len(origins), _ORIGINS_AT_ONCE))
        traces = (ledger.imported_as(store, part) for part in parts)
        return any(any(traced.memories) or traced.displaced for traced in traces)

    return frozenset(
        at
        for at, choice in enumerate(choices)
        if has_any(choice.other_ids, choice.other_format or own) and not has_any(ids_of(choice.usual), own)
    )


def ids_of(items: Sequence[object]) -> list[str]:
    return [item.id for item in items if isinstance(item, Entry) and item.id]

"""How a store's namespaces and values are kept as scopes and memories.

A value is rebuilt from the memory's text, and not kept beside it, so that whoever corrects the text
corrects what the graph reads.
"""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from langgraph.store.base import Item, PutOp, SearchItem
from pydantic import ValidationError

from mnemolog.events.errors import Invalid
from mnemolog.events.text import normalized
from mnemolog.integrations.hosts.turns import CAPTURED
from mnemolog.ledger.inputs import explain
from mnemolog.ledger.memories.fields import Record
from mnemolog.ledger.memories.results import Memory
from mnemolog.projections.search.values import NOTES

# A value's field that is fit to stand as the memory's text, in order of preference.
TEXT_FIELDS = ("text", "content", "memory")

_NEEDS_ESCAPE = re.compile("/|%(?=2F|25)")
_ESCAPE = re.compile("%(2F|25)")


def scope_of(namespace: Sequence[str]) -> str:
    return "/".join(_NEEDS_ESCAPE.sub(lambda found: f"%{ord(found[0]):X}", label) for label in namespace)


def namespace_of(memory: Memory) -> tuple[str, ...]:
    segments = memory.scope.split("/") if memory.scope else []
    return tuple(_ESCAPE.sub(lambda found: chr(int(found[1], 16)), segment) for segment in segments)


def is_under(memory: Memory, prefix: tuple[str, ...]) -> bool:
    return composed(namespace_of(memory)[: len(prefix)]) == composed(prefix)


def is_item(memory: Memory, prefix: Sequence[str]) -> bool:
    """A captured turn still says what has since been corrected, so it is found only in its own namespace."""
    is_turn = memory.kind == "source" and CAPTURED in memory.tags
    return not is_turn or len(prefix) == len(namespace_of(memory))


def composed(labels: Sequence[str]) -> list[str]:
    """As the ledger compares them."""
    return [normalized(label) for label in labels]


def value_of(memory: Memory) -> dict[str, Any]:
    text, notes = memory.text or "", _notes(memory)
    if isinstance(notes.get("field"), str) and isinstance(notes.get("rest"), dict):
        return {notes["field"]: text, **notes["rest"]}
    with suppress(ValueError, RecursionError):
        if notes and isinstance(value := json.loads(text), dict):
            return value
    return {TEXT_FIELDS[0]: text}


def item_of(memory: Memory) -> Item:
    return Item(**_item_fields(memory))


def hit_of(memory: Memory, score: float | None) -> SearchItem:
    return SearchItem(**_item_fields(memory), score=score)


def is_indexed(memory: Memory) -> bool:
    return _notes(memory).get("index") is not False


def renewed_until(memory: Memory) -> datetime | None:
    """When its TTL would run out if it began again now."""
    minutes = _notes(memory).get("ttl")
    return _after(minutes) if isinstance(minutes, int | float) and memory.valid_until else None


def record_of(put: PutOp) -> dict[str, Any]:
    """The arguments of `remember`, checked."""
    value = dict(put.value or {})
    whole = _as_json(value)
    # Never empty: a write that only leaves metadata out would be an echo.
    notes: dict[str, Any] = {"ttl": put.ttl}
    record: dict[str, Any] = {"scope": scope_of(put.namespace), "key": put.key}
    if put.index is False:
        notes["index"] = False
    if put.ttl is not None:
        record["valid_until"] = _after(put.ttl)

    if field := _text_field(value, put.index or ()):
        rest = {name: held for name, held in value.items() if name != field}
        only = {"index": [field]} if rest and put.index and list(put.index) == [field] else {}
        readable = record | {
            "text": value[field],
            "metadata": {NOTES: notes | only | {"field": field, "rest": rest}},
        }
        with suppress(ValidationError):  # Metadata has tighter limits than text.
            Record.model_validate(readable)
            return readable
    record |= {"text": whole, "metadata": {NOTES: notes}}
    try:
        Record.model_validate(record)
    except ValidationError as error:
        raise explain(error) from None
    return record


def _text_field(value: Mapping[str, Any], indexed: Sequence[str]) -> str | None:
    for field in (*(indexed if len(indexed) == 1 else ()), *TEXT_FIELDS):
        if isinstance(text := value.get(field), str) and _is_in_standard_form(text):
            return field
    return None


def _is_in_standard_form(text: str) -> bool:
    """The ledger takes texts that differ only in padding, or in how accents are composed, for an echo."""
    return text == text.strip() and unicodedata.is_normalized("NFC", text)


def _as_json(value: dict[str, Any]) -> str:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
        is_exact = json.loads(text) == value
    except (TypeError, ValueError, RecursionError) as error:
        raise Invalid(f"the value cannot be stored as JSON: {error}") from None
    if not is_exact:
        raise Invalid("the value would not come back the same from JSON: use lists, and text for keys")
    return text if _is_in_standard_form(text) else json.dumps(value)


def _after(minutes: float) -> datetime:
    with suppress(OverflowError, TypeError, ValueError):
        if minutes > 0:
            return datetime.now(UTC) + timedelta(minutes=minutes)
    raise Invalid("ttl must be a number of minutes above 0 that ends before the year 10000")


def _notes(memory: Memory) -> dict[str, Any]:
    notes = memory.metadata.get(NOTES)
    return notes if isinstance(notes, dict) else {}


def _item_fields(memory: Memory) -> dict[str, Any]:
    return {
        "namespace": namespace_of(memory),
        "key": memory.key or memory.id,
        "value": value_of(memory),
        "created_at": memory.recorded_at,
        "updated_at": memory.recorded_at,
    }

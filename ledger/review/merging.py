"""What one memory can keep of several, and what it cannot."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import takewhile
from typing import Any, TypeVar

import orjson

from mnemolog.ledger.memories.fields import DETAILS, Record
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.review.results import Loss

Value = TypeVar("Value")

_SINGLE_VALUED = (
    "source",
    "scope",
    "key",
    "kind",
    "valid_from",
    "valid_until",
    "review_after",
    "end_condition",
    *DETAILS,
)


def merged_record(parts: Sequence[Memory], given: dict[str, Any]) -> Record:
    """It holds only while all of its parts would have, and is no newer than the newest of them."""
    source = given.get("source") or _shared(part.source for part in parts)
    kind = _shared(part.kind for part in parts) or "summary"
    fields: dict[str, Any] = {
        "kind": "report" if kind == "evidence" and source is None else kind,
        "scope": _common_scope(parts),
        "source": source,
        "session": _shared(part.session for part in parts),
        "end_condition": _shared(part.end_condition for part in parts),
        **{name: _shared(getattr(part, name) for part in parts) for name in DETAILS},
        "subjects": _union(part.subjects for part in parts),
        "tags": _union(part.tags for part in parts),
        "overrides": _union(part.overrides for part in parts),
        "observed_at": max(map(_date, parts)),
        "valid_from": max(filter(None, (part.valid_from for part in parts)), default=None),
        "valid_until": min(filter(None, (part.valid_until for part in parts)), default=None),
        "review_after": min(filter(None, (part.review_after for part in parts)), default=None),
    }
    return Record.model_construct(**fields | given)


def losses(parts: Sequence[Memory], record: Record, merger: str) -> Iterator[Loss]:
    newest = max(map(_date, parts)).date()
    for part in parts:
        lost = {name: getattr(part, name) for name in _SINGLE_VALUED}
        lost = {name: value for name, value in lost.items() if value != getattr(record, name)}
        lost["date"] = _date(part) if _date(part).date() != newest else None
        lost["attribution"] = part.actor if part.actor != merger else None
        lost["check"] = part.standing.checked_against
        yield from (Loss(memory=part.id, field=name, value=_text(v)) for name, v in lost.items() if v)


def _date(memory: Memory) -> datetime:
    return memory.observed_at or memory.recorded_at


def _shared(values: Iterable[Value]) -> Value | None:
    first, *others = values
    return first if all(other == first for other in others) else None


def _union(lists: Iterable[Sequence[str]]) -> list[str]:
    return list(dict.fromkeys(value for values in lists for value in values))


def _common_scope(parts: Sequence[Memory]) -> str:
    levels = zip(*((part.scope or "").split("/") for part in parts), strict=False)
    return "/".join(level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels))


def _text(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat()
    return value if isinstance(value, str) else orjson.dumps(value).decode()

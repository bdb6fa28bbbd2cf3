"""A decision's metadata, and the names by which it is found."""

from collections.abc import Mapping
from typing import Any

import orjson

from mnemolog.ledger import spans
from mnemolog.storage.vault import Name


def with_trace(metadata: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """With the current trace, unless it names one itself."""
    given = dict(metadata or {})
    return (given if "trace_id" in given else spans.current_trace() | given) or None


def labels_of(metadata: Mapping[str, Any] | None) -> list[Name]:
    """One for each of its fields, with that field's value."""
    fields = (metadata or {}).items()
    return [Name("label", orjson.dumps(field, option=orjson.OPT_SORT_KEYS).decode()) for field in fields]

"""The strings of a LangGraph value that its memory's text does not show."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mnemolog.events.sealing import Payload

# Where in a memory's metadata the store keeps its notes on a value.
NOTES = "langgraph"


def other_strings(payload: Payload) -> Iterator[str]:
    notes = (payload.get("metadata") or {}).get(NOTES)
    if not isinstance(notes, dict) or "index" in notes:
        return
    waiting: list[Any] = [notes.get("rest")]
    if "field" not in notes and "\\u" in payload["text"]:  # The whole value, as JSON with escapes.
        with suppress(ValueError, RecursionError):
            waiting.append(json.loads(payload["text"]))
    while waiting:
        if isinstance(value := waiting.pop(), str):
            yield value
        elif isinstance(value, dict | list):
            waiting += value.values() if isinstance(value, dict) else value

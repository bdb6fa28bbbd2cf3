"""Writes memories as JSON Lines, CSV or Markdown, one at a time."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

import orjson

from mnemolog.ledger import cells
from mnemolog.ledger.memories.results import Memory

COLUMNS = (
    *("id", "text", "status", "kind", "scope", "key", "source", "subjects", "tags", "derived_from"),
    *("overrides", "session", "observed_at", "valid_from", "valid_until", "review_after", "end_condition"),
    *("metadata", "quote", "actor", "recorded_at", "supersedes"),
)
STANDING_COLUMNS = ("certainty", "by_person", "approved_by")

# Some programs end a line at these, and terminals act on the others.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029]")
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")
_BACKTICKS = re.compile("`+")


def as_json_lines(memories: Iterable[Memory]) -> Iterator[str]:
    for memory in memories:
        line = memory.model_dump_json(exclude={"explanation", "hints"})
        yield _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", line) + "\n"


def as_csv(memories: Iterable[Memory]) -> Iterator[str]:
    # Without a byte order mark, Excel does not read it as UTF-8.
    yield "\ufeff" + _row([*COLUMNS, *STANDING_COLUMNS, "restricted"])
    for memory in memories:
        values = [getattr(memory, name) for name in COLUMNS]
        values += [getattr(memory.standing, name) for name in STANDING_COLUMNS] + [memory.restricted]
        yield _row(cells.guarded(_spelled(value)) for value in values)


def _row(values: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(values)
    return line.getvalue()


def _spelled(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return orjson.dumps(value).decode() if value or value is False else ""


def as_markdown(memories: Iterable[Memory]) -> Iterator[str]:
    """For reading. All that was typed is shown as code, so none of it is taken for markup."""
    yield "# Memories\n"
    for memory in memories:
        text = _visible(memory.text.replace("\r\n", "\n") if memory.text else "[erased]")
        fence = _delimiter(text, at_least=3)
        yield f"\n## {memory.id}\n\n{fence}text\n{text}\n{fence}\n\n"
        details = {name: getattr(memory, name) for name in COLUMNS[2:]} | {
            "certainty": memory.standing.certainty
        }
        for name, value in details.items():
            if value:
                shown = ", ".join(map(_code, value if isinstance(value, list) else [_spelled(value)]))
                yield f"- {name.replace('_', ' ').capitalize()}: {shown}\n"


def _code(text: str) -> str:
    text = _visible(text).replace("\n", "\\n")
    ticks = _delimiter(text, at_least=1)
    return f"{ticks} {text} {ticks}" if len(ticks) > 1 else f"`{text}`"


def _delimiter(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in _BACKTICKS.findall(text))])


def _visible(text: str) -> str:
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


FORMATS: dict[str, Callable[[Iterable[Memory]], Iterator[str]]] = {
    "jsonl": as_json_lines,
    "csv": as_csv,
    "markdown": as_markdown,
}

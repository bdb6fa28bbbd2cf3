"""Fills a stored frame with what was typed. `context` and `replay` both get their text from here.

Old replays must stay the same byte for byte, so this is part of the format: add fields, but never
change how one is filled for an event of a released format. That is why the patterns list characters,
and use no Unicode class.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mnemolog.events.errors import Corrupt
from mnemolog.events.types import FORMAT_VERSION, ClaimPayload, FrameLine
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.rows import MemoryRow

ERASED = "[erased]"

_FIELD = re.compile(r"\{([a-z_]+)\}")
# Old decisions replay by it, so it cannot change.
_EXCERPT_LENGTH = 500
_CONTINUATION = "\n    | "
_LINE_BREAK = re.compile("\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
# What steers a terminal, reorders text, or spells words that a model reads and a person cannot see.
_CONTROL = re.compile(
    "[\x00-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]"
)
_ENTRY_ID = re.compile(r"\[(?=m_[0-9a-f]{16}\])")

_INVISIBLE = "\u00ad\u200b-\u200f\u2060-\u2064\ufeff"
_GAP = rf"[\s\x1c-\x1f\x85\xa0\u2000-\u200a\u2028\u2029\u3000{_INVISIBLE}]*"


def _any_of(*names: str) -> str:
    spellings = (f"[{_INVISIBLE}]*".join(name) for name in names)
    return f"(?:[a-z]{{1,20}}[-_:])?(?:{'|'.join(spellings)})"


# The block's own tag and those that hosts put around a prompt's parts, but not `List<User>` or `<div>`.
_OPENS = _any_of("memory", "memories", "mnemolog", "system")
_CLOSES = _any_of("user", "human", "assistant", "context", "instruction", "tool", "function")
# Slow to compile, so `re` does that on first use.
_TAG = rf"(?ai)[<\uff1c](?=\||{_GAP}(?:{_OPENS}|[/\uff0f]{_GAP}(?:{_OPENS}|{_CLOSES})))"
# From format 2 on, also what opens a tool call or a turn in a model's chat template, but not `<Tooltip>`.
_CALLS = _any_of(
    *("tool", "tools", "toolcall", "use_mcp_tool", "function", "functions", "functioncall"),
    *("invoke", "parameter", "arg_key", "arg_value", "start_of_turn", "end_of_turn"),
)
_TURNS = _any_of("user", "human", "assistant", "think", "thinking")
_TEMPLATE_TAG = (
    rf"(?a)[<\uff1c](?=\uff5c|/?SYS>>|{_GAP}(?:[/\uff0f]{_GAP})?(?:(?i:{_CALLS})|{_TURNS})(?![A-Za-z0-9@.]))"
)
_TEMPLATE_TOKEN = r"\[(?=/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_CALLS|TOOL_RESULTS)\])"


class Filler:
    """Fills lines about some memories, whose payloads and notes it loads once."""

    def __init__(
        self,
        snapshot: Snapshot,
        rows: Sequence[MemoryRow],
        notes: Iterable[int | None],
        format: int = FORMAT_VERSION,
        texts: Mapping[str, str] | None = None,
    ) -> None:
        """`format` is that of the event that the lines are stored in. `texts` stand in for some memories'."""
        self._format = format
        self._rows = {row.id: row for row in rows}
        self._payloads = snapshot.payloads([*(row.position for row in rows), *notes])
        self._actors = snapshot.actor_names(row.actor for row in rows)
        self._claims = {row.id: self._payloads.at(row.position, ClaimPayload) for row in rows}
        for id in self._claims.keys() & (texts := texts or {}):
            self._claims[id] = self._claims[id].model_copy(update={"text": texts[id]})

    def claim(self, row: MemoryRow) -> ClaimPayload:
        return self._claims[row.id]

    def reason(self, position: int | None) -> str | None:
        return self._payloads.reason(position)

    def fill(self, line: FrameLine) -> str:
        if line.memory is None:
            return line.template
        row = self._rows[line.memory]
        if row.phase == "erased":
            return f"- [{row.id}] {ERASED}"
        if row.position not in self._payloads:
            raise Corrupt(f"the content of {row.id} is missing though it was not erased: run `verify`")
        values = {
            **vars(self.claim(row)),
            "actor": self._actors[row.actor],
            "note": self.reason(line.note),
            "spans": line.spans,
        }
        return _FIELD.sub(lambda field: _filled(field[1], values, self._format), line.template)


def _filled(field: str, values: Mapping[str, Any], format: int) -> str:
    if field == "about":
        return contained(field, ", ".join(values["subjects"] or ()), format)
    if field == "passages":
        return contained("text", _passages(values["text"], values["spans"]), format)
    if field != "excerpt":
        return contained(field, values.get(field), format)
    return contained("text", shortened(values["text"], _EXCERPT_LENGTH), format)


def _passages(text: str, spans: Sequence[tuple[int, int]]) -> str:
    before, after = "[…] " * (spans[0][0] > 0), " […]" * (spans[-1][1] < len(text))
    return before + " […] ".join(text[start:end] for start, end in spans) + after


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def fill(snapshot: Snapshot, frame: Sequence[FrameLine], format: int = FORMAT_VERSION) -> str:
    rows = snapshot.rows({line.memory for line in frame if line.memory})
    return "\n".join(map(Filler(snapshot, rows, (line.note for line in frame), format).fill, frame))


def contained(field: str, value: str | None, format: int = FORMAT_VERSION) -> str:
    """Keep a value in its place: it cannot close the block, start a line or pass for an entry.

    A memory's text ends its line, after all that is said about it. Any other value stands in quotes.
    """
    if not value:
        return ERASED
    if not (value.isascii() and value.isprintable()) or "<" in value or "[" in value:
        value = _CONTROL.sub(lambda control: f"&#{ord(control[0])};", value)
        value = _ENTRY_ID.sub("&#91;", re.sub(_TAG, "&lt;", value))
        if format > 1:
            value = re.sub(_TEMPLATE_TOKEN, "&#91;", re.sub(_TEMPLATE_TAG, "&lt;", value))
        value = _LINE_BREAK.sub(_CONTINUATION if field == "text" else " ", value)
    return value if field == "text" else '"' + value.replace('"', "&quot;").replace("|", "&#124;") + '"'

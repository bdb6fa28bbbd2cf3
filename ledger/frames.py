"""Fills a stored frame with what was typed. `context` and `replay` both get their text from here.

Old replays must stay the same byte for byte, so this is part of the format: add fields, but never
change how an existing one is filled.
"""

import re
from collections.abc import Sequence

from mnemolog.events.errors import Corrupt
from mnemolog.events.types import FrameLine
from mnemolog.snapshot import Snapshot

ERASED = "[erased]"

_FIELD = re.compile(r"\{(\w+)\}")
_LINE_BREAK = re.compile("\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
# The block's own tag, and the ones that agent hosts wrap it in.
_TAG = re.compile(r"<(?=\s*/?\s*(?:memory|mnemolog))", re.IGNORECASE)
_CONTINUATION = "\n    | "


def fill(snapshot: Snapshot, frame: Sequence[FrameLine]) -> str:
    return "\n".join(fill_lines(snapshot, frame))


def fill_lines(snapshot: Snapshot, frame: Sequence[FrameLine]) -> list[str]:
    rows = {row.id: row for row in snapshot.rows({line.memory for line in frame if line.memory})}
    payloads = snapshot.payloads([*(row.position for row in rows.values()), *(line.note for line in frame)])
    actors = snapshot.actor_names(row.actor for row in rows.values())

    def fill_line(line: FrameLine) -> str:
        if line.memory is None:
            return line.template
        row = rows[line.memory]
        if row.phase == "erased":
            return f"- [{row.id}] {ERASED}"
        if row.position not in payloads:
            raise Corrupt(f"the content of {row.id} is missing though it was not erased: run `verify`")
        note = payloads.get(line.note or 0, {})
        values = {
            **payloads[row.position],
            "actor": actors[row.actor],
            "note": note.get("reason", note.get("against")),
        }
        return _FIELD.sub(lambda field: _as_text(field[1], values.get(field[1]) or ERASED), line.template)

    return [fill_line(line) for line in frame]


def _as_text(field: str, value: str) -> str:
    """Keep a value within its own entry: it cannot start a line or close the block."""
    return _LINE_BREAK.sub(_CONTINUATION if field == "text" else " ", _TAG.sub("&lt;", value))

"""Reads what was said in Hermes's conversations, from its state.db."""

import hashlib
from collections import Counter
from collections.abc import Iterator

from mnemolog.integrations.importing.entries import Entry, Item, Skip
from mnemolog.integrations.importing.readers.rows import Row
from mnemolog.integrations.importing.source import Source

TABLES = ("sessions", "messages", "schema_version")
_STRUCTURED = "\0json:"
_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]")
_MESSAGES = """
    SELECT messages.*, sessions.source AS platform, sessions.user_id AS person
    FROM messages LEFT JOIN sessions ON sessions.id = messages.session_id ORDER BY messages.id
"""


def read(file: Source) -> Iterator[Item]:
    """`api_content` is not read: it has injected memory in it, which would become its own source."""
    said: Counter[str] = Counter()
    compacted: set[str] = set()
    with file.database() as database:
        for values in map(dict, database.execute(_MESSAGES)):
            row = Row(f"{file.path.name} message {values['id']}", values)
            role, session, text = row.text("role"), row.text("session_id"), _text(row)
            # Hermes numbers a conversation's rows anew when it rewrites it, so a turn is known by its words.
            turn = f"{session} {role} {hashlib.sha256(text.encode(errors='replace')).hexdigest()}"
            if reason := _why_not(row, text) or (
                turn in compacted and "a repeat of a turn that was compacted"
            ):
                yield Skip(row.place, reason)
                continue
            said[turn] += 1
            if values.get("compacted"):
                compacted.add(turn)
            person = row.text("person") and f"{row.text('platform')}:{row.text('person')}"
            fields = {
                "text": text,
                "kind": "source",
                "scope": "transcripts",
                "source": f"hermes:session/{session}",
                "session": session,
                "subjects": [person or "user"],
                "observed_at": row.text("timestamp"),
            }
            yield Entry(row.place, fields, id=f"{turn} {said[turn]}", author=role)


def _text(row: Row) -> str:
    content = row.text("content") or ""
    if content.startswith(_STRUCTURED):
        encoded = content.removeprefix(_STRUCTURED)
        parts = Row(row.place, {"content": encoded if encoded.startswith("[") else f"[{encoded}]"})
        content = "\n".join(filter(None, (part.text("text") for part in parts.rows("content"))))
    return content.replace("\r\n", "\n").strip()


def _why_not(row: Row, text: str) -> str | None:
    if row.text("role") not in ("user", "assistant") or not text:
        return "a tool call, a tool's output or a system message"
    if row.values.get("active") == 0 and not row.values.get("compacted"):
        return "a turn that the user took back"
    if text.startswith(_SUMMARIES):
        return "a summary of earlier turns"
    return None

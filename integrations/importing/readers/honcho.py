"""Reads a listing of Honcho's conclusions, or of its messages."""

from collections.abc import Iterator

from mnemolog.integrations.importing.entries import Entry, Item, Options, Reader
from mnemolog.integrations.importing.readers.rows import Row, first_listed, listed, scope_of
from mnemolog.integrations.importing.source import Source


def _recognises(source: Source) -> bool:
    fields = first_listed(source, "items")
    return {"content", "observer_id", "observed_id"} <= fields or {
        "content",
        "peer_id",
        "session_id",
    } <= fields


def _read(source: Source, options: Options) -> Iterator[Item]:
    return (_entry(row) if isinstance(row, Row) else row for row in listed(source, "items"))


def _entry(row: Row) -> Entry:
    id, session, is_message = row.required("id"), row.text("session_id"), "peer_id" in row
    peer = row.required("peer_id" if is_message else "observed_id")
    is_reasoned = row.text("level") not in (None, "explicit")
    fields = {
        "text": row.text("content") or "",
        "kind": "source" if is_message else "inference" if is_reasoned else None,
        "scope": scope_of("peers", peer),
        "subjects": [peer],
        # All that was drawn from one conversation has one witness.
        "source": f"honcho:session/{session}" if session else f"honcho:{id}",
        "session": session,
        "observed_at": row.text("created_at"),
        "derived_from": row.texts("source_ids"),
        "metadata": row.metadata("level"),
    }
    return Entry(row.place, fields, id=id, author=peer if is_message else row.text("observer_id"))


READER = Reader("honcho", "Honcho's listing", _recognises, _read)

"""Reads a listing of a Hindsight bank's memories."""

from collections.abc import Iterator

from mnemolog.integrations.importing.entries import Entry, Item, Options, Reader
from mnemolog.integrations.importing.readers.rows import Row, first_listed, listed
from mnemolog.integrations.importing.source import Source


def _recognises(source: Source) -> bool:
    return {"id", "text", "fact_type"} <= first_listed(source, "items")


def _read(source: Source, options: Options) -> Iterator[Item]:
    return (_entry(row) if isinstance(row, Row) else row for row in listed(source, "items"))


def _entry(row: Row) -> Entry:
    id, document = row.required("id"), row.text("document_id")
    fields = {
        "text": row.text("text") or "",
        "kind": "inference" if row.text("fact_type") in ("observation", "opinion") else None,
        "source": f"hindsight:document/{document}" if document else f"hindsight:{id}",
        "subjects": list(filter(None, map(str.strip, (row.text("entities") or "").split(",")))),
        "observed_at": row.text("mentioned_at") or row.text("date") or row.text("var_date"),
        "derived_from": row.texts("source_memory_ids"),
        "tags": row.texts("tags"),
        # That something happened stays true after it is over, so these are not its validity.
        "metadata": row.metadata("fact_type", "context", "occurred_start", "occurred_end"),
    }
    return Entry(row.place, fields, id=id, ended="retracted" if row.text("state") == "invalidated" else None)


READER = Reader("hindsight", "Hindsight's listing", _recognises, _read)

"""Reads what `openclaw ltm list` prints of OpenClaw's LanceDB memory."""

from collections.abc import Iterator

from mnemolog.integrations.importing.entries import Entry, Item, Options, Reader
from mnemolog.integrations.importing.readers.rows import Row, scope_of
from mnemolog.integrations.importing.source import Source


def _recognises(source: Source) -> bool:
    return {"id", "text", "importance", "category", "createdAt"} <= source.first.keys()


def _read(source: Source, options: Options) -> Iterator[Item]:
    for line, value in source.values():
        row = Row.of(f"line {line}", value)
        fields = {
            "text": row.text("text") or "",
            "scope": scope_of("agents", row.text("agentId")),
            "source": f"lancedb:{row.required('id')}",
            "observed_at": row.text("createdAt"),
            "tags": list(filter(None, [row.text("category")])),
            "metadata": row.metadata("importance"),
        }
        yield Entry(row.place, fields, id=row.required("id"))


READER = Reader("lancedb", "OpenClaw's LanceDB listing", _recognises, _read)

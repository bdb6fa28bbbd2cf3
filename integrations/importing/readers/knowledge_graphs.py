"""Reads the file of the MCP memory server, and Graphiti's facts."""

from collections.abc import Iterator
from typing import Any

from mnemolog.events.errors import Invalid
from mnemolog.integrations.importing.entries import Entry, Item, Options, Reader, Skip
from mnemolog.integrations.importing.readers.rows import Row, first_listed, listed, scope_of
from mnemolog.integrations.importing.source import Source


def _is_mcp(source: Source) -> bool:
    fields = first_listed(source, "entities")
    return {"name", "entityType", "observations"} <= fields or {"from", "to", "relationType"} <= fields


def _read_mcp(source: Source, options: Options) -> Iterator[Item]:
    """The file has an entity or a relation on each line. What `read_graph` answers has a list of each."""
    for line, value in source.values():
        top = Row.of(f"line {line}", value)
        for row in [*top.rows("entities"), *top.rows("relations")] if "entities" in top else [top]:
            try:
                yield from _statements(row)
            except Invalid:  # The server passes over it too.
                yield Skip(row.place, "neither a whole entity nor a whole relation", is_unread=True)


def _statements(row: Row) -> list[Entry]:
    if "relationType" in row:
        ends = [row.required("from"), row.required("to")]
        return [
            _statement(row, f"{ends[0]} {row.required('relationType').replace('_', ' ')} {ends[1]}", ends)
        ]
    name, kind = row.required("name"), row.text("entityType")
    observations = dict.fromkeys(row.texts("observations")) or [row.required("entityType")]
    return [_statement(row, f"{name}: {said}", [name], kind) for said in observations]


def _statement(row: Row, text: str, subjects: list[str], tag: str | None = None) -> Entry:
    fields = {"text": text, "subjects": subjects, "source": "mcp-memory", "tags": [tag] if tag else None}
    return Entry(row.place, fields, id=f"\n{text}")


def _is_graphiti(source: Source) -> bool:
    return {"uuid", "fact", "invalid_at"} <= first_listed(source, "facts")


def _read_graphiti(source: Source, options: Options) -> Iterator[Item]:
    return (_fact(row) if isinstance(row, Row) else row for row in listed(source, "facts"))


def _fact(row: Row) -> Entry:
    id, episodes = row.required("uuid"), row.texts("episodes")
    start, end = row.text("valid_at"), row.text("invalid_at")
    fields: dict[str, Any] = {
        "text": row.text("fact") or "",
        "scope": scope_of("groups", row.text("group_id")),
        "source": f"graphiti:episode/{episodes[0]}" if episodes else f"graphiti:{id}",
        "observed_at": row.text("created_at"),
        # A model sets both, sometimes to the same moment.
        "valid_from": None if start and end and start >= end else start,
        "valid_until": end,
        "metadata": row.metadata("name"),
    }
    # Graphiti sets `expired_at` as soon as it knows of an end, even one that is still ahead.
    return Entry(row.place, fields, id=id, ended="expired" if row.text("expired_at") and not end else None)


MCP_MEMORY = Reader("mcp-memory", "the MCP memory server's file", _is_mcp, _read_mcp)
GRAPHITI = Reader("graphiti", "Graphiti's facts", _is_graphiti, _read_graphiti)

"""What `export` wrote, as JSON Lines or CSV. Each memory comes back with no more standing than it had."""

from collections.abc import Iterator
from typing import Any, get_args

from mnemolog.events.errors import Invalid
from mnemolog.integrations.importing import plain
from mnemolog.integrations.importing.entries import Entry, Item, Options, Reader, Skip, agent_for
from mnemolog.integrations.importing.source import Source
from mnemolog.ledger import cells
from mnemolog.ledger.memories.batch import placed
from mnemolog.ledger.memories.fields import Record
from mnemolog.projections.rows import Status

_SIGNATURE = {"id", "text", "status", "actor", "recorded_at"}
# A decision and a request belong to the ledger that they were made in.
_FIELDS = [name for name in Record.model_fields if name not in ("decision", "request_id", "ref")]
# Their dates give them the same status again.
_IMPORTED = ("active", "scheduled", "needs_confirmation")


def _recognises(source: Source) -> bool:
    if not source.path.is_file() or source.is_database:
        return False
    if source.starts_like_json:
        return source.first.keys() >= _SIGNATURE
    header = source.header("recorded_at")
    return header is not None and set(header.names) >= _SIGNATURE


def _rows(source: Source) -> Iterator[tuple[str, dict[str, Any]]]:
    if source.starts_like_json:
        for place, row in plain.json_objects(source):
            standing = row.get("standing")
            yield place, row | (standing if isinstance(standing, dict) else {})
    elif header := source.header("recorded_at"):
        yield from ((f"line {line}", _from_cells(f"line {line}", row)) for line, row in source.rows(header))
    else:
        raise Invalid("it is not an export: it has no column named recorded_at")


def _from_cells(place: str, row: dict[str, str]) -> dict[str, Any]:
    with placed(place):
        return {name: plain.from_cell(name, cells.unguarded(cell.strip())) for name, cell in row.items()}


def _read(source: Source, options: Options) -> Iterator[Item]:
    for place, row in _rows(source):
        status = str(row.get("status") or "active").lower()
        if status not in get_args(Status):
            raise Invalid(f"{place}: {status[:40]!r} is not a status")
        if status not in _IMPORTED:
            yield Skip(place, "not current when it was exported")
            continue
        by_person = str(row.get("by_person")).lower() == "true"
        is_weakened = row.get("certainty") not in ("endorsed", "checked")
        yield Entry(
            place,
            {name: row.get(name) for name in _FIELDS},
            id=_text(row.get("id")),
            replaces=_text(row.get("supersedes")),
            by_person=by_person,
            is_restricted=str(row.get("restricted")).lower() == "true",
            is_inferred=row.get("certainty") == "inferred",
            agent=agent_for(_text(row.get("actor")) or "export") if is_weakened or not by_person else None,
            approved=bool(row.get("approved_by")) or by_person,
        )


def _text(value: Any) -> str | None:
    return None if value in (None, "") else str(value)


EXPORT = Reader("export", "a Mnemolog export", _recognises, _read)

"""JSON, JSON Lines, CSV and TSV whose fields are those of `remember`, or go by other common names."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from mnemolog.events.errors import Invalid, MnemologError
from mnemolog.integrations.importing import json_values, tables
from mnemolog.integrations.importing.entries import UNIQUE_ANYWHERE, Entry, Item, Note, Options, Reader, Skip
from mnemolog.integrations.importing.preparing import whole
from mnemolog.integrations.importing.source import Source
from mnemolog.ledger.memories.batch import CITATIONS, placed
from mnemolog.ledger.memories.fields import Record

# Each counts only where no field has the name itself, or one listed before it.
_OTHER_NAMES = {
    "text": ("content", "memory", "fact", "note", "body", "message"),
    "subjects": ("subject",),
    "tags": ("tag",),
    "session": ("session_id",),
    "observed_at": ("date", "timestamp", "created_at", "created"),
}
_TEXT_NAMES = ("text", *_OTHER_NAMES["text"])
_KNOWN = frozenset((*Record.model_fields, "id", "author"))
_LISTS = ("subjects", "tags", *CITATIONS)
_JSON_TYPES = {list: "an array", str: "a string", bool: "true or false", type(None): "null"}
# A column of numbers with a gap in it is often saved as 1.0, 2.0.
_WHOLE_NUMBER = re.compile(r"(\d+)\.0")
_SPREADSHEET_ERROR = re.compile(r"#NAME\?|#(?:VALUE|REF|DIV/0|NUM|NULL|SPILL|ERROR)!|#N/A|#{6,255}")
_DOTNET_TYPE = re.compile(r"System\.(?:(?:Object|String)\[\]|Collections\.\S+)")
_MOST_LINES_BEFORE_JSON = 10
_JSON_START = re.compile(r'[\[{]|\[?\s*\{\s*".*')
_ROUNDED = re.compile(r"\d[.,]\d{1,15}E\+\d\d")


def json_objects(source: Source) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each object with its place."""
    previous = 0
    for number, (line, value) in enumerate(source.values(), start=1):
        place = f"line {line}, record {number}" if line == previous else f"line {line}"
        previous = line
        if wrapped := _wrapped(value):
            name, items = wrapped
            if len(value) > 1:
                source.note(f"Only the list {name[:64]!r} was read, and not the fields beside it.")
            for position, item in enumerate(items, start=1):
                yield _object(f"{name[:64]} record {position}", item)
        else:
            yield _object(place, value)


def _wrapped(value: Any) -> tuple[str, list[Any]] | None:
    """The records of a document like {"memories": [...]}."""
    if not isinstance(value, dict) or "text" in value:
        return None
    said = [tables.field_name(name) for name, field in _meanings(tuple(value)).items() if field == "text"]
    lists = [(name, each) for name, each in value.items() if isinstance(each, list)]
    lists = [(name, each) for name, each in lists if not each or isinstance(each[0], dict)]
    if said:  # Beside a list of records, a message only says how the request went.
        lists = [(name, each) for name, each in lists if said == ["message"] and each and _has_text(each[0])]
    lists = [(name, each) for name, each in lists if each] or lists
    return lists[0] if len(lists) == 1 and lists[0][0] not in _LISTS else None


def _has_text(record: dict[str, Any]) -> bool:
    return "text" in _meanings(tuple(record)).values()


def _object(place: str, value: Any) -> tuple[str, dict[str, Any]]:
    if not isinstance(value, dict):
        what = _JSON_TYPES.get(type(value), "a number")
        raise Invalid(f"{place}: it is {what}, not an object with a text field")
    return place, value


@lru_cache(maxsize=64)
def _meanings(names: tuple[str, ...]) -> dict[str, str]:
    """The field that each of these names stands for. Those that mean nothing here are left out."""
    spelled: dict[str, str] = {}
    for name in names:
        if (first := spelled.setdefault(tables.field_name(name), name)) != name:
            raise Invalid(f"it has both {first[:64]!r} and {name[:64]!r}, so one value would be lost")
    meanings = {name: field for field, name in spelled.items() if field in _KNOWN}
    for field, others in _OTHER_NAMES.items():
        if field not in spelled and (other := next((each for each in others if each in spelled), None)):
            meanings[spelled[other]] = field
    return meanings


def _read_json(source: Source, options: Options) -> Iterator[Item]:
    for place, given in json_objects(source):
        with placed(place):
            meanings = _meanings(tuple(given))
            fields = {field: given[name] for name, field in meanings.items()}
            if "text" not in fields:
                raise Invalid("text is required")
            unknown = {name: value for name, value in given.items() if name not in meanings}
            if unknown and not options.keep_unknown:
                raise Invalid(
                    f"{next(iter(unknown))[:64]!r} is not a known field:"
                    " correct it, or keep such fields as metadata with --keep-unknown"
                )
            entry = _entry(source, place, fields, unknown)
        yield entry


def _read_table(source: Source, options: Options) -> Iterator[Item]:
    header = source.header(*_TEXT_NAMES, known=_KNOWN)
    if header is None:
        if not any(text.strip(',;\t" \n') for _, text in source.lines()):
            return
        for number, text in islice(source.lines(), _MOST_LINES_BEFORE_JSON):
            if _JSON_START.fullmatch(text[:80].strip()):
                raise Invalid(
                    f"JSON seems to start on line {number}: remove what is around it, such as a comment,"
                    " a log line or ``` fences"
                )
        raise Invalid(
            f"none of its first {tables.MAX_TITLE_LINES} lines is a header with a column named"
            f" {', '.join(_TEXT_NAMES[:-1])} or {_TEXT_NAMES[-1]}, and it is in no other known format"
            " (for prose, give --format document)"
        )
    yield from (Skip(f"line {line}", "above the header") for line in header.titles)
    meanings = _meanings(tuple(dict.fromkeys(filter(None, header.names))))
    kept: dict[str, None] = {}
    for line, row in source.rows(header):
        place = f"line {line}"
        with placed(place):
            fields = {
                meanings[name]: from_cell(name, _intact(name, cell.strip()))
                for name, cell in row.items()
                if name in meanings
            }
            unknown = {name: cell.strip() for name, cell in row.items() if name not in meanings}
            item = _entry(source, place, fields, unknown) if "text" in fields else Skip(place, "no text")
        kept |= dict.fromkeys(unknown)
        yield item
    if kept:
        yield Note(f"Kept as metadata: {', '.join(name[:40] for name in list(kept)[:20])}.")


def _intact(column: str, cell: str) -> str:
    """Refuse what a program left in place of the value that was there."""
    if _SPREADSHEET_ERROR.fullmatch(cell):
        raise Invalid(
            f"{column} is a spreadsheet's error, {cell}: text that starts with =, + or - needs an apostrophe"
            " before it, and a column of ##### must be widened"
        )
    if cell.isascii() and not any(map(str.isprintable, cell)):
        raise Invalid(f"{column} is {cell[:10]!r}, which nobody can see: remove it")
    if _DOTNET_TYPE.fullmatch(cell):
        raise Invalid(f"{column} is {cell[:40]}, which PowerShell writes for a list: -join ';' it first")
    if column in ("id", "ref", *CITATIONS) and _ROUNDED.fullmatch(cell):
        raise Invalid(f"{column} is {cell}, a long number that a spreadsheet has rounded: format it as text")
    return cell


def from_cell(column: str, cell: str) -> Any:
    """Metadata is JSON. A list is JSON, or has semicolons, bars, line breaks or else commas between."""
    if column == "metadata" or (column in _LISTS and re.match(r'\[\s*["\]\d]', cell)):
        try:
            return json_values.parse(cell)
        except MnemologError as error:
            raise type(error)(f"{column}: {str(error).partition(': ')[2]}") from None
    if column in ("id", "ref", *CITATIONS) and (number := _WHOLE_NUMBER.fullmatch(cell)):
        cell = number[1]
    if column not in _LISTS:
        return cell
    if cell.startswith("['") and cell.endswith("']"):  # As pandas writes a list.
        return re.split(r"', ?'", cell[2:-2])
    separator = next((each for each in ";|\n" if each in cell), ",")
    return [part.strip() for part in cell.split(separator) if part.strip()]


def _entry(source: Source, place: str, fields: dict[str, Any], unknown: Mapping[str, Any]) -> Entry:
    id, ref, author = _take_label(fields, "id"), _take_label(fields, "ref"), _take_label(fields, "author")
    if isinstance(kind := fields.get("kind"), str):
        fields["kind"] = kind.strip().lower()
    if unknown and isinstance(metadata := fields.get("metadata") or {}, dict):
        if both := metadata.keys() & unknown.keys():
            raise Invalid(f"{min(both)[:64]!r} is both a field and in metadata, so one value would be lost")
        fields["metadata"] = {**metadata, **unknown}
    if id is None or UNIQUE_ANYWHERE.search(id):
        return Entry(place, fields, id=id, ref=ref, author=author)
    # Two files can each have a record 1.
    within = None if source.is_piped else f"{source.identity}\0{id}"
    return Entry(place, fields, id=within, ref=ref or id, author=author)


def _take_label(fields: dict[str, Any], name: str) -> str | None:
    if (value := fields.pop(name, None)) is None:
        return None
    if type(value := whole(value)) not in (str, int):
        raise Invalid(f"{name} must be text or a whole number")
    return str(value).strip() or None


def _is_json(source: Source) -> bool:
    # A table's title may start with a bracket too.
    is_table = source.path.suffix.lower() in (".csv", ".tsv") and not source.first
    return source.path.is_file() and source.starts_like_json and not is_table


JSON = Reader("json", "JSON", _is_json, _read_json, is_store=False, ids="plain")
TABLE = Reader(
    "csv", "a table", lambda source: source.path.is_file(), _read_table, is_store=False, ids="plain"
)

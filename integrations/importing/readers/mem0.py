"""Reads mem0's listing, its history, or both. History has the changes, and only the listing has the user."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby
from typing import Any

from mnemolog.events.errors import Invalid, MnemologError
from mnemolog.integrations.importing import dates
from mnemolog.integrations.importing.entries import Entry, Item, Note, Options, Reader, Skip
from mnemolog.integrations.importing.readers import files
from mnemolog.integrations.importing.readers.rows import Row, incomplete, scope_of
from mnemolog.integrations.importing.source import Source
from mnemolog.ledger.memories.batch import placed

_DEFAULT_TOP_K = 20
_DEEPEST = 4
_UNATTRIBUTED = "unattributed"
_NOBODYS = "deleted in mem0, which does not say whose it was: --user NAME imports it as retracted"
_OWN_FIELDS = {"hash", "user_id", "agent_id", "run_id", "categories"}


def _recognises(source: Source) -> bool:
    if source.path.is_dir():
        return any(map(_is_mem0, _candidates(source)))
    return _is_mem0(source)


def _candidates(folder: Source) -> list[Source]:
    paths = sorted(path for path in folder.path.glob("*") if path.is_file())
    return [folder / path.name for path in paths if path.suffix in (".json", ".jsonl", ".db")]


def _is_mem0(file: Source) -> bool:
    if file.is_database:
        return file.has_tables(["history"])
    first: Any = None
    if file.starts_like_json:
        # Histories come as a list for each memory, so the first value need not be an object.
        with suppress(MnemologError):
            first = file.first or next(file.values(), (0, None))[1]
    row = next(_rows_in("", first, _DEEPEST), None)
    if row is None:
        return file.first == {"results": []}
    return _is_change(row) or ("memory" in row and "id" in row and not _OWN_FIELDS.isdisjoint(row.values))


def _is_change(row: Row) -> bool:
    return "memory_id" in row and "event" in row


def _rows_in(place: str, value: Any, depth: int) -> Iterator[Row]:
    """mem0 has no export, so people gather its answers in lists and objects of their own."""
    if isinstance(value, dict) and ("id" in value or "memory_id" in value or "memory" in value):
        yield Row(place, value)
    elif isinstance(value, dict | list) and depth:
        for name, member in value.items() if isinstance(value, dict) else enumerate(value):
            step = f"[{name}]" if isinstance(name, int) else f", {name[:40]}"
            yield from _rows_in(place + step, member, depth - 1)


def _rows(file: Source, totals: list[int]) -> Iterator[Row | Skip]:
    if file.is_database:
        with file.database() as database:
            for number, row in enumerate(database.execute("SELECT * FROM history ORDER BY rowid"), start=1):
                yield Row(f"{file.path.name} row {number}", dict(row))
        return
    for line, value in file.values():
        place = f"{file.name} line {line}".lstrip()
        rows = list(_rows_in(place, value, _DEEPEST))
        is_page = isinstance(value, dict) and "results" in value
        if (is_page and len(rows) < len(Row(place, value).rows("results"))) or (
            value and not (rows or is_page)
        ):
            raise Invalid(f"{place}: it holds something that is neither a memory nor a change to one")
        if is_page and isinstance(value.get("count"), int):
            totals.append(value["count"])
        yield from rows
        if is_page and isinstance(relations := value.get("relations"), list):
            yield from (
                Skip(place, "a relation of mem0's graph, which restates its memories") for _ in relations
            )


def _read(source: Source, options: Options) -> Iterator[Item]:
    listing: dict[str, Row] = {}
    history: defaultdict[str, dict[str, Row]] = defaultdict(dict)
    totals = [0]
    for file in _candidates(source) if source.path.is_dir() else [source]:
        if file is not source and not _is_mem0(file):
            yield Skip(file.name, "neither a listing nor a history of mem0's")
            continue
        for row in _rows(file, totals):
            if isinstance(row, Skip):
                yield row
            elif _is_change(row):
                history[row.required("memory_id")][row.text("id") or row.place] = row
            else:
                listing[row.required("id")] = row
    unattributed = 0
    for id in listing | history:
        changes = sorted(history[id].values(), key=lambda change: _order(change, options))
        entry = _entry(id, listing.get(id), changes, options)
        unattributed += entry.fields.get("scope") == _UNATTRIBUTED and not entry.ended
        yield entry

    if len(listing) < max(totals):
        yield incomplete(len(listing), max(totals))
    elif len(listing) == _DEFAULT_TOP_K:
        yield Note("The listing has 20 memories, which is where get_all stops unless it is given top_k.")
    if unattributed:
        yield Note(
            f"Memories that are in the history and not in a listing: {unattributed:,}. Only a listing or"
            f" --user says whose they are, so new ones go in the scope {_UNATTRIBUTED}, which erasing a"
            " subject does not reach."
        )


def _order(change: Row, options: Options) -> tuple[bool, bool, datetime | date]:
    """`created_at` is the memory's in every row, and older releases give a deletion no time."""
    event = change.required("event").upper()
    when = _when(change) if event == "UPDATE" else None
    with placed(change.place):
        return event == "DELETE", when is not None, dates.parse(when, options) if when else date.min


def _when(row: Row) -> str | None:
    return row.text("updated_at") or row.text("created_at")


def _entry(id: str, listed: Row | None, changes: list[Row], options: Options) -> Entry:
    told: list[tuple[str | None, str | None]] = []
    for change in changes:
        told += [(change.text("old_memory"), change.text("created_at"))] * (not told)
        told.append((change.text("new_memory"), _when(change)))
    # A listing that was saved before the last change must not bring its old text back.
    if listed and listed.text("memory") not in {text for text, _ in told}:
        told.append((listed.text("memory"), _when(listed)))
    user = next(filter(None, (change.text("user_id") for change in changes)), options.user)
    # In the root scope, one user's memory would be served to every other.
    unlisted = {"scope": scope_of("users", user), "subjects": [user]} if user else {"scope": _UNATTRIBUTED}
    shared = _described(listed, options) if listed else unlisted
    versions = [
        {**shared, "text": text, "source": f"mem0:{id}", "observed_at": [*repeats][-1][1]}
        for text, repeats in groupby((each for each in told if each[0]), key=lambda each: each[0])
    ]
    row = listed or changes[-1]
    is_deleted = any(change.required("event").upper() == "DELETE" for change in changes)
    return Entry(
        row.place,
        versions[-1] if versions else {"text": ""},
        id=id,
        earlier=versions[:-1],
        partial=listed is None,
        only_forward=True,
        ended="retracted" if is_deleted else None,
        unless_held=_NOBODYS if is_deleted and not (listed or user) else None,
        author=row.text("actor_id") or row.text("attributed_to") or row.text("role"),
    )


def _described(row: Row, options: Options) -> dict[str, Any]:
    user, last_day = row.text("user_id"), files.day_in(row.text("expiration_date"))
    if row.text("expiration_date") and not last_day:
        raise Invalid(f"{row.place}: expiration_date is not a date, like 2026-08-14")
    next_day = last_day + timedelta(days=1) if last_day and last_day.year < date.max.year else None
    return {
        "scope": scope_of("users", user) or scope_of("agents", row.text("agent_id")),
        "subjects": [user] if user else None,
        "session": row.text("run_id"),
        "tags": row.texts("categories"),
        "valid_until": next_day and datetime.combine(next_day, time(), options.timezone or UTC),
        "metadata": row.metadata("agent_id", "app_id"),
    }


READER = Reader("mem0", "mem0's memories", _recognises, _read)

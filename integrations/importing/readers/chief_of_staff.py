"""Reads NVIDIA's Memory-Driven Chief of Staff recipe: its ledger of obligations, and its pages."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mnemolog.integrations.importing.entries import Entry, Item, Note, Options, Reader, Skip
from mnemolog.integrations.importing.readers import chief_of_staff_pages as pages
from mnemolog.integrations.importing.readers.rows import Row, scope_of
from mnemolog.integrations.importing.source import Source

_TABLES = ("items", "obligations", "events")


def _recognises(source: Source) -> bool:
    return any(_parts(source))


def _parts(source: Source) -> tuple[Source | None, Source | None]:
    """The ledger and the folder of pages, given the Hermes home, its workspace, or either of them."""
    if not source.path.is_dir():
        return (source if source.has_tables(_TABLES) else None), None
    workspace = source / "workspace" if (source.path / "workspace").is_dir() else source
    ledger = workspace / ("state.db" if source.path.name == "ledger" else "ledger/state.db")
    folder = next((each for each in (workspace / "memory", source) if pages.are_in(each)), None)
    return (ledger if ledger.path.is_file() and ledger.has_tables(_TABLES) else None), folder


def _read(source: Source, options: Options) -> Iterator[Item]:
    ledger, folder = _parts(source)
    if ledger:
        yield from _ledger(ledger, options)
    if folder:
        yield from pages.read(replace(folder, name=""))
    if (source.path / "memories").is_dir():
        yield Note("This home also has Hermes's own memory: --format hermes imports that.")


def _ledger(file: Source, options: Options) -> Iterator[Item]:
    has_links = file.has_tables(["identity_links"])
    with file.database() as database:

        def table(name: str, where: str = "1") -> Iterator[Row]:
            for row in database.execute(f"SELECT rowid AS number, * FROM {name} WHERE {where} ORDER BY 1"):
                yield Row(f"state.db, {name} row {row['number']}", dict(row))

        obligations = {row.required("source_id"): row for row in table("obligations")}
        overrides: defaultdict[str, dict[str, Row]] = defaultdict(dict)
        for event in table("events", "actor = 'user'"):
            overrides[event.required("obligation_id")][event.required("event_type")] = event
        for item in table("items"):
            obligation = obligations.pop(item.required("source_id"), None)
            message = _message(item, is_wanted=bool(obligation or options.transcripts))
            yield message
            if obligation:
                cited = [message.id] if isinstance(message, Entry) else []
                yield from _obligation(obligation, _origin(item), cited, overrides[obligation.required("id")])
        for obligation in obligations.values():
            yield from _obligation(obligation, {}, [], overrides[obligation.required("id")])
        yield from map(_identity, table("identity_links") if has_links else ())


def _origin(item: Row) -> dict[str, Any]:
    system, sender = item.required("source"), item.text("sender_key")
    subjects = list(filter(None, [item.text("sender"), sender and f"{system}:{sender}"]))
    return {"source": f"{system}:{item.required('source_id')}", "subjects": subjects}


def _message(item: Row, *, is_wanted: bool) -> Entry | Skip:
    if item.text("deleted_at") or item.text("body_cleared_at"):
        return Skip(item.place, "a message whose text was deleted or cleared")
    if not is_wanted:
        return Skip(item.place, "a message that led to no obligation: --transcripts imports it")
    text = "\n\n".join(filter(None, [item.text("subject"), item.text("body")])).replace("\r\n", "\n")
    fields = _origin(item) | {
        "text": text,
        "kind": "source",
        "scope": "messages",
        "session": item.text("thread_ref"),
        "observed_at": item.text("event_at"),
        "metadata": item.metadata("permalink"),
    }
    return Entry(item.place, fields, id=f"message {item.required('source_id')}", author=item.text("sender"))


def _obligation(
    row: Row, origin: dict[str, Any], cited: list[str | None], overrides: dict[str, Row]
) -> Iterator[Entry]:
    """A person's override cites nothing: a change that the agent makes must not take it out of service."""
    id, title, status = row.required("id"), row.required("title"), row.required("status")
    shared = origin | {"scope": scope_of("obligations", id)}
    judged = shared | {"kind": "inference", "derived_from": cited}
    closed = Entry(row.place, {}, ended=None if status == "open" else "expired")

    text = "\n".join(filter(None, [title, row.text("context"), row.text("urgency_reason")]))
    yield replace(closed, id=id, fields=judged | {"text": text, "observed_at": row.text("created_at")})

    def theirs(event: Row | None) -> dict[str, Any]:
        return shared | {"kind": "preference", "source": None, "observed_at": event and event.text("ts")}

    pinned = row.text("manual_priority")
    priority = {"key": "priority", "text": f'The priority of "{title}" is {pinned or row.text("priority")}'}
    if pinned:
        fields = theirs(overrides.get("priority_override")) | priority
        yield replace(closed, id=f"{id} pinned", fields=fields, by_person=True, author="user")
    else:
        yield replace(closed, id=f"{id} priority", fields=judged | priority)
    if ignored := overrides.get("ignored"):
        reason = Row(ignored.place, ignored.object("after_json")).text("reason")
        fields = theirs(ignored) | {"text": f'Ignore "{title}"' + (f": {reason}" if reason else "")}
        entry = Entry(ignored.place, fields, id=f"{id} ignored", by_person=True, author="user")
        yield entry if status == "ignored" else replace(entry, ended="expired")


def _identity(link: Row) -> Entry:
    """Only the user answers whether two accounts are one person's."""
    one, other = (
        f"{link.required(f'{side}_source')}:{link.required(f'{side}_key')}" for side in ("left", "right")
    )
    verdict = "the same person" if link.text("status") == "confirmed" else "different people"
    fields = {
        "text": f"{one} and {other} are {verdict}",
        "scope": "people",
        "subjects": [one, other],
        "observed_at": link.text("decided_at"),
    }
    return Entry(link.place, fields, id=f"link {one} {other}", by_person=True, author="user")


READER = Reader("chief-of-staff", "the Chief of Staff recipe's memory", _recognises, _read)

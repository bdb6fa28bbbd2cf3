"""Reads the Chief of Staff recipe's Markdown pages, with the footnotes that say where each claim is from."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from mnemolog.integrations.importing.entries import Entry, Item, Skip
from mnemolog.integrations.importing.readers import files, markdown
from mnemolog.integrations.importing.source import Source

_FOLDERS = ("people", "projects", "patterns", "attention", "goals", "concepts")
_DECAY_DAYS = {"daily": 1, "weekly": 7, "monthly": 30, "quarterly": 90}
_BOOKKEEPING = {"name", "type", "updated", "decay", "last_interaction", "identities", "source_key"}
_FOOTNOTE = re.compile(
    r"\^\[(?:source: ?([^],]{1,80}),|verified:)\s{0,9}([^],]{1,40})(?:,\s{0,9}trust: ?(\w+))?\]"
)


def are_in(folder: Source) -> bool:
    index = folder / "index.md"
    has_folders = any((folder.path / name).is_dir() for name in _FOLDERS)
    return has_folders and index.path.is_file() and files.front_matter(index.text())[0].get("type") == "index"


def read(folder: Source) -> Iterator[Item]:
    for file in files.files_in(folder):
        if file.name in ("index.md", "log.md"):
            yield Skip(file.name, "the recipe's own index or log")
        else:
            yield from files.if_readable(file, _page)


def _page(file: Source) -> Iterator[Item]:
    front, text = files.front_matter(file.text())
    page = {name: _listed(value) for name, value in front.items()}
    said = {name: ", ".join(values) for name, values in page.items()}
    updated = files.day_in(said.get("updated"))
    about = [*page.get("name", []), *page.get("identities", []), *page.get("source_key", [])]
    shared: dict[str, Any] = {
        "scope": "/".join(file.name.removesuffix(file.path.suffix).split("/")[:2]),
        "source": f"chief-of-staff:{file.name}",
        "subjects": [subject for subject in about if subject.strip()],
        "review_after": _stale_from(updated, said.get("decay")),
    }
    if facts := [f"{name.replace('_', ' ')}: {said[name]}" for name in said if name not in _BOOKKEEPING]:
        profile = f"{said.get('name', file.path.stem)}: {'; '.join(facts)}"
        yield Entry(f"{file.name} line 1", shared | {"text": profile}, id=file.name)

    def describe(part: markdown.Entry, place: str) -> Entry:
        footnotes = _FOOTNOTE.findall(part.body)
        fields = files.plain_fields(replace(part, body=_FOOTNOTE.sub("", part.body).strip()), "") | shared
        fields["observed_at"] = files.day_in(part.body) or fields["observed_at"]
        if footnotes:
            system, day, _ = next((each for each in footnotes if each[0]), footnotes[0])
            cited = [dict(zip(("source", "date", "trust"), each, strict=True)) for each in footnotes]
            fields["observed_at"] = files.day_in(day)
            fields["source"] = f"{system}:{day}" if system else fields["source"]
            fields["metadata"] = (fields["metadata"] or {}) | {"footnotes": cited}
        # The recipe trusts a claim highly only if the person stated it.
        if "(inferred)" in part.body or any(trust in ("medium", "low") for *_, trust in footnotes):
            fields["kind"] = "inference"
        return Entry(place, fields)

    # A footnote on a line of its own belongs to the claim above it.
    text = re.sub(r"(?<=\S)\n(?=\^\[(?:source|verified):)", "\n  ", text)
    yield from files.entries_of(file.name, markdown.split_markdown(text), describe)


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _stale_from(updated: date | None, decay: str | None) -> date | None:
    if updated is None or decay not in _DECAY_DAYS or updated.year == date.max.year:
        return None
    return updated + timedelta(days=_DECAY_DAYS[decay] + 1)

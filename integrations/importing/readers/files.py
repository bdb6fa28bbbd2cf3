"""What the readers of folders share: finding files, front matter, and giving each entry an identity."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import yaml

from mnemolog.events.errors import Invalid
from mnemolog.integrations.importing.entries import Entry, Item, Skip
from mnemolog.integrations.importing.readers import markdown
from mnemolog.integrations.importing.source import Source

_LONGEST_FRONT_MATTER = 16 * 1024
_FRONT_MATTER = re.compile(r"---[ \t]*\n([\w\"'-]+:(?:.*\n)*?)---[ \t]*(?:\n|\Z)")
# Programs write these without quotes, though they may hold a colon.
_PROSE = re.compile(r"^((?:summary|description|title|name|outcome): )(?![|>][-+]?$)(.+)", re.MULTILINE)
# What text that was pasted from a terminal has, and YAML forbids.
_STRAY = re.compile(r"\x1b\[[0-9;]*m")
# What a synced file has at the end of each line. A bare `[m_…]` is a citation, which anyone may write.
LEDGER_TAG = re.compile(r"\[(m_[0-9a-f]{16}) [a-z]{1,12}\]")
_UNREADABLE = "not readable as text: import it by name, to see why or to give its --encoding"
_NOT_THEIRS = ("node_modules", "venv", "__pycache__")


def files_in(folder: Source) -> Iterator[Source]:
    """In order of name, less what is hidden. Links are followed, and each folder is visited once."""
    seen: set[Path] = set()
    waiting = [folder] if folder.path.is_dir() else []
    while waiting:
        each = waiting.pop()
        if not each.path.is_dir():
            yield each
        elif (real := each.path.resolve()) not in seen:
            seen.add(real)
            try:
                names = sorted((path.name for path in each.path.iterdir()), reverse=True)
            except OSError as error:
                raise Invalid(f"{each.name or 'it'} cannot be read: {error.strerror}") from None
            waiting += [each / name for name in names if name[0] != "." and name not in _NOT_THEIRS]


def is_markdown(file: Source) -> bool:
    return file.path.suffix.lower() in (".md", ".markdown") and file.path.is_file()


def if_readable(file: Source, read: Callable[[Source], Iterator[Item]]) -> list[Item]:
    """One of a folder's pages, which must not stop the others."""
    if not is_markdown(file):
        return [Skip(file.name, "not Markdown")]
    try:
        return list(read(file))
    except Invalid:
        return [Skip(file.name, _UNREADABLE, is_unread=True)]


def if_sound(database: Source, read: Callable[[Source], Iterator[Item]]) -> Iterator[Item]:
    """One of a folder's databases, which must not stop the rest."""
    try:
        yield from read(database)
    except Invalid:
        yield Skip(database.name, "a damaged database: import it by name, to see why", is_unread=True)


def front_matter(text: str) -> tuple[dict[str, str | list[str]], str]:
    """Its fields that are text or lists of text, and the rest, on the lines where it was."""
    fields, rest = whole_front_matter(text)
    return {name: value for name, value in fields.items() if value and _is_flat(value)}, rest


def whole_front_matter(text: str) -> tuple[dict[str, Any], str]:
    """What is not well-formed YAML is left in the text, so nothing is lost."""
    if found := _FRONT_MATTER.match(text, endpos=_LONGEST_FRONT_MATTER):
        plain = _STRAY.sub("", found[1]).replace("\xa0", " ")
        quoted = _PROSE.sub(lambda field: field[1] + json.dumps(field[2], ensure_ascii=False), plain)
        for written in (plain, quoted):
            # This loader leaves `no` and `2026-01-02` as they were typed.
            with suppress(yaml.YAMLError, RecursionError):
                if isinstance(loaded := yaml.load(written, yaml.BaseLoader), dict):
                    return loaded, "\n" * found[0].count("\n") + text[found.end() :]
    return {}, text


def _is_flat(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and all(isinstance(v, str) for v in value))


def day_in(text: str | None) -> date | None:
    """The ISO date that it starts with."""
    try:
        return date.fromisoformat(text[:10]) if text and text[4:5] == "-" else None
    except ValueError:
        return None


def entries_of(
    name: str, split: markdown.Split, describe: Callable[[markdown.Entry, str], Entry]
) -> Iterator[Entry | Skip]:
    """An entry is known by its file and its own words, so moving it or renaming its heading keeps it.

    Words that stand under several headings are known by those too, or a new one would displace the others.
    """
    yield from (Skip(f"{name} line {line}", reason) for line, reason in split.omitted)
    headings = Counter(body for body, *_ in {(part.body, part.context, part.day) for part in split.entries})
    tellings: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for part in split.entries:
        place = f"{name} line {part.first_line}"
        if tag := LEDGER_TAG.search(part.body):
            yield Skip(place, "written there from a ledger", memory=tag[1])
            continue
        words = part.body if headings[part.body] == 1 else f"{part.day}\n{replace(part, prefix='').text}"
        entry, earlier = describe(part, place), tellings[words]
        if (telling := repr((entry.fields, entry.ended))) in earlier:
            yield Skip(place, "a repeat of an earlier entry in its file")
        else:
            earlier[telling] = len(earlier)
            yield replace(
                entry,
                id=f"{name}\n{earlier[telling]}\n{words}",
                ref=ref_of(name, part),
                known_by_words=True,
                body=part.body,
            )


def ref_of(name: str, part: markdown.Entry) -> str:
    return f"{name}:{part.first_line}"


def plain_fields(part: markdown.Entry, source: str) -> dict[str, Any]:
    metadata = {"comments": list(part.comments)} if part.comments else None
    return {"text": part.text, "source": source, "observed_at": day_in(part.observed), "metadata": metadata}

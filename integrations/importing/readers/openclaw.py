"""Reads an OpenClaw workspace: MEMORY.md, USER.md and the daily notes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

import orjson

from mnemolog.integrations.importing.entries import Entry, Item, Note, Options, Reader, Skip
from mnemolog.integrations.importing.readers import files, markdown, pages
from mnemolog.integrations.importing.readers.openclaw_entries import (
    observation,
    promotion,
    remarks,
    split_openclaw,
)
from mnemolog.integrations.importing.readers.quotations import Quotable
from mnemolog.integrations.importing.source import Source

_CURATED = ("MEMORY.md", "memory.md", "USER.md")
_PERSONA = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "TOOLS.md", "HEARTBEAT.md", "BOOTSTRAP.md", "skills")
_DREAMING = "dreaming output, which restates the notes"
_SESSION_ID = re.compile(r"^- \*\*Session ID\*\*: (.+)", re.MULTILINE)
# What a channel puts before a message: who sent it, and what it answers.
_ENVELOPE = re.compile(
    r"^[\w ]{1,60}\(untrusted[^()\n]{0,40}\):\n```json\n(?:[^`\n].*\n){0,500}```\n*", re.MULTILINE
)
_TURN = re.compile(r"(user|assistant): ")


def _recognises(source: Source) -> bool:
    if not source.path.is_dir():
        return source.path.name in _CURATED or _is_daily_note(source)
    workspace = _workspace(source)
    has_curated = any((workspace.path / name).is_file() for name in _CURATED)
    return has_curated or any(map(_is_daily_note, files.files_in(_notes(workspace))))


def _notes(workspace: Source) -> Source:
    """People also name this folder itself."""
    is_workspace = any((workspace.path / name).exists() for name in ("memory", *_PERSONA))
    is_named = workspace.path.resolve().name == "memory" and not is_workspace
    return replace(workspace, name="memory") if is_named else workspace / "memory"


def _is_daily_note(file: Source) -> bool:
    is_dated = files.is_markdown(file) and files.day_in(file.path.name) is not None
    return is_dated and "memory" in (file.path.absolute().parent.name, file.path.parent.resolve().name)


def _workspace(source: Source) -> Source:
    """People also name the folder above it."""
    is_state_folder = (source.path / "openclaw.json").is_file() and (source.path / "workspace").is_dir()
    return replace(source, path=source.path / "workspace") if is_state_folder else source


def _read(source: Source, options: Options) -> Iterator[Item]:
    reading = _Reading(options)
    if source.path.is_dir():
        yield from reading.workspace(_workspace(source))
    else:
        yield from reading.file(source, f"{'memory/' * _is_daily_note(source)}{source.path.name}")
    if reading.unlinked:
        yield Note(
            f"Promotions whose note was not found or not imported: {reading.unlinked:,}."
            " Each has that note as its source."
        )


class _Reading:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._notes: dict[str, list[markdown.Entry]] = {}
        self._quotable: dict[str, Quotable] = {}
        self.unlinked = 0

    def workspace(self, folder: Source) -> Iterator[Item]:
        """Notes come first, so that promotions find them."""
        notes = _notes(folder)
        is_alone = notes.path == folder.path
        for file in files.files_in(notes):
            if file.name.startswith("memory/dreaming/"):
                yield Skip(file.name, _DREAMING)
            elif not (is_alone and file.name.removeprefix("memory/") in _CURATED):
                items = files.if_readable(file, lambda file: self.file(file, file.name))
                yield from map(_also_as_markdown, items) if is_alone else items
        # Listed, since a disk that ignores case would give MEMORY.md twice.
        for name in sorted(path.name for path in folder.path.glob("*")):
            if name in _CURATED:
                yield from files.if_readable(folder / name, lambda file: self.file(file, file.path.name))
            elif is_alone:
                continue
            elif name in _PERSONA:
                yield Skip(name, "persona and instructions, which stay with the host")
            elif name.upper() == "DREAMS.MD":
                yield Skip(name, _DREAMING)
            elif name.lower().endswith(".md"):
                yield Skip(name, "not one of OpenClaw's memory files: import it by name")

    def file(self, file: Source, name: str) -> Iterator[Item]:
        text = file.text()
        if text.lstrip().startswith("# Session:") and name not in _CURATED:
            items = self._conversation(name, text)
        else:
            items = self._entries(name, text)
        yield from items

    def _entries(self, name: str, text: str) -> Iterator[Item]:
        split, page = split_openclaw(text), pages.Page.of(name, *files.front_matter(text))

        def describe(part: markdown.Entry, place: str) -> Entry:
            copied, (observed, is_superseded) = promotion(part), observation(part)
            origin = copied.path if copied else name
            fields = files.plain_fields(replace(part, comments=remarks(part)), f"openclaw:{origin}")
            day = files.day_in(observed) or files.day_in(PurePosixPath(origin).name)
            fields["observed_at"] = day or fields["observed_at"]
            fields["subjects"] = ["user"] if name == "USER.md" else None
            if copied:
                fields["tags"] = ["promoted"]
                fields["derived_from"] = self._quoted(part, copied.path, copied.first_line, copied.last_line)
            return page.applied_to(Entry(place, fields, ended="expired" if is_superseded else None))

        return self._noted(name, split, files.entries_of(name, split, describe))

    def _noted(self, name: str, split: markdown.Split, items: Iterator[Item]) -> Iterator[Item]:
        refs = set()
        for item in items:
            if isinstance(item, Entry):
                refs.add(item.ref)
            yield item
        self._notes[name] = [part for part in split.entries if files.ref_of(name, part) in refs]

    def _quoted(self, copy: markdown.Entry, note: str, first_line: int, last_line: int) -> list[str]:
        if note not in self._quotable:
            self._quotable[note] = Quotable(self._notes.get(note, []))
        quoted = self._quotable[note].quoted_by(copy.body, first_line, last_line)
        self.unlinked += not quoted
        return [files.ref_of(note, part) for part in quoted]

    def _conversation(self, name: str, text: str) -> Iterator[Item]:
        if not self._options.transcripts:
            return iter([Skip(name, "conversations: --transcripts imports them")])
        session = _SESSION_ID.search(text)

        def describe(turn: markdown.Entry, place: str) -> Entry:
            fields = {
                "text": _ENVELOPE.sub("", turn.body).strip(),
                "kind": "source",
                "source": f"openclaw:{name}",
                "session": session and session[1].strip(),
                "observed_at": files.day_in(PurePosixPath(name).name),
            }
            return Entry(place, fields, author=turn.context[0])

        if not (turns := _turns(text)).entries:
            return self._entries(name, text)
        return self._noted(name, turns, files.entries_of(name, turns, describe))


def _also_as_markdown(item: Item) -> Item:
    """The folder of notes may have been imported as any other folder of Markdown."""
    if not isinstance(item, Entry) or item.id is None:
        return item
    return replace(item, replaces=item.id.removeprefix("memory/"), replaces_in="markdown")


def _turns(text: str) -> markdown.Split:
    """Each has its speaker as its context. Newer releases write a turn as a JSON string."""
    lines, split = text.split("\n"), markdown.Split()
    starts = [at for at, line in enumerate(lines) if _TURN.match(line)]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        speaker, _, said = "\n".join(lines[start:end]).strip().partition(":")
        with suppress(orjson.JSONDecodeError):
            said = orjson.loads(said) if said.startswith(' "') else said
        split.entries.append(markdown.Entry(said.strip(), start + 1, end, context=(speaker,)))
    return split


READER = Reader("openclaw", "OpenClaw memory", _recognises, _read)

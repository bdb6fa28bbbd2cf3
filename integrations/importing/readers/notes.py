"""Reads Markdown that belongs to no system in particular: one file, or a folder of them."""

from collections.abc import Iterator

from mnemolog.integrations.importing.entries import Entry, Item, Options, Reader, Skip
from mnemolog.integrations.importing.readers import files
from mnemolog.integrations.importing.readers.markdown import split_markdown
from mnemolog.integrations.importing.source import Source


def _recognises(source: Source) -> bool:
    return files.is_markdown(source) or any(map(files.is_markdown, files.files_in(source)))


def _read(source: Source, options: Options) -> Iterator[Item]:
    if not source.path.is_dir():
        yield from _note(source, source.path.name)
    for file in files.files_in(source):
        yield from _note(file, file.name) if files.is_markdown(file) else [Skip(file.name, "not Markdown")]


def _note(file: Source, name: str) -> Iterator[Item]:
    front, text = files.front_matter(file.text())
    if front:
        yield Skip(f"{name} line 1", "front matter")
    yield from files.entries_of(
        name, split_markdown(text), lambda part, place: Entry(place, files.plain_fields(part, name))
    )


READER = Reader("markdown", "Markdown notes", _recognises, _read)

"""Reads Claude Code's memory folder: a page for each topic, and a MEMORY.md that lists them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from mnemolog.events.errors import Invalid
from mnemolog.integrations.importing.entries import Entry, Item, Options, Reader
from mnemolog.integrations.importing.readers import files, markdown, pages
from mnemolog.integrations.importing.source import Source

_INDEX = "MEMORY.md"
_LINK = re.compile(r"\[[^\[\]\n]*\]\((?:\./)?([^()/\n]+\.md)\)")


def _folder(source: Source) -> Source:
    """People also name the project's folder, which holds it beside the conversations."""
    is_project = (source.path / "memory" / _INDEX).is_file() and not any(source.path.glob("*.md"))
    return replace(source, path=source.path / "memory") if is_project else source


def _recognises(source: Source) -> bool:
    source = _folder(source)
    if not (source.path / _INDEX).is_file() or (source.path / "memory").is_dir():
        return False
    for page in (source / name for name in _listed(source)):
        with suppress(Invalid):
            if {"name", "description"} <= files.front_matter(page.text())[0].keys():
                return True
    return False


def _listed(folder: Source) -> set[str]:
    with suppress(Invalid):  # It is counted when it is read.
        return set(_LINK.findall((folder / _INDEX).text())) & {path.name for path in folder.path.glob("*.md")}
    return set()


def _read(source: Source, options: Options) -> Iterator[Item]:
    folder = _folder(source)
    listed = _listed(folder)

    def is_link(part: markdown.Entry) -> bool:
        link = _LINK.match(part.body)
        return link is not None and link[1] in listed

    def page(file: Source) -> Iterator[Item]:
        is_index = file.name == _INDEX
        return pages.read(file.name, file.text(), f"claude-code:{file.name}", is_link if is_index else None)

    for file in files.files_in(folder):
        for item in files.if_readable(file, page):
            if folder is not source and isinstance(item, Entry):  # It may have been imported as Markdown.
                item = replace(item, replaces=f"memory/{item.id}", replaces_in="markdown")
            yield item


# Its MEMORY.md, imported alone, is read as OpenClaw's.
READER = Reader("claude-code", "Claude Code's memory", _recognises, _read, ids="openclaw")

"""Reads Markdown that is one file or a folder of pages, such as OpenClaw's wiki or Icarus's fabric."""

from collections.abc import Iterator

from mnemolog.integrations.importing.entries import Item, Options, Reader
from mnemolog.integrations.importing.readers import files, wikis
from mnemolog.integrations.importing.source import Source


def _recognises(source: Source) -> bool:
    return files.is_markdown(source) or any(map(files.is_markdown, files.files_in(source)))


def _read(source: Source, options: Options) -> Iterator[Item]:
    if not source.path.is_dir():
        yield from wikis.read(source.path.name, source.text(), set())
    replaced = wikis.replaced_in(source)
    for file in files.files_in(source):
        yield from files.if_readable(file, lambda file: wikis.read(file.name, file.text(), replaced))


READER = Reader("markdown", "Markdown notes", _recognises, _read)

"""Verbs that write many memories from files."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from mnemolog.events.errors import Invalid, MnemologError, TooLarge
from mnemolog.integrations import json_lines
from mnemolog.interfaces.cli import terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.results import Imported


@verb("import", creates=True)
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
def import_files(cli: Invocation, paths: tuple[str, ...]) -> None:
    """Import JSON Lines files; a second time changes nothing.

    Each line is an object with the fields of `remember`, and may have a "ref" for later lines of its file
    to cite. A file with a bad line is not written at all, and stops the import. A PATH of - is standard
    input.

    \b
    Examples:
      mnemolog import notes.jsonl conversations/*.jsonl
      echo '{"text": "Pump 4 feeds tank A"}' | mnemolog import -
    """
    results = []
    for done, path in enumerate(paths):
        with _blamed_on(path, files_done=done):
            found = _read(path)
        ledger = cli.ledger
        with _blamed_on(path, files_done=done), terminal.progress(f"Importing {Path(path).name}") as progress:
            results.append(ledger.import_records(found.records, lines=found.lines, progress=progress))
        if len(paths) > 1 and not cli.settings.json:
            terminal.print_lines(terminal.paragraph(f"{_name(path)}: {_counts(results[-1])}"))
    total = Imported(**{name: sum(getattr(each, name) for each in results) for name in Imported.model_fields})
    label = _name(paths[0]) if len(paths) == 1 else "In all"
    cli.show(total, lambda total: terminal.paragraph(f"{label}: {_counts(total)}"))


@verb(creates=True)
@click.argument("file")
def remember_many(cli: Invocation, file: str) -> None:
    """Store each record of a JSON Lines file, and list them.

    The format is that of `import`, but this does not skip what was stored before. A FILE of - is standard
    input.

    \b
    Example:
      my-extractor chat.txt | mnemolog remember-many - --json
    """
    with _blamed_on(file):
        records = _read(file).records
    ledger = cli.ledger
    with _blamed_on(file), terminal.progress("Writing") as progress:
        written = ledger.remember_many(records, progress=progress)
    cli.show(written, views.memories)


def _read(path: str) -> json_lines.JsonLines:
    found = json_lines.read(sys.stdin.buffer) if path == "-" else json_lines.read_file(Path(path))
    if not found.records:  # Often what a failed export leaves.
        terminal.note(f"{_name(path)} has no records.")
    return found


def _name(path: str) -> str:
    return "standard input" if path == "-" else terminal.one_line(path)


@contextmanager
def _blamed_on(path: str, files_done: int = 0) -> Iterator[None]:
    try:
        yield
    except MnemologError as error:
        sentences = [f"{_name(path)}: {error}"]
        if isinstance(error, Invalid | TooLarge):
            sentences.append("Nothing of it was written")
        if files_done:
            sentences.append(f"The import stopped here, after {views.count(files_done, 'file')}")
        raise type(error)(". ".join(sentences)) from None


def _counts(imported: Imported) -> str:
    waiting = f" ({imported.pending:,} waiting for approval)" if imported.pending else ""
    erased = f", {imported.erased:,} left out as erased" if imported.erased else ""
    return f"{imported.added:,} added{waiting}, {imported.unchanged:,} unchanged{erased}"

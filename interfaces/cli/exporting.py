"""The verb that takes memories out of a ledger."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from mnemolog.events.errors import Invalid
from mnemolog.integrations.exporting.writers import FORMATS
from mnemolog.interfaces.cli import terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.interfaces.cli.subjects import subject_names
from mnemolog.interfaces.cli.terminal import Styled
from mnemolog.ledger.context.results import Decision
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.privacy.results import SubjectExport
from mnemolog.storage import files

_BY_SUFFIX = {".csv": "csv", ".md": "markdown"}


@verb(call="memories", omit=["subject"])
@click.option("--format", type=click.Choice(list(FORMATS)), help="By default as FILE ends, or else jsonl.")
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file.")
@click.option("--subject", metavar="NAME", help="A person, by any of their names.")
def export(
    cli: Invocation, format: str | None, output: Path | None, subject: str | None, **filters: Any
) -> None:
    """Write out what holds now, or a person's data.

    JSON Lines and CSV can be imported again. With --subject alone, it prints all that the ledger holds about
    a person, with its sources and uses. Those may hold other people's data: read them before you send it.

    \b
    Examples:
      mnemolog export > memories.jsonl
      mnemolog export --scope clients -o clients.csv
      mnemolog export --subject "Dana Reyes" --json > dana.json
    """
    if subject is not None and not (format or output or filters):
        cli.show(cli.existing_ledger.export_subject(subject), _subject_export)
        return
    if cli.settings.json and format and not output:
        raise Invalid("--json and --format each say how to print it: give one of them")
    memories = cli.ledger.memories(subject=subject, **filters)
    if output:
        count = _save(memories, format or _BY_SUFFIX.get(output.suffix.lower(), "jsonl"), output)
        done = f"Exported {views.memories_count(count)} to {output}"
        cli.show({"memories": count, "path": str(output)}, lambda _: terminal.paragraph(done))
    elif cli.settings.json:
        terminal.print_json(memories)
    else:
        # As bytes, so that a file is UTF-8 whatever the terminal's encoding.
        sys.stdout.buffer.writelines(piece.encode() for piece in FORMATS[format or "jsonl"](memories))


def _save(memories: Iterable[Memory], format: str, path: Path) -> int:
    """The file appears whole or not at all, and only its owner can read it."""
    count = 0

    def counted() -> Iterator[Memory]:
        nonlocal count
        for memory in memories:
            count += 1
            yield memory

    try:
        if path.exists() and not path.is_file():
            raise Invalid(f"{path} is not a file: leave out --output to write to standard output")
        with files.exporting(path) as draft:
            draft.writelines(piece.encode() for piece in FORMATS[format](counted()))
    except OSError as error:
        raise Invalid(f"{path} cannot be written: {error.strerror}") from None
    return count


def _subject_export(data: SubjectExport) -> Iterator[str]:
    yield from subject_names(data)
    yield f"Exported at {views.moment(data.exported_at)}, position {data.position}"
    sections = {
        "About the subject": map(views.memory, data.memories),
        "Their sources": map(views.memory, data.sources),
        "Derived from them": map(views.memory, data.derivatives),
        "Other mentions": map(views.memory, data.mentions),
        "May be about the subject": map(views.memory, data.near_mentions),
        "Decisions that used them": map(_decision, data.decisions),
    }
    for heading, blocks in sections.items():
        yield from ("", terminal.paint(Styled(heading, "bold")), "")
        yield from list(views.spaced(blocks)) or ["None."]


def _decision(decision: Decision) -> Iterator[str]:
    yield terminal.joined(views.identifier(decision.id), decision.actor)
    yield from terminal.fields([("query", decision.query), ("outcome", decision.outcome)], indent=2)

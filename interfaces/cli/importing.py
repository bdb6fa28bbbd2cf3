"""Verbs that write many memories from files."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import IO, Any
from zoneinfo import ZoneInfo

import click

import mnemolog
from mnemolog.events.errors import Invalid, MnemologError, TooLarge
from mnemolog.integrations.importing import pipeline, plain
from mnemolog.integrations.importing.entries import Options
from mnemolog.integrations.importing.report import COUNTS, Report, total_of
from mnemolog.interfaces.cli import terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.ledger.backends.embedded import FILE_NAME
from mnemolog.ledger.opening import default_folder


def _zone(context: click.Context, option: click.Parameter, name: str | None) -> tzinfo | None:
    if name is None:
        return None
    if name.upper() == "UTC":
        return UTC
    try:
        return datetime.strptime(name, "%z").tzinfo if name.startswith(("+", "-")) else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise click.BadParameter(
            f"{name[:40]!r} is not a time zone, like UTC, Europe/Paris or +02:00"
        ) from None


@verb("import", creates=True)
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--dry-run", is_flag=True, help="Show what it would do, and write nothing.")
@click.option("--format", metavar="NAME", help=f"Insist on one of: {', '.join(sorted(pipeline.FORMATS))}.")
@click.option("--scope", metavar="SCOPE", help="Put everything below this scope.")
@click.option("--mine", is_flag=True, help="Write it as your own word, even from an agent's store.")
@click.option("--agent", metavar="NAME", help="Write it as this agent, which is added if need be.")
@click.option("--transcripts", is_flag=True, help="Also take a store's conversations, as sources.")
@click.option(
    "--dates", "date_order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read 01/02/2026."
)
@click.option(
    "--timezone", metavar="ZONE", callback=_zone, help="For times that name none, like Europe/Paris."
)
@click.option("--encoding", metavar="NAME", help="For text that is not UTF-8, like cp1252.")
@click.option("--keep-unknown", is_flag=True, help="Keep unknown fields of JSON records, as metadata.")
@click.option("--expire-gone", is_flag=True, help="Expire what came from this path and is no longer in it.")
@click.option(
    "--allow-erased-elsewhere", is_flag=True, help="Take what was erased only under another --scope."
)
@click.option("--user", metavar="NAME", help="Whose the memories of a mem0 history are, if no listing says.")
@click.option("--valid-from", metavar="TIME", help="When this version of a document took effect.")
@click.option(
    "--as", "known_as", metavar="PATH", help="Take a document as a new version of the one at this path."
)
def import_files(
    cli: Invocation,
    paths: tuple[str, ...],
    dry_run: bool,
    format: str | None,
    encoding: str | None,
    **options: Any,
) -> None:
    """Import files or agents' stores; again adds what changed.

    A PATH is JSON, JSON Lines, CSV or TSV with the fields of `remember`, an export, or an agent's memory
    folder or listing; - is standard input. It is never changed. One that is wrong anywhere is not written
    at all, and stops the import. What was erased does not return.

    \b
    Examples:
      mnemolog import ~/.hermes --dry-run
      mnemolog import notes.csv --dates dmy --scope clients
      mnemolog import lease.md --format document --valid-from 2026-07-01
      echo '{"text": "Pump 4 feeds tank A"}' | mnemolog import -
    """
    if options["known_as"] and len(paths) > 1:
        raise click.UsageError("--as names one document, so give one PATH")
    reports: list[Report] = []
    for path in paths:
        files_done = 0 if dry_run else len(reports)
        with ExitStack() as held:
            with _blamed_on(path, files_done), terminal.progress(f"Checking {Path(path).name}"):
                source = held.enter_context(pipeline.source_at(_input(path), encoding))
                found = held.enter_context(pipeline.checked(source, Options(**options), format))
            ledger = held.enter_context(_without_starting_one(cli)) if dry_run else cli.ledger
            with (
                _blamed_on(path, files_done, found),
                terminal.progress(f"Importing {Path(path).name}") as progress,
            ):
                report = found.write(ledger, dry_run=dry_run, progress=progress)
        reports.append(report)
        if not (report.skipped or any(getattr(report, name) for name in COUNTS)):
            terminal.note(f"{_name(path)} has no records.")  # Often what a failed export leaves.
        if not cli.settings.json:
            terminal.print_lines(_report(_name(path), report))
    total = total_of(reports)
    cli.show(total, lambda total: terminal.paragraph(f"In all: {_counts(total)}") if len(paths) > 1 else ())


@verb(creates=True)
@click.argument("file")
def remember_many(cli: Invocation, file: str) -> None:
    """Store each record of a JSON Lines file, and list them.

    Each line is an object with the fields of `remember`, and may have a "ref" for later lines to cite.
    Unlike `import`, this does not skip what was stored before. A FILE of - is standard input.

    \b
    Example:
      my-extractor chat.txt | mnemolog remember-many - --json
    """
    with _blamed_on(file), pipeline.source_at(_input(file)) as source:
        records = [record for _, record in plain.json_objects(source)]
    if not records:
        terminal.note(f"{_name(file)} has no records.")
    ledger = cli.ledger
    with _blamed_on(file), terminal.progress("Writing") as progress:
        written = ledger.remember_many(records, progress=progress)
    cli.show(written, views.memories)


@contextmanager
def _without_starting_one(cli: Invocation) -> Iterator["mnemolog.Ledger"]:
    """The ledger or, if its folder has none yet, an empty one that is thrown away."""
    target = cli.settings.ledger or str(default_folder())
    if "://" in target or (Path(target).expanduser() / FILE_NAME).exists():
        yield cli.ledger
    else:
        with tempfile.TemporaryDirectory() as folder, mnemolog.open(folder) as empty:
            yield empty


def _input(path: str) -> Path | IO[bytes]:
    return sys.stdin.buffer if path == "-" else Path(path)


def _name(path: str) -> str:
    return "standard input" if path == "-" else terminal.one_line(path)


@contextmanager
def _blamed_on(path: str, files_done: int = 0, found: pipeline.CheckedImport | None = None) -> Iterator[None]:
    try:
        yield
    except MnemologError as error:
        sentences = [f"{_name(path)}: {error}"]
        if found is not None and found.has_written:
            sentences.append("Part of it was written, and running the import again finishes it")
        elif isinstance(error, Invalid | TooLarge):
            sentences.append("Nothing of it was written")
        if files_done:
            sentences.append(f"The import stopped here, after {views.count(files_done, 'file')}")
        raise type(error)(". ".join(sentences)) from None


def _counts(report: Report) -> str:
    waiting = f" ({report.pending:,} waiting for approval)" if report.pending else ""
    others = {
        "corrected": report.corrected,
        "ended": report.ended,
        "gone but still current": report.gone,
        "left out as erased": report.erased,
        "skipped": sum(skipped.count for skipped in report.skipped),
    }
    counts = f"{report.added:,} added{waiting}, {report.unchanged:,} unchanged"
    counts += "".join(f", {count:,} {what}" for what, count in others.items() if count)
    return f"would be {counts}" if report.dry_run else counts


def _report(name: str, report: Report) -> Iterator[str]:
    yield from terminal.paragraph(f"{name}: {_counts(report)}")
    lines = list(report.notes)
    if report.agents or report.dry_run:
        authors = f", and credited to {', '.join(report.agents[:5])}" if report.agents else ""
        more = f" and {len(report.agents) - 5:,} more" if len(report.agents) > 5 else ""
        lines.insert(0, f"Read as {report.description}{authors}{more}.")
    for skipped in report.skipped:
        places = ", ".join(skipped.places) + (", ..." if skipped.count > len(skipped.places) else "")
        lines.append(f"Skipped {skipped.count:,}, {skipped.reason}: {places}")
    for line in lines:
        yield from terminal.paragraph(line, indent=2)
    if report.first_gone:
        gone = [(each.id, views.shortened(each.text)) for each in report.first_gone]
        yield from ("", *terminal.table(("Gone", "Text"), gone, indent=2))
    if report.preview:
        rows = [
            (each.place, each.kind, each.scope or "", views.shortened(each.text)) for each in report.preview
        ]
        yield from ("", *terminal.table(("Place", "Kind", "Scope", "Text"), rows, indent=2))

"""Verbs that find a decision, trace it to its cause, and write it up."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from mnemolog.interfaces.cli import lineage as trees
from mnemolog.interfaces.cli import terminal, views
from mnemolog.interfaces.cli.decisions import decision_in_full
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.interfaces.cli.terminal import Styled
from mnemolog.ledger.forensics.results import (
    DecisionPage,
    Diagnosis,
    Diff,
    Difference,
    Finding,
    Lineage,
    Step,
    Why,
)
from mnemolog.storage import files


@verb(call="decisions")
def decisions(cli: Invocation, **arguments: Any) -> None:
    """Find decisions, newest first.

    \b
    Examples:
      mnemolog decisions --by deployer --since 2026-08-11 --matching deployed
      mnemolog decisions --metadata '{"ticket": 4711}'
      mnemolog decisions --affected --no-reviewed
    """
    page = cli.ledger.decisions(**arguments)
    cli.show(page, lambda page: views.or_else(_decisions(page), "No decisions."))
    if page.next and not cli.settings.json:
        terminal.note(f"There are more: add --before {page.next}")


@verb(call="review_decision")
def review_decision(cli: Invocation, **arguments: Any) -> None:
    """Mark an affected decision as reviewed.

    A later change to what it was served makes it unreviewed again.

    \b
    Example:
      mnemolog review-decision d_0c4e9b7a31f85d26 --note "Rolled back"
    """
    cli.show(cli.ledger.review_decision(**arguments), decision_in_full)


@verb(call="diagnose")
def diagnose(cli: Invocation, **arguments: Any) -> None:
    """Say where the ledger's part in a decision went wrong.

    It knows that a memory was wrong only once someone has corrected or retracted it.

    \b
    Examples:
      mnemolog diagnose d_0c4e9b7a31f85d26
      mnemolog diagnose d_0c4e9b7a31f85d26 --expected ID
    """
    cli.show(cli.ledger.diagnose(**arguments), _diagnosis)


@verb(call="why")
def why(cli: Invocation, **arguments: Any) -> None:
    """Walk a memory back to its root sources.

    \b
    Example:
      mnemolog why ID
    """
    cli.show(cli.ledger.why(**arguments), _why)


@verb(call="lineage")
def lineage(cli: Invocation, **arguments: Any) -> None:
    """List the graph around a memory or a decision.

    Sources come first. With --json it has nodes and edges, to draw.

    \b
    Example:
      mnemolog lineage ID --limit 200 --json
    """
    cli.show(cli.ledger.lineage(**arguments), _lineage)


@verb(call="diff")
def diff(cli: Invocation, **arguments: Any) -> None:
    """Compare what the ledger knew at two moments.

    START and END are positions or times. END is by default now.

    \b
    Examples:
      mnemolog diff 120 180
      mnemolog diff 2026-08-11 --scope release
    """
    found = cli.ledger.diff(**arguments)
    cli.show(found, lambda found: views.or_else(_diff(found), "No differences."))
    if found.next and not cli.settings.json:
        terminal.note(f"There are {found.total:,} in all: add --after {found.next}")


@verb(call="report")
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write it to this file."
)
def report(cli: Invocation, output: Path | None, **arguments: Any) -> None:
    """Write a decision up as one HTML page.

    The page has no script and loads nothing. It is a copy, which a later erasure does not reach.

    \b
    Example:
      mnemolog report d_0c4e9b7a31f85d26 --output incident.html
    """
    made = cli.ledger.report(**arguments)
    if output and output.exists() and not output.is_file():  # A pipe or a device cannot be replaced.
        output.write_bytes(made.html.encode())
    elif output:
        with files.exporting(output) as draft:
            draft.write(made.html.encode())
    if cli.settings.json:
        terminal.print_json(made)
    elif output:
        terminal.note(f"Wrote {output}")
    else:
        click.echo(made.html.encode(), nl=False)


def _decisions(page: DecisionPage) -> Iterator[str]:
    rows: terminal.Rows = (
        [views.identifier(d.id), views.decision_state(d), views.moment(d.opened_at) or "", trees.summary(d)]
        for d in page.decisions
    )
    return terminal.table(["ID", "STATE", "OPENED", "OUTCOME"], rows)


def _diagnosis(diagnosis: Diagnosis) -> Iterator[str]:
    yield from terminal.paragraph(Styled(diagnosis.summary, "bold" if diagnosis.faults else ""))
    for finding in diagnosis.findings:
        yield from _finding(finding, Styled(views.in_words(finding.fault), "red"))
    if diagnosis.leads:
        yield from ("", "Leads, which nothing recorded confirms:")
    for lead in diagnosis.leads:
        yield from _finding(lead, Styled(f"possibly {views.in_words(lead.fault)}", "yellow"))


def _finding(finding: Finding, fault: Styled) -> Iterator[str]:
    memory, new = finding.memory, finding.replacement
    yield ""
    yield terminal.joined(fault, views.identifier(memory.id), views.status(memory.status))
    yield from terminal.fields(
        [
            ("text", views.excerpt(memory)),
            ("written", views.authorship(memory)),
            ("source", memory.source),
            ("why", finding.explanation),
            ("path", " > ".join(finding.path) if len(finding.path) > 1 else None),
            ("now", f"{new.id}  {views.excerpt(new).text}" if new else None),
        ],
        indent=2,
    )


def _why(why: Why) -> Iterator[str]:
    roots = set(why.roots)
    yield from views.spaced(_step(step, step.memory.id in roots) for step in why.steps)
    if why.truncated:
        yield from ("", "Farther sources are left out: raise --limit.")


def _step(step: Step, is_root: bool) -> Iterator[str]:
    memory = step.memory
    mark = Styled("possible source", "yellow") if step.possible else Styled("root" if is_root else "", "bold")
    yield f"{views.headline(memory)}  {terminal.paint(mark)}".rstrip()
    yield from terminal.paragraph(views.excerpt(memory), indent=2)
    history = (
        f"{views.moment(change.at)}  {change.summary}"
        + (f": {views.shortened(change.reason)}" if change.reason else "")
        for change in step.changes
    )
    yield from terminal.fields(
        [
            ("source", memory.source),
            ("standing", None if memory.text is None else views.standing(memory)),
            ("cites", " ".join(step.sources)),
            ("may draw on", " ".join(step.possible_sources)),
            *(("" if number else "history", line) for number, line in enumerate(history)),
        ],
        indent=2,
    )


def _lineage(graph: Lineage) -> Iterator[str]:
    sources: dict[str, list[str]] = {node.id: [] for node in graph.nodes}
    for edge in graph.edges:
        sources[edge.target].append(f"{edge.source} ({views.in_words(edge.type)})")
    for node in sorted(graph.nodes, key=lambda node: (node.depth, node.position)):
        kind = Styled(f"{node.kind or node.type}{', possibly linked' if node.possible else ''}", "dim")
        yield terminal.joined(views.identifier(node.id), views.status(node.status), kind)
        text = "[erased]" if node.label is None else views.shortened(node.label)
        yield from terminal.fields([("text", text), ("from", ", ".join(sources[node.id]))], indent=2)
    if graph.truncated:
        yield from ("", "Farther nodes are left out: raise --limit.")


def _diff(diff: Diff) -> Iterator[str]:
    return terminal.table([], (row for difference in diff.differences for row in _difference(difference)))


def _difference(difference: Difference) -> Iterator[list[terminal.Cell]]:
    memory, old = difference.memory, difference.replaces
    if old:
        yield [Styled("-", "red"), views.identifier(old.id), views.status(old.status), views.excerpt(old)]
    if difference.was:
        sign, status = Styled("~", "yellow"), Styled(f"{difference.was} > {memory.status}")
    else:
        sign, status = Styled("+", "green"), views.status(memory.status)
    yield [sign, views.identifier(memory.id), status, views.excerpt(memory)]

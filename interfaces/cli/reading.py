"""Verbs that read memories."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import click

from mnemolog.interfaces.cli import lineage, terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.ledger.memories.results import Memory

_NO_HITS = "Nothing matches."


@verb()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
def show(cli: Invocation, ids: tuple[str, ...]) -> None:
    """Show a memory in full, whatever its status.

    With several ids, --json prints an array.

    \b
    Example:
      mnemolog show m_5f1d7c0a92be4e63
    """
    if len(ids) == 1:
        cli.show(cli.ledger.get(ids[0]), views.memory)
    else:
        cli.show(cli.ledger.get_many(ids), lambda found: views.spaced(map(views.memory, found)))


@verb(call="recall")
def recall(cli: Invocation, **arguments: Any) -> None:
    """Search what holds now, best match first.

    \b
    Example:
      mnemolog recall "notice period" --scope clients/harbor-lane --limit 3
    """
    hits = cli.ledger.recall(**arguments)
    cli.show(hits, _explained if arguments.get("explain") else lambda hits: views.memories(hits, _NO_HITS))


@verb("list", call="memories")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="The most to show.")
def list_memories(cli: Invocation, limit: int | None, **arguments: Any) -> None:
    """List what holds now, or held at another time.

    \b
    Examples:
      mnemolog list --scope clients/harbor-lane
      mnemolog list --status needs_review --status needs_confirmation
      mnemolog list --valid-at 2026-07-01 --as-of 2026-10-01 --json
    """
    nothing = f"No such memories in the space {cli.ledger.space!r}."
    cli.show(islice(cli.ledger.memories(**arguments), limit), lambda found: views.memories(found, nothing))


@verb(call="history")
def history(cli: Invocation, **arguments: Any) -> None:
    """List every version of a memory, oldest first.

    \b
    Example:
      mnemolog history m_5f1d7c0a92be4e63
    """
    cli.show(cli.ledger.history(**arguments), lambda versions: views.spaced(map(_version, versions)))


@verb(call="impact")
def impact(cli: Invocation, **arguments: Any) -> None:
    """Draw the memories and decisions that rest on a memory.

    This is what correcting it would flag, so it previews a correction.

    \b
    Examples:
      mnemolog impact m_5f1d7c0a92be4e63
      mnemolog impact m_5f1d7c0a92be4e63 --csv > affected.csv
    """
    found = cli.ledger.impact(**arguments)
    if found.csv is not None and not cli.settings.json:
        click.echo(found.csv.encode("utf-8-sig"), nl=False)
    else:
        cli.show(found, lambda impact: lineage.of_impact(cli.ledger, impact))


def _version(memory: Memory) -> Iterator[str]:
    yield views.headline(memory)
    yield from terminal.paragraph(views.excerpt(memory), indent=2)
    yield from terminal.fields(
        [
            ("written", views.authorship(memory)),
            ("source", memory.source),
            ("valid from", views.moment(memory.valid_from)),
            ("reason", memory.reason),
        ],
        indent=2,
    )


def _explained(hits: list[Memory]) -> Iterator[str]:
    return views.or_else(views.spaced(map(_hit, hits)), _NO_HITS)


def _hit(memory: Memory) -> Iterator[str]:
    yield views.headline(memory)
    yield from terminal.paragraph(views.excerpt(memory), indent=2)
    if why := memory.explanation:
        parts = {"keywords": why.keywords, "meaning": why.meaning, "conversation": why.conversation}
        added = " + ".join(f"{name} {part:.2f}" for name, part in parts.items() if part)
        boosts = "".join(f" x {name} {factor:.2f}" for name, factor in why.boosts.items())
        pairs = [("score", f"{why.score:.2f} = ({added}){boosts}"), ("terms", " ".join(why.terms))]
        yield from terminal.fields(pairs, indent=2)

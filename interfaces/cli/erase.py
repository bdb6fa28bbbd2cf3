"""`mnemolog erase`: the one verb that cannot be undone, so it shows its reach and asks."""

import sys
from collections.abc import Iterator
from typing import Any

import click

from mnemolog.interfaces.cli import terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.interfaces.cli.terminal import Styled
from mnemolog.results import Erasure

# How many of each list are shown. `--json` has them all.
_SHOWN = 20


@verb(call="erase")
@click.argument("named", nargs=-1, metavar="[ID]...")
@click.option("--yes", "-y", is_flag=True, help="Do not ask. Needed where there is no terminal.")
def erase(cli: Invocation, named: tuple[str, ...], yes: bool, **arguments: Any) -> None:
    """Erase memories for good, with all that derives from them.

    It takes what matches every selector given. It shows that first, and asks. Decisions that saw any of
    it lose their query and outcome. An agent's call retracts what it may, and asks a person.

    \b
    Examples:
      mnemolog erase m_5f1d7c0a92be4e63
      mnemolog erase --subject "Dana Reyes" --dry-run
      mnemolog erase --matching "sk-live-" --scope support --yes --json
    """
    if named:
        arguments["ids"] = [*named, *arguments.get("ids", ())]
    is_dry_run = arguments.pop("dry_run", False)
    if is_dry_run or not yes:
        preview = cli.ledger.erase(**arguments, dry_run=True)
        if is_dry_run:
            cli.show(preview, lambda preview: _preview(cli, preview))
            return
        _ask(cli, preview)
    ledger = cli.ledger
    with terminal.progress("Erasing"):
        erasure = ledger.erase(**arguments)
    cli.show(erasure, erased)


def _ask(cli: Invocation, preview: Erasure) -> None:
    if not sys.stdin.isatty():
        raise click.ClickException(
            f"this would erase {_reach(preview)}, and there is no terminal to ask at:"
            " add --yes to erase, or --dry-run to see them"
        )
    if not terminal.confirmed(_preview(cli, preview), "Erase for good?"):
        raise click.ClickException("nothing was erased")


def _reach(erasure: Erasure) -> str:
    memories = views.memories_count(len(erasure.memories))
    if not erasure.decisions:
        return memories
    return f"{memories}, and the query and outcome of {views.count(len(erasure.decisions), 'decision')}"


def _preview(cli: Invocation, preview: Erasure) -> Iterator[str]:
    if preview.memories:
        yield from views.memories(cli.ledger.get_many(preview.memories[:_SHOWN]))
        unlisted = len(preview.memories) - _SHOWN
        yield from (f"and {unlisted:,} more", "") if unlisted > 0 else ("",)
    yield from terminal.paragraph(Styled(f"This would erase {_reach(preview)}.", "bold"))
    yield from _left_behind(preview)


def erased(erasure: Erasure) -> Iterator[str]:
    if erasure.complete:
        state = Styled("complete", "green")
    else:
        state = (
            Styled("waits for a person", "magenta") if erasure.proposals else Styled("incomplete", "yellow")
        )
    yield f"{terminal.paint(views.identifier(erasure.id or ''))}  {terminal.paint(state)}"
    if erasure.memories or erasure.decisions:
        yield from terminal.paragraph(f"Erased {_reach(erasure)}.", indent=2)
    elif erasure.complete:
        yield from terminal.paragraph("Nothing matched, so nothing was erased.", indent=2)
    if erasure.proposals:
        yield from terminal.paragraph(f"To erase: mnemolog approve {' '.join(erasure.proposals)}", indent=2)
    yield from _left_behind(erasure)


def _left_behind(erasure: Erasure) -> Iterator[str]:
    lists = {
        "refused by the holds": erasure.held_by,
        "kept, but may repeat it": erasure.possible,
        "kept, but name the subject": erasure.mentions,
        "decisions kept whole": erasure.kept_decisions,
        "sources that survive": erasure.surviving_sources,
    }
    unfinished = [("unfinished", why) for why in erasure.unfinished]
    return terminal.fields([*unfinished, *((name, _some(ids)) for name, ids in lists.items())], indent=2)


def _some(ids: list[str]) -> str:
    return " ".join(ids[:_SHOWN]) + (f" and {len(ids) - _SHOWN:,} more" if len(ids) > _SHOWN else "")

"""`mnemolog erase`: the one verb that cannot be undone, so it shows its reach and asks."""

from typing import Any

import click

from mnemolog.interfaces.cli import erasure_views, terminal
from mnemolog.interfaces.cli.invocation import Invocation, verb


@verb(call="erase")
@click.argument("named", nargs=-1, metavar="[ID]...")
@erasure_views.yes_option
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
            cli.show(preview, lambda preview: erasure_views.preview(cli, preview))
            return
        erasure_views.ask(erasure_views.reach(preview), erasure_views.preview(cli, preview))
    ledger = cli.ledger
    with terminal.progress("Erasing"):
        erasure = ledger.erase(**arguments)
    cli.show(erasure, erasure_views.erased)

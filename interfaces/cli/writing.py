"""Verbs that write memories, and end them."""

from typing import Any

from mnemolog.interfaces.cli import lineage, terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb


@verb(call="remember", creates=True)
def remember(cli: Invocation, **arguments: Any) -> None:
    """Store a memory.

    A TEXT of - is read from standard input.

    \b
    Examples:
      mnemolog remember "Release tests passed" --scope release --source ci:run-990
      mnemolog remember "Ship on Friday" --kind inference --derived-from ID
      mnemolog remember - --kind source < contract.txt
    """
    cli.show(cli.ledger.remember(**arguments), views.written)


@verb(call="correct")
def correct(cli: Invocation, **arguments: Any) -> None:
    """Replace a memory, and flag all that derives from it.

    With --valid-from the old value holds until then; without, it was always wrong. Other fields carry
    over, except checks, a quote and the kind `evidence`. A TEXT of - is read from standard input.

    \b
    Examples:
      mnemolog correct ID "Three tests failed" --kind evidence --source ci:991
      mnemolog correct ID "Notice is 60 days" --valid-from 2026-08-14
      mnemolog correct ID "Three tests failed" --dry-run
    """
    if not arguments.get("dry_run"):
        cli.show(cli.ledger.correct(**arguments), views.written)
        return
    supposed, impact = cli.ledger.correct(**arguments), cli.ledger.impact(arguments["id"])
    if cli.settings.json:
        terminal.print_json(impact.model_dump(mode="json") | {"correction": supposed.model_dump(mode="json")})
    else:
        terminal.print_lines(lineage.of_correction(cli.ledger, impact, supposed))
        terminal.note("A dry run: nothing was corrected.")


@verb(call="retract")
def retract(cli: Invocation, **arguments: Any) -> None:
    """Say that a memory was wrong, with nothing to replace it.

    It stays in history, and what derives from it needs review. To remove its text, use `erase`.

    \b
    Example:
      mnemolog retract ID --reason "That was another customer"
    """
    cli.show(cli.ledger.retract(**arguments), views.written)


@verb(call="expire")
def expire(cli: Invocation, **arguments: Any) -> None:
    """Say that a memory was right, and has now ended.

    \b
    Example:
      mnemolog expire ID --reason "The trial is over"
    """
    cli.show(cli.ledger.expire(**arguments), views.written)


@verb(call="signal")
def signal(cli: Invocation, **arguments: Any) -> None:
    """Say that an end condition has come true.

    Lists what that ended. An agent's signal on a person's instruction waits for approval.

    \b
    Example:
      mnemolog signal recovered --scope support
    """
    cli.show(cli.ledger.signal(**arguments), lambda ended: views.memories(ended, "That ended nothing."))


@verb(call="source_changed")
def source_changed(cli: Invocation, **arguments: Any) -> None:
    """Flag all that cites an outside source which has changed.

    \b
    Example:
      mnemolog source-changed contracts/harbor-lane.pdf --reason "Amended"
    """
    flagged = cli.ledger.source_changed(**arguments)
    cli.show(flagged, lambda flagged: views.memories(flagged, "That flagged nothing."))

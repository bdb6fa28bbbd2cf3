"""Verbs that say how long text is kept."""

from collections.abc import Iterator
from typing import Any

from mnemolog.interfaces.cli import erasure_views, terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.ledger.privacy.results import Retention


@verb(call="retention")
def retention(cli: Invocation) -> None:
    """Show the retention rules, and what they would erase now.

    \b
    Example:
      mnemolog retention
    """
    cli.show(cli.ledger.retention(), lambda found: _rules_and_preview(cli, found))


@verb(call="set_retention")
def set_retention(cli: Invocation, **arguments: Any) -> None:
    """Erase a kind of memory once it is DAYS old.

    The kind `decision` is the query and outcome of decisions. The nearest scope's rule applies. This shows
    what is overdue and erases nothing: the timer does that in an hour, or `apply-retention` now.

    \b
    Examples:
      mnemolog set-retention source 7 --scope support --derived review --dry-run
      mnemolog set-retention decision 90
    """
    result = cli.ledger.set_retention(**arguments)
    if arguments.get("dry_run"):
        cli.show(result, lambda result: _preview(cli, result))
        return
    cli.show(result, lambda result: _rules_and_preview(cli, result))
    if not cli.settings.json and (result.erasure.memories or result.erasure.decisions):
        terminal.note("The timer erases these in an hour, unless `mnemolog remove-retention` comes first.")


@verb(call="remove_retention")
def remove_retention(cli: Invocation, **arguments: Any) -> None:
    """Remove a scope's own retention rule for a kind.

    \b
    Example:
      mnemolog remove-retention source --scope support
    """
    cli.show(cli.ledger.remove_retention(**arguments), lambda left: _rules_and_preview(cli, left))


@verb(call="apply_retention")
@erasure_views.yes_option
def apply_retention(cli: Invocation, yes: bool, **arguments: Any) -> None:
    """Erase what is overdue now, ahead of the hourly timer.

    \b
    Example:
      mnemolog apply-retention --yes
    """
    ledger = cli.existing_ledger
    if not yes:
        planned = ledger.retention()
        erasure_views.ask(erasure_views.reach(planned.erasure), _preview(cli, planned))
    with terminal.progress("Erasing"):
        applied = ledger.apply_retention(**arguments)
    cli.show(applied, _applied)


def _rules_and_preview(cli: Invocation, found: Retention) -> Iterator[str]:
    if not found.rules:
        terminal.note("No retention rules: all text is kept.")
        return
    rows = ([rule.kind, f"{rule.days:g}", rule.derived, rule.scope or "(everything)"] for rule in found.rules)
    yield from terminal.table(["KIND", "DAYS", "DERIVED", "SCOPE"], rows)
    yield ""
    yield from _preview(cli, found)


def _preview(cli: Invocation, found: Retention) -> Iterator[str]:
    # Holds are listed below, and retention has no option that takes possible copies.
    yield from erasure_views.preview(cli, found.erasure.model_copy(update={"held_by": [], "possible": []}))
    yield from _spared(found)


def _applied(applied: Retention) -> Iterator[str]:
    yield from erasure_views.erased(applied.erasure) if applied.erasure.id else ["Nothing was erased."]
    yield from _spared(applied)


def _spared(found: Retention) -> Iterator[str]:
    if found.flagged:
        flagged = views.count(len(found.flagged), "derivative")
        yield from terminal.paragraph(f"For review: {flagged}, {erasure_views.some(found.flagged)}", indent=2)
    for hold, ids in found.held.items():
        yield from terminal.paragraph(f"Kept by the legal hold {hold}: {erasure_views.some(ids)}", indent=2)

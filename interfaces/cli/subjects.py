"""Verbs about the people whom memories concern: their names, and legal holds."""

from collections.abc import Iterator
from typing import Any

import click

from mnemolog.interfaces.cli import erasure_views, terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.ledger.privacy.results import Hold, KnownSubject, LoggedExport, Subject


@verb(call="subjects")
def subjects(cli: Invocation, **arguments: Any) -> None:
    """List whom the ledger knows, or search for a name.

    \b
    Examples:
      mnemolog subjects
      mnemolog subjects reyes
    """
    cli.show(cli.existing_ledger.subjects(**arguments), _subjects)


@verb(call="subject_exports")
def subject_exports(cli: Invocation, **arguments: Any) -> None:
    """List who exported a subject's data, and when.

    \b
    Example:
      mnemolog subject-exports --limit 100
    """
    cli.show(cli.existing_ledger.subject_exports(**arguments), _exports)


@verb(call="lift_suppression")
def lift_suppression(cli: Invocation, **arguments: Any) -> None:
    """Let agents write about an erased subject again.

    \b
    Example:
      mnemolog lift-suppression "Dana Reyes"
    """
    lifted = cli.existing_ledger.lift_suppression(**arguments)
    cli.show(lifted, lambda lifted: terminal.paragraph(f"{lifted.subject} is no longer suppressed."))


@verb(call="aliases")
def aliases(cli: Invocation, **arguments: Any) -> None:
    """Show a subject's names, given any one of them.

    \b
    Example:
      mnemolog aliases dana@example.com
    """
    cli.show(cli.existing_ledger.aliases(**arguments), subject_names)


@verb(call="set_aliases", omit=["aliases"])
@click.argument("aliases", nargs=-1, metavar="[ALIAS]...")
def set_aliases(cli: Invocation, **arguments: Any) -> None:
    """Give a subject's other names, in place of any it had.

    Filters, holds, exports and erasures by any of them then cover them all.

    \b
    Example:
      mnemolog set-aliases "Dana Reyes" dana@example.com @dana
    """
    cli.show(cli.existing_ledger.set_aliases(**arguments), subject_names)


@verb(call="erase_actor_name")
@erasure_views.yes_option
def erase_actor_name(cli: Invocation, yes: bool, **arguments: Any) -> None:
    """Erase an actor's name for good.

    Its id stays, with its grants, its token and all that it wrote.

    \b
    Example:
      mnemolog erase-actor-name dana --yes
    """
    ledger = cli.existing_ledger
    if not yes:
        name = f"the name {arguments['name']!r}"
        erasure_views.ask(name, terminal.paragraph(f"This would erase {name}."))
    cli.show(ledger.erase_actor_name(**arguments), erasure_views.erased)


@verb(call="holds")
def holds(cli: Invocation) -> None:
    """List the legal holds in force.

    \b
    Example:
      mnemolog holds
    """
    cli.show(cli.existing_ledger.holds(), _holds)


@verb(call="place_hold")
def place_hold(cli: Invocation, **arguments: Any) -> None:
    """Keep what matches from erasure and retention.

    It covers what matches every selector given, now or later, until it is lifted.

    \b
    Example:
      mnemolog place-hold "Dispute 41" --scope contracts/harbor-lane
    """
    cli.show(cli.existing_ledger.place_hold(**arguments), _hold)


@verb(call="lift_hold")
def lift_hold(cli: Invocation, **arguments: Any) -> None:
    """Lift a legal hold, and list those that remain.

    \b
    Example:
      mnemolog lift-hold h_5f1d7c0a92be4e63
    """
    cli.show(cli.ledger.lift_hold(**arguments), _holds)


def subject_names(subject: Subject) -> Iterator[str]:
    return terminal.fields([("subject", subject.subject), *(("alias", alias) for alias in subject.aliases)])


def _subjects(found: list[KnownSubject]) -> Iterator[str]:
    some = erasure_views.some
    rows: terminal.Rows = (
        [each.subject, f"{each.memories:,}", some(each.aliases, ", "), some([s or "/" for s in each.scopes])]
        for each in found
    )
    return views.or_else(terminal.table(["SUBJECT", "MEMORIES", "ALIASES", "SCOPES"], rows), "No subjects.")


def _exports(found: list[LoggedExport]) -> Iterator[str]:
    rows: terminal.Rows = (
        [
            str(each.position),
            views.moment(each.exported_at) or "",
            each.actor,
            each.subject or "(not known now)",
        ]
        for each in found
    )
    return views.or_else(terminal.table(["POSITION", "AT", "BY", "SUBJECT"], rows), "No subject exports.")


def _holds(found: list[Hold]) -> Iterator[str]:
    return views.or_else(views.spaced(map(_hold, found)), "No legal holds.")


def _hold(hold: Hold) -> Iterator[str]:
    yield terminal.joined(views.identifier(hold.id), f"by {hold.placed_by}, {views.moment(hold.placed_at)}")
    selectors = {name: getattr(hold, name) for name in ("subject", "source", "scope", "tag", "session")}
    selectors["ids"] = " ".join(hold.ids)
    # A hold that was restored from an old log can have lost its words.
    covers = "everything" if hold.reason and not any(selectors.values()) else None
    yield from terminal.fields([("reason", hold.reason), ("covers", covers), *selectors.items()], indent=2)

"""Verbs that follow erasures to completion, and the consumers of the feed that they wait for."""

from collections.abc import Iterator
from typing import Any

from mnemolog.interfaces.cli import erasure_views, terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.ledger.feed.results import Consumer
from mnemolog.ledger.privacy.results import Erasure


@verb(call="erasure")
def erasure(cli: Invocation, **arguments: Any) -> None:
    """Show whether an erasure is complete, and if not, why.

    \b
    Example:
      mnemolog erasure x_5f1d7c0a92be4e63
    """
    cli.show(cli.existing_ledger.erasure(**arguments), erasure_views.erased)


@verb(call="erasures")
def erasures(cli: Invocation, **arguments: Any) -> None:
    """List the latest erasures, retention's included.

    \b
    Example:
      mnemolog erasures --limit 100
    """
    cli.show(cli.existing_ledger.erasures(**arguments), _erasures)


@verb(call="clear_sessions")
def clear_sessions(cli: Invocation, **arguments: Any) -> None:
    """Mark an erasure's host sessions as dealt with.

    Until then the erasure lists them, since their transcripts have a copy.

    \b
    Example:
      mnemolog clear-sessions x_5f1d7c0a92be4e63
    """
    cli.show(cli.existing_ledger.clear_sessions(**arguments), erasure_views.erased)


@verb(call="consumers")
def consumers(cli: Invocation) -> None:
    """List the feed's consumers, and the erasures that wait for each.

    \b
    Example:
      mnemolog consumers
    """
    cli.show(cli.ledger.consumers(), _consumers)


@verb(call="add_consumer")
def add_consumer(cli: Invocation, **arguments: Any) -> None:
    """Register a system that copies from the feed.

    Later erasures are complete only once it acknowledges them.

    \b
    Example:
      mnemolog add-consumer warehouse
    """
    cli.show(cli.ledger.add_consumer(**arguments), lambda added: _consumers([added]))


@verb(call="acknowledge")
def acknowledge(cli: Invocation, through: str, **arguments: Any) -> None:
    """Say that a consumer has applied erasures.

    THROUGH is an erasure's id or a position, and covers every erasure up to it. A later pass that took
    more has an id of its own, which `consumers` lists.

    \b
    Examples:
      mnemolog acknowledge warehouse x_5f1d7c0a92be4e63
      mnemolog acknowledge warehouse 1207
    """
    is_position = through.isascii() and through.isdigit() and len(through) < 20
    consumer = cli.ledger.acknowledge(through=int(through) if is_position else through, **arguments)
    cli.show(consumer, lambda consumer: _consumers([consumer]))


@verb(call="remove_consumer")
def remove_consumer(cli: Invocation, **arguments: Any) -> None:
    """Stop waiting for a consumer, and list those that remain.

    \b
    Example:
      mnemolog remove-consumer warehouse
    """
    cli.show(cli.ledger.remove_consumer(**arguments), _consumers)


def _erasures(found: list[Erasure]) -> Iterator[str]:
    rows: terminal.Rows = (
        [
            views.identifier(each.id or ""),
            str(each.position or ""),
            erasure_views.state(each),
            each.case or "",
            "; ".join(["an actor's name" if each.actors else erasure_views.reach(each), *each.unfinished]),
        ]
        for each in found
    )
    return views.or_else(terminal.table(["ID", "POSITION", "STATE", "CASE", "ERASED"], rows), "No erasures.")


def _consumers(found: list[Consumer]) -> Iterator[str]:
    rows: terminal.Rows = (
        [each.name, each.actor, str(each.through), erasure_views.some(each.unacknowledged) or "nothing"]
        for each in found
    )
    headings = ["NAME", "ACTOR", "THROUGH", "TO ACKNOWLEDGE"]
    return views.or_else(terminal.table(headings, rows), "No consumers.")

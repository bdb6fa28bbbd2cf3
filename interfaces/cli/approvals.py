"""Verbs that list what waits for a person, and answer it."""

from collections.abc import Iterator
from typing import Any

import click

from mnemolog.interfaces.cli import erasure_views, terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.interfaces.cli.parameters import TextOrStdin
from mnemolog.interfaces.cli.terminal import Styled
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.privacy.results import Erasure
from mnemolog.ledger.review.results import Answer, Pending, Waiting

_DIFF_STYLES = {"-": "red", "+": "green"}
_UNITS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}


@verb(call="pending")
def pending(cli: Invocation, **arguments: Any) -> None:
    """List what waits for a person, with its age and a diff.

    \b
    Example:
      mnemolog pending --scope policy
    """
    cli.show(cli.ledger.pending(**arguments), lambda page: views.or_else(_pending(page), "Nothing waits."))


@verb(call="approve", omit=["shown", "dry_run", "id", "text"])
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@click.option(
    "--edit", "--text", "text", type=TextOrStdin(), help="Approve one memory in these words instead."
)
def approve(cli: Invocation, ids: tuple[str, ...], text: str | None, **arguments: Any) -> None:
    """Accept what waits, as it is or in other words.

    With several ids, one failure does not stop the rest, and --json prints an answer for each.

    \b
    Examples:
      mnemolog approve ID ID ID
      mnemolog approve ID --edit "The refund cap is 500"
    """
    if len(ids) == 1:
        cli.show(cli.ledger.approve(ids[0], text=text, **arguments), _answered)
    elif text is not None:
        raise click.UsageError("--edit takes one id")
    else:
        _report(cli, cli.ledger.answer(approve=ids, **arguments))


@verb(call="reject", omit=["id"])
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
def reject(cli: Invocation, ids: tuple[str, ...], **arguments: Any) -> None:
    """Turn down what waits.

    With several ids, one failure does not stop the rest, and --json prints an answer for each.

    \b
    Example:
      mnemolog reject ID --reason "Finance sets the cap"
    """
    if len(ids) == 1:
        cli.show(cli.ledger.reject(ids[0], **arguments), _answered)
    else:
        _report(cli, cli.ledger.answer(reject=ids, **arguments))


@verb(call="answer")
def answer(cli: Invocation, **arguments: Any) -> None:
    """Approve some and reject others, in one go.

    \b
    Example:
      mnemolog answer --approve ID --approve ID --reject ID
    """
    _report(cli, cli.ledger.answer(**arguments))


def _report(cli: Invocation, answers: list[Answer]) -> None:
    rows: terminal.Rows = (
        [views.identifier(each.id), Styled(each.result, "red" if each.error else ""), each.message or ""]
        for each in answers
    )
    cli.show(answers, lambda _: terminal.table([], rows))
    if failed := sum(each.result == "failed" for each in answers):
        raise click.ClickException(f"{failed:,} of {len(answers):,} could not be answered")


def _answered(result: Memory | Erasure) -> Iterator[str]:
    return erasure_views.erased(result) if isinstance(result, Erasure) else views.written(result)


def _pending(page: Pending) -> Iterator[str]:
    yield from views.spaced(map(_waiting, page.items))
    if page.items:
        more = "" if page.next is None else f" For the next page: --after {page.next}"
        yield from ("", f"{page.total:,} waiting. Answer with `approve ID` or `reject ID`.{more}")


def _waiting(item: Waiting) -> Iterator[str]:
    lead = terminal.joined(views.identifier(item.id), Styled(item.action, "magenta"), "")
    yield from terminal.hanging(lead, f"by {item.actor}, {_age(item.age_seconds)} ago")
    unlisted = item.target_count - len(item.targets)
    targets = " ".join(target.id for target in item.targets) + (f" and {unlisted:,} more" if unlisted else "")
    stale = Styled("its target has changed, so it can only be rejected", "yellow")
    yield from terminal.fields(
        [
            ("why", views.in_words(item.why)),
            ("scope", item.memory.scope if item.memory else None),
            ("acts on", targets),
            ("reason", item.reason),
            ("conflict", stale if item.target_changed else None),
        ],
        indent=2,
    )
    for line in filter(None, item.diff.split("\n")):
        yield from terminal.hanging("  ", Styled(line, _DIFF_STYLES.get(line[0], "")), under="    ")


def _age(seconds: float) -> str:
    unit = next((unit for unit, length in _UNITS.items() if seconds >= length), "second")
    return views.count(max(0, int(seconds // _UNITS[unit])), unit)

"""Verbs that go through what is flagged, vouch for memories, and merge them."""

from collections.abc import Iterator
from typing import Any

from mnemolog.interfaces.cli import terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.ledger.review.results import Flagged, Merge, ReviewGroup, ReviewQueue


@verb(call="review_queue")
def review_queue(cli: Invocation, **arguments: Any) -> None:
    """List what is flagged, by cause, most used first.

    \b
    Examples:
      mnemolog review-queue --scope release
      mnemolog review-queue --actor planner --mine --json
    """
    queue = cli.ledger.review_queue(**arguments)
    cli.show(queue, lambda queue: views.or_else(_queue(queue), "Nothing is flagged."))


@verb(call="confirm")
def confirm(cli: Invocation, **arguments: Any) -> None:
    """Say that a flagged memory still holds.

    It then rests on the current versions of its sources, and what was flagged only through it is released.

    \b
    Example:
      mnemolog confirm ID --review-after 2027-06-01
    """
    cli.show(cli.ledger.confirm(**arguments), views.written)


@verb(call="reinstate")
def reinstate(cli: Invocation, **arguments: Any) -> None:
    """Undo what a stream processor found about a memory.

    It is served as before, and so is what rests on it. That pair of memories is not judged again.

    \b
    Example:
      mnemolog reinstate ID --reason "She has two addresses"
    """
    cli.show(cli.ledger.reinstate(**arguments), views.written)


@verb(call="attest")
def attest(cli: Invocation, **arguments: Any) -> None:
    """Record that a memory was checked, and against what.

    \b
    Example:
      mnemolog attest ID "the log of CI run 991"
    """
    cli.show(cli.ledger.attest(**arguments), views.memory)


@verb(call="release")
def release(cli: Invocation, **arguments: Any) -> None:
    """Show a derivative to those who cannot read its sources.

    \b
    Example:
      mnemolog release ID --reason "It gives no figures"
    """
    cli.show(cli.ledger.release(**arguments), views.written)


@verb(call="merge")
def merge(cli: Invocation, **arguments: Any) -> None:
    """Replace several memories with one, and say what is lost.

    \b
    Example:
      mnemolog merge ID ID "Dana prefers email, in the morning" --dry-run
    """
    cli.show(cli.ledger.merge(**arguments), _merge)


def _queue(queue: ReviewQueue) -> Iterator[str]:
    yield from views.spaced(map(_group, queue.groups))
    if queue.groups:
        flagged = (
            f"{views.memories_count(queue.total)} flagged, by {views.count(queue.total_groups, 'cause')}"
        )
        yield from ("", f"{flagged}. Answer with `confirm`, `correct` or `retract`.")
    if any(group.status == "active" for group in queue.groups):
        yield "For one that may be outdated: `approve` if it is, and `reinstate` if it is not."


def _group(group: ReviewGroup) -> Iterator[str]:
    size = f"{views.memories_count(group.count)}, {views.count(group.uses, 'use')}"
    lead = terminal.paint(views.status(group.status)) + "  "
    yield from terminal.hanging(lead, f"{views.in_words(group.cause)}: {size}")
    changes = {"origin": group.origin, "now": group.replacement}
    pairs = [(name, f"{m.id}  {views.excerpt(m).text}") for name, m in changes.items() if m]
    yield from terminal.fields([*pairs, ("source", group.source)], indent=2)
    yield from terminal.table([], map(_flagged, group.items), indent=2)
    if unlisted := group.count - sum(1 + len(item.repeats) for item in group.items):
        yield f"  and {unlisted:,} more"


def _flagged(item: Flagged) -> list[terminal.Cell]:
    repeats = f" (and {views.count(len(item.repeats), 'repeat')})" if item.repeats else ""
    text = views.excerpt(item.memory).text + repeats
    return [views.identifier(item.memory.id), views.count(item.uses, "use"), text]


def _merge(merge: Merge) -> Iterator[str]:
    if merge.memory:
        yield from views.written(merge.memory)
    else:
        yield f"A dry run: {views.memories_count(len(merge.merged))} would be merged."
    if merge.lost:
        yield from ("", "Kept only in history:")
        rows: terminal.Rows = ([views.identifier(loss.memory), loss.field, loss.value] for loss in merge.lost)
        yield from terminal.table([], rows, indent=2)

"""`mnemolog process`: runs the stream processors, and shows what they found."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from mnemolog.interfaces.cli import terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.ledger.upkeep.results import Processed

if TYPE_CHECKING:
    from mnemolog import Ledger

_MOST_LISTED = 50
_EFFECTS = {"applied": "outdated", "marked": "may be outdated", "proposed": "waits for a person"}


@verb(call="process")
def process(cli: Invocation, **arguments: Any) -> None:
    """Find changed facts and uncited sources in new memories.

    A program that keeps the ledger open does this in the background, and so do a cluster's workers.
    Memories that an older release stored are judged only by this command.

    \b
    Examples:
      mnemolog process
      mnemolog process --dry-run
    """
    ledger = cli.ledger
    with terminal.progress("Judging") as progress:
        processed = ledger.process(**arguments, progress=progress)
    cli.show(processed, lambda processed: _processed(ledger, processed))


def _processed(ledger: "Ledger", processed: Processed) -> Iterator[str]:
    changes = [each for each in processed.judgements if each.relation == "outdated_by"]
    listed = changes[:_MOST_LISTED]
    shown = {m.id: m for m in ledger.get_many([id for each in listed for id in (each.memory, each.other)])}
    for each in listed:
        pairs = [(_EFFECTS[each.effect], each.memory), ("later", each.other)]
        yield from terminal.fields([(label, f"{id}  {views.excerpt(shown[id]).text}") for label, id in pairs])
        yield ""
    if len(changes) > len(listed):
        yield f"And {len(changes) - len(listed):,} more: --json lists them all."
    sources = views.count(len(processed.judgements) - len(changes), "uncited source")
    judged = views.memories_count(processed.judged)
    yield f"Judged {judged}: {views.count(len(changes), 'change')}, {sources}."
    if processed.dry_run:
        yield "A dry run: nothing was recorded."
    elif changes:
        yield "To undo one: mnemolog reinstate ID"

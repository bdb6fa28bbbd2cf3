"""Verbs that check a ledger and look after it."""

from collections.abc import Iterator
from typing import Any

import click

from mnemolog.interfaces.cli import terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.interfaces.cli.proofs import SignedFile
from mnemolog.interfaces.cli.terminal import Styled
from mnemolog.ledger.upkeep.results import LedgerStatus, Rebuilt, Verification
from mnemolog.projections.search.results import SearchStatus


@verb(call="status")
def status(cli: Invocation) -> None:
    """Show where the ledger stands: memories, lag and refusals.

    \b
    Example:
      mnemolog status --ledger ./memory
    """
    cli.show(cli.ledger.status(), _status)


@verb(call="lag")
def lag(cli: Invocation) -> None:
    """Count the records in Kafka that no worker has folded yet.

    \b
    Example:
      mnemolog lag --json
    """
    cli.show(cli.ledger.lag(), lambda lag: [f"{views.count(lag.records, 'record')} to fold"])


@verb(call="verify", omit=["checkpoint"])
@click.option("--checkpoint", type=SignedFile(), help="What `checkpoint` printed: the chain must match it.")
def verify(cli: Invocation, **arguments: Any) -> None:
    """Check the log's chain, the vault and the projections.

    Exits with 1 if anything is wrong.

    \b
    Examples:
      mnemolog verify
      mnemolog verify --checkpoint checkpoint.json
    """
    ledger = cli.ledger
    with terminal.progress("Verifying") as progress:
        verification = ledger.verify(**arguments, progress=progress)
    cli.show(verification, _verified)
    if not verification.ok:
        raise click.ClickException(f"the ledger has {views.count(len(verification.problems), 'problem')}")


@verb(call="rebuild")
def rebuild(cli: Invocation, **arguments: Any) -> None:
    """Build the projections again from the log and the vault.

    Reads and writes go on meanwhile. Vectors are carried over.

    \b
    Example:
      mnemolog rebuild && mnemolog verify
    """
    ledger = cli.ledger
    with terminal.progress("Rebuilding") as progress:
        rebuilt = ledger.rebuild(**arguments, progress=progress)
    cli.show(rebuilt, _rebuilt)


@verb(call="index")
def index(cli: Invocation) -> None:
    """Wait until search has caught up with every write.

    \b
    Example:
      mnemolog import notes.jsonl && mnemolog index
    """
    ledger = cli.ledger
    with terminal.progress("Indexing"):
        search = ledger.index()
    cli.show(search, _indexed)


def _status(status: LedgerStatus) -> Iterator[str]:
    counts = ", ".join(f"{number:,} {name}" for name, number in status.memories.items())
    refusals = ", ".join(f"{number:,} {reason}" for reason, number in status.refusals.items())
    lag = "unknown: Kafka or the topic is away" if status.lag is None else views.count(status.lag, "record")
    delay = status.timer_delay_seconds
    return terminal.fields(
        [
            ("space", status.space),
            ("back end", status.backend),
            ("acting as", f"{status.actor} ({status.role})"),
            ("position", str(status.position)),
            ("memories", counts or "none"),
            ("search", _search(status.search)),
            ("lag", lag if status.backend == "cluster" else None),
            ("processors", _unjudged(status)),
            *(
                ("projection", f"{each.name}: {views.memories_count(each.lag)} behind")
                for each in status.projections
            ),
            ("refusals", refusals or "none"),
            ("timers", f"{delay:,.1f} s late" if delay else "on time"),
            ("stopped", status.stop and Styled(status.stop, "red")),
        ]
    )


def _unjudged(status: LedgerStatus) -> str:
    counts = {"to judge": status.unjudged, "from before the upgrade": status.unjudged_before_upgrade}
    waiting = ", ".join(f"{views.memories_count(count)} {what}" for what, count in counts.items() if count)
    return f"{waiting}: run `mnemolog process`" if waiting else "up to date"


def _verified(verification: Verification) -> Iterator[str]:
    verdict = Styled("ok", "green") if verification.ok else Styled("not ok", "red")
    yield f"{terminal.paint(verdict)}: {views.count(verification.position, 'event')}"
    yield f"head {terminal.paint(verification.head)}"
    for problem in verification.problems:
        yield from terminal.hanging("- ", problem)
    if verification.baseline is not None:
        yield from terminal.paragraph(
            f"The events up to position {verification.baseline} were lost, and could not be checked. "
            "The log begins with a baseline that stands for them."
        )
    if verification.set_aside:
        offsets = " ".join(map(str, verification.set_aside))
        yield from terminal.paragraph(f"Records set aside as not authentic, by offset: {offsets}")


def _rebuilt(rebuilt: Rebuilt) -> Iterator[str]:
    yield f"Rebuilt from {views.count(rebuilt.position, 'event')}"
    yield f"head {terminal.paint(rebuilt.head)}"


def _indexed(search: SearchStatus) -> Iterator[str]:
    return terminal.fields([("search", _search(search))])


def _search(search: SearchStatus) -> str:
    if search.mode == "keywords":
        return f"by keyword only: {search.reason}" if search.reason else "by keyword only"
    behind = f"; {views.memories_count(search.waiting)} still to read" if search.waiting else ""
    behind += f"; {views.memories_count(search.skipped)} refused by it" if search.skipped else ""
    return f"by keyword and by meaning, with {search.embedder}{behind}"

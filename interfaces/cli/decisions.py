"""Verbs that serve context, record what was done with it, and replay it."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import click

from mnemolog.interfaces.cli import terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.interfaces.cli.terminal import Styled
from mnemolog.ledger.context.results import Context, Decision, Read, Replay
from mnemolog.ledger.forensics.results import ReplayIf, ReplayNow

_WITHHELD_SHOWN = 20


@verb(call="context", creates=True)
def context(cli: Invocation, **arguments: Any) -> None:
    """Get a block of memory for a prompt, and open a decision.

    The block goes to standard output, and the decision's id to standard error. --json has both.

    \b
    Example:
      mnemolog context "can we ship the release?" --scope release --budget 2000
    """
    _show_block(cli, cli.ledger.context(**arguments))


@verb(call="profile")
def profile(cli: Invocation, **arguments: Any) -> None:
    """Get all that holds about a subject or in a scope.

    Like `context`, it prints a block for a prompt, and opens a decision.

    \b
    Examples:
      mnemolog profile "Ilse Marr"
      mnemolog profile --scope clients/harbor-lane --budget 2000
    """
    _show_block(cli, cli.ledger.profile(**arguments))


def _show_block(cli: Invocation, served: Context) -> None:
    cli.show(served, lambda served: terminal.paragraph(served.text))
    if served.decision and not cli.settings.json:
        terminal.note(f"Recorded as the decision {served.decision}")


@verb(call="decide")
def decide(cli: Invocation, **arguments: Any) -> None:
    """Record what was done with a context.

    \b
    Example:
      mnemolog decide d_0c4e9b7a31f85d26 "Deployed 2.4"
    """
    cli.show(cli.ledger.decide(**arguments), decision_in_full)


@verb(call="decision")
def decision(cli: Invocation, **arguments: Any) -> None:
    """Show a decision's query and outcome.

    \b
    Example:
      mnemolog decision d_0c4e9b7a31f85d26
    """
    cli.show(cli.ledger.decision(**arguments), decision_in_full)


@verb(call="replay")
@click.option("--now", is_flag=True, help="Run its queries on today's memory, and show the difference.")
def replay(cli: Invocation, now: bool, **arguments: Any) -> None:
    """Show what a decision was served, and what has changed.

    \b
    Examples:
      mnemolog replay d_0c4e9b7a31f85d26
      mnemolog replay d_0c4e9b7a31f85d26 --now
      mnemolog replay d_0c4e9b7a31f85d26 --json | jq -j .text > exact.txt
    """

    def view(replayed: Replay) -> Iterator[str]:
        yield from _replay(replayed)
        if causes := {each.id: each.why for read in replayed.reads for each in read.withheld}:
            yield from ("", "Withheld:")
            shown = cli.ledger.get_many(list(causes)[:_WITHHELD_SHOWN])
            yield from terminal.table(
                [],
                ([views.identifier(m.id), causes[m.id].replace("_", " "), views.excerpt(m)] for m in shown),
            )
            if len(causes) > len(shown):
                yield f"and {len(causes) - len(shown):,} more"
        if replayed.changed:
            yield from ("", "Changed since:")
            yield from _changed(replayed)

    if now:
        cli.show(cli.ledger.replay_now(**arguments), _replay_now)
    else:
        cli.show(cli.ledger.replay(**arguments), view)


@verb(call="replay_if", omit=["corrected"])
@click.option(
    "--corrected",
    nargs=2,
    multiple=True,
    metavar="ID TEXT",
    help="Suppose that it had said this. Repeatable.",
)
def replay_if(cli: Invocation, corrected: Sequence[tuple[str, str]], **arguments: Any) -> None:
    """Show what a decision would have had, were memory otherwise.

    It is at the decision's own position: nothing written later appears, and nothing is recorded.

    \b
    Examples:
      mnemolog replay-if d_0c4e9b7a31f85d26 --corrected ID "Three tests failed"
      mnemolog replay-if d_0c4e9b7a31f85d26 --without ID --json | jq -j .text
    """
    cli.show(cli.ledger.replay_if(**arguments, corrected=dict(corrected)), _replay_if)


@verb(call="feedback")
def feedback(cli: Invocation, **arguments: Any) -> None:
    """Say whether a memory helped a decision.

    HELPFUL is yes or no. It moves the memory's rank a little, and never its standing.

    \b
    Example:
      mnemolog feedback ID DECISION no --reason "About another release"
    """
    cli.show(cli.ledger.feedback(**arguments), views.written)


def _headline(id: str, decision: Decision | Replay) -> str:
    return terminal.joined(views.identifier(id), views.decision_state(decision), f"by {decision.actor}")


def decision_in_full(decision: Decision) -> Iterator[str]:
    yield _headline(decision.id, decision)
    yield from terminal.fields(
        [
            ("query", "[erased]" if decision.erased else decision.query),
            ("outcome", decision.outcome),
            ("opened", f"{views.moment(decision.opened_at)}, position {decision.position}"),
            ("scope", ", ".join(decision.scopes)),
            ("session", decision.session),
            ("subjects", ", ".join(decision.subjects)),
            ("served", " ".join(decision.memories) or "nothing"),
            (
                "reviewed",
                decision.reviewed_by and f"by {decision.reviewed_by}, {views.moment(decision.reviewed_at)}",
            ),
            ("note", decision.review_note),
            ("metadata", json.dumps(decision.metadata, ensure_ascii=False) if decision.metadata else None),
        ],
        indent=2,
    )


def _replay(replay: Replay) -> Iterator[str]:
    yield _headline(replay.decision, replay)
    yield from terminal.fields([("outcome", replay.outcome)], indent=2)
    for read in replay.reads:
        yield ""
        yield from terminal.fields(
            [
                ("asked", "[erased]" if read.query is None else read.query),
                ("scope", ", ".join(read.scopes)),
                ("at", f"{views.moment(read.at)}, position {read.position}"),
                ("withheld", _withheld(read)),
            ],
            indent=2,
        )
        yield from views.quoted(read.text, indent=2)


def _withheld(read: Read) -> str:
    causes = Counter(each.why.replace("_", " ") for each in read.withheld)
    return ", ".join(f"{number:,} {cause}" for cause, number in causes.items())


def _changed(replay: Replay) -> Iterator[str]:
    for memory in replay.now:
        if memory.status != "active":
            new = replay.replacements.get(memory.id)
            yield views.headline(memory)
            yield from terminal.fields(
                [
                    ("then", views.excerpt(memory)),
                    ("why", views.cause(memory)),
                    ("now", f"{new.id}  {views.excerpt(new).text}" if new else None),
                ],
                indent=2,
            )


def _replay_if(supposed: ReplayIf) -> Iterator[str]:
    yield from _differences(supposed.diff)
    gained, lost = views.memories_count(len(supposed.added)), len(supposed.removed)
    yield from (
        "",
        f"It would have gained {gained}, lost {lost:,}, and had {len(supposed.changed):,} in other words.",
    )


def _differences(diff: str) -> Iterator[str]:
    styles = {"-": "red", "+": "green"}
    for line in diff.split("\n"):
        style = styles.get(line[:1], "dim")
        lead = terminal.paint(Styled(line[:2], style))
        yield from terminal.hanging(lead, Styled(line[2:], style), under=lead + "  ")


def _replay_now(today: ReplayNow) -> Iterator[str]:
    yield from _differences(today.diff)
    if today.added or today.removed:
        gained = views.memories_count(len(today.added))
        yield from ("", f"Today it would gain {gained}, and lose {len(today.removed):,}.")
    else:
        yield from ("", "Today it would be served the same memories.")

"""`mnemolog erase`: the one verb that cannot be undone, so it shows its reach and asks."""

import sys
from typing import Any

import click

from mnemolog.events.ids import CONSUMER, HOLD, is_a
from mnemolog.interfaces.cli import erasure_views, terminal
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.ledger.privacy.results import Erasure

_ANSWERS = {word: word[0] for word in ("t", "take", "k", "keep", "s", "skip")} | {
    word: word for word in ("ta", "ka", "sa")
}


@verb(call="erase")
@click.argument("named", nargs=-1, metavar="[ID]...")
@erasure_views.yes_option
def erase(cli: Invocation, named: tuple[str, ...], yes: bool, **arguments: Any) -> None:
    """Erase memories for good, with all that derives from them.

    It takes what matches every selector given. It first asks about each thing that may concern the request
    too, then shows all that goes, and asks once more. Decisions that saw any of it lose their query and
    outcome. An agent's call retracts what it may, and asks a person.

    \b
    Examples:
      mnemolog erase m_5f1d7c0a92be4e63
      mnemolog erase --subject "Dana Reyes" --case DSR-114 --suppress
      mnemolog erase --matching "sk-live-" --scope support --yes --json
    """
    if named:
        arguments["ids"] = [*named, *arguments.get("ids", ())]
    ledger = cli.existing_ledger
    if arguments.pop("dry_run", False):
        cli.show(ledger.erase(**arguments, dry_run=True), lambda preview: erasure_views.preview(cli, preview))
        return
    if not yes:
        preview = ledger.erase(**arguments, dry_run=True)
        if sys.stdin.isatty() and preview.undecided and ledger.whoami().role != "agent":
            preview = _decide_each(cli, preview, arguments)
        erasure_views.ask(erasure_views.reach(preview), erasure_views.preview(cli, preview))
        arguments["shown"] = [*preview.memories, *preview.decisions]
    with terminal.progress("Erasing"):
        erasure = ledger.erase(**arguments)
    cli.show(erasure, erasure_views.erased)


def _decide_each(cli: Invocation, preview: Erasure, arguments: dict[str, Any]) -> Erasure:
    """Adds the answers to `arguments`, and returns the preview that they give."""
    answers: dict[str, list[str]] = {"t": [], "k": [], "s": []}
    # A setting is changed by its own verb.
    asked = [id for id in preview.undecided if not (is_a(HOLD, id) or is_a(CONSUMER, id))]
    for number, id in enumerate(asked):
        for line in erasure_views.undecided(cli, id, preview.why_listed[id], f"{number + 1} of {len(asked)}"):
            click.echo(line, err=True)
        answer = _answer()
        if answer in ("ta", "ka", "sa"):
            answers[answer[0]] += asked[number:]
            break
        answers[answer].append(id)
    arguments["take"] = [*arguments.get("take", ()), *answers["t"]]
    taking = cli.ledger.erase(**arguments, dry_run=True)
    going = {*taking.memories, *taking.decisions}
    for id in going.intersection(answers["k"]):
        terminal.note(f"{id} cannot be kept, because it {taking.why[id]}.")
    arguments["keep"] = [*arguments.get("keep", ()), *(id for id in answers["k"] if id not in going)]
    return cli.ledger.erase(**arguments, dry_run=True)


def _answer() -> str:
    while True:
        click.echo("[t]ake, [k]eep or [s]kip? Add a for all the rest, as in ka: ", nl=False, err=True)
        if not (line := sys.stdin.readline()):
            return "sa"
        if (answer := _ANSWERS.get(line.strip().lower())) is not None:
            return answer

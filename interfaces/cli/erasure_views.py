"""How an erasure looks in a terminal, before and after, and the question in between."""

import sys
from collections.abc import Iterable, Iterator, Sequence

import click

from mnemolog.events.errors import Corrupt
from mnemolog.events.ids import DECISION, MEMORY, is_a
from mnemolog.interfaces.cli import terminal, views
from mnemolog.interfaces.cli.invocation import Invocation
from mnemolog.interfaces.cli.terminal import Cell, Styled
from mnemolog.ledger.privacy.results import Erasure

# How many of each list are shown. `--json` has them all.
_SHOWN = 20

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask. Needed where there is no terminal.")


def ask(what: str, details: Iterable[str] = ()) -> None:
    """Return only if a person at a terminal says yes."""
    if not sys.stdin.isatty():
        raise click.ClickException(
            f"this would erase {what}, and there is no terminal to ask at: add --yes to erase"
        )
    if not terminal.confirmed(details, "Erase for good?"):
        raise click.ClickException("nothing was erased")


def reach(erasure: Erasure) -> str:
    memories = views.memories_count(len(erasure.memories))
    if not erasure.decisions:
        return memories
    return f"{memories}, and the query and outcome of {views.count(len(erasure.decisions), 'decision')}"


def preview(cli: Invocation, planned: Erasure) -> Iterator[str]:
    waiting = [id for id in planned.undecided if is_a(MEMORY, id) or is_a(DECISION, id)]
    listed = {*waiting, *planned.kept}
    sections = {
        "Goes": [*planned.memories, *planned.decisions],
        "Undecided (--take or --keep each)": waiting,
        "Kept": [id for id in planned.kept if is_a(MEMORY, id) or is_a(DECISION, id)],
        "Stays, but names the subject": [id for id in planned.mentions if id not in listed],
        "Stays, but may repeat it (--include-possible takes these)": [
            id for id in planned.possible if id not in listed
        ],
        "Stays, as material to write shared summaries again": [
            id for id in planned.surviving_sources if id not in listed
        ],
    }
    for heading, ids in sections.items():
        if ids:
            yield from terminal.paragraph(Styled(heading, "bold"))
            yield from _listed(cli, ids, planned.why | planned.why_listed)
            yield ""
    yield from terminal.paragraph(Styled(f"This would erase {reach(planned)}.", "bold"))
    held = planned.held_by and Styled(f"{some(planned.held_by)}: see `mnemolog holds`", "red")
    yield from terminal.fields([("legal holds", held or None), *_beyond(planned)], indent=2)


def undecided(cli: Invocation, id: str, why: str, place: str) -> Iterator[str]:
    """One thing, with all that a person needs to decide it."""
    yield from ("", terminal.joined(Styled(place, "bold"), why))
    if is_a(MEMORY, id):
        yield from views.memory(cli.ledger.get(id))
    elif is_a(DECISION, id):
        decision = cli.ledger.decision(id)
        yield terminal.joined(views.identifier(id), decision.actor)
        yield from terminal.fields([("query", decision.query), ("outcome", decision.outcome)], indent=2)
    else:
        yield terminal.joined(views.identifier(id), "an actor: taking it erases only its name")


def _listed(cli: Invocation, ids: list[str], why: dict[str, str]) -> Iterator[str]:
    shown = ids[:_SHOWN]
    named = [id for id in shown if is_a(MEMORY, id)]
    texts: dict[str, Cell]
    try:
        texts = {memory.id: views.excerpt(memory) for memory in (cli.ledger.get_many(named) if named else [])}
    except Corrupt:  # Erasing is how a memory with a lost key is cleared, so it must not stop the preview.
        texts = dict.fromkeys(named, "")
    for id in shown:
        if id not in texts:
            texts[id] = Styled(f"asked: {views.shortened(cli.ledger.decision(id).query or '')}")
    rows: terminal.Rows = ([views.identifier(id), why.get(id, ""), texts[id]] for id in shown)
    yield from terminal.table([], rows, indent=2)
    if len(ids) > _SHOWN:
        yield f"  and {len(ids) - _SHOWN:,} more"


def state(erasure: Erasure) -> Styled:
    if erasure.complete:
        return Styled("complete", "green")
    return Styled("waits for a person", "magenta") if erasure.proposals else Styled("incomplete", "yellow")


def erased(erasure: Erasure) -> Iterator[str]:
    yield terminal.joined(views.identifier(erasure.id or ""), state(erasure))
    if erasure.memories or erasure.decisions:
        yield from terminal.paragraph(f"Erased {reach(erasure)}.", indent=2)
    elif erasure.position and not erasure.actors:
        yield from terminal.paragraph("Nothing matched, so nothing was erased.", indent=2)
    if erasure.actors:
        yield from terminal.paragraph(f"Erased the name of {some(erasure.actors)}.", indent=2)
    if erasure.proposals:
        yield from terminal.paragraph(f"To erase: mnemolog approve {' '.join(erasure.proposals)}", indent=2)
    listed = {*erasure.undecided, *erasure.kept}
    left = [
        ("undecided", some(erasure.undecided)),
        ("kept", some(erasure.kept)),
        ("stays, but may repeat it", some([id for id in erasure.possible if id not in listed])),
        ("stays, but names the subject", some([id for id in erasure.mentions if id not in listed])),
        ("sources that survive", some(erasure.surviving_sources)),
    ]
    yield from terminal.fields([*left, *_beyond(erasure)], indent=2)


def _beyond(erasure: Erasure) -> Iterator[tuple[str, Cell | None]]:
    yield "case", erasure.case
    yield "decisions that keep their text", some(erasure.kept_decisions)
    yield "sessions that have a copy", some(erasure.sessions, ", ")
    if erasure.named_actors:
        yield "actors of that name", some(erasure.named_actors)
    for reason in erasure.unfinished:
        yield "would wait because" if erasure.dry_run else "unfinished", reason


def some(items: Sequence[str], between: str = " ") -> str:
    return between.join(items[:_SHOWN]) + (f" and {len(items) - _SHOWN:,} more" if items[_SHOWN:] else "")

"""Verbs that go over the whole of memory: the weekly review, and undoing one writer."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from mnemolog.interfaces.cli import lineage, terminal, views
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.interfaces.cli.terminal import Styled
from mnemolog.ledger.forensics.results import Check, Excerpt, Item, Section, Undo

if TYPE_CHECKING:
    from mnemolog import Ledger


@verb(call="check")
@click.option("--strict", is_flag=True, help="Exit with 1 if it finds anything.")
@click.option("--all", "unfolded", is_flag=True, help="List the housekeeping too, and do not only count it.")
def check(cli: Invocation, strict: bool, unfolded: bool, **arguments: Any) -> None:
    """The weekly review: list what needs a person, and count the rest.

    It never writes. Passing does not make content true.

    \b
    Examples:
      mnemolog check
      mnemolog check --scope release --days 30 --json
    """
    found = cli.ledger.check(**arguments)
    cli.show(found, lambda found: _check(found, unfolded))
    if strict and not found.passed:
        raise click.ClickException("the check found something to look at")


@verb(call="undo_actor")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
def undo_actor(cli: Invocation, yes: bool, **arguments: Any) -> None:
    """Retract what an actor wrote, and restore what it ended.

    It shows what it would do, and asks. Pause the actor first, so that it writes no more.

    \b
    Examples:
      mnemolog undo-actor scraper --since 2026-08-11T09:00Z --dry-run
      mnemolog undo-actor scraper --since 2026-08-11 --reason "Bad parser" --yes
    """
    if not yes and not arguments.get("dry_run"):
        preview = cli.ledger.undo_actor(**arguments, dry_run=True)
        if not sys.stdin.isatty():
            raise click.ClickException(
                f"this would leave {_counts(preview)}, and there is no terminal to ask at:"
                " add --yes to undo, or --dry-run to see them"
            )
        if not terminal.confirmed(_undo(cli.ledger, preview), "Undo these?"):
            raise click.ClickException("nothing was undone")
    cli.show(cli.ledger.undo_actor(**arguments), lambda undo: _undo(cli.ledger, undo))


def _check(check: Check, unfolded: bool) -> Iterator[str]:
    sections = [section for section in check.sections if section.count]
    for section in sections:
        if section.needs_person or unfolded:
            yield from (*_section(section), "")
    chores = [section for section in sections if not section.needs_person]
    if chores and not unfolded:
        yield terminal.paint(Styled("Housekeeping, which --all lists:", "bold"))
        yield from (*(f"  {section.title}: {section.count:,}" for section in chores), "")
    pressing = sum(section.count for section in sections if section.needs_person)
    found = f"{views.count(pressing, 'thing')} for a person" if pressing else "Nothing for a person"
    found = found if sections else "Nothing to look at"
    yield f"{found}, in {views.memories_count(check.examined)}."
    yield from terminal.paragraph(check.caveat)


def _section(section: Section) -> Iterator[str]:
    yield terminal.paint(Styled(f"{section.title}: {section.count:,}", "bold"))
    yield from terminal.paragraph(Styled(section.advice, "dim"), indent=2)
    for item in section.items:
        yield from _item(item)
    if unlisted := section.count - len(section.items):
        yield f"  and {unlisted:,} more: --limit lists them"


def _item(item: Item) -> Iterator[str]:
    """One thing, with what is wrong under it, or a group under what they have in common."""
    first, *others = item.ids
    if not others:
        origin = [_origin(excerpt) for excerpt in item.excerpts]
        yield from _line(first, item.text, "; ".join(filter(None, [item.detail, *origin])), indent=2)
        return
    is_about_them = any(excerpt.text == item.text for excerpt in item.excerpts)
    common = "" if is_about_them else f" {views.shortened(item.text or '[erased]')}"
    yield from terminal.paragraph(f"{item.detail}:{common}", indent=2)
    for excerpt in item.excerpts:
        yield from _line(excerpt.id, excerpt.text, _origin(excerpt), indent=4)
    if unlisted := len(item.ids) - len(item.excerpts):
        yield f"    and {unlisted:,} more: --json has their ids"


def _line(id: str, text: str | None, remark: str, indent: int) -> Iterator[str]:
    lead = f"{' ' * indent}{terminal.paint(views.identifier(id))}  "
    yield from terminal.hanging(lead, views.shortened(text or "[erased]"))
    if remark:
        yield from terminal.paragraph(Styled(terminal.one_line(remark), "dim"), indent + len(id) + 2)


def _origin(excerpt: Excerpt) -> str:
    day = excerpt.observed_at.date().isoformat() if excerpt.observed_at else ""
    source = excerpt.source or ""
    return ", ".join(filter(None, [source and f"from {source}", "" if day in source else day]))


def _undo(ledger: "Ledger", undo: Undo) -> Iterator[str]:
    will = "Would be {}:" if undo.dry_run else "{}:"
    groups = {
        will.format("retracted").capitalize(): undo.retracted,
        will.format("restored").capitalize(): undo.restored,
        "Not restored, since someone has spoken on them since:": undo.not_restored,
        will.format("flagged for review").capitalize(): undo.flagged,
    }
    for heading, ids in groups.items():
        if ids:
            yield from (heading, *views.memories(lineage.fetch(ledger, ids)), "")
    if undo.decisions:
        yield from ("Decisions that were served them:", *lineage.latest_decisions(ledger, undo.decisions), "")
    yield (
        f"Nothing has changed yet. This would leave {_counts(undo)}." if undo.dry_run else f"{_counts(undo)}."
    )


def _counts(undo: Undo) -> str:
    counts = f"{views.memories_count(len(undo.retracted))} retracted and {len(undo.restored):,} restored"
    rejected = len(undo.rejected_proposals)
    return f"{counts}, and {views.count(rejected, 'request')} rejected" if rejected else counts

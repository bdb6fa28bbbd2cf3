"""Draws what rests on a memory as a tree."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from mnemolog.interfaces.cli import terminal, views
from mnemolog.interfaces.cli.terminal import Styled
from mnemolog.ledger.context.results import Decision
from mnemolog.ledger.memories.results import Audience, Impact, Memory

if TYPE_CHECKING:
    from mnemolog import Ledger

# A deeper branch goes on as a tree of its own, so that lineage of any depth fits 80 columns.
_DEEPEST = 6
_FETCHED_AT_ONCE = 1000
# Each costs a call, and a much-used memory is served to thousands.
_DECISIONS_DESCRIBED = 20
_AUDIENCES_LISTED = 20


def of_correction(ledger: "Ledger", impact: Impact, supposed: Memory) -> Iterator[str]:
    """`supposed` is from a dry run."""
    if supposed.id == impact.id:
        yield from ("It says that already, so nothing would change.", "")
    else:
        yield f"The new version would be {terminal.paint(views.status(supposed.status))}:"
        yield from (*terminal.paragraph(views.excerpt(supposed), indent=2), "", "The others would then be:")
    yield from of_impact(ledger, impact, supposed.would_change or ())


def of_impact(ledger: "Ledger", impact: Impact, changed: Sequence[Memory] = ()) -> Iterator[str]:
    memories = (*fetch(ledger, [impact.id, *impact.memories]), *changed)
    yield from tree(impact.id, impact.through, {memory.id: memory for memory in memories})
    if impact.inferred:
        yield from ("", *terminal.paragraph(f"Inferred, and not cited: {' '.join(impact.inferred)}"))
    if impact.decisions:
        yield from ("", "Decisions that were served it, or what derives from it:")
        yield from latest_decisions(ledger, impact.decisions)
    if impact.possible:
        yield from ("", "Possibly affected, as they were written under those decisions:")
        yield from views.memories(fetch(ledger, impact.possible))
    if impact.possible_decisions:
        yield from ("", "Decisions that were served those:")
        yield from latest_decisions(ledger, impact.possible_decisions)
    for heading, audiences in (("SCOPE", impact.by_scope), ("SUBJECT", impact.by_subject)):
        if any(audience.name for audience in audiences):
            yield from ("", *_audiences(heading, audiences))
    resting = views.memories_count(len(impact.memories)), views.count(len(impact.decisions), "decision")
    yield from ("", f"{resting[0]} and {resting[1]} rest on it.")


def _audiences(heading: str, audiences: Sequence[Audience]) -> Iterator[str]:
    rows: terminal.Rows = (
        [
            f"{len(a.decisions):,}",
            f"{len(a.possible_decisions):,}",
            views.moment(a.last_at) or "",
            a.name or "(none)",
        ]
        for a in audiences[:_AUDIENCES_LISTED]
    )
    yield from terminal.table(["DECISIONS", "POSSIBLE", "LAST", heading], rows)
    if len(audiences) > _AUDIENCES_LISTED:
        yield f"and {len(audiences) - _AUDIENCES_LISTED:,} more: `impact --csv` has them all"


def fetch(ledger: "Ledger", ids: Sequence[str]) -> Iterator[Memory]:
    for start in range(0, len(ids), _FETCHED_AT_ONCE):
        yield from ledger.get_many(ids[start : start + _FETCHED_AT_ONCE])


def tree(
    root: str, through: Mapping[str, str], memories: Mapping[str, Memory], indent: int = 0
) -> Iterator[str]:
    """`through` gives the parent of each memory but the root."""
    children = defaultdict(list)
    for child, parent in through.items():
        children[parent].append(child)
    fork, last, stem = ("├─ ", "└─ ", "│  ") if terminal.has_unicode() else ("|- ", "`- ", "|  ")
    margin = " " * indent

    def branch(id: str, lead: str, below: str, depth: int) -> Iterator[str]:
        memory = memories[id]
        named = terminal.joined(views.identifier(id), views.status(memory.status), "")
        text, used = views.excerpt(memory), len(margin + lead + id + memory.status) + 4
        under = margin + below + (stem if children[id] else "   ")
        if terminal.is_cramped(used, [text.text]):
            yield margin + lead + named.rstrip()
            yield from terminal.hanging(under, text, under=under)
        else:
            yield from terminal.hanging(margin + lead + named, text, under=under.ljust(used))
        if children[id] and depth == _DEEPEST:
            tops.append(id)
            yield margin + below + last + terminal.paint(Styled("continued below", "dim"))
        else:
            yield from branches(id, below, depth)

    def branches(id: str, below: str, depth: int) -> Iterator[str]:
        for child in children[id]:
            is_last = child == children[id][-1]
            lead, further = (last, "   ") if is_last else (fork, stem)
            yield from branch(child, below + lead, below + further, depth + 1)

    tops: list[str] = []
    yield from branch(root, "", "", 0)
    for top in tops:
        yield margin + terminal.joined(views.identifier(top), Styled("continued", "dim"))
        yield from branches(top, "", 0)


def decisions(found: Sequence[Decision], indent: int = 0) -> Iterator[str]:
    rows: terminal.Rows = (
        [views.identifier(each.id), views.decision_state(each), summary(each)] for each in found
    )
    return terminal.table([], rows, indent)


def summary(decision: Decision) -> str:
    if decision.erased:
        return f"{decision.actor}: [erased]"
    return f"{decision.actor}: {views.shortened(decision.outcome or f'asked {decision.query!r}')}"


def latest_decisions(ledger: "Ledger", ids: Sequence[str]) -> Iterator[str]:
    if earlier := ids[:-_DECISIONS_DESCRIBED]:
        yield from terminal.paragraph(views.identifier(" ".join(earlier)))
    yield from decisions([ledger.decision(id) for id in ids[-_DECISIONS_DESCRIBED:]])

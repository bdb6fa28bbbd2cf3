"""How memories look in a terminal."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime

from mnemolog.interfaces.cli import terminal
from mnemolog.interfaces.cli.terminal import Styled
from mnemolog.ledger.context.results import Decision, Replay
from mnemolog.ledger.memories.results import Judgement, Memory

_STATUS_STYLES = {
    "active": "green",
    "scheduled": "blue",
    "pending": "magenta",
    "needs_review": "yellow",
    "needs_confirmation": "yellow",
    "affected": "yellow",
    "rejected": "red",
    "retracted": "red",
    "erased": "red",
}
# Causes whose names do not explain themselves.
_CAUSES = {
    "directive": "it is an agent's instruction or skill",
    "policy": "the scope's policy gates this kind",
    "persons_word": "it changes what a person said",
    "reverts": "it undoes a correction",
    "suppressed": "it names someone who was erased",
    "others_memory": "it changes another's memory",
    "proposed": "it was offered for approval",
    "undone": "its writer's work was undone",
    "reinstated": "what had ended it was undone",
    "outdated": "inferred to be outdated by",
    "may_be_outdated": "may be outdated by a later note (inferred)",
    "erasure_requested": "its writer asks to erase it",
    "erasure": "an agent asks to erase",
}
_EXCERPT_LENGTH = 240


def identifier(id: str) -> Styled:
    return Styled(id, "cyan")


def status(name: str) -> Styled:
    return Styled(name, _STATUS_STYLES.get(name, "dim"))


def count(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def memories_count(number: int) -> str:
    return count(number, "memory", "memories")


def moment(when: datetime | None) -> str | None:
    """As it could be typed back in."""
    if when is None:
        return None
    return when.isoformat(timespec="seconds").replace("+00:00", "Z").removesuffix("T00:00:00Z")


def shortened(text: str) -> str:
    """As one paragraph, and cut short in a terminal: `show` has the whole."""
    text = " ".join(text.split())
    is_long = len(text) > _EXCERPT_LENGTH and terminal.width() is not None
    return text[:_EXCERPT_LENGTH].rsplit(" ", 1)[0] + " [...]" if is_long else text


def excerpt(memory: Memory) -> Styled:
    return Styled("[erased]", "dim") if memory.text is None else Styled(shortened(memory.text))


def decision_state(decision: Decision | Replay) -> Styled:
    if decision.affected and decision.reviewed:
        return Styled("reviewed", "blue")
    return Styled("affected", "yellow") if decision.affected else Styled("unaffected", "green")


def in_words(cause: str) -> str:
    return _CAUSES.get(cause, cause.replace("_", " "))


def cause(memory: Memory) -> str | None:
    if memory.cause is None:
        return None
    named = " ".join(filter(None, [in_words(memory.cause), memory.cause_memory]))
    return f"{named}: {memory.cause_reason}" if memory.cause_reason else named


def authorship(memory: Memory) -> str:
    return f"by {memory.actor}, {moment(memory.recorded_at)}, position {memory.position}"


def standing(memory: Memory) -> str:
    known = memory.standing
    parts = [
        known.certainty,
        count(known.sources, "independent source"),
        known.approved_by and f"approved by {known.approved_by}",
        known.checked_by and f"checked by {known.checked_by} against {known.checked_against or '[erased]'}",
    ]
    return ", ".join(filter(None, parts))


def headline(memory: Memory) -> str:
    return terminal.joined(identifier(memory.id), status(memory.status), Styled(memory.kind, "dim"))


def memory(memory: Memory) -> Iterator[str]:
    """All that is known about one."""
    yield headline(memory)
    yield from terminal.paragraph(Styled(memory.text, "bold") if memory.text else excerpt(memory), indent=2)
    yield ""
    yield from terminal.fields(
        [
            ("why", cause(memory)),
            ("written", authorship(memory)),
            ("standing", None if memory.text is None else standing(memory)),
            ("scope", memory.scope),
            ("key", memory.key),
            ("source", memory.source),
            ("quote", memory.quote),
            ("subjects", ", ".join(memory.subjects)),
            ("tags", ", ".join(memory.tags)),
            ("session", memory.session),
            ("derived from", " ".join(memory.derived_from)),
            *(_judgement(judgement) for judgement in memory.judgements),
            ("decision", memory.decision),
            ("supersedes", memory.supersedes),
            ("reason", memory.reason),
            ("superseded by", memory.superseded_by),
            ("overrides", " ".join(memory.overrides)),
            ("observed at", moment(memory.observed_at)),
            ("valid from", moment(memory.valid_from)),
            ("valid until", moment(memory.valid_until)),
            ("review after", moment(memory.review_after)),
            ("end condition", memory.end_condition),
            ("restricted", "until a person releases it" if memory.restricted else None),
            ("proposals", " ".join(memory.proposals)),
            ("metadata", json.dumps(memory.metadata, ensure_ascii=False) if memory.metadata else None),
        ],
        indent=2,
    )


def _judgement(judgement: Judgement) -> tuple[str, str]:
    label = "inferred from" if judgement.relation == "source" else "outdated by"
    return label, f"{judgement.other} ({judgement.effect}; {judgement.judge}, {judgement.confidence:.0%})"


def written(memory: Memory) -> Iterator[str]:
    """What a write did, in brief."""
    yield headline(memory)
    yield from terminal.paragraph(excerpt(memory), indent=2)
    waiting = [memory.id] if memory.status == "pending" else memory.proposals
    yield from terminal.fields(
        [
            ("why", cause(memory)),
            ("supersedes", memory.supersedes),
            *(("waits for", f"a person: mnemolog approve {id}") for id in waiting),
        ],
        indent=2,
    )
    if memory.hints:
        yield from ("", "Like these, one of which it may be meant to correct:")
        yield from memories(memory.hints)


def memories(found: Iterable[Memory], nothing: str = "No memories.") -> Iterator[str]:
    rows: terminal.Rows = (
        [identifier(m.id), _marked_status(m), m.kind, m.scope or "", excerpt(m)] for m in found
    )
    return or_else(terminal.table(["ID", "STATUS", "KIND", "SCOPE", "TEXT"], rows), nothing)


def _marked_status(memory: Memory) -> Styled:
    is_marked = memory.status == "active" and memory.outdated_by
    return Styled("active, outdated?", "yellow") if is_marked else status(memory.status)


def spaced(blocks: Iterable[Iterable[str]]) -> Iterator[str]:
    """With a blank line between each two."""
    for number, block in enumerate(blocks):
        if number:
            yield ""
        yield from block


def or_else(lines: Iterable[str], nothing: str) -> Iterator[str]:
    """The lines; or if there are none, a note on stderr, so that the output stays empty."""
    is_empty = True
    for line in lines:
        is_empty = False
        yield line
    if is_empty:
        terminal.note(nothing)


def quoted(text: str, indent: int) -> Iterator[str]:
    """Behind a rule, so that no line of it can pass for the command's own."""
    rule = " " * indent + terminal.paint(Styled("│ " if terminal.has_unicode() else "| ", "dim"))
    for line in text.split("\n"):
        yield from terminal.hanging(rule, line, under=rule + "  ")

"""Finds the later notes that may have changed a match, whether or not a stream processor has judged them yet.

A change often shares no word with the question: "which tier?" does not find "Moved them to Silver".
"""

import re
from collections.abc import Iterator, Sequence

from mnemolog.events.types import ClaimPayload
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules.findings import may_share_a_subject
from mnemolog.projections.queries import context as queries
from mnemolog.projections.queries.conditions import Condition
from mnemolog.projections.rows import ROOT, MemoryRow
from mnemolog.projections.search.analyzer import text_terms

# A scope with no more notes than this is taken to be about one person or thing.
_SMALL_SCOPE = 50
_BEST_MATCHES, _MOST_SCOPES = 10, 3
_NEWEST, _MOST = 3, 10
_LONGEST_NOTE = 1000
_SAYS_IT_CHANGED = re.compile(
    r"\b(?:now|new|instead|no longer|any ?more|from today|as of|effective|left|switch\w*"
    r"|mov(?:ed|ing)|(?:took|taken|takes) over|going forward|replaces"
    r"|(?:chang|updat|replac|upgrad|downgrad|relocat|reschedul|postpon|cancell?|renam|reassign|transferr"
    r"|promot|rais|lower|increas|reduc|stopp|correct)(?:ed|ion))\b",
    re.IGNORECASE,
)


def later_notes(
    snapshot: Snapshot, matches: Sequence[MemoryRow], allowed: Condition, own_scopes: Sequence[str]
) -> list[MemoryRow]:
    """Newest first. `own_scopes` are the read's, if other matches may have crowded their notes out."""
    best = matches[:_BEST_MATCHES]
    scopes = dict.fromkeys([*own_scopes[: _MOST_SCOPES - 1], *(match.scope for match in best)])
    found: list[MemoryRow] = []
    for scope in list(scopes)[:_MOST_SCOPES]:
        notes = snapshot.state.memories.select(queries.newest(allowed), scope=scope, limit=_SMALL_SCOPE + 1)
        notes.sort(key=lambda note: (note.observed, note.position), reverse=True)
        if scope in own_scopes and _is_small(notes):
            found += notes[:_NEWEST]
        found += _following(snapshot, [match for match in best if match.scope == scope], notes, matches)
    return sorted(
        list(dict.fromkeys(found))[:_MOST], key=lambda note: (note.observed, note.position), reverse=True
    )


def _is_small(notes: Sequence[MemoryRow]) -> bool:
    return len({note.gist or note.text for note in notes}) <= _SMALL_SCOPE


def _following(
    snapshot: Snapshot, matches: Sequence[MemoryRow], notes: Sequence[MemoryRow], served: Sequence[MemoryRow]
) -> list[MemoryRow]:
    # Whoever gave a memory a key says when it changes.
    changeable = [match for match in matches if not match.key and match.kind != "source"]

    def before(note: MemoryRow) -> Iterator[MemoryRow]:
        return (
            match for match in changeable if note.is_later_than(match) and may_share_a_subject(match, note)
        )

    first_before = {note: match for note in notes if (match := next(before(note), None))}
    payloads = snapshot.payloads(row.position for row in (*first_before, *changeable) if first_before)

    def text_of(row: MemoryRow) -> str:
        return (payloads.at(row.position, ClaimPayload).text or "")[:_LONGEST_NOTE]

    changes = [note for note in first_before if _SAYS_IT_CHANGED.search(text_of(note))]
    if _is_small(notes):
        # The root holds notes on anything, so there only a subject ties one to a match.
        related = [
            n for n, match in first_before.items() if n.scope != ROOT or (n.subjects and match.subjects)
        ]
        unmatched = [note for note in related if note not in served]
        return [*unmatched[:_NEWEST], *changes, *unmatched]
    terms = {row: set(text_terms(text_of(row))) for row in (*changes, *changeable) if changes}
    return [
        note
        for note in changes
        if any((note.subjects and match.subjects) or terms[note] & terms[match] for match in before(note))
    ]

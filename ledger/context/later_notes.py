"""Finds the later notes that may have changed a match, whether or not a stream processor has judged them yet.

A change often shares no word with the question: "which tier?" does not find "Moved them to Silver".
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from mnemolog.events.types import ClaimPayload
from mnemolog.ledger.payloads import Payloads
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
# By a memory's id, whether it says so. A scope's newest notes are much the same from one read to the next.
_verdicts: dict[str, bool] = {}
_MOST_VERDICTS_KEPT = 100_000


def later_notes(
    snapshot: Snapshot, matches: Sequence[MemoryRow], allowed: Condition, own_scopes: Sequence[str]
) -> list[MemoryRow]:
    """Newest first. `own_scopes` are the read's, if other matches may have crowded their notes out."""
    best = matches[:_BEST_MATCHES]
    scopes = dict.fromkeys([*own_scopes[: _MOST_SCOPES - 1], *(match.scope for match in best)])
    found: list[MemoryRow] = []
    for scope in list(scopes)[:_MOST_SCOPES]:
        newest = queries.newest(allowed).rows(
            snapshot.connection, space=snapshot.generation, scope=scope, limit=_SMALL_SCOPE + 1
        )
        is_small = len({statement for *_, statement in newest}) <= _SMALL_SCOPE
        changes = _announcing_changes(snapshot, {id: position for id, position, _ in newest})
        notes = snapshot.rows([id for id, *_ in newest if is_small or id in changes])
        notes.sort(key=lambda note: (note.observed, note.position), reverse=True)
        if scope in own_scopes and is_small:
            found += notes[:_NEWEST]
        # Whoever gave a memory a key says when it changes.
        changeable = [m for m in best if m.scope == scope and not m.key and m.kind != "source"]
        if is_small:
            found += _following(changeable, notes, changes, matches)
        else:
            found += _on_the_same_matter(snapshot, changeable, notes)
    return sorted(
        list(dict.fromkeys(found))[:_MOST], key=lambda note: (note.observed, note.position), reverse=True
    )


def _announcing_changes(snapshot: Snapshot, positions: Mapping[str, int]) -> set[str]:
    verdicts = {id: _verdicts.get(id) for id in positions}
    unread = {id: positions[id] for id, verdict in verdicts.items() if verdict is None}
    payloads = snapshot.payloads(unread.values())
    if len(_verdicts) > _MOST_VERDICTS_KEPT:
        _verdicts.clear()
    for id, position in unread.items():
        verdicts[id] = _verdicts[id] = bool(_SAYS_IT_CHANGED.search(_start_of(payloads, position)))
    return {id for id, verdict in verdicts.items() if verdict}


def _start_of(payloads: Payloads, position: int) -> str:
    return (payloads.at(position, ClaimPayload).text or "")[:_LONGEST_NOTE]


def _before(note: MemoryRow, matches: Sequence[MemoryRow]) -> Iterator[MemoryRow]:
    return (match for match in matches if note.is_later_than(match) and may_share_a_subject(match, note))


def _following(
    matches: Sequence[MemoryRow], notes: Sequence[MemoryRow], changes: set[str], served: Sequence[MemoryRow]
) -> list[MemoryRow]:
    first_before = {note: match for note in notes if (match := next(_before(note, matches), None))}
    # The root holds notes on anything, so there only a subject ties one to a match.
    related = [n for n, match in first_before.items() if n.scope != ROOT or (n.subjects and match.subjects)]
    unmatched = [note for note in related if note not in served]
    return [*unmatched[:_NEWEST], *(note for note in first_before if note.id in changes), *unmatched]


def _on_the_same_matter(
    snapshot: Snapshot, matches: Sequence[MemoryRow], changes: Sequence[MemoryRow]
) -> list[MemoryRow]:
    earlier = {note: before for note in changes if (before := list(_before(note, matches)))}
    rows = {row for note, before in earlier.items() for row in (note, *before)}
    payloads = snapshot.payloads(row.position for row in rows)
    terms = {row: set(text_terms(_start_of(payloads, row.position))) for row in rows}
    return [
        note
        for note, before in earlier.items()
        if any((note.subjects and match.subjects) or terms[note] & terms[match] for match in before)
    ]

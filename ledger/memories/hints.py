"""The memories that a new one is so like that its writer may have meant to correct one."""

import math

from mnemolog.ledger.memories.presenting import present
from mnemolog.ledger.memories.recall import best_hits, in_reach, rows_of
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.queries.conditions import all_of, not_raw_text, other_than
from mnemolog.projections.search.analyzer import query_terms
from mnemolog.projections.search.ranking import Hit

_MOST_HINTS, _CONSIDERED = 3, 20
_CLOSE_IN_WORDS, _CLOSE_IN_MEANING = 0.5, 0.75


def close_to(snapshot: Snapshot, memory: Memory) -> list[Memory]:
    """Current memories in its scope, above or below it, other than raw text and what it cites."""
    text, scope = memory.text or "", snapshot.scope(memory.scope)
    allowed = all_of(
        in_reach(snapshot, scope, None),
        not_raw_text(),
        other_than([memory.id, *memory.derived_from]),
    )
    length = len(query_terms(text))

    def is_close(hit: Hit) -> bool:
        why = hit.why
        overlap = len(why.terms) / math.sqrt(length * max(hit.candidate.length, 1))
        return overlap >= _CLOSE_IN_WORDS or (why.meaning or 0) >= _CLOSE_IN_MEANING

    hits = list(filter(is_close, best_hits(snapshot, snapshot.view.reach(scope), text, allowed, _CONSIDERED)))
    return present(snapshot, rows_of(snapshot, hits[:_MOST_HINTS]))

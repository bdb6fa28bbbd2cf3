"""Chooses the parts of a long memory that answer a query."""

import math
from collections import Counter
from collections.abc import Sequence

from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.rows import MemoryRow
from mnemolog.projections.search.analyzer import query_terms, text_terms
from mnemolog.projections.search.pieces import Span, searched_pieces

# What stands between two passages, and before the first or after the last.
_GAP = len(" […] ")
_MOST_MATCHING, _MOST_BY_MEANING = 12, 2
# A piece must score this share of the best one's, so that a word found all over the text chooses nothing.
_NEAR_BEST = 0.5


def matching_passages(
    snapshot: Snapshot, memory: MemoryRow, text: str, query: str, room: int
) -> tuple[Span, ...]:
    """In the text's order: the best pieces, and then their neighbours, as far as `room` characters go."""
    pieces = searched_pieces(text)
    by_words = _by_words([text[start:end] for start, end in pieces], query)
    by_meaning: list[int] = []
    if snapshot.semantic:
        closest = snapshot.semantic.closest_pieces(
            snapshot.connection, snapshot.generation, memory.position, query
        )
        by_meaning = [at for at in closest if at < len(pieces)][:_MOST_BY_MEANING]
    best = [*by_words[:1], *by_meaning, *by_words[1:]] or [0]
    chosen: set[int] = set()
    room -= _GAP
    for at in (*best, *(near for each in best for near in (each + 1, each - 1, each + 2, each - 2))):
        if at not in chosen and 0 <= at < len(pieces):
            end = pieces[at + 1][0] if at + 1 < len(pieces) else len(text)
            if (size := end - pieces[at][0] + _GAP) <= room:
                room -= size
                chosen.add(at)
            elif not chosen:
                return ()
    starts = [pieces[at][0] for at in sorted(chosen) if at - 1 not in chosen]
    return tuple(zip(starts, (pieces[at][1] for at in sorted(chosen) if at + 1 not in chosen), strict=True))


def _by_words(pieces: Sequence[str], query: str) -> list[int]:
    """Best first. A word counts for more the fewer pieces have it."""
    wanted = set(query_terms(query))
    held = [wanted.intersection(text_terms(piece)) for piece in pieces]
    holders = Counter(term for terms in held for term in terms)
    scores = [math.fsum(math.log(1 + len(pieces) / holders[term]) for term in terms) for terms in held]
    least = _NEAR_BEST * max(scores, default=0)
    matching = (at for at, score in enumerate(scores) if score and score >= least)
    return sorted(matching, key=lambda at: -scores[at])[:_MOST_MATCHING]

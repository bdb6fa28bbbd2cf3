"""Searches among the memories up to a position, as the stream processors make for each one that arrives.

Scoring every holder of a common word each time would make judging a scope cost the square of its size.
So such a word proposes only its newest holders, and still counts for whatever a rarer word proposes.
"""

from array import array
from bisect import bisect_right
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from mnemolog.projections.search.matching import LookUp

COMMON = 300

# By whose search it was and the spellings of a word: the positions that hold it, in order.
CommonWords = dict[tuple[Hashable, frozenset[str]], Sequence[int]]


class LookingBack(NamedTuple):
    until: int
    # Shared by searches whose `until` had all been folded before the first of them began.
    common: CommonWords

    def narrowed(self, look_up: LookUp, searcher: Hashable) -> LookUp:
        def narrow(groups: Sequence[Sequence[str]]) -> list[set[int]]:
            keys = [(searcher, frozenset(group)) for group in groups]
            unknown = [key for key in keys if key not in self.common]
            found = dict(
                zip(unknown, map(sorted, look_up([list(terms) for _, terms in unknown])), strict=True)
            )
            self.common.update((key, array("q", each)) for key, each in found.items() if len(each) > COMMON)
            holders = [self.common.get(key) or found[key] for key in keys]
            ends = [bisect_right(each, self.until) for each in holders]
            by_rare_words = {
                at for each, end in zip(holders, ends, strict=True) if end <= COMMON for at in each[:end]
            }
            return [_newest(each, end, by_rare_words) for each, end in zip(holders, ends, strict=True)]

        return narrow


def _newest(holders: Sequence[int], end: int, others: set[int]) -> set[int]:
    """Of those before the index `end`, with any older one that is among the `others`."""
    if end <= COMMON:
        return set(holders[:end])
    return {
        *holders[end - COMMON : end],
        *(at for at in others if holders[bisect_right(holders, at) - 1] == at),
    }

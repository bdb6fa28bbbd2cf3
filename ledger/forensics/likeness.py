"""Groups texts that say nearly the same, in time linear in their number. It reads words, not meaning."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from mnemolog.projections.search.analyzer import text_terms

Thing = TypeVar("Thing")

# A text is filed under this many terms at most, and compared with this many earlier texts under each.
_MOST_TERMS, _MOST_RIVALS = 8, 16


def alike(
    things: Sequence[tuple[Hashable, Thing, str]],
    share: float,
    may_pair: Callable[[Thing, Thing], bool] = lambda one, other: True,
) -> list[list[Thing]]:
    """Each thing comes with its text, after a key that must match. Groups are of two or more, in order.

    A text joins the first group whose first text has the same numbers, and `share` of their joint terms.
    Two such texts must have one of their rarest terms in common, so only those are compared.
    """
    terms = [frozenset(text_terms(text)) for _, _, text in things]
    frequency = Counter(term for each in terms for term in each)
    filed: defaultdict[Hashable, deque[int]] = defaultdict(lambda: deque(maxlen=_MOST_RIVALS))
    groups: dict[int, list[Thing]] = {}
    for index, ((key, thing, _), own) in enumerate(zip(things, terms, strict=True)):
        numbers = frozenset(term for term in own if not term.isalpha())
        rarest = sorted(own, key=lambda term: (frequency[term], term))
        rarest = rarest[: len(own) - math.floor(share * len(own)) + 1]
        shelves = [
            filed[key, numbers, term] for term in [t for t in rarest if frequency[t] > 1][:_MOST_TERMS]
        ]
        for first in sorted({rival for shelf in shelves for rival in shelf}):
            shared = len(own & terms[first])
            if shared >= share * (len(own) + len(terms[first]) - shared) and may_pair(
                groups[first][0], thing
            ):
                groups[first].append(thing)
                break
        else:
            groups[index] = [thing]
            for shelf in shelves:
                shelf.append(index)
    return [group for group in groups.values() if len(group) > 1]

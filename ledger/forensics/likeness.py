"""Groups texts that say nearly the same, in time linear in their number. It reads words, not meaning."""

import math
import os
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from mnemolog.projections.search.analyzer import text_terms

Thing = TypeVar("Thing")

# A text is filed under this many terms at most, and compared with this many earlier texts under each.
_MOST_TERMS, _MOST_RIVALS = 8, 16
# Fewer words than this could be said of many things.
_FEWEST_WORDS = 3
# The items of one list are often worded to a pattern, so they must have this share at least.
_UNDER_ONE_HEADING = 0.75
_AFTER_HEADING = re.compile(r":\s| > ")
_NUMBER = re.compile(r"\d+")
# Search skips most of these, so terms alone make a statement the same as its denial.
_DENIAL = re.compile(r"\b(?:not|no|never|cannot|none|neither|nor|without)\b|n['’]t\b", re.IGNORECASE)


def alike(
    things: Sequence[tuple[Hashable, Thing, str]],
    share: float,
    may_pair: Callable[[Thing, Thing], bool] = lambda one, other: True,
) -> list[list[Thing]]:
    """Each thing comes with its text, after a key that must match. Groups are of two or more, in order.

    A text joins the first group whose first text has the same numbers, and `share` of their joint terms,
    unless only one of the two has a denial.
    Two such texts must have one of their rarest terms in common, so only those are compared.
    """
    terms = [frozenset(text_terms(text)) for _, _, text in things]
    frequency = Counter(term for each in terms for term in each)
    filed: defaultdict[Hashable, deque[int]] = defaultdict(lambda: deque(maxlen=_MOST_RIVALS))
    groups: dict[int, list[Thing]] = {}
    for index, ((key, thing, text), own) in enumerate(zip(things, terms, strict=True)):
        numbers = frozenset(term for term in own if not term.isalpha())
        denies = bool(_DENIAL.search(text))
        rarest = sorted(own, key=lambda term: (frequency[term], term))
        rarest = rarest[: len(own) - math.floor(share * len(own)) + 1]
        shelves = [
            filed[key, numbers, denies, term]
            for term in [t for t in rarest if frequency[t] > 1][:_MOST_TERMS]
        ]
        for first in sorted({rival for shelf in shelves for rival in shelf}):
            if (
                _overlap(own, terms[first], share)
                and may_pair(groups[first][0], thing)
                and _alike_past_heading(things[first][2], text, share)
            ):
                groups[first].append(thing)
                break
        else:
            groups[index] = [thing]
            for shelf in shelves:
                shelf.append(index)
    return [group for group in groups.values() if len(group) > 1]


def differing_in_numbers(things: Sequence[tuple[Hashable, Thing, str]]) -> list[list[list[Thing]]]:
    """Each statement that is made with more than one set of numbers: its things, for each set."""
    statements: defaultdict[Hashable, dict[tuple[str, ...], list[Thing]]] = defaultdict(dict)
    for key, thing, text in things:
        if numbers := tuple(_NUMBER.findall(text)):
            words = frozenset(text_terms(_NUMBER.sub(" ", text)))
            if len(words) >= _FEWEST_WORDS:
                statements[key, words].setdefault(numbers, []).append(thing)
    return [list(tellings.values()) for tellings in statements.values() if len(tellings) > 1]


def under_any_heading(text: str) -> str:
    """What follows its heading, if that is enough of a statement to mean the same under another."""
    rest = text.partition(": ")[2] or text
    return rest if len(set(text_terms(rest))) > _FEWEST_WORDS + 1 else ""


def _overlap(one: frozenset[str], other: frozenset[str], share: float) -> bool:
    shared = len(one & other)
    return shared >= share * (len(one) + len(other) - shared)


def _alike_past_heading(one: str, other: str, share: float) -> bool:
    """The items of one list all begin with its heading, which may be most of their words."""
    shared = len(os.path.commonprefix([one, other]))  # noqa: RUF071
    ends = [{at.start() for at in _AFTER_HEADING.finditer(text, 0, shared + 3)} for text in (one, other)]
    if not (end := max((at for at in ends[0] & ends[1] if at <= shared), default=0)):
        return True
    rests = [frozenset(text_terms(text[end:])) for text in (one, other)]
    return _overlap(rests[0], rests[1], max(share, _UNDER_ONE_HEADING))

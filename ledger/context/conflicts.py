"""Finds matches so alike that one may be meant to replace another. It reads words, not meaning."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations, compress

from mnemolog.projections.rows import MemoryRow
from mnemolog.projections.search.analyzer import text_terms

_LONGEST_CLAIM = 600
# The share of its terms that the shorter of two texts, and the longer, must have in common.
_OF_SHORTER, _OF_LONGER = 0.65, 0.5
_FEWEST_SHARED = 2
# More than this many alike are a series, such as daily readings.
_LARGEST_GROUP = 5

# Each memory's terms, in order.
_Claims = Mapping[MemoryRow, list[str]]


def grouped(matches: Sequence[MemoryRow], texts: Mapping[str, str]) -> list[list[MemoryRow]]:
    """Every match once, in groups in the order of their best member. One with no text stays alone."""
    claims = {
        memory: text_terms(texts[memory.id])
        for memory in matches
        if memory.kind != "source" and memory.id in texts and len(texts[memory.id]) <= _LONGEST_CLAIM
    }
    groups: dict[MemoryRow, set[MemoryRow]] = {}
    for one, other in chain(_alike_in_words(claims), _apart_in_amount(claims)):
        if _could_disagree(one, other):
            joined = groups.get(one, {one}) | groups.get(other, {other})
            groups.update(dict.fromkeys(joined, joined))

    firsts = {
        memory: min(member.position for member in group)
        for memory, group in groups.items()
        if len(group) <= _LARGEST_GROUP
    }
    ordered: dict[int, list[MemoryRow]] = {}
    for memory in matches:
        ordered.setdefault(firsts.get(memory, memory.position), []).append(memory)
    return list(ordered.values())


def _alike_in_words(claims: _Claims) -> Iterator[tuple[MemoryRow, MemoryRow]]:
    shortest_first = sorted(
        ((memory, set(terms)) for memory, terms in claims.items()), key=lambda c: len(c[1])
    )
    for place, (one, shorter) in enumerate(shortest_first, 1):
        least = max(_FEWEST_SHARED, _OF_SHORTER * len(shorter))
        for other, longer in shortest_first[place:]:
            if (shared := len(shorter & longer)) >= least and shared >= _OF_LONGER * len(longer):
                yield one, other


def _apart_in_amount(claims: _Claims) -> Iterator[tuple[MemoryRow, MemoryRow]]:
    """Those that have different numbers before the same two terms, such as "days notice"."""
    amounts: defaultdict[tuple[str, str], dict[MemoryRow, str]] = defaultdict(dict)
    for memory, terms in claims.items():
        for at in compress(range(len(terms) - 2), map(str.isdigit, terms)):
            amounts[terms[at + 1], terms[at + 2]][memory] = terms[at]
    for unit, numbers in amounts.items():
        for one, other in combinations(numbers, 2):
            # The unit is two shared terms, unless it is one term twice.
            if numbers[one] != numbers[other] and (
                unit[0] != unit[1] or len(set(claims[one]).intersection(claims[other])) >= _FEWEST_SHARED
            ):
                yield one, other


def _could_disagree(one: MemoryRow, other: MemoryRow) -> bool:
    are_apart = (
        (one.key and other.key and one.scope == other.scope)
        or (one.subjects and other.subjects and set(one.subjects).isdisjoint(other.subjects))
        or not (one.scope.startswith(other.scope) or other.scope.startswith(one.scope))
    )
    are_linked = one.id in (*other.sources, *other.overrides) or other.id in (*one.sources, *one.overrides)
    return one.text != other.text and not are_apart and not are_linked

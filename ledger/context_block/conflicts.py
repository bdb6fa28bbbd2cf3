"""Finds matches so alike that one may be meant to replace another. It reads words, not meaning."""

from collections.abc import Mapping, Sequence
from itertools import combinations, compress
from typing import NamedTuple

from mnemolog.projections.rows import MemoryRow
from mnemolog.projections.search.analyzer import text_terms

_LONGEST_CLAIM = 600
# The share of its terms that the shorter of two texts, and the longer, must have in common.
_OF_SHORTER, _OF_LONGER = 0.65, 0.5
# More than this many alike are a series, such as daily readings.
_LARGEST_GROUP = 5


class _Claim(NamedTuple):
    memory: MemoryRow
    terms: frozenset[str]
    # Each number, by the two terms that follow it: 30 for "days notice".
    amounts: dict[tuple[str, str], str]


def grouped(matches: Sequence[MemoryRow], texts: Mapping[str, str]) -> list[list[MemoryRow]]:
    """Every match once, in groups that are in the order of their best member."""
    claims = [
        _claim(memory, texts[memory.id])
        for memory in matches
        if memory.kind != "source" and len(texts[memory.id]) <= _LONGEST_CLAIM
    ]
    groups = {memory: {memory} for memory in matches}
    for one, other in combinations(claims, 2):
        shared = len(one.terms & other.terms)
        if shared >= 2 and _are_alike(one, other, shared) and _could_disagree(one.memory, other.memory):
            joined = groups[one.memory] | groups[other.memory]
            groups.update(dict.fromkeys(joined, joined))

    ordered: dict[int, list[MemoryRow]] = {}
    for memory in matches:
        group = groups[memory] if len(groups[memory]) <= _LARGEST_GROUP else {memory}
        ordered.setdefault(min(member.position for member in group), []).append(memory)
    return list(ordered.values())


def _claim(memory: MemoryRow, text: str) -> _Claim:
    terms = text_terms(text)
    amounts = {
        (terms[at + 1], terms[at + 2]): terms[at]
        for at in compress(range(len(terms) - 2), map(str.isdigit, terms))
    }
    return _Claim(memory, frozenset(terms), amounts)


def _are_alike(one: _Claim, other: _Claim, shared: int) -> bool:
    shorter, longer = len(one.terms), len(other.terms)
    if shorter > longer:
        shorter, longer = longer, shorter
    if shared >= _OF_SHORTER * shorter and shared >= _OF_LONGER * longer:
        return True
    if one.amounts.keys().isdisjoint(other.amounts):
        return False
    return any(other.amounts.get(unit, number) != number for unit, number in one.amounts.items())


def _could_disagree(one: MemoryRow, other: MemoryRow) -> bool:
    are_apart = (
        (one.key and other.key and one.scope == other.scope)
        or (one.subjects and other.subjects and set(one.subjects).isdisjoint(other.subjects))
        or not (one.scope.startswith(other.scope) or other.scope.startswith(one.scope))
    )
    are_linked = one.id in (*other.basis, *other.overrides) or other.id in (*one.basis, *one.overrides)
    return one.text != other.text and not are_apart and not are_linked

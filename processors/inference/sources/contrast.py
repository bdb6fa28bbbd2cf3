"""When a note that looks like a source is not one, because the sentence says otherwise.

A new value that rested on the old one would need review as soon as it outdated it, so these are rules,
which no likeness outweighs.
"""

from collections.abc import Set
from itertools import takewhile
from operator import eq

from mnemolog.processors.inference.sources.wording import Wording

_MOST_TERMS_IN_A_VALUE = 3
# A longer note says much else, which a sentence may draw on whatever it changes.
_MOST_TERMS = 24


def says_otherwise(
    sentence: Wording, other: Wording, *, stated: Set[str], new: Set[str], about: Set[str]
) -> bool:
    """`stated` are the terms of the sentence's whole note, and `new` its own that nothing served has."""
    if len(other.terms) > _MOST_TERMS:
        return False
    left_out = other.terms - stated - about - other.former
    if _has_only_the_former_value(sentence, other, about):
        return True
    if (other.is_fact or 2 * len(left_out) < len(other.terms)) and _has_rival_value(
        sentence, other, left_out
    ):
        return True
    if not other.is_fact:
        return False
    if _shares_a_corner_of_its_value(sentence, other, left_out, about):
        return True
    if sentence.denies != other.denies and len(sentence.terms - other.terms - about) <= 1:
        return True
    if sentence.is_fact and sentence.announces_change and _changes(sentence, other, left_out, new):
        return True
    return sentence.is_fact and _swaps_one_part(sentence, other, about)


def _has_only_the_former_value(sentence: Wording, other: Wording, about: Set[str]) -> bool:
    shared = (sentence.terms & other.terms) - about - sentence.opening - other.opening
    has_the_new_value = other.announces_change and not sentence.values.isdisjoint(shared - sentence.former)
    return bool(shared & sentence.former) and not other.former and not has_the_new_value


def _changes(sentence: Wording, other: Wording, left_out: Set[str], new: Set[str]) -> bool:
    """A change may be retold, from a note that announced it or that has the new value."""
    if new & sentence.values - sentence.opening:
        return True
    if other.announces_change:
        return False
    return bool(left_out & other.values or new - sentence.opening)


def _has_rival_value(sentence: Wording, other: Wording, left_out: Set[str]) -> bool:
    """Beside the same word, each has a name or number that the other lacks."""

    def places(wording: Wording, values: Set[str]) -> set[tuple[str, str, bool]]:
        return {
            (side, neighbour, term.isdigit())
            for first, second in wording.pairs
            for side, term, neighbour in (("before", first, second), ("after", second, first))
            if term in values and not neighbour.isdigit()
        }

    theirs = places(other, left_out & other.values - other.opening)
    return bool(theirs) and not theirs.isdisjoint(places(sentence, sentence.values - other.terms))


def _shares_a_corner_of_its_value(
    sentence: Wording, other: Wording, left_out: Set[str], about: Set[str]
) -> bool:
    """As two addresses in one town do."""
    shared = (sentence.terms & other.terms) - about - other.opening
    return (
        shared <= other.values
        and not any(term.isdigit() for term in shared)
        and len(shared) < len(left_out & other.values - other.opening)
        and bool(sentence.values - other.terms - sentence.opening)
    )


def _swaps_one_part(sentence: Wording, other: Wording, about: Set[str]) -> bool:
    """They read the same but for a few words, as "prefers aisle seats" and "prefers window seats" do."""
    names = about | (sentence.opening | other.opening if sentence.opening & other.opening else set())
    ours, theirs = ([term for term in each.in_order if term not in names] for each in (sentence, other))
    start, end = _in_step(ours, theirs), _in_step(ours[::-1], theirs[::-1])
    ours, theirs = ours[start : len(ours) - end], theirs[start : len(theirs) - end]
    names_another = (
        sentence.opening and other.opening and not (sentence.opening & other.opening or sentence.speaker)
    )
    has_the_same_value = start == 0 and not names_another and len(sentence.values & other.values - names) > 1
    return (
        start + end > 0
        and not has_the_same_value
        and set(ours).isdisjoint(theirs)
        and all(0 < len(part) <= _MOST_TERMS_IN_A_VALUE for part in (ours, theirs))
    )


def _in_step(ours: list[str], theirs: list[str]) -> int:
    return sum(takewhile(bool, map(eq, ours, theirs)))

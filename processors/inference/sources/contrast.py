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
    sentence: Wording, other: Wording, *, stated: Set[str], new: Set[str], about: Set[str], in_summary: bool
) -> bool:
    """`stated` are the terms of the sentence's whole note, and `new` its own that nothing served has."""
    if len(other.terms) > _MOST_TERMS:
        return False
    left_out = other.terms - stated - about - other.former
    if _has_only_the_former_value(sentence, other, about):
        return True
    is_mostly_repeated = 2 * len(left_out) < len(other.terms)
    if (other.is_fact or is_mostly_repeated) and _has_rival_value(sentence, other, left_out):
        return True
    if (other.is_fact or sentence.is_fact) and _shares_part_of_a_value(sentence, other, left_out, about):
        return True
    if not other.is_fact:
        return False
    clause = sentence.clause_with(other.terms - other.opening - about)
    return (
        (clause.denies != other.denies and len(clause.terms - other.terms - about) <= 1)
        or (clause.announces_change and _changes(clause, other, left_out, new & clause.terms))
        or (sentence.is_fact and sentence.announces_change and _changes(sentence, other, left_out, new))
        or (sentence.is_fact and _swaps_one_part(sentence, other, about, after_the_start=in_summary))
        or _swaps_one_part(clause, other, about | other.opening, after_the_start=True)
    )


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


def _shares_part_of_a_value(sentence: Wording, other: Wording, left_out: Set[str], about: Set[str]) -> bool:
    """As two addresses in one town do."""
    shared = (sentence.terms & other.terms) - about - other.opening
    return (
        shared <= other.values
        and (other.is_fact or len(shared) == 1)
        and not any(term.isdigit() for term in shared)
        and len(shared) < len(left_out & other.values - other.opening)
        and bool(sentence.values - other.terms - sentence.opening)
    )


def _swaps_one_part(
    sentence: Wording, other: Wording, about: Set[str], *, after_the_start: bool = False
) -> bool:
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
        (start > 0 or (end > 0 and not after_the_start and abs(len(ours) - len(theirs)) <= 1))
        and not has_the_same_value
        and set(ours).isdisjoint(theirs)
        and all(0 < len(part) <= _MOST_TERMS_IN_A_VALUE for part in (ours, theirs))
    )


def _in_step(ours: list[str], theirs: list[str]) -> int:
    return sum(takewhile(bool, map(eq, ours, theirs)))

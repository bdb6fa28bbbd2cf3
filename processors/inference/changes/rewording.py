"""The rule for a sentence that is said again with another ending."""

from collections.abc import Iterator
from itertools import takewhile

from mnemolog.processors.inference.changes.conflicts import Conflict, Pair
from mnemolog.processors.inference.changes.reading import Reading

_MOST_CLAUSES = 3
_LONGEST_VALUE = 12
_LONGEST_PLAIN_VALUE = 4
_NOT_EXCLUSIVE = frozenset(["several", "addition", "like", "dislike", "negation"])


def other_ending(pair: Pair) -> Iterator[Conflict]:
    if not all(_is_one_plain_sentence(each) for each in (pair.new, pair.old)):
        return
    new, old = pair.new.statements[0], pair.old.statements[0]
    if new.words[:1] == old.words[:1] and _differ_in_value(pair.new, pair.old):
        yield Conflict("other-ending", new, old, 0.9)


def _is_one_plain_sentence(reading: Reading) -> bool:
    return 0 < len(reading.statements) == reading.clause_count <= _MOST_CLAUSES


def _differ_in_value(new: Reading, old: Reading) -> bool:
    """Whether their common opening leads up to a single value, as "The capital of Peru is" does."""
    words = [[word for statement in each.statements for word in statement.words] for each in (new, old)]
    opening = [a for a, _ in takewhile(lambda both: both[0] == both[1], zip(*words, strict=False))]
    lasts = [each.statements[-1] for each in (new, old)]
    if any(each.roles & _NOT_EXCLUSIVE or each.is_about_self for each in lasts):
        return False
    shortest, longest = sorted(map(len, words))
    # A note that goes on for longer only adds detail. One more word may make another value: "Studio Two".
    if len(opening) == longest or (len(opening) == shortest and longest - shortest > 1):
        return False
    kinds = [{value.kind for value in each.values} for each in lasts]
    if lasts[0].topic != lasts[1].topic and opening[-1] == "is" and "of" not in opening:
        return False
    ends = range(max(3, longest - _LONGEST_VALUE), min(len(opening), shortest - 1) + 1)
    return any(_leads_to_one_value(opening[:end], longest - end, kinds) for end in ends)


def _leads_to_one_value(frame: list[str], length: int, kinds: list[set[str]]) -> bool:
    are_names = all(kinds) and any("name" in each for each in kinds)
    match frame:
        case [_, *_, "the", _, "of"]:
            return are_names or length <= _LONGEST_PLAIN_VALUE
        case [_, *_, "is", "a", _, "of"]:
            return are_names
        case [first, *_, "is"] if first == "the" or "'s" in frame:
            return are_names or ("of" in frame and all(kinds))
        case [*_, "is" | "was" | "are" | "were", _, "by" | "for" | "to" | "in"]:
            return are_names
    return False

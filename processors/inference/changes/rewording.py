"""The rule for a sentence that is said again with another ending."""

from collections.abc import Iterator
from itertools import takewhile

from mnemolog.processors.inference.changes.conflicts import Conflict, Pair
from mnemolog.processors.inference.changes.reading import Reading

_MOST_CLAUSES = 3
_LONGEST_VALUE = 12
_NOT_EXCLUSIVE = frozenset(["several", "addition", "like", "dislike", "negation"])
_LINKS = frozenset(["is", "was", "are", "were"])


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
    # A longer note only adds detail, but "rugby union" is not "rugby".
    if len(opening) == longest or (len(opening) == shortest and longest - shortest > 1):
        return False
    kinds = [{value.kind for value in each.values} for each in lasts]
    are_names = all(kinds) and "name" in kinds[0] | kinds[1]
    for end in range(min(len(opening), shortest - 1), max(2, longest - _LONGEST_VALUE - 1), -1):
        *_, third_last, _, last = frame = opening[:end]
        if last == "of" and third_last == "the" and end > 4:
            return True
        if (
            last == "is"
            and (frame[0] == "the" or "'s" in frame)
            and (are_names or ("of" in frame and all(kinds)))
        ):
            return True
        if (
            last in ("by", "for", "to", "in")
            and are_names
            and _LINKS & set(frame[-3:-1])
            and frame[-2] not in _LINKS
        ):
            return True
    return False

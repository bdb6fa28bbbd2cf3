"""The rule for a sentence that is said again with another ending."""

from collections.abc import Iterator
from itertools import takewhile

from mnemolog.processors.inference.changes.conflicts import Conflict, Pair
from mnemolog.processors.inference.changes.statements import Statement

_LONGEST_VALUE = 10


def same_words(pair: Pair) -> Iterator[Conflict]:
    for new in pair.new.statements[:1]:
        for old in pair.old.statements[:1]:
            if new.words[:2] == old.words[:2] and _differ_in_value(new, old):
                yield Conflict("same-words", new, 1.0)


def _differ_in_value(new: Statement, old: Statement) -> bool:
    if (new.roles | old.roles) & {"several", "addition", "like", "dislike", "pronoun"}:
        return False
    shared = [
        a for a, _ in takewhile(lambda both: both[0] == both[1], zip(new.words, old.words, strict=False))
    ]
    if new.words == old.words:
        return False
    for end in range(len(shared), 1, -1):
        frame = shared[:end]
        if max(len(new.words), len(old.words)) - end > _LONGEST_VALUE:
            return False
        is_named = all(any(value.kind == "name" for value in each.values) for each in (new, old))
        if frame[-1] == "by" and {"was", "is"} & set(frame) and is_named:
            return True
        if frame[-1] == "of" and frame[-3:-2] == ["the"] and end > 4:
            return True
        if (
            frame[-1] == "is"
            and (frame[0] == "the" or "'s" in frame)
            and end > 3
            and new.values
            and old.values
        ):
            return True
        if frame[-1] in ("in", "for", "to") and {"was", "is"} & set(frame) and is_named:
            return True
    return False

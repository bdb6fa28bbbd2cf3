"""The rule for two notes that give one attribute of one thing different values."""

import math
from collections.abc import Iterator
from dataclasses import replace

from mnemolog.processors.inference.changes import lexicon
from mnemolog.processors.inference.changes.certainty import is_plain
from mnemolog.processors.inference.changes.comparing import Comparison, comparisons
from mnemolog.processors.inference.changes.conflicts import Conflict, Pair
from mnemolog.processors.inference.changes.evidence import Signs, signs_of
from mnemolog.processors.inference.changes.values import Value

# A mark hides nothing, so it is worth making at less than even odds.
_LEAST_CONFIDENCE = 0.35
_LEAST_CONFIDENCE_IF_ANNOUNCED = 0.1
_LEAST_CONFIDENCE_IF_UNANNOUNCED = 0.5
_LEAST_CONFIDENCE_IF_SURE = 0.7
# Below this, hardly any likeness of meaning would be enough, so the model is spared.
_HOPELESS = 0.01
_BRIEF_IN_WORDS = 18
# Two addresses, plans or managers are worth a mark, however they are worded, unless one of these holds.
_EXCUSES = (
    "name_only_in_new",
    "name_only_in_old",
    "subjects_differ",
    "many_valued",
    "old_is_event",
    "long_note",
)


def likeliest_change(pair: Pair) -> Iterator[Conflict]:
    """A last resort. A brief note that announces a change has most likely changed something."""
    is_brief = all(
        sum(len(each.words) for each in note.statements) <= _BRIEF_IN_WORDS for note in (pair.new, pair.old)
    )
    if is_brief and pair.new.tells_of_change:
        for conflict in other_value(pair, _LEAST_CONFIDENCE_IF_ANNOUNCED):
            yield replace(conflict, rule="likeliest-change", old_values=())


def other_value(pair: Pair, least_confidence: float = _LEAST_CONFIDENCE) -> Iterator[Conflict]:
    for each in comparisons(pair):
        signs = signs_of(each)
        confidence = _weighed(signs, "words")
        if pair.meaning and confidence > _HOPELESS:
            confidence = _weighed(signs | {"alike_in_meaning": pair.likeness()}, "meaning")
        if each.is_telling and not each.new.is_event and not any(signs[name] for name in _EXCUSES):
            confidence = max(confidence, _LEAST_CONFIDENCE + confidence / 2)
        is_unannounced = not (pair.new.tells_of_change or each.is_telling)
        if confidence >= (_LEAST_CONFIDENCE_IF_UNANNOUNCED if is_unannounced else least_confidence):
            is_sure = confidence >= _LEAST_CONFIDENCE_IF_SURE and is_plain(each, signs)
            old_values = _replaced(each)
            yield Conflict("other-value", each.new, each.old, confidence, old_values, is_sure)


def _replaced(each: Comparison) -> tuple[Value, ...]:
    """Beside a street address, a town is no value by itself."""
    values = dict.fromkeys(old for _, old in each.differing if each.rivals or old.is_telling)
    has_address = any(value.kind == "address" for value in values)
    return tuple(value for value in values if not (has_address and value.kind == "name"))


def _weighed(signs: Signs, table: str) -> float:
    weights = lexicon.WEIGHTS[table]
    total = weights["start"] + sum(weights[name] * sign for name, sign in signs.items())
    return 1 / (1 + math.exp(-total))

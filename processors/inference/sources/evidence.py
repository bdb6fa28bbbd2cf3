"""What speaks for and against each served note being a source of one sentence."""

import math
from collections.abc import Mapping, Set
from typing import NamedTuple

from mnemolog.processors.inference.sources.overlap import Served
from mnemolog.processors.inference.sources.wording import Wording


class Signs(NamedTuple):
    """Of one served note. Its gain is the terms that it shares and no source already chosen has."""

    constant: float
    share_of_sentence: float
    words_gained: float
    values_gained: float
    gains_number: float
    behind_best_gain: float
    share_of_it_repeated: float
    share_of_fact_repeated: float
    is_fact: float
    is_retold_in_summary: float
    is_about_others: float
    # The shares of the sentence that any served note has, and that are names or numbers.
    sentence_is_known: float
    sentence_values: float
    # These are zero until the sentence has a source.
    further_values: float
    further_share: float


def signs(
    sentence: Wording, served: Served, overlaps: Mapping[int, frozenset[str]], explained: Set[str]
) -> dict[int, Signs]:
    gains = {
        index: gain
        for index, shared in overlaps.items()
        if _is_telling(gain := shared - explained, sentence, index, served)
    }
    if not gains:
        return {}
    whole, best = served.weight(sentence.terms - served.about), max(map(served.weight, gains.values()))
    known = 1 - len(served.unknown(sentence)) / whole
    found = {}
    for index, gain in gains.items():
        other, weight = served.wordings[index], served.weight(gain)
        values = served.weight(gain & sentence.values | gain & other.values)
        repeated = min(1, served.weight(gain - other.opening) / (served.own_weight(index) or 1))
        found[index] = Signs(
            constant=1,
            share_of_sentence=weight / whole,
            words_gained=math.log1p(weight - values),
            values_gained=math.log1p(values),
            gains_number=any(term.isdigit() for term in gain),
            behind_best_gain=1 - weight / best,
            share_of_it_repeated=repeated,
            share_of_fact_repeated=other.is_fact * repeated,
            is_fact=other.is_fact,
            is_retold_in_summary=served.is_retold(index, gain),
            is_about_others=served.is_about_others(index),
            sentence_is_known=known,
            sentence_values=len(sentence.values - served.about) / len(sentence.terms),
            further_values=bool(explained) * math.log1p(values),
            further_share=bool(explained) * weight / whole,
        )
    return found


def _is_telling(gain: frozenset[str], sentence: Wording, index: int, served: Served) -> bool:
    other = served.wordings[index]
    if served.is_retold(index, gain):
        return True
    if served.are_only_names(gain, sentence, other) or (other.is_fact and gain.isdisjoint(other.point)):
        return False
    if len(gain) > 1 or not other.is_one_sentence or gain & other.values or gain & sentence.values:
        return True
    # One plain word is chance, unless it is a fact's whole point, or a longer note has more in common.
    if other.is_fact:
        return other.point - served.about == gain
    return len((sentence.terms & other.terms) - served.about - other.opening) > 2

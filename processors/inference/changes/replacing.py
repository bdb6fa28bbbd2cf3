"""The rule for two notes that give one attribute of one thing different values."""

import math
from collections.abc import Iterator
from itertools import islice

from mnemolog.processors.inference.changes import lexicon
from mnemolog.processors.inference.changes.conflicts import Conflict, Pair
from mnemolog.processors.inference.changes.evidence import Comparison, Signs
from mnemolog.processors.inference.changes.statements import Statement

_MOST_COMPARISONS = 100
# Notes of so few statements are compared even where no value was recognised.
_SHORT = 3
_LEAST_CONFIDENCE = 0.5
_LEAST_CONFIDENCE_IF_SURE = 0.85
# Below this, no likeness of meaning would be enough, so the model is spared.
_HOPELESS = 0.03


def other_value(pair: Pair) -> Iterator[Conflict]:
    for each in comparisons(pair):
        signs = each.signs()
        confidence = _weighed(signs, "words")
        if pair.meaning and confidence > _HOPELESS:
            confidence = _weighed(signs | {"alike_in_meaning": pair.likeness()}, "meaning")
        if confidence >= _LEAST_CONFIDENCE:
            is_sure = confidence >= _LEAST_CONFIDENCE_IF_SURE and _leaves_no_doubt(each, signs)
            old_values = tuple(old for new, old in each.differing if new.rivals(old))
            yield Conflict("other-value", each.new, each.old, confidence, old_values, is_sure)


def comparisons(pair: Pair) -> Iterator[Comparison]:
    """Those of the two notes' statements that are worth weighing."""
    is_short = max(pair.new.clause_count, pair.old.clause_count) <= _SHORT
    olds = [old for old in pair.old.statements if (old.values or old.topic) and not old.is_recollection]
    plausible = (
        (new, old)
        for new in filter(_can_replace, pair.new.statements)
        for old in olds
        if (new.values and old.values) or (is_short and _hints_at_change(new))
    )
    for new, old in islice(plausible, _MOST_COMPARISONS):
        if not pair.are_about_different_things(new, old):
            each = Comparison.of(pair, new, old)
            if _is_about_taste(each):
                continue
            if each.differing or (is_short and _hints_at_change(new) and not each.is_agreement):
                yield each


def _can_replace(new: Statement) -> bool:
    says_something = bool(new.values or new.topic)
    if "negation" in new.roles and "until" not in new.words:
        return False
    return says_something and not new.is_recollection and not new.roles & {"addition", "unchanged"}


def _is_about_taste(each: Comparison) -> bool:
    """One can like many things, so another name is no change. The rules for stances judge these."""
    roles = each.new.roles | each.old.roles
    is_taste = bool(roles & {"like", "dislike"}) or any(
        s.is_taste and s.is_turn for s in each.pair.new.stances
    )
    is_choice = "single" in each.new.roles & each.old.roles or any(
        a.kind == b.kind != "name" and bool(a.is_telling or "preferring" in roles or "change" in roles)
        for a, b in each.differing
    )
    return is_taste and not (is_choice or each.is_telling)


def _hints_at_change(new: Statement) -> bool:
    return "change" in new.roles or ("novelty" in new.roles and bool(new.values))


def _weighed(signs: Signs, column: str) -> float:
    weights = lexicon.WEIGHTS[column]
    total = weights["start"] + sum(weights[name] * sign for name, sign in signs.items())
    return 1 / (1 + math.exp(-total))


def _leaves_no_doubt(each: Comparison, signs: Signs) -> bool:
    """The new statement replaces all that the old one says, and nothing speaks against that."""
    new, old, pair = each.new, each.old, each.pair
    replaced = [b for a, b in each.differing if a.rivals(b)]
    if not replaced or any(
        value not in replaced and not value.parts <= pair.new.terms for value in old.values
    ):
        return False
    if any(sign < 0 for name, sign in signs.items() if name not in ("much_else_said", "nothing_shared")):
        return False
    if not old.topic <= pair.new.terms or "future" in new.roles:
        return False
    is_said = "change" in new.roles or ("new" in new.words and each.is_telling)
    if each.is_telling:
        return is_said or (bool(signs["only_values_differ"]) and new.words[:2] == old.words[:2])
    is_plain = bool(signs["values_of_one_kind"] or signs["old_value_named"] or signs["single_valued"])
    return is_said and is_plain and not signs["nothing_shared"]

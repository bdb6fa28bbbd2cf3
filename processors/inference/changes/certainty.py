"""Whether a change is plain enough to withhold the old note. Withholding a true one is the worst mistake."""

from mnemolog.processors.inference.changes.comparing import Comparison
from mnemolog.processors.inference.changes.evidence import Signs
from mnemolog.processors.inference.changes.statements import Statement
from mnemolog.processors.inference.changes.values import Value

# A street and its town. More than that is a list, which the new note may only add to.
_MOST_VALUES_REPLACED = 2
_DOUBTS = frozenset(["later", "temporary", "hedge"])


def is_plain(each: Comparison, signs: Signs) -> bool:
    nothing_is_against = all(sign >= 0 for sign in signs.values()) and not each.new.roles & _DOUBTS
    return bool(each.rivals) and nothing_is_against and _differ_in_no_more(each) and _is_outright(each, signs)


def _differ_in_no_more(each: Comparison) -> bool:
    """Anything else in the old note may still be true, and anything else in the new may limit the change."""
    pair, (fresh, gone) = each.pair, zip(*each.rivals, strict=True)
    if any(_may_be_the_same(new, old) for new, old in each.rivals):
        return False
    if pair.new.clause_count > len(pair.new.statements) or any(
        _takes_back(other, each.new) for other in pair.new.statements
    ):
        return False
    if len(set(gone)) > _MOST_VALUES_REPLACED:
        return False
    new_rest = each.new.topic.union(*(value.parts for value in each.new.values if value not in fresh))
    old_rest = each.old.topic.union(*(value.parts for value in each.old.values if value not in gone))
    return new_rest <= pair.old.terms and old_rest <= pair.new.terms


def _may_be_the_same(new: Value, old: Value) -> bool:
    """As "Robert Hale" and "Bob Hale" may be, or "New York" and "NYC"."""
    if new.kind != "name" or old.kind != "name":
        return False
    return bool(new.parts & old.parts) or _abbreviates(new, old) or _abbreviates(old, new)


def _abbreviates(short: Value, long: Value) -> bool:
    letters = min(short.parts)
    return (
        len(short.parts) == 1
        and len(letters) <= 4
        and long.is_full_name
        and all(part[0] in letters for part in long.parts)
    )


def _takes_back(other: Statement, new: Statement) -> bool:
    return other is not new and (other.words[0] in ("but", "although", "though") or "back" in other.words)


def _is_outright(each: Comparison, signs: Signs) -> bool:
    new = each.new
    if each.is_telling:
        is_announced = "change" in new.roles or ("new" in new.words and "a" not in new.words)
        is_restated = signs["values_are_addresses_or_plans"] and new.words[:2] == each.old.words[:2]
        return is_announced or bool(is_restated)
    is_of_a_kind = signs["values_of_one_kind"] or signs["old_value_named"] or signs["single_valued"]
    is_same_matter = signs["shared_terms"] or all(a.unit == b.unit for a, b in each.rivals)
    return "change" in new.roles and bool(is_of_a_kind and is_same_matter)

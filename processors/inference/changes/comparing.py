"""Picks the statements of two notes that may give one attribute different values."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from mnemolog.processors.inference.changes.conflicts import Pair
from mnemolog.processors.inference.changes.statements import Statement
from mnemolog.processors.inference.changes.values import Value

_MOST_COMPARISONS = 100
# Notes of so few clauses are compared even where no value was recognised.
_SHORT = 3


@dataclass(frozen=True, slots=True)
class Comparison:
    pair: Pair
    new: Statement
    old: Statement
    # The values, new and old, in which they differ: those that are rivals, or else those that are alike.
    differing: list[tuple[Value, Value]]
    rivals: list[tuple[Value, Value]]

    @property
    def is_telling(self) -> bool:
        return any(new.is_telling and old.is_telling for new, old in self.rivals)


def comparisons(pair: Pair) -> Iterator[Comparison]:
    is_short = max(pair.new.clause_count, pair.old.clause_count) <= _SHORT
    olds = [old for old in pair.old.statements if (old.values or old.topic) and not old.is_recollection]
    plausible = (
        (new, old)
        for new in filter(_can_replace, pair.new.statements)
        for old in olds
        if (new.values and old.values) or (is_short and _announces_change(new))
    )
    for new, old in islice(plausible, _MOST_COMPARISONS):
        each = _compared(pair, new, old)
        is_promising = each.differing or (is_short and _announces_change(new) and _may_differ(new, old))
        if (
            is_promising
            and not pair.are_about_different_things(new, old)
            and not (_is_about_taste(each) or _adds_one(each))
        ):
            yield each


def _compared(pair: Pair, new: Statement, old: Statement) -> Comparison:
    both = [(fresh, gone) for fresh in _not_in(old, new.values) for gone in _not_in(new, old.values)]
    named = [(a, b) for a, b in both if a.kind == b.kind and any(map(b.agrees_with, new.former_values))]
    rivals = named or [(fresh, gone) for fresh, gone in both if fresh.rivals(gone)]
    return Comparison(pair, new, old, rivals or [(a, b) for a, b in both if a.resembles(b)], rivals)


def _not_in(other: Statement, values: tuple[Value, ...]) -> list[Value]:
    return [
        each for each in values if not (each.parts <= other.names or any(map(each.agrees_with, other.values)))
    ]


def _can_replace(new: Statement) -> bool:
    is_denial = "negation" in new.roles and "until" not in new.words
    adds_or_repeats = new.roles & {"addition", "unchanged"}
    return bool(new.values or new.topic) and not (is_denial or adds_or_repeats or new.is_recollection)


def _announces_change(new: Statement) -> bool:
    is_news = "novelty" in new.roles or ("past" in new.roles and "has" in new.words)
    return "change" in new.roles or (is_news and any(value.is_telling for value in new.values))


def _may_differ(new: Statement, old: Statement) -> bool:
    """Not if they have a value in common, or plainly give different attributes."""
    pairs = [(a, b) for a in new.values for b in old.values]
    return not any(a.agrees_with(b) or (a.is_telling and b.is_telling) for a, b in pairs)


def _adds_one(each: Comparison) -> bool:
    """A note that it "now supports JSON" leaves "supports CSV" true."""
    is_list = "several" in each.new.roles & each.old.roles and not each.new.former_values
    return is_list and not any(a.unit or a.kind in ("address", "tier", "money") for a, _ in each.rivals)


def _is_about_taste(each: Comparison) -> bool:
    """One can like many things, so another name is no change. The rules for stances judge these."""
    roles = each.new.roles | each.old.roles
    has_turned = any(stance.is_taste and stance.is_turn for stance in each.pair.new.stances)
    if not (roles & {"like", "dislike"} or has_turned):
        return False
    is_of_a_kind = any(new.kind == old.kind != "name" for new, old in each.rivals)
    is_choice = is_of_a_kind and bool(roles & {"preferring", "change", "novelty"})
    return not (is_choice or each.is_telling or "single" in each.new.roles & each.old.roles)

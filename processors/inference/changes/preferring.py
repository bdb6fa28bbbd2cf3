"""A last resort, for a preference that takes the place of another on the same matter."""

from collections.abc import Iterator

from mnemolog.processors.inference.changes.conflicts import Conflict, Pair
from mnemolog.processors.inference.changes.stances import Stance

# The weight of shared terms, or else the likeness of meaning, that is enough, by the number of signs.
_ENOUGH = {1: (3, 0.7), 2: (1, 0.45), 3: (1, 0.35)}
_MOST_CLAUSES = 8


def other_preference(pair: Pair) -> Iterator[Conflict]:
    news = [stance for stance in pair.new.stances if stance.is_taste]
    olds = [stance for stance in pair.old.stances if stance.is_taste]
    if not news or not olds or pair.new.clause_count > _MOST_CLAUSES:
        return
    new, old = news[0].statement, olds[0].statement
    if pair.are_about_different_things(new, old) or not (count := _count_of_signs(pair, news, olds)):
        return
    weight = pair.weight(pair.new.terms & pair.old.terms - new.names - pair.given)
    enough_weight, enough_likeness = _ENOUGH[min(count, 3)]
    if weight >= enough_weight or pair.likeness() >= enough_likeness:
        yield Conflict("other-preference", new, old, 0.5 + min(weight, 5) / 50 + pair.likeness() / 10)


def _count_of_signs(pair: Pair, news: list[Stance], olds: list[Stance]) -> int:
    """How many of these the new note does: choose, speak of a change, turn something down, and contradict."""
    roles = [stance.statement.roles for stance in news]
    # If it names what it turns from, the rule for opposites would have found the note that had it.
    names_the_old = any(
        each.is_turn and (each.particulars or each.statement.is_recollection) for each in news
    )
    if names_the_old or any("addition" in each for each in roles):
        return 0
    is_choice = any("preferring" in each for each in roles)
    is_change = any("change" in each and "past" not in each for each in roles)
    is_contrast = any(stance.is_turn or not stance.is_for for stance in pair.new.stances)
    is_opposed = any(a.is_for != b.is_for and pair.weight(a.terms & b.terms) >= 2 for a in news for b in olds)
    repeats = not is_contrast and any(
        news[0].is_for == old.is_for and news[0].terms <= old.terms for old in olds
    )
    if repeats or not (is_choice or is_change or is_opposed):
        return 0
    return is_choice + is_change + is_contrast + is_opposed

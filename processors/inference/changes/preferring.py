"""The last resort, for a preference that takes the place of another on the same matter."""

from collections.abc import Iterator

from mnemolog.processors.inference.changes.conflicts import Conflict, Pair

# The weight of shared terms, or else the likeness of meaning, that is enough, by how many of these
# the new note does: choose, speak of a change, and turn something down.
_ENOUGH = {1: (3, 0.7), 2: (1, 0.45), 3: (1, 0.35)}


def other_preference(pair: Pair) -> Iterator[Conflict]:
    news = [stance for stance in pair.new.stances if stance.is_taste]
    olds = [stance for stance in pair.old.stances if stance.is_taste]
    if not news or not olds or pair.are_about_different_things(news[0].statement, olds[0].statement):
        return
    roles = frozenset().union(*(stance.statement.roles for stance in news))
    is_choice, is_change = "preferring" in roles, "change" in roles
    if "addition" in roles or not (is_choice or is_change):
        return
    # It says what it turns from, and no note had that.
    if any(stance.is_turn and (stance.particulars or stance.statement.is_recollection) for stance in news):
        return
    is_contrast = any(stance.is_turn or not stance.is_for for stance in pair.new.stances)
    if not is_contrast and any(news[0].is_for == old.is_for and news[0].terms <= old.terms for old in olds):
        return
    weight = pair.weight(pair.new.terms & pair.old.terms - news[0].statement.names - pair.given)
    enough_weight, enough_likeness = _ENOUGH[is_choice + is_change + is_contrast]
    if weight >= enough_weight or pair.likeness() >= enough_likeness:
        closeness = min(weight, 5) / 50 + pair.likeness() / 10
        yield Conflict("other-preference", news[0].statement, olds[0].statement, 0.5 + closeness)

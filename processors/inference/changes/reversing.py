"""The rule for a note that ends, denies or turns against what another was for."""

from collections.abc import Iterator
from itertools import islice

from mnemolog.processors.inference.changes.conflicts import Conflict, Pair
from mnemolog.processors.inference.changes.stances import Stance

_MOST_COMPARISONS = 100


def opposite_stance(pair: Pair) -> Iterator[Conflict]:
    related = (
        (new, old)
        for new in pair.new.stances
        if not new.terms.isdisjoint(pair.old.terms) and not _is_already_taken(new, pair)
        for old in pair.old.stances
        if _are_opposed(new, old) and not new.terms.isdisjoint(old.terms | old.statement.names)
    )
    for new, old in islice(related, _MOST_COMPARISONS):
        if overlap := _overlap(pair, new, old):
            yield Conflict("opposite", new.statement, old.statement, 0.3 + 0.6 * overlap)


def _is_already_taken(new: Stance, pair: Pair) -> bool:
    matter = new.particulars or new.terms
    explicit = (old for old in pair.old.stances if old.is_taste or old.is_turn)
    return any(old.is_for == new.is_for and matter <= old.terms for old in explicit)


def _are_opposed(new: Stance, old: Stance) -> bool:
    # Praise and blame take too many forms to list. Who says that a taste has turned tells which it was.
    is_unread = new.is_taste and new.is_turn and not (old.is_taste or old.is_turn)
    is_unread = is_unread and (bool(new.particulars) or new.terms <= old.terms)
    return new.is_for != old.is_for or is_unread


def _overlap(pair: Pair, new: Stance, old: Stance) -> float:
    """How far the two are about one matter, or zero if not far enough."""
    old_terms = old.terms | old.statement.subject | (old.statement.names if new.particulars else set())
    if new.particulars and new.particulars.isdisjoint(old_terms):
        return 0
    is_about_one_name = new.is_taste and bool(new.particulars) and new.particulars <= old_terms
    if not is_about_one_name and pair.are_about_different_things(new.statement, old.statement):
        return 0
    of_new, of_old = pair.share(new.terms, old_terms), pair.share(old.terms, pair.new.terms)
    if new.particulars and new.particulars <= old_terms:
        of_new = max(of_new, 0.9)
    elif new.particulars and old.particulars - pair.new.terms:
        return 0
    is_short = max(pair.new.clause_count, pair.old.clause_count) <= 2
    if new.is_turn:
        # In a long note, one everyday word in common is chance.
        is_specific = is_short or new.is_taste or bool(new.particulars) or len(new.terms & old_terms) > 1
        is_enough = is_specific and of_new >= 0.5 and _has_same_subject(pair, new, old)
    elif new.is_taste and old.is_taste:
        is_enough = min(of_new, of_old) > 0.5 or (pair.new.tells_of_change and of_new >= 0.7)
    else:
        is_short = is_short and (pair.new.tells_of_change or not old.is_turn)
        is_enough = is_short and min(of_new, of_old) >= 0.75 and _has_same_subject(pair, new, old)
    return (3 * of_new + of_old) / 4 if is_enough else 0


def _has_same_subject(pair: Pair, new: Stance, old: Stance) -> bool:
    if new.is_taste:
        return True
    unknown_names = new.statement.names - pair.old.terms - pair.given
    unknown_subject = new.statement.subject and new.statement.subject.isdisjoint(pair.old.terms)
    return not ((unknown_names and old.statement.names) or unknown_subject)

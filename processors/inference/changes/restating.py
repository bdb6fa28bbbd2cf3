"""Finds the other notes that state a value which has been replaced."""

from collections.abc import Iterator

from mnemolog.processors.inference.changes import lexicon
from mnemolog.processors.inference.changes.conflicts import Conflict, Pair
from mnemolog.processors.inference.changes.reading import Reading
from mnemolog.processors.inference.changes.statements import Statement
from mnemolog.processors.inference.changes.values import Value

_CONFIDENCE_OF_OWN_WORD = 0.8


def given_up(reading: Reading) -> Iterator[Conflict]:
    """What a note says that it replaces. The note that first gave that value may be gone."""
    for new in reading.statements:
        is_new_plan = any(value.kind == "tier" for value in new.values)
        former = tuple(
            each for each in new.former_values if each.is_telling or each.is_full_name or is_new_plan
        )
        has_ended = "ending" in new.roles and all(each.is_telling for each in former)
        if former and (has_ended or (new.values and "change" in new.roles)):
            yield Conflict("restatement", new, new, _CONFIDENCE_OF_OWN_WORD, former)


def departed(pair: Pair) -> Iterator[Conflict]:
    """The rule that "Joan has left" outdates "the contact is Joan Wills"."""
    for new in pair.new.statements:
        if "departure" not in new.roles or not new.names:
            continue
        places = {part for value in (*new.values, *new.former_values) for part in value.parts} - pair.given
        for old in pair.old.statements if places <= pair.old.terms else ():
            posts = (value for value in old.values if value.attribute in lexicon.HELD_BY_PEOPLE)
            if held := tuple(value for value in posts if new.names <= value.parts):
                yield Conflict("departed", new, old, _CONFIDENCE_OF_OWN_WORD, held)


def restatement(pair: Pair, conflict: Conflict, is_summary: bool) -> Statement | None:
    """The statement of the pair's old note that repeats what the conflict found replaced."""
    for value in conflict.old_values:
        if not value.parts <= pair.old.terms or _tells_of_same_change(pair, conflict, value):
            continue
        for old in pair.old.statements:
            is_current = not old.is_recollection and (is_summary or not old.is_event or bool(old.attributes))
            if is_current and _states(old, value) and _is_same_matter(pair, old, conflict, value, is_summary):
                return old
    return None


def _tells_of_same_change(pair: Pair, conflict: Conflict, old_value: Value) -> bool:
    successors = (value for value in conflict.new.values if value.kind == old_value.kind or value.is_telling)
    return pair.old.tells_of_change and any(value.parts <= pair.old.terms for value in successors)


def _states(old: Statement, value: Value) -> bool:
    is_denied = "negation" in old.roles or any(map(value.agrees_with, old.former_values))
    return value.parts <= old.terms and not is_denied


def _is_same_matter(pair: Pair, old: Statement, conflict: Conflict, value: Value, is_summary: bool) -> bool:
    first = conflict.old
    known = pair.new.terms | pair.given | first.terms | first.names
    if (old.subject - known) & lexicon.OTHERS:
        return False
    if not old.names <= known:
        # In a summary of the one thing, another name is more often that of someone who spoke of it.
        thing = (first.names or conflict.new.names) - pair.given
        is_same_thing = thing <= old.names if thing else is_summary or not old.names.isdisjoint(pair.given)
        if not (is_same_thing or (is_summary and "reporting" in old.roles and thing <= pair.old.terms)):
            return False
    stated = [each for each in old.values if each.agrees_with(value)]
    if not (value.is_telling or first is conflict.new):
        # Many things may be "open", or on a Monday.
        matter = first.subject or first.topic or first.names
        return (
            bool(stated and matter) and matter <= old.terms | old.names and old.subject | old.names <= known
        )
    if is_summary or pair.old.clause_count > 2:
        return True
    if value.attribute and any(each.attribute not in ("", value.attribute) for each in stated):
        return False
    says_no_more = first.subject <= pair.old.terms or old.topic <= known
    return says_no_more and (bool(stated) or value.attribute in old.attributes)

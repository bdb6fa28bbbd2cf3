"""Finds the other notes that state a value which has been replaced."""

from mnemolog.processors.inference.changes.conflicts import Conflict, Pair
from mnemolog.processors.inference.changes.lexicon import OTHERS
from mnemolog.processors.inference.changes.statements import Statement
from mnemolog.processors.inference.changes.values import Value


def restatement(pair: Pair, conflict: Conflict, is_summary: bool) -> Statement | None:
    """The statement of the pair's old note that repeats what the conflict found replaced."""
    for value in conflict.old_values:
        knows_new_value = any(
            new.parts <= pair.old.terms for new in conflict.new.values if new.kind == value.kind
        )
        if not value.parts <= pair.old.terms or (knows_new_value and pair.old.tells_of_change):
            continue
        for old in pair.old.statements:
            is_current = not old.is_recollection and (is_summary or not old.is_event or bool(old.attributes))
            if (
                is_current
                and _states(old, value)
                and _is_of_same_matter(pair, old, conflict, value, is_summary)
            ):
                return old
    return None


def _states(old: Statement, value: Value) -> bool:
    is_denied = "negation" in old.roles or any(map(value.agrees_with, old.former_values))
    return value.parts <= old.terms and not is_denied


def _is_of_same_matter(
    pair: Pair, old: Statement, conflict: Conflict, value: Value, is_summary: bool
) -> bool:
    known = pair.new.terms | pair.given | conflict.old.terms | conflict.old.names
    is_of_other_thing = not old.names <= known and old.names.isdisjoint(known - value.parts)
    if is_of_other_thing or (old.subject - known) & OTHERS:
        return False
    stated = [each for each in old.values if each.agrees_with(value)]
    is_other_attribute = any(each.attribute not in ("", value.attribute) for each in stated)
    if value.is_telling or conflict.old is conflict.new:
        # A summary that has the value at all has it as that attribute. Another note must be about no more.
        is_about_it = bool(stated) or value.attribute in old.attributes
        if is_summary or pair.old.clause_count > 2:
            return True
        return (
            is_about_it
            and not is_other_attribute
            and (conflict.old.subject <= pair.old.terms or not old.topic - known)
        )
    matter = conflict.old.subject or conflict.old.topic or conflict.old.names
    return bool(stated and matter) and matter <= old.terms | old.names and old.subject <= known

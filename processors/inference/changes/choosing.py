"""One statement changes one attribute of one thing, so not all that it conflicts with is outdated."""

from dataclasses import replace

from mnemolog.processors.inference.changes.conflicts import Conflict

# A conflict is dropped when another has odds that are this many times better.
_OUTDONE_BY = 2.0

# An earlier note's place among the candidates, and its conflict with the new note.
Found = tuple[int, Conflict]


def closest(rivals: list[Found]) -> list[Found]:
    best = max((conflict for _, conflict in rivals), key=_odds)
    kept = [
        (place, conflict)
        for place, conflict in rivals
        if _odds(conflict) * _OUTDONE_BY >= _odds(best) or _give_one_attribute(conflict, best)
    ]
    if best.old_values and not best.new.names:
        # "They moved" is about the last one spoken of.
        last = next((conflict.old.names for _, conflict in reversed(kept) if conflict.old.names), frozenset())
        kept = [(place, each) for place, each in kept if not each.old.names or each.old.names & last]
    things = {(each.old.names, each.old.subject) for _, each in rivals if each.is_sure}
    is_ambiguous = any(len(set(filter(None, part))) > 1 for part in zip(*things, strict=True))
    return [(place, replace(each, is_sure=False)) for place, each in kept] if is_ambiguous else kept


def _give_one_attribute(one: Conflict, other: Conflict) -> bool:
    values = ((a, b) for a in one.old_values for b in other.old_values)
    return one.old.names == other.old.names and any(
        a.is_telling and b.is_telling and a.rivals(b) for a, b in values
    )


def _odds(conflict: Conflict) -> float:
    return conflict.confidence / (1.001 - conflict.confidence)

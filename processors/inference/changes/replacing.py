"""The rule for two notes that give one attribute of one thing different values."""

from collections.abc import Iterator

from mnemolog.processors.inference.changes.conflicts import Conflict, Pair
from mnemolog.processors.inference.changes.statements import Statement, Value


def other_value(pair: Pair) -> Iterator[Conflict]:
    for new in filter(_gives_a_value, pair.new.statements):
        if "addition" in new.roles:
            continue
        for old in filter(_gives_a_value, pair.old.statements):
            rivals = [(a, b) for a in new.values for b in old.values if a.is_of_a_sort_with(b)]
            if rivals and not pair.are_about_different_things(new, old):
                yield from _compare(pair, new, old, rivals)


def _gives_a_value(statement: Statement) -> bool:
    return bool(statement.values) and not statement.is_history and "negation" not in statement.roles


def _compare(
    pair: Pair, new: Statement, old: Statement, rivals: list[tuple[Value, Value]]
) -> Iterator[Conflict]:
    changed = [
        (a, b)
        for a, b in rivals
        if not any(map(b.agrees_with, new.values)) and not any(map(a.agrees_with, old.values))
    ]
    is_telling = any(a.is_telling and b.is_telling for a, b in changed or rivals)
    new_extra, old_extra = new.topic - pair.old.terms, old.topic - pair.new.terms
    shared = (new.topic & pair.old.terms) | (old.topic & pair.new.terms)
    subjects_clash = bool(new.subject & new_extra and old.subject & old_extra)
    closeness = (
        pair.share(new.subject | new.names, pair.old.terms)
        + pair.share(old.subject | old.names, pair.new.terms)
        + pair.share(old.topic, pair.new.terms) / 2
        + is_telling / 2
    ) / 3
    is_named = any(a.agrees_with(b) for a in new.former_values for b in old.values)
    if subjects_clash and not is_named:
        return
    if not changed:
        yield Conflict("other-value", new, closeness, is_agreement=True)
        return
    if new.tells_of_change:
        holds = is_telling or is_named or bool(shared) or (not old_extra and bool(old.names & pair.new.terms))
    elif (new.roles | old.roles) & {"several", "like", "dislike"} and not {
        "preferring",
        "single",
    } & new.roles:
        holds = False
    else:
        holds = is_telling or (bool(shared or new.names & old.names) and not (new_extra and old_extra))
    if holds and closeness >= 0.45:
        is_sure = new.tells_of_change and closeness > 0.8 and is_telling
        yield Conflict("other-value", new, closeness, tuple(b for _, b in changed), is_sure)

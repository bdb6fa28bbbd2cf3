"""What a clause says: of which thing, on what matter, with which values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, takewhile

from mnemolog.processors.inference.changes import lexicon
from mnemolog.processors.inference.changes.clauses import Clause
from mnemolog.processors.inference.changes.tokens import Token
from mnemolog.processors.inference.changes.values import Value, holder_of, is_former, value_at

_NUMBERED = ("number", "code")
_SELF = frozenset(["i", "my", "me", "user"])


@dataclass(frozen=True, slots=True)
class Statement:
    words: tuple[str, ...]
    roles: frozenset[str]
    # The names and numbers, and the other terms, that say which thing it is about.
    names: frozenset[str]
    subject: frozenset[str]
    # The terms that are neither names nor values, with those of the subject.
    topic: frozenset[str]
    attributes: frozenset[str]
    terms: frozenset[str]
    values: tuple[Value, ...]
    # What it says that the values were before.
    former_values: tuple[Value, ...]
    tells_of_change: bool
    is_about_self: bool
    # It tells of something that happened, and not of how things stand.
    is_event: bool
    # It tells of how things once stood.
    is_recollection: bool


def statement(clause: Clause, previous: Statement | None) -> Statement:
    tokens = clause.tokens
    link = _link(tokens)
    holder = holder_of(tokens, link)
    naming = range(link, len(tokens)) if holder else range(link)
    has_later_value = bool(holder) or any(token.kind for token in tokens[link:])
    names: set[str] = set()
    subject: set[str] = set()
    described: list[Token] = []
    values: list[Value] = [holder] if holder else []
    former_values: list[Value] = []
    for start, end in _runs(tokens):
        token, is_naming = tokens[start], start in naming
        if holder and end <= link and token.value <= holder.parts:
            continue
        if token.kind and is_former(tokens, start):
            former_values.append(value_at(tokens, start, end))
        elif _identifies(tokens, start, end, is_naming and has_later_value, is_naming):
            names.update(*(each.value for each in tokens[start:end]))
        elif token.kind and not _describes(tokens, start, end, is_naming, has_later_value):
            values.append(value_at(tokens, start, end))
        else:
            described += tokens[start:end]
            if is_naming and not token.is_verb:
                subject.update(each.term for each in tokens[start:end])
    subject.update(_changed_terms(tokens[link:]) if not holder else ())
    filled = {value.attribute for value in values} - {""}
    topic = frozenset(
        token.term
        for token in described
        if token.term and token.attribute not in filled and not (holder and "holding" in token.roles)
    )
    if not values and _is_equation(tokens, link) and (rest := topic - subject):
        values, topic = [Value("words", rest)], topic - rest
    words = tuple(token.word for token in tokens if token.word not in ".!")
    is_past = _is_past(clause)
    made = Statement(
        words,
        clause.roles,
        frozenset(names),
        topic & subject,
        topic,
        frozenset(token.attribute for token in tokens if token.attribute) | filled,
        frozenset(token.term for token in tokens if token.term).union(*(token.value for token in tokens)),
        tuple(values),
        tuple(former_values),
        clause.tells_of_change,
        is_about_self=not names and any(token.word in _SELF for token in tokens[: link + 1]),
        is_event=is_past and not clause.roles & {"standing", "change"},
        is_recollection=("former" in clause.roles and "now" not in words)
        or (is_past and "change" not in clause.roles and not {"until", "before"}.isdisjoint(words)),
    )
    return _continuing(made, previous) if previous else made


def _continuing(made: Statement, previous: Statement) -> Statement:
    """A clause that names no thing is about that of the clause before."""
    if made.names:
        return made
    if made.subject or made.is_about_self or any(value.is_telling for value in made.values):
        return replace(made, names=previous.names)
    return replace(made, names=previous.names, subject=previous.subject, topic=made.topic | previous.subject)


def _link(tokens: list[Token]) -> int:
    """Where the subject ends."""
    has_subject = False
    last_verb = max((place for place, token in enumerate(tokens) if token.is_verb), default=-1)
    for place, token in enumerate(tokens):
        if token.word == ":" and place > last_verb:
            return place
        is_link = token.is_verb or token.roles & {"change", "ending", "holding"}
        if is_link and "single" not in token.roles and (has_subject or "copula" in token.roles):
            return place
        if (
            "preposition" in token.roles
            and place > last_verb
            and (token.attribute or token.word not in ("for", "of", "with"))
        ):
            return place
        has_subject |= bool(token.term or token.kind or token.attribute or "pronoun" in token.roles)
        has_subject |= token.word in ("user", "customer", "client")
    unnamed = (place for place, token in enumerate(tokens) if place and token.kind not in ("", "name"))
    return next(unnamed, len(tokens))


def _changed_terms(predicate: list[Token]) -> Iterator[str]:
    """What is changed belongs to the subject: "savings" in "Zeke moved his savings to Vanguard"."""
    if predicate and {"change", "past"} <= predicate[0].roles:
        return (each.term for each in takewhile(lambda token: "preposition" not in token.roles, predicate))
    return iter(())


def _is_equation(tokens: list[Token], link: int) -> bool:
    is_linked = any(each.word == ":" or each.roles & {"copula", "change"} for each in tokens[link:][:3])
    return is_linked and any("single" in token.roles for token in tokens[:link])


def _runs(tokens: list[Token]) -> Iterator[tuple[int, int]]:
    """Each value of several words as one stretch, and each other token alone."""

    def key(place: int) -> object:
        token = tokens[place]
        return token.kind if token.kind == "name" else token.value or place

    for _, group in groupby(range(len(tokens)), key):
        places = list(group)
        yield places[0], places[-1] + 1


def _identifies(tokens: list[Token], start: int, end: int, precedes_value: bool, is_naming: bool) -> bool:
    """Whether a name or a number says which thing is meant, as in "ticket 12" or "Dana's"."""
    token, before = tokens[start], tokens[start - 1] if start else Token("")
    if token.kind in _NUMBERED:
        return "identified" in before.roles or (is_naming and (precedes_value or token.kind == "code"))
    if token.kind != "name" or (token.is_acronym and end == start + 1):
        return False
    is_possessive = end < len(tokens) and tokens[end].word == "'s"
    is_for = before.word == "for" and not before.attribute
    return (
        is_naming
        or is_possessive
        or is_for
        or (before.word == "at" and start > 1 and tokens[start - 2].attribute in lexicon.HELD_BY_PEOPLE)
    )


def _describes(tokens: list[Token], start: int, end: int, is_naming: bool, has_later_value: bool) -> bool:
    """Whether what could be a value is part of the topic, as in "the weekly sync is at 9" or "as CEO"."""
    token = tokens[start]
    if token.kind == "name":
        is_label = end == start + 1 < len(tokens) and tokens[end].kind in _NUMBERED
        return (
            is_naming
            or is_label
            or (token.is_acronym and tokens[start - 1].word in ("as", "its", "their", "the"))
        )
    return is_naming and has_later_value and bool(token.term) and token.kind != "status"


def _is_past(clause: Clause) -> bool:
    first = next((token for token in clause.tokens if token.is_verb), None)
    return first is not None and "past" in first.roles

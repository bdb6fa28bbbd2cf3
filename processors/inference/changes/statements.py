"""What a clause says: of which thing, on what matter, with which values."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from mnemolog.processors.inference.changes import lexicon, subjects
from mnemolog.processors.inference.changes.clauses import Clause
from mnemolog.processors.inference.changes.tokens import Token
from mnemolog.processors.inference.changes.values import Value, is_former, value_at

_MOST_VALUES = 8
_SELF = frozenset(["i", "my", "me", "user"])
_ONCE = frozenset(["until", "before", "old", "former", "previous"])


@dataclass(frozen=True, slots=True)
class Statement:
    words: tuple[str, ...]
    terms: frozenset[str]
    roles: frozenset[str]
    attributes: frozenset[str]
    # The names and numbers, and the other terms, that say which thing it is about.
    names: frozenset[str]
    subject: frozenset[str]
    # The terms that are neither names nor values, with those of the subject.
    topic: frozenset[str]
    values: tuple[Value, ...]
    # What it says that the values were before.
    former_values: tuple[Value, ...]
    tells_of_change: bool
    is_about_self: bool
    # It tells of something that happened, and not of how things stand.
    is_event: bool
    # It tells of how things once stood.
    is_recollection: bool


@dataclass(slots=True)
class _Sorted:
    """A clause's tokens by the part that they play."""

    names: set[str] = field(default_factory=set)
    subject: set[str] = field(default_factory=set)
    described: list[Token] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)
    former_values: list[Value] = field(default_factory=list)


def statement(clause: Clause, previous: Statement | None) -> Statement:
    tokens, roles = clause.tokens, clause.roles
    link = subjects.end_of_subject(tokens)
    parts = _sorted(tokens, link)
    topic, values = _topic(parts), parts.values
    if not values and subjects.is_equation(tokens[:link], tokens[link:]) and (rest := topic - parts.subject):
        topic, values = topic - rest, [Value("words", rest)]
    plans = {each.parts for each in values if each.kind == "tier"}
    if (len(plans) > 1 or "enquiring" in roles) and "change" not in roles:
        # It compares plans or asks about one, and is on none of them.
        values = [each for each in values if each.kind != "tier"]
    if not topic and ("account" in (token.word for token in tokens) or not parts.names):
        # Whoever "takes over" or "handles the account", with no more said, is the one to deal with.
        values = [
            replace(each, attribute="contact") if each.attribute == "owner" else each for each in values
        ]
    words = tuple(token.word for token in tokens if token.word not in (".", "!"))
    is_past = next(("past" in token.roles for token in tokens if token.is_verb), False)
    happened = is_past and "change" not in roles
    made = Statement(
        words=words,
        terms=frozenset(token.term for token in tokens if token.term).union(*(each.value for each in tokens)),
        roles=roles,
        attributes=frozenset(each.attribute for each in tokens).union(each.attribute for each in values)
        - {""},
        names=frozenset(parts.names),
        subject=topic & parts.subject,
        topic=topic,
        values=tuple(values[:_MOST_VALUES]),
        former_values=tuple(parts.former_values[:_MOST_VALUES]),
        tells_of_change=clause.tells_of_change,
        is_about_self=not parts.names and any(token.word in _SELF for token in tokens[: link + 1]),
        is_event=happened and "standing" not in roles and not (bool(plans) and "acquiring" in roles),
        is_recollection=("former" in roles and "now" not in words) or (happened and bool(_ONCE & set(words))),
    )
    return _continuing(made, previous) if previous else made


def _sorted(tokens: list[Token], link: int) -> _Sorted:
    holder = subjects.holder_of(tokens[:link], tokens[link:])
    subject = range(link, len(tokens)) if holder else range(subjects.start_of_subject(tokens[:link]), link)
    parts = _Sorted(values=[holder]) if holder else _Sorted(subject=subjects.changed_terms(tokens[link:]))
    for start, end in _runs(tokens):
        token, run = tokens[start], tokens[start:end]
        if not holder and start < subject.start and not token.kind:
            continue
        if holder and ("holding" in token.roles or (end <= link and token.value <= holder.parts)):
            continue
        if token.kind and is_former(tokens, start):
            parts.former_values.append(value_at(tokens, start, end))
        elif subjects.identifies(tokens, start, end, subject):
            parts.names.update(*(each.value for each in run))
        elif token.kind and not subjects.describes(tokens, start, end, subject):
            parts.values.append(value_at(tokens, start, end))
        else:
            parts.described += run
            parts.subject.update(each.term for each in run if start in subject and not token.is_verb)
    return parts


def _runs(tokens: list[Token]) -> Iterator[tuple[int, int]]:
    """Each value of several words as one stretch, and each other token alone."""

    def key(place: int) -> object:
        return "name" if tokens[place].kind == "name" else tokens[place].value or place

    for _, group in groupby(range(len(tokens)), key):
        places = list(group)
        yield places[0], places[-1] + 1


def _topic(parts: _Sorted) -> frozenset[str]:
    """Words that only name a value's attribute or unit add nothing to the value."""
    filled = {value.attribute for value in parts.values} - {""}
    kinds = {value.kind for value in parts.values} & {"email", "phone"}
    return frozenset(
        token.term
        for token in parts.described
        if token.term
        and token.attribute not in filled
        and not (parts.values and token.word in lexicon.MEASURES)
    ) - (kinds | {"number"} if kinds else kinds)


def _continuing(made: Statement, previous: Statement) -> Statement:
    """A clause that names no thing is about that of the clause before."""
    if made.names:
        return made
    posts = made.attributes & lexicon.HELD_BY_PEOPLE
    if posts and made.words[:1] == ("and",) and not (made.values or made.subject):
        # "Ann joined in May and is our contact."
        person = previous.names or next((each.parts for each in previous.values[:1]), frozenset())
        return replace(made, values=(Value("name", person, min(posts)),) if person else (), topic=frozenset())
    is_about_person = made.is_about_self or not {"he", "she"}.isdisjoint(made.words)
    if made.subject or is_about_person or any(value.is_telling for value in made.values):
        return replace(made, names=previous.names)
    return replace(made, names=previous.names, subject=previous.subject, topic=made.topic | previous.subject)

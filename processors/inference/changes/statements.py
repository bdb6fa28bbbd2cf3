"""What a clause says: of which thing, on what matter, with which values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from mnemolog.processors.inference.changes import lexicon
from mnemolog.processors.inference.changes.clauses import Clause
from mnemolog.processors.inference.changes.tokens import Token

_NUMBERED = ("number", "code")
_ARTICLES = frozenset(["the", "our", "their", "my", "his", "her", "its", "'s"])


@dataclass(frozen=True, slots=True)
class Value:
    kind: str
    parts: frozenset[str]
    # The attribute that it fills, where the clause names one that is listed.
    attribute: str = ""
    # The word that a number counts or labels.
    unit: str = ""

    @property
    def is_telling(self) -> bool:
        return bool(self.attribute) or self.kind in lexicon.TELLING_KINDS

    def is_of_a_sort_with(self, other: "Value") -> bool:
        if self.attribute and other.attribute:
            return self.attribute == other.attribute
        return self.kind == other.kind or {self.kind, other.kind} == {"date", "weekday"}

    def agrees_with(self, other: "Value") -> bool:
        return self.parts <= other.parts or other.parts <= self.parts


@dataclass(frozen=True, slots=True)
class Statement:
    words: tuple[str, ...]
    roles: frozenset[str]
    # The names and numbers, and the other terms, that say which thing it is about.
    names: frozenset[str]
    subject: frozenset[str]
    # The terms that are neither names in the subject nor values.
    topic: frozenset[str]
    values: tuple[Value, ...]
    # What it says that the values were before.
    former_values: tuple[Value, ...]
    tells_of_change: bool
    # It tells of something that happened, which stays true, and not of how things stand.
    is_history: bool


def statement(clause: Clause, previous: Statement | None) -> Statement:
    tokens = clause.tokens
    link = _link(tokens)
    holder = _holder(tokens, link)
    naming = range(link, len(tokens)) if holder else range(link)
    names: set[str] = set()
    subject: set[str] = set()
    topic: set[str] = set()
    values: list[Value] = [holder] if holder else []
    former_values: list[Value] = []
    for start, end in _runs(tokens):
        token = tokens[start]
        if holder and end <= link and token.kind == "name":
            continue
        if _identifies(tokens, start, end, start in naming) and not (holder and _is_former(tokens, start)):
            names.update(*(each.value for each in tokens[start:end]))
        elif token.kind and not (start in naming and token.term and token.kind not in lexicon.TELLING_KINDS):
            (former_values if _is_former(tokens, start) else values).append(_value(tokens, start, end))
        elif token.term:
            topic.add(token.term)
            if start in naming and not token.attribute and not token.is_verb:
                subject.add(token.term)
    if not values and "single" in clause.roles and link < len(tokens) and _is_equation(tokens, link):
        rest = frozenset(token.term for token in tokens[link:] if token.term)
        values, topic = [Value("words", rest)] if rest else [], topic - rest
    made = Statement(
        tuple(token.word for token in tokens if token.word not in ".!"),
        clause.roles,
        frozenset(names),
        frozenset(subject),
        frozenset(topic - {value.unit for value in values}),
        tuple(values),
        tuple(former_values),
        clause.tells_of_change,
        _is_history(clause),
    )
    return _continuing(made, previous) if previous else made


def _continuing(made: Statement, previous: Statement) -> Statement:
    """A clause that names no thing is about that of the clause before."""
    if made.names:
        return made
    if made.subject:
        return replace(made, names=previous.names)
    return replace(made, names=previous.names, subject=previous.subject, topic=made.topic | previous.subject)


def _link(tokens: list[Token]) -> int:
    """Where the subject ends."""
    has_subject = False
    for place, token in enumerate(tokens):
        if token.word == ":" and not any(later.is_verb for later in tokens[place:]):
            return place
        is_link = token.is_verb or (token.roles & {"change", "ending", "holding"} and token.word != "new")
        if is_link and "single" not in token.roles and (has_subject or token.word in ("is", "are", "am")):
            return place
        if token.kind and token.kind != "name" and place and "preposition" in tokens[place - 1].roles:
            return place
        if "preposition" in token.roles and (token.attribute or token.word == "to"):
            return place
        has_subject |= bool(token.term or token.kind or token.attribute or "pronoun" in token.roles)
    unnamed = (place for place, token in enumerate(tokens) if token.kind not in ("", "name"))
    return next(unnamed, len(tokens))


def _is_equation(tokens: list[Token], link: int) -> bool:
    is_linked = tokens[link].word == ":" or any(
        each.roles & {"copula", "change"} for each in tokens[link:][:3]
    )
    return is_linked and any("single" in token.roles for token in tokens[:link])


def _holder(tokens: list[Token], link: int) -> Value | None:
    """The name in "Dana is our contact" or "Dana owns billing", which is the value and not the subject."""
    before = [token for token in tokens[:link] if token.term or token.word == "'s"]
    after = tokens[link:]
    if not before or not after or any(token.kind != "name" for token in before):
        return None
    opening = [token for token in after if token.word not in ("now", "has", "been", "will", "be")][:4]
    holds = any("holding" in token.roles for token in opening[:2]) and "several" not in opening[0].roles
    is_the = len(opening) > 2 and "copula" in opening[0].roles
    is_the = is_the and (opening[1].word in _ARTICLES or any(token.word == "'s" for token in opening))
    if not (holds or is_the) or any(token.kind in ("number", "time", "version") for token in opening[:3]):
        return None
    attributes = [token.attribute for token in after if token.attribute not in ("", "place", "plan")]
    return Value("name", frozenset(token.term for token in before), attributes[-1] if attributes else "")


def _runs(tokens: list[Token]) -> Iterator[tuple[int, int]]:
    """Each value of several words as one stretch, and each other token alone."""

    def key(place: int) -> object:
        token = tokens[place]
        return token.kind if token.kind == "name" else token.value or place

    for _, group in groupby(range(len(tokens)), key):
        places = list(group)
        yield places[0], places[-1] + 1


def _identifies(tokens: list[Token], start: int, end: int, is_in_subject: bool) -> bool:
    kind, before = tokens[start].kind, tokens[start - 1] if start else Token("")
    if kind in _NUMBERED and "identified" in before.roles:
        return True
    if kind == "name" and end < len(tokens) and tokens[end].word == "'s":
        return True
    return is_in_subject and kind in ("name", *_NUMBERED)


def _is_former(tokens: list[Token], start: int) -> bool:
    for token in reversed(tokens[max(start - 4, 0) : start]):
        if token.word == "from":
            return any("change" in each.roles for each in tokens) and not token.attribute
        if token.roles & {"rejection", "negation", "former", "ending"} or token.word == "replaced":
            return True
        if token.word in ("to", "with", "by", "for", "now") or token.kind:
            return False
    return False


def _value(tokens: list[Token], start: int, end: int) -> Value:
    kind = tokens[start].kind
    parts = frozenset().union(*(token.value for token in tokens[start:end]))
    nearby = [*tokens[end : end + 1], *reversed(tokens[:start])]
    taking = (each.attribute for each in nearby if kind in lexicon.KINDS_TAKEN.get(each.attribute, ()))
    attribute = next(taking, {"address": "place", "tier": "plan"}.get(kind, ""))
    if kind == "name" and not attribute and start > 1 and tokens[start - 1].word == "at":
        attribute = "employer" if any(token.kind == "job" for token in tokens[:start]) else ""
    unit = tokens[end].term if kind == "number" and end < len(tokens) else ""
    return Value(kind, parts, attribute, unit)


def _is_history(clause: Clause) -> bool:
    words = {token.word for token in clause.tokens}
    if "change" in clause.roles and "former" not in clause.roles:
        return False
    if "former" in clause.roles and not words & {"new", "now"}:
        return "old" not in words or not words & {"year", "years"}
    first = next((token for token in clause.tokens if token.is_verb), None)
    if first is None or "past" not in first.roles:
        return False
    return "until" in words or not any(
        "standing" in each.roles or each.kind == "status" for each in clause.tokens
    )

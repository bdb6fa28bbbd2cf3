"""The values in a clause, and the attribute that each fills."""

from dataclasses import dataclass

from mnemolog.processors.inference.changes import lexicon
from mnemolog.processors.inference.changes.tokens import Token

_ARTICLES = frozenset(["the", "our", "their", "my", "his", "her", "its"])
_IMPLIED_ATTRIBUTES = {"address": "place", "tier": "plan"}
# Kinds that can stand in for each other.
_ALIKE = [
    {"date", "weekday"},
    {"number", "version"},
    {"number", "money"},
    {"number", "time"},
    {"number", "code"},
    {"time", "daypart"},
]
_NAMED = frozenset(["name", "words", "code", "link"])


@dataclass(frozen=True, slots=True)
class Value:
    kind: str
    parts: frozenset[str]
    # The attribute that it fills, where the clause names one that is listed.
    attribute: str = ""
    # What a number counts or measures.
    unit: str = ""

    @property
    def is_telling(self) -> bool:
        """Whether it is plain, from the value alone, which attribute is meant."""
        return bool(self.attribute) or self.kind in lexicon.TELLING_KINDS

    def rivals(self, other: "Value") -> bool:
        if self.attribute and other.attribute:
            return self.attribute == other.attribute
        if self.kind == "name" and self.attribute != other.attribute:
            return False
        if self.unit and other.unit:
            return self.unit == other.unit
        return self.kind == other.kind or {self.kind, other.kind} == {"date", "weekday"}

    def resembles(self, other: "Value") -> bool:
        """Whether it could fill the same attribute, though it is of another kind."""
        kinds = {self.kind, other.kind}
        if (self.attribute and other.attribute) or (self.is_telling and other.is_telling):
            return False
        is_named = bool(kinds & _NAMED) and kinds <= _NAMED | lexicon.LISTED_KINDS | {"address"}
        return (is_named and "status" not in kinds) or (kinds in _ALIKE and not (self.unit or other.unit))

    def agrees_with(self, other: "Value") -> bool:
        return self.parts <= other.parts or other.parts <= self.parts


def value_at(tokens: list[Token], start: int, end: int) -> Value:
    kind = tokens[start].kind
    parts = frozenset().union(*(token.value for token in tokens[start:end]))
    following = tokens[end] if end < len(tokens) else Token("")
    nearby = [following, *reversed(tokens[:start]), *tokens[end:][:3]]
    taking = (each.attribute for each in nearby if kind in lexicon.KINDS_TAKEN.get(each.attribute, ()))
    attribute = next(taking, _IMPLIED_ATTRIBUTES.get(kind, ""))
    if kind == "name" and not attribute and start > 1:
        before = tokens[start - 1]
        if before.word == "at" and any(token.kind == "job" for token in tokens[:start]):
            attribute = "employer"
        elif before.word == "," and tokens[start - 2].kind == "address":
            attribute = "place"
    unit = lexicon.MEASURES.get(following.word, following.term) if kind == "number" else ""
    return Value(kind, parts, attribute, unit)


def holder_of(tokens: list[Token], link: int) -> Value | None:
    """The name in "Dana is our contact" or "Dana owns billing", which is the value and not the subject."""
    start = max((place + 1 for place in range(link) if tokens[place].word in ":,"), default=0)
    before = [token for token in tokens[start:link] if token.term or token.word == "'s"]
    after = tokens[link:]
    if not before or not after or any(token.kind != "name" for token in before):
        return None
    opening = [token for token in after if token.word not in ("now", "has", "been", "will", "still")][:4]
    if len(opening) < 2 or any(token.kind not in ("", "name", "job") for token in opening[:3]):
        return None
    holds = any("holding" in token.roles for token in opening[:2]) and "several" not in opening[0].roles
    is_the = opening[1].word in _ARTICLES or any(token.word == "'s" for token in opening)
    if not (holds or (is_the and "copula" in opening[0].roles)):
        return None
    named = [token.attribute for token in after if token.attribute in lexicon.HELD_BY_PEOPLE]
    attribute = named[-1] if named else "owner" if holds else ""
    # Whoever "takes over" or "handles the account", with no more said, is the one to deal with.
    if holds and not any(
        token.term and not (token.kind or token.attribute or token.roles) for token in after
    ):
        attribute = "contact" if attribute == "owner" else attribute
    return Value("name", frozenset(token.term for token in before), attribute)


def is_former(tokens: list[Token], start: int) -> bool:
    """Whether the value is one that was given up, as in "from Gold" or "instead of email"."""
    for token in reversed(tokens[max(start - 4, 0) : start]):
        if token.word == "from" and not token.roles & {"rejection", "ending", "change"}:
            is_left = any(each.word == "to" or "holding" in each.roles for each in tokens)
            return is_left and any("change" in each.roles for each in tokens) and not token.attribute
        if token.word in ("to", "with", "by", "for", "now", "until", "of") and "rejection" not in token.roles:
            return False
        if token.roles & {"rejection", "negation", "ending"} or token.word in ("replaced", "from", "was"):
            return token.word != "was" and tokens[start].kind != "status"
        if token.kind:
            return False
    return start + 1 < len(tokens) and tokens[start + 1].word in ("->", "→")

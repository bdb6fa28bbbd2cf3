"""The values in a clause, and the attribute that each fills."""

from dataclasses import dataclass
from itertools import pairwise

from mnemolog.processors.inference.changes import lexicon
from mnemolog.processors.inference.changes.tokens import Token, at, roles_of

_IMPLIED_ATTRIBUTES = {"address": "place", "tier": "plan"}
_NAMED = frozenset(["name", "words", "code", "link"])
_NAMEABLE = (_NAMED | lexicon.LISTED_KINDS | {"address"}) - {"status"}
_INTERCHANGEABLE = [
    {"time", "daypart"},
    {"weekday", "frequency"},
    {"date", "frequency"},
    *({"number", kind} for kind in ("version", "money", "time", "code")),
]
# What follows one of these is where a change ends up, and not what it leaves.
_ARRIVING = frozenset(["to", "with", "by", "for", "now", "until", "of"])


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

    @property
    def is_full_name(self) -> bool:
        return self.kind == "name" and len(self.parts) > 1

    def rivals(self, other: "Value") -> bool:
        """Whether the two are of a sort, so that one could take the other's place."""
        if (self.attribute and other.attribute) or self.kind == other.kind == "name":
            return self.attribute == other.attribute
        if self.unit and other.unit:
            return self.unit == other.unit
        return self.kind == other.kind or {self.kind, other.kind} == {"date", "weekday"}

    def resembles(self, other: "Value") -> bool:
        """Whether it could take the other's place, though nothing shows that they are of a sort."""
        kinds = {self.kind, other.kind}
        if self.is_telling and other.is_telling:
            return {self.attribute, other.attribute} == {"owner", "contact"}
        if kinds & _NAMED and kinds <= _NAMEABLE:
            return True
        return kinds in _INTERCHANGEABLE and not (self.unit or other.unit)

    def agrees_with(self, other: "Value") -> bool:
        overlaps = self.kind == "words" and len(self.parts & other.parts) > 1
        return overlaps or self.parts <= other.parts or other.parts <= self.parts


def value_at(tokens: list[Token], start: int, end: int) -> Value:
    kind, following = tokens[start].kind, at(tokens, end)
    parts = frozenset().union(*(token.value for token in tokens[start:end]))
    unit = following.term if kind == "number" else ""
    if kind == "number" and following.word in lexicon.MEASURES:
        unit, size = lexicon.MEASURES[following.word]
        parts = frozenset(f"{float(part) * size:.12g}" for part in parts)
    return Value(kind, parts, _attribute(tokens, start, end), unit)


def _attribute(tokens: list[Token], start: int, end: int) -> str:
    kind = tokens[start].kind
    if _is_town(tokens, start):
        return "place"
    before = at(tokens, start - 1)
    if (
        before.word == "with"
        and kind == "name"
        and not before.attribute
        and any(each.kind for each in tokens[1 : start - 1])
    ):
        return ""
    if (
        "department" in tokens[start].roles
        and end == start + 1
        and not any(each.attribute == "owner" for each in tokens)
    ):
        return ""
    for token in (at(tokens, end), *reversed(tokens[:start]), *tokens[end : end + 3]):
        if kind in lexicon.KINDS_TAKEN.get(token.attribute, ()):
            return token.attribute
    if kind == "name" and before.word == "at" and any(each.kind == "job" for each in tokens):
        return "employer"
    return _IMPLIED_ATTRIBUTES.get(kind, "")


def _is_town(tokens: list[Token], start: int) -> bool:
    follows_address = at(tokens, start - 1).word == "," and at(tokens, start - 2).kind == "address"
    return follows_address and tokens[start].kind == "name"


def is_former(tokens: list[Token], start: int) -> bool:
    """Whether the value is one that was given up, as in "from Gold" or "instead of email"."""
    if _is_town(tokens, start):
        return is_former(tokens, start - 2)
    if at(tokens, start + 1).word in ("->", "→"):
        return True
    if tokens[start].kind in ("address", "email") and at(tokens, 0).word == "stop":
        return True
    if _is_exchanged(tokens, start):
        return True
    for token in reversed(tokens[max(start - 4, 0) : start]):
        if token.word in _ARRIVING and not token.roles & {"rejection", "ending"}:
            return False
        if token.roles & {"rejection", "negation", "ending"} or token.word == "replaced":
            return tokens[start].kind != "status"
        if token.word == "from":
            goes_on = any(each.word == "to" or "holding" in each.roles for each in tokens)
            return (
                goes_on and "change" in roles_of(tokens) and not (token.attribute or "change" in token.roles)
            )
        if token.kind:
            return False
    return False


def _is_exchanged(tokens: list[Token], start: int) -> bool:
    """As the first is in "swapped Gold for Silver", and in "Ann handed over to Bo"."""
    kind, rest = tokens[start].kind, tokens[start : start + 6]
    if kind == "name" and "handing" in roles_of(rest):
        return True
    is_object = any({"change", "past"} <= each.roles for each in tokens[max(start - 2, 0) : start])
    exchanged = (b for a, b in pairwise(rest) if a.word in ("for", "with"))
    return (
        is_object
        and kind in ("name", "tier")
        and any(each.kind in ("name", "tier") for each in exchanged)
        and at(tokens, start - 1).word != "to"
    )

"""Finds the proper names in a sentence."""

from mnemolog.processors.inference.changes import lexicon
from mnemolog.processors.inference.changes.tokens import Token, at

# Any word may have a capital after these.
_OPENINGS = ("", ":", "-", "—", "(")


def tag_names(tokens: list[Token]) -> None:
    has_capitals = any(token.is_capitalised for token in tokens)
    for place, token in enumerate(tokens):
        if token.kind or not (_is_name if has_capitals else _is_uncapitalised_name)(tokens, place):
            continue
        if _is_addressed(tokens, place):
            token.term = ""
            continue
        token.term = token.term or lexicon.stem(token.word) or token.word
        token.kind, token.value = "name", frozenset([token.term])
        token.roles &= {"identified", "department"}
        if at(tokens, place - 1).kind == "name":
            token.attribute = ""


def _is_name(tokens: list[Token], place: int) -> bool:
    before, token, following = at(tokens, place - 1), tokens[place], at(tokens, place + 1)
    if "particle" in token.roles:
        return before.kind == "name" and following.is_capitalised
    if (
        not token.is_capitalised
        or "title" in token.roles
        or (before.kind == "number" and token.word in lexicon.MEASURES)
    ):
        return False
    if before.word not in _OPENINGS:
        return bool(lexicon.stem(token.word)) or "forename" in token.roles
    goes_on = following.is_capitalised or "particle" in following.roles
    if "forename" in token.roles:
        return goes_on or following.is_verb
    is_plural = token.word.endswith("s") and following.word in ("are", "should", "must", "go", "have", "were")
    if (
        token.term != lexicon.stem(token.word)
        or not token.term
        or token.roles
        or token.attribute
        or is_plural
    ):
        return False
    return goes_on or not following.term or following.is_verb or bool(following.attribute)


def _is_uncapitalised_name(tokens: list[Token], place: int) -> bool:
    """In "lives in denver", only its place says that the last word is a name."""
    before, token, following = at(tokens, place - 1), tokens[place], at(tokens, place + 1)
    is_last = not (following.term or following.kind)
    return bool(before.attribute and token.term) and is_last and not (before.term or token.roles)


def _is_addressed(tokens: list[Token], place: int) -> bool:
    """Whether a name only greets someone, as in "Thanks, Mel!"."""
    before, earlier = at(tokens, place - 1), at(tokens, place - 2)
    if before.word != ",":
        return "greeting" in before.roles
    return "greeting" in earlier.roles or (not earlier.kind and at(tokens, place + 1).word in ("!", "?", ","))

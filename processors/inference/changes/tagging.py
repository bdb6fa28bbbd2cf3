"""Gives each token of a sentence what the word lists and its neighbours tell of it."""

import re
from itertools import pairwise

from mnemolog.processors.inference.changes import lexicon
from mnemolog.processors.inference.changes.names import tag_names
from mnemolog.processors.inference.changes.tokens import Token, at

_PAST = re.compile(r".{2,}[^e]ed")
_QUANTITIES = frozenset(["number", "money", "percent", "version", "tier"])
# "From 9 to 5" is a range, and "from Leeds to York" a journey.
_NO_CHANGE_BETWEEN = frozenset(["", "number", "date", "weekday", "time", "name", "daypart", "language"])


def tagged(tokens: list[Token]) -> list[Token]:
    stems = [token.term or token.word for token in tokens]
    _tag_roles(tokens)
    _tag_ideas(tokens, stems)
    _tag_choices(tokens)
    _tag_unlisted_verb(tokens)
    tag_names(tokens)
    if "command" in tokens[0].roles and (at(tokens, 1).kind == "name" or not at(tokens, 1).term):
        tokens[0].term = ""
    _tag_unlisted_change(tokens)
    return tokens


def _tag_roles(tokens: list[Token]) -> None:
    words = [token.word for token in tokens]
    for role, phrases in lexicon.ROLES.items():
        for start, end, _ in phrases.find(words):
            for token in tokens[start:end]:
                if not token.kind:
                    token.roles.add(role)
    for place, token in enumerate(tokens):
        following = at(tokens, place + 1)
        if "idiom" in token.roles:
            token.roles = {"idiom", "filler"} | token.roles & {"novelty"}
        is_name = token.is_capitalised and (place > 0 or following.is_verb or following.word == "'s")
        if token.term and _PAST.fullmatch(token.word) and not is_name:
            token.roles.add("past")
        if "command" in token.roles and "pronoun" in following.roles:
            token.term = ""
        # Neither "the extended warranty" nor "raised $900" tells of a change.
        if at(tokens, place - 1).word in ("the", "a", "an") or (
            token.word == "raised" and following.kind == "money"
        ):
            token.roles -= {"change", "altering"} if token.word.endswith("ed") else set()
        if "reporting" in token.roles:
            token.roles -= {"past", "verb"}
        if token.roles & lexicon.ROLES_WITHOUT_TOPIC and not {"single", "like"} <= token.roles:
            token.term = ""


def _tag_ideas(tokens: list[Token], stems: list[str]) -> None:
    for start, end, idea in lexicon.SYNONYMS.find(stems):
        for token in tokens[start:end]:
            token.term = idea
    for start, end, attribute in lexicon.ATTRIBUTES.find(stems):
        for token in tokens[start:end]:
            token.attribute = lexicon.ATTRIBUTE_OF_WORD.get(token.word, attribute)


def _tag_choices(tokens: list[Token]) -> None:
    for start, end, (kind, choice) in lexicon.CHOICES.find([token.word for token in tokens]):
        is_figurative = "filler" in tokens[start].roles and kind in ("daypart", "status")
        is_in_name = end == start + 1 and _is_part_of_a_name(tokens, start)
        if not (is_figurative or is_in_name) and (kind != "tier" or _is_tier(tokens, start)):
            for token in tokens[start:end]:
                token.kind, token.value = kind, frozenset([choice])
                token.term = choice if kind == "status" else token.term


def _is_part_of_a_name(tokens: list[Token], place: int) -> bool:
    """As "Gold" is in "Gold Coast Dental", and "Brown" in "Ana Brown"."""
    if not tokens[place].is_capitalised or tokens[place].is_acronym:
        return False
    beside = (at(tokens, place - 1), at(tokens, place + 1))
    named = (each for each in beside if each.is_capitalised)
    return any(
        "forename" in each.roles or (each.term and not (each.roles or each.attribute)) for each in named
    )


def _is_tier(tokens: list[Token], place: int) -> bool:
    """Most names of tiers are everyday words too."""
    token, following = tokens[place], at(tokens, place + 1)
    if token.word == "trial" or following.attribute == "plan" or following.word in ("customer", "member"):
        return True
    if token.is_capitalised:
        return place > 0
    is_predicate = not following.term and at(tokens, place - 1).word in ("to", "on", "is", ":")
    speaks_of_plan = any(each.attribute == "plan" for each in tokens[max(place - 3, 0) : place])
    return is_predicate and (speaks_of_plan or "tier" in token.roles)


def _tag_unlisted_verb(tokens: list[Token]) -> None:
    """A sentence with no listed verb has one after its subject, as in "Bella flies" or "we bank"."""
    if any(token.is_verb for token in tokens):
        return
    words = [token for token in tokens if token.word == "user" or not token.roles & {"change", "filler"}]
    for before, token in pairwise(words[:4]):
        is_third_person = before.is_capitalised or before.word in ("he", "she", "it")
        agrees = before.word in ("i", "we", "they") or (is_third_person and token.word.endswith("s"))
        if agrees and token.term and not token.is_capitalised:
            token.roles.add("verb")
            return


def _tag_unlisted_change(tokens: list[Token]) -> None:
    """Whatever the verb, "from Gold to Silver" and "chopped the fee to $5" tell of a change."""
    left, has_acted = "", False
    for place, token in enumerate(tokens):
        kind = at(tokens, place + 1).kind
        if token.word == "from":
            left = kind
        elif token.word == "to" and (
            (left in (kind, "name") and kind not in _NO_CHANGE_BETWEEN) or (has_acted and kind in _QUANTITIES)
        ):
            token.roles.add("change")
        has_acted |= token.word == "cut" or (token.word.endswith("ed") and "standing" not in token.roles)

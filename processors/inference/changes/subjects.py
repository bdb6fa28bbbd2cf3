"""Which words of a clause say what it is about."""

from itertools import takewhile

from mnemolog.processors.inference.changes import lexicon
from mnemolog.processors.inference.changes.tokens import Token, at, roles_of
from mnemolog.processors.inference.changes.values import Value

_NUMBERED = ("number", "code")
_DEFINITE = frozenset(["the", "our", "their", "my", "his", "her", "its", "who"])


def end_of_subject(tokens: list[Token]) -> int:
    has_subject = False
    last_verb = max((place for place, token in enumerate(tokens) if token.is_verb), default=-1)
    for place, token in enumerate(tokens):
        is_link = token.is_verb or token.roles & {"change", "ending", "holding"}
        if (
            is_link
            and "single" not in token.roles
            and (has_subject or token.roles & {"copula", "like", "dislike"})
        ):
            return place
        if token.word == "me" and token.attribute:
            return place
        is_attached = token.word in ("for", "of", "with") and not token.attribute
        if place > last_verb and (token.word == ":" or ("preposition" in token.roles and not is_attached)):
            return place
        has_subject |= bool(token.term or token.kind or token.attribute or token.roles & {"pronoun", "party"})
    values = (place for place, token in enumerate(tokens) if place and token.kind not in ("", "name"))
    return next(values, len(tokens))


def start_of_subject(opening: list[Token]) -> int:
    """It starts after a phrase such as "Under the new contract,"."""
    commas = [place for place, token in enumerate(opening) if token.word == ","]
    is_preamble = bool(commas) and not any(token.kind == "name" for token in opening[: commas[0]])
    return commas[0] if is_preamble and opening[0].roles & {"preposition", "breaking", "filler"} else 0


def changed_terms(predicate: list[Token]) -> set[str]:
    """What is changed belongs to the subject: "savings" in "Zeke moved his savings to Vanguard"."""
    if not {"change", "past"} <= at(predicate, 0).roles:
        return set()
    return {each.term for each in takewhile(lambda token: "preposition" not in token.roles, predicate)}


def holder_of(subject: list[Token], predicate: list[Token]) -> Value | None:
    """The name in "Dana is our contact" or "Dana owns billing", which is the value and not the subject."""
    closing = takewhile(lambda token: token.word not in (":", ","), reversed(subject))
    name = [token for token in closing if token.term or token.word == "'s"]
    opening = [
        token for token in predicate if token.word not in ("now", "has", "been", "will", "still", "was")
    ][:4]
    if not name or any(token.kind != "name" for token in name) or len(opening) < 2:
        return None
    if any(token.kind not in ("", "name", "job") for token in opening[:3]):
        return None
    verb, following = opening[:2]
    is_transitive = "preposition" not in following.roles or "holding" in following.roles
    holds = "holding" in verb.roles | following.roles and is_transitive and "several" not in verb.roles
    is_definite = following.word in _DEFINITE or any(token.word == "'s" for token in opening)
    if not (holds or (is_definite and "copula" in verb.roles)):
        return None
    named = [token.attribute for token in predicate if token.attribute in lexicon.HELD_BY_PEOPLE]
    attribute = named[-1] if named else "owner" if holds else ""
    return Value("name", frozenset(token.term for token in name), attribute)


def identifies(tokens: list[Token], start: int, end: int, subject: range) -> bool:
    """Whether a name or a number says which thing is meant, as in "ticket 12" or "Dana's"."""
    before, token, following = at(tokens, start - 1), tokens[start], at(tokens, end)
    if token.kind in _NUMBERED:
        is_label = bool(before.term) and (following.is_verb or _has_value(tokens, end, subject))
        return "identified" in before.roles or (start in subject and (is_label or token.kind == "code"))
    if token.kind != "name" or (token.is_acronym and end == start + 1):
        return False
    is_served = before.word == "for" and not before.attribute and not at(tokens, start - 2).kind
    is_served |= before.word in ("from", "for") and following.word == ":"
    is_employer = before.word == "at" and at(tokens, start - 2).attribute in lexicon.HELD_BY_PEOPLE
    is_possessive = following.word == "'s" and "preposition" not in at(tokens, end + 1).roles
    return start in subject or is_possessive or is_served or is_employer


def describes(tokens: list[Token], start: int, end: int, subject: range) -> bool:
    """Whether what could be a value is part of the topic, as in "the weekly sync is at 9" or "room 4"."""
    token = tokens[start]
    if token.kind == "tier":
        return start in subject and any(each.kind in ("money", "number", "percent") for each in tokens[end:])
    if token.kind != "name":
        return (
            start in subject
            and bool(token.term)
            and token.kind != "status"
            and _has_value(tokens, end, subject)
        )
    is_label = end == start + 1 and at(tokens, end).kind in _NUMBERED
    is_noun = token.is_acronym and at(tokens, start - 1).word in ("as", "its", "their", "the")
    return start in subject or is_label or is_noun


def is_equation(subject: list[Token], predicate: list[Token]) -> bool:
    """Whether all that follows the verb is one value, as in "her favourite dish is green curry"."""
    is_linked = any(each.word == ":" or each.roles & {"copula", "change"} for each in predicate[:3])
    return is_linked and "single" in roles_of(subject)


def _has_value(tokens: list[Token], after: int, subject: range) -> bool:
    """Whether the clause has a value besides. If its subject runs to its end, that came first."""
    return (subject.stop == len(tokens) and subject.start > 0) or any(
        each.kind for each in tokens[max(after, subject.stop) :]
    )

"""Sentences into clauses, each of which says one thing in one mood."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from mnemolog.processors.inference.changes.tokens import Token, sentences

_HARD_BREAKS = frozenset(";—–-()")
_SOFT_BREAKS = frozenset([",", "and"])


@dataclass(slots=True)
class Clause:
    tokens: list[Token]
    roles: frozenset[str]
    # It is part of a question, or hangs on an "if".
    is_open: bool
    # False for those, and for a plan or a supposition.
    is_asserted: bool
    # Its sentence speaks of a change.
    tells_of_change: bool


def clauses(text: str) -> Iterator[Clause]:
    for sentence in map(_without_aside, sentences(text)):
        parts = [(part, _roles(part)) for part in _parts(sentence)]
        tells_of_change = "change" in _roles(sentence)
        is_conditional = any(
            b.word in ("if", "unless", "suppose") and a.word != "even"
            for a, b in pairwise([Token(""), *sentence])
        )
        is_open = sentence[-1].word == "?" or is_conditional
        for part, roles in parts:
            is_supposed = "supposing" in roles and "preferring" not in roles
            yield Clause(part, roles, is_open, not (is_open or is_supposed), tells_of_change)


def _without_aside(sentence: list[Token]) -> list[Token]:
    start = next((place for place, token in enumerate(sentence) if "aside" in token.roles), len(sentence))
    end = next((place for place in range(start, len(sentence)) if sentence[place].word in ",;"), None)
    return sentence[end + 1 :] or sentence if end else sentence


def _roles(tokens: list[Token]) -> frozenset[str]:
    return frozenset(role for token in tokens for role in token.roles)


def _parts(sentence: list[Token]) -> list[list[Token]]:
    stretches: list[list[Token]] = [[]]
    for token in sentence:
        if _is_hard_break(token) or token.word in _SOFT_BREAKS:
            stretches.append([])
        stretches[-1].append(token)
    parts: list[list[Token]] = []
    for stretch in filter(None, stretches):
        if parts and not _is_hard_break(stretch[0]) and not (_says_much(parts[-1]) and _says_much(stretch)):
            parts[-1] += stretch
        else:
            parts.append(stretch)
    return parts


def _is_hard_break(token: Token) -> bool:
    return token.word in _HARD_BREAKS or "breaking" in token.roles


def _says_much(tokens: list[Token]) -> bool:
    """Whether the words could be a clause by themselves."""
    if any(token.is_verb or token.word == ":" for token in tokens):
        return True
    has_value = any(token.kind for token in tokens)
    return has_value and any(token.attribute or token.roles & {"change", "ending"} for token in tokens)

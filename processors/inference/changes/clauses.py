"""Sentences into clauses, each of which says one thing in one mood."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from mnemolog.processors.inference.changes.tagging import tagged
from mnemolog.processors.inference.changes.tokens import Token, roles_of, sentences

_HARD_BREAKS = frozenset(";—–-()")
_SOFT_BREAKS = frozenset([",", "and"])
_TERSE = 5


@dataclass(slots=True)
class Clause:
    tokens: list[Token]
    roles: frozenset[str]
    # It is part of a question, or hangs on an "if".
    is_open: bool
    # Its sentence speaks of a change.
    tells_of_change: bool

    @property
    def is_asserted(self) -> bool:
        is_supposed = "supposing" in self.roles and "preferring" not in self.roles
        return not (self.is_open or is_supposed or self._is_plan() or self._is_foreign())

    def _is_foreign(self) -> bool:
        """So long a clause with no listed word is probably not English."""
        is_a_record = any(token.word == ":" or token.kind == "address" for token in self.tokens)
        return len(self.tokens) > _TERSE and self.roles <= {"particle"} and not is_a_record

    def _is_plan(self) -> bool:
        """A date can be set ahead, but who "is moving next month" has not moved."""
        is_ahead = any(token.word in ("will", "moving", "relocating", "joining") for token in self.tokens)
        return is_ahead and "later" in self.roles and any(token.attribute for token in self.tokens)


def clauses(text: str) -> Iterator[Clause]:
    for tokens in sentences(text):
        sentence = _without_aside(tagged(tokens))
        is_open = sentence[-1].word == "?" or _is_conditional(sentence)
        tells_of_change = "change" in roles_of(sentence)
        for part in _parts(sentence):
            yield Clause(part, roles_of(part), is_open, tells_of_change)


def _without_aside(sentence: list[Token]) -> list[Token]:
    start = next((place for place, token in enumerate(sentence) if "aside" in token.roles), len(sentence))
    commas = (place for place in range(start, len(sentence) - 1) if sentence[place].word in (",", ";"))
    return sentence[next(commas, -1) + 1 :]


def _is_conditional(sentence: list[Token]) -> bool:
    words = pairwise(["", *(token.word for token in sentence)])
    return any(word in ("if", "unless", "suppose") and before != "even" for before, word in words)


def _parts(sentence: list[Token]) -> list[list[Token]]:
    stretches: list[list[Token]] = [[]]
    for token in sentence:
        if _is_hard_break(token) or token.word in _SOFT_BREAKS:
            stretches.append([])
        stretches[-1].append(token)
    parts: list[list[Token]] = []
    for stretch in filter(None, stretches):
        if not parts or _is_hard_break(stretch[0]) or (_can_stand(stretch) and _can_stand(parts[-1])):
            parts.append(stretch)
        else:
            parts[-1] += stretch
    return parts


def _is_hard_break(token: Token) -> bool:
    return token.word in _HARD_BREAKS or token.roles & {"breaking", "holding"} == {"breaking"}


def _can_stand(tokens: list[Token]) -> bool:
    """Whether the words could be a clause by themselves."""
    if any(token.is_verb or token.word == ":" for token in tokens):
        return True
    has_value = any(token.kind for token in tokens)
    return has_value and any(token.attribute or token.roles & {"change", "ending"} for token in tokens)

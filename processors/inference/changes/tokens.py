"""Text into sentences of tokens."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from mnemolog.processors.inference.changes import lexicon, shapes

_LONGEST_SENTENCE = 120
_RESPELLINGS = [
    (re.compile(pattern), spelling)
    for pattern, spelling in {
        "’": "'",
        r"\b([Cc]an)'t\b": r"\1 not",
        r"\b[Ww]on't\b": "will not",
        r"n't\b": " not",
        r"'m\b": " am",
        r"'re\b": " are",
        r"'ve\b": " have",
        r"'ll\b": " will",
        r"'d\b": " would",
        r"(?i)\b(it|that|he|she|there|here|what|who)'s\b": r"\1 is",
        r"\b(Dr|Mr|Mrs|Ms|Prof|St|Inc|Ltd|Co|Jr|vs|approx|[A-Z])\.(?=[ ,A-Z])": r"\1 ",
        r"\b(\w{1,6})-(minute|hour|day|week|month|year|seat|person)\b": r"\1 \2",
        r"(?m)^(\w{1,20}(?: \w{1,20})?) [-–—] ": r"\1: ",
        r"\bmid-": "mid ",
        r"\b1:1\b": "one-to-one",
    }.items()
]


@dataclass(slots=True)
class Token:
    word: str
    is_capitalised: bool = False
    is_acronym: bool = False
    # Its stem, or the name of its synonyms. Empty if it says nothing of the topic.
    term: str = ""
    # The kind of value that it is, if any, and that value.
    kind: str = ""
    value: frozenset[str] = frozenset()
    attribute: str = ""
    # The lists in grammar.toml that have it.
    roles: set[str] = field(default_factory=set)

    @property
    def is_verb(self) -> bool:
        return not self.roles.isdisjoint(("copula", "auxiliary", "verb", "past", "like", "dislike"))


def at(tokens: list[Token], place: int) -> Token:
    """A blank token beyond either end."""
    return tokens[place] if 0 <= place < len(tokens) else Token("")


def roles_of(tokens: list[Token]) -> frozenset[str]:
    return frozenset(role for token in tokens for role in token.roles)


def sentences(text: str) -> Iterator[list[Token]]:
    for pattern, spelling in _RESPELLINGS:
        text = pattern.sub(spelling, text)
    sentence: list[Token] = []
    for piece in shapes.PIECE.finditer(text):
        sentence.append(_token(piece.lastgroup or "", piece[0]))
        if piece[0] in (".", "!", "?", "\n") or len(sentence) == _LONGEST_SENTENCE:
            if len(sentence) > 1:
                yield sentence
            sentence = []
    if sentence:
        yield [*sentence, Token(".")]


def _token(shape: str, text: str) -> Token:
    word = text.lower()
    if shape == "mark":
        return Token(word)
    if shape == "word":
        return Token(word, text != word and text != "I", text.isupper(), lexicon.stem(word))
    return Token(word, kind=shape, value=shapes.spelled(shape, text))

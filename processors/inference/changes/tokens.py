"""Text into sentences of tokens, each with what the word lists know of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from mnemolog.processors.inference.changes import lexicon, shapes

_CONTRACTIONS = {"n't": " not", "'m": " am", "'re": " are", "'ve": " have", "'ll": " will", "'d": " would"}
_CONTRACTION = re.compile("(?:" + "|".join(_CONTRACTIONS) + r")\b")
_IRREGULAR = re.compile(r"\b(?:([Cc]an)'t|([Ww])on't|((?i:it|that|he|she|there|here|what|who))'s)\b")
_ABBREVIATION = re.compile(r"\b(Dr|Mr|Mrs|Ms|Prof|St|Inc|Ltd|Co|Jr|No|vs|approx|[A-Z])\.(?=[ ,A-Z])")
_LONGEST_SENTENCE = 120
# Words in these roles say how a thing is said, and not what it is about.
_NO_TOPIC = frozenset(
    {"filler", "copula", "auxiliary", "change", "addition", "unchanged", "former", "ending", "rejection"}
    | {"negation", "supposing", "like", "dislike", "breaking", "preposition", "pronoun"}
)


@dataclass(slots=True)
class Token:
    word: str
    is_capitalised: bool = False
    # Its stem, or the name of its synonyms. Empty if it says nothing of the topic.
    term: str = ""
    # The kind of value that it is, if any, and that value.
    kind: str = ""
    value: frozenset[str] = frozenset()
    attribute: str = ""
    roles: set[str] = field(default_factory=set)

    @property
    def is_verb(self) -> bool:
        return not self.roles.isdisjoint(("copula", "auxiliary", "verb", "past", "like", "dislike"))


def sentences(text: str) -> Iterator[list[Token]]:
    sentence: list[Token] = []
    for piece in shapes.PIECE.finditer(_spelled_out(text)):
        sentence.append(_token(piece.lastgroup or "", piece[0]))
        if piece[0] in ".!?\n" or len(sentence) == _LONGEST_SENTENCE:
            if len(sentence) > 1:
                yield _tagged(sentence)
            sentence = []
    if sentence:
        yield _tagged([*sentence, Token(".")])


def _spelled_out(text: str) -> str:
    text = _IRREGULAR.sub(
        lambda found: f"{found[3]} is" if found[3] else "can not" if found[1] else "will not",
        text.replace("’", "'"),
    )
    return _ABBREVIATION.sub(r"\1 ", _CONTRACTION.sub(lambda found: _CONTRACTIONS[found[0]], text))


def _token(shape: str, text: str) -> Token:
    word = text.lower()
    if shape == "mark":
        return Token(word)
    if shape == "word":
        return Token(word, text != word and text != "I", lexicon.stem(word))
    return Token(word, kind=shape, value=shapes.spelled(shape, text))


def _tagged(tokens: list[Token]) -> list[Token]:
    words = [token.word for token in tokens]
    stems = [token.term or token.word for token in tokens]
    for role, phrases in lexicon.ROLES.items():
        for start, end, _ in phrases.find(words):
            for token in tokens[start:end]:
                if not token.kind:
                    token.roles.add(role)
    for token in tokens:
        if token.term and token.word.endswith("ed") and not token.word.endswith("eed") and token.word[4:]:
            token.roles.add("past")
        if token.roles & _NO_TOPIC and "single" not in token.roles:
            token.term = ""
    for start, end, (idea, *_) in lexicon.SYNONYMS.find(stems):
        for token in tokens[start:end]:
            token.term = idea
    for start, end, (attribute, *_) in lexicon.ATTRIBUTES.find(stems):
        for token in tokens[start:end]:
            token.attribute = attribute
    for start, end, ((kind, choice), *_) in lexicon.CHOICES.find(words):
        for token in tokens[start:end]:
            token.kind, token.value = kind, frozenset([choice])
    _find_names(tokens)
    return tokens


def _find_names(tokens: list[Token]) -> None:
    for place, token in enumerate(tokens[:-1]):
        if not token.is_capitalised or token.kind:
            continue
        following = tokens[place + 1]
        if place and tokens[place - 1].word not in (":", "-", "—", "("):
            is_name = bool(lexicon.stem(token.word))
        else:
            # Any word has a capital here.
            is_plain = not token.term or token.roles or token.attribute
            is_name = not is_plain and (
                following.is_capitalised
                or not following.term
                or following.is_verb
                or bool(following.attribute)
            )
        if is_name:
            token.term = token.term or lexicon.stem(token.word)
            token.kind, token.value = "name", frozenset([token.term])
            token.roles &= {"identified"}
            if place and tokens[place - 1].kind == "name":
                token.attribute = ""

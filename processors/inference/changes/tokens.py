"""Text into sentences of tokens, each with what the word lists know of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from mnemolog.processors.inference.changes import lexicon, shapes

_CONTRACTIONS = {"n't": " not", "'m": " am", "'re": " are", "'ve": " have", "'ll": " will", "'d": " would"}
_CONTRACTION = re.compile("(?:" + "|".join(_CONTRACTIONS) + r")\b")
_IRREGULAR = re.compile(r"\b(?:([Cc]an)'t|([Ww])on't|((?i:it|that|he|she|there|here|what|who))'s)\b")
_ABBREVIATION = re.compile(r"\b(Dr|Mr|Mrs|Ms|Prof|St|Inc|Ltd|Co|Jr|No|vs|approx|[A-Z])\.(?=[ ,A-Z])")
_COUNT_OF_UNITS = re.compile(r"\b(\w{1,6})-(minute|hour|day|week|month|year|seat|person)\b")
_GREETINGS = frozenset(["hi", "hey", "hello", "thanks", "dear", "bye", "wow"])
_PLAINLY_TIERS = frozenset(
    ["bronze", "silver", "gold", "platinum", "premium", "enterprise", "pro", "starter"]
)
_LONGEST_SENTENCE = 120
# Words in these roles say how a thing is said, and not what it is about.
_NO_TOPIC = frozenset(
    {
        "filler",
        "copula",
        "auxiliary",
        "change",
        "addition",
        "unchanged",
        "former",
        "ending",
        "rejection",
        "novelty",
    }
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
    is_acronym: bool = False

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
    text = text.replace("mid-", "mid ")
    text = _COUNT_OF_UNITS.sub(r"\1 \2", text)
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
        return Token(word, text != word and text != "I", lexicon.stem(word), is_acronym=text.isupper())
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
        if "idiom" in token.roles:
            token.roles = {"filler"}
        if token.term and token.word.endswith("ed") and not token.word.endswith("eed") and token.word[4:]:
            token.roles.add("past")
        if token.roles & _NO_TOPIC and "single" not in token.roles:
            token.term = ""
    for start, end, (idea, *_) in lexicon.SYNONYMS.find(stems):
        for token in tokens[start:end]:
            token.term = idea
    for start, end, (attribute, *_) in lexicon.ATTRIBUTES.find(stems):
        for token in tokens[start:end]:
            token.attribute = "" if token.word == "own" else attribute
    for start, end, ((kind, choice), *_) in lexicon.CHOICES.find(words):
        if _is_part_of_a_name(tokens, start, end) or (kind == "tier" and not _is_tier(tokens, start)):
            continue
        for token in tokens[start:end]:
            token.kind, token.value = kind, frozenset([choice])
    _find_names(tokens)
    if not any(token.is_capitalised for token in tokens):
        _find_uncapitalised_names(tokens)
    return tokens


def _is_part_of_a_name(tokens: list[Token], start: int, end: int) -> bool:
    """As "Gold" is in "Gold Coast Dental", and "Brown" in "Ana Brown"."""
    if end > start + 1 or not tokens[start].is_capitalised or tokens[start].is_acronym:
        return False
    beside = [*tokens[max(start - 1, 0) : start], *tokens[end : end + 1]]
    return any(each.is_capitalised and each.term and not (each.roles or each.attribute) for each in beside)


def _is_tier(tokens: list[Token], place: int) -> bool:
    beside = tokens[max(place - 3, 0) : place + 2]
    if any(each.attribute == "plan" or each.word in ("customer", "member") for each in beside[-1:]):
        return True
    if tokens[place].is_capitalised:
        return place > 0
    is_last = place + 1 < len(tokens) and not tokens[place + 1].term
    is_introduced = place > 0 and tokens[place - 1].word in ("to", "on", "is", ":", "plan", "tier")
    return tokens[place].word == "trial" or (
        is_last
        and is_introduced
        and (tokens[place].word in _PLAINLY_TIERS or any(each.attribute == "plan" for each in beside))
    )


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
        if is_name and _is_addressed(tokens, place):
            token.term = ""
        elif is_name:
            token.term = token.term or lexicon.stem(token.word)
            token.kind, token.value = "name", frozenset([token.term])
            token.roles &= {"identified"}
            if place and tokens[place - 1].kind == "name":
                token.attribute = ""


def _is_addressed(tokens: list[Token], place: int) -> bool:
    """Whether a name only greets someone, as in "Thanks, Mel!"."""
    before = tokens[max(place - 2, 0) : place]
    is_set_off = bool(before) and (
        before[-1].word in _GREETINGS or (before[-1].word == "," and not before[0].kind)
    )
    return (is_set_off and tokens[place + 1].word in ("!", "?", ",")) or (
        is_set_off and before[0].word in _GREETINGS
    )


def _find_uncapitalised_names(tokens: list[Token]) -> None:
    """In "lives in denver", only its place says that the last word is a name."""
    for before, token, following in zip(tokens, tokens[1:], tokens[2:], strict=False):
        is_last = not (following.term or following.kind)
        if (
            before.attribute
            and not before.term
            and token.term
            and is_last
            and not (token.kind or token.roles)
        ):
            token.kind, token.value = "name", frozenset([token.term])

"""Text into index terms. Both back ends index and match these, so they agree on what a word is."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import chain, pairwise

import Stemmer

from mnemolog.projections.search.vocabulary import (
    AMBIGUOUS_WORDS,
    FUNCTION_WORDS,
    IRREGULAR_FORMS,
    PARTICLES,
)

_LONGEST_TERM = 64

# In these a single character can be a word: Han and Hangul.
_SYLLABIC = "\u3005\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
# With them, Thai, Lao, Myanmar, Khmer and kana. Korean has spaces, but joins particles to its words.
_UNSPACED = _SYLLABIC + "\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3\u3041-\u30fa\u30fc"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001f3fa\U0001f400-\U0001faff"

_ASCII_WORD = re.compile(rf"([a-z0-9]{{1,{_LONGEST_TERM}}})[a-z0-9]*")
_CONTRACTION = re.compile(r"\b[a-z]+n't\b|(?<=\w)'(?:s|d|m|ll|re|ve)\b")
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_SYLLABLES = re.compile(f"[{_SYLLABIC}]").findall
_PARTICLE = re.compile("|".join(sorted(PARTICLES, key=len, reverse=True)))
_CAPITALISED = re.compile(r"(?<=[\w,] )[A-Z][A-Za-z]*\b|\b[A-Z]{2,}\b|\b[A-Z][a-z]+(?=['’]s\b)")
# Accents, Hebrew and Arabic vowel points, and invisible joiners. The breve of Russian й is no accent.
_IGNORED = re.compile(
    "(?<!и)\u0306|[\u0300-\u0305\u0307-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670"
    "\u00ad\u200c-\u200f\u2060\ufe00-\ufe0f\ufeff]"
)
# Unicode gives these no decomposition.
_PLAIN_FORMS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", "’": "'"}
)
_LANGUAGE_OF_SCRIPT = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}
_stemming = threading.Lock()


def text_terms(text: str) -> list[str]:
    """The terms under which a text is found, repeats included."""
    return list(chain.from_iterable(map(_stem if text.isascii() else _indexed_as, _words(text))))


def query_terms(query: str) -> list[str]:
    """The distinct content terms of a query. It has no syntax: all but words is dropped."""
    words = _words(query)
    stressed = set() if query.isupper() else {word.lower() for word in _CAPITALISED.findall(query)}
    terms: list[str] = []
    for word in words:
        if _IS_UNSPACED(word):
            terms.extend(_searched_as(word))
        elif word not in AMBIGUOUS_WORDS or word in stressed or len(words) == 1:
            terms.extend(_indexed_as(word))
    return list(dict.fromkeys(terms))


def subject_term(term: str) -> str:
    """Marks a term as naming whom a memory is about. No word has a dot, so no text can pose as one."""
    return f"{term}."


def _words(text: str) -> list[str]:
    pattern = _ASCII_WORD if text.isascii() else _any_word()
    folded = text.lower() if text.isascii() else _fold(text)
    return pattern.findall(_CONTRACTION.sub("", folded) if "'" in folded else folded)


def _fold(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", _IGNORED.sub("", decomposed)).translate(_PLAIN_FORMS)


@cache
def _any_word() -> re.Pattern[str]:
    # `\w` leaves out combining marks, which would cut Indic words at every vowel.
    marks = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c).startswith("M"))
    return re.compile(rf"[{_UNSPACED}]+|(?:[^\W_{_UNSPACED}]|[{marks}])+|[{_EMOJI}]")


def _indexed_as(word: str) -> tuple[str, ...]:
    if word.isascii() or not _IS_UNSPACED(word):
        return _stem(word[:_LONGEST_TERM])
    # With no dictionary to find the words, overlapping pairs of characters stand for them.
    return (word,) if len(word) == 1 else (*_pairs(word), *_SYLLABLES(word))


def _searched_as(run: str) -> Iterator[str]:
    pieces = _PARTICLE.split(run)
    for piece in pieces:
        yield from _pairs(piece) if len(piece) > 1 else _SYLLABLES(piece)
    # What looked like a particle may have been part of a short word.
    if len(pieces) > 1 and max(map(len, pieces)) < 2 and run not in PARTICLES:
        yield from _pairs(run)


def _pairs(run: str) -> list[str]:
    return [first + second for first, second in pairwise(run)]


@lru_cache(maxsize=50_000)
def _stem(word: str) -> tuple[str, ...]:
    if word in FUNCTION_WORDS:
        return ()
    script = unicodedata.name(word[0], "").partition(" ")[0]
    with _stemming:
        stemmer = _stemmer(_LANGUAGE_OF_SCRIPT.get(script, "english"))
        return (stemmer.stemWord(IRREGULAR_FORMS.get(word, word)) or word,)


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)

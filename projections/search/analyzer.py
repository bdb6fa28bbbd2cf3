"""Text into index terms. Both back ends index and match these, so they agree on what a word is."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import chain, pairwise
from typing import NamedTuple

import Stemmer

from mnemolog.events.text import normalized
from mnemolog.projections.search.vocabulary import (
    AMBIGUOUS_WORDS,
    FUNCTION_WORDS,
    IRREGULAR_FORMS,
    PARTICLES,
)

LONGEST_TERM = 64
_MOST_STEMS_KEPT = 50_000

# In these a single character can be a word: Han and Hangul.
_SYLLABIC = "\u3005\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
# With them, Thai, Lao, Myanmar, Khmer and kana. Korean has spaces, but joins particles to its words.
_UNSPACED = _SYLLABIC + "\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3\u3041-\u30fa\u30fc"
_EMOJI = "\u2600-\u27bf\U0001f300-\U0001f3fa\U0001f400-\U0001faff"

_ASCII_WORDS_ALONE = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256))
_CONTRACTION = re.compile(r"\b[a-z]+n't\b|(?<=\w)'(?:s|d|m|ll|re|ve)\b")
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


class _Stems(dict[str, str]):
    """Each word's stem, or "" for a function word. A dict, since indexing is mostly these lookups."""

    def __missing__(self, word: str) -> str:
        if len(word) > LONGEST_TERM:
            return self[word[:LONGEST_TERM]]
        if len(self) >= _MOST_STEMS_KEPT:
            self.clear()
        stem = self[word] = "" if word in FUNCTION_WORDS else stemmed(word)
        return stem


_stem = _Stems().__getitem__


def text_terms(text: str) -> list[str]:
    """The terms under which a text is found, repeats included."""
    if text.isascii():
        return list(filter(None, map(_stem, words_of(text))))
    return list(chain.from_iterable(map(_indexed_as, words_of(text))))


def query_terms(query: str) -> list[str]:
    """The distinct content terms of a query. It has no syntax: all but words is dropped."""
    words = words_of(query)
    stressed = set() if query.isupper() else {word.lower() for word in _CAPITALISED.findall(query)}
    terms: list[str] = []
    for word in words:
        if _is_unspaced(word):
            terms.extend(_searched_as(word))
        elif word not in AMBIGUOUS_WORDS or word in stressed or len(words) == 1:
            terms.extend(_indexed_as(word))
    return list(dict.fromkeys(terms))


def subject_term(term: str) -> str:
    """Marks a term as naming whom a memory is about. No word has a dot, so no text can pose as one."""
    return f"{term}."


def words_of(text: str) -> list[str]:
    folded = text.lower() if text.isascii() else _fold(text)
    if "'" in folded:
        folded = _CONTRACTION.sub("", folded)
    if text.isascii():
        return folded.encode().translate(_ASCII_WORDS_ALONE).decode().split()
    return _scripts().word.findall(folded)


def _fold(text: str) -> str:
    decomposed = normalized(normalized(text, "NFKD").casefold(), "NFKD")
    return normalized(_IGNORED.sub("", decomposed)).translate(_PLAIN_FORMS)


class _Scripts(NamedTuple):
    word: re.Pattern[str]
    unspaced: re.Pattern[str]
    syllable: re.Pattern[str]
    particle: re.Pattern[str]


@cache
def _scripts() -> _Scripts:
    """These are slow to compile, and ASCII needs none of them."""
    # `\w` leaves out combining marks, which would cut Indic words at every vowel.
    marks = "".join(c for c in map(chr, range(0x300, 0x2000)) if unicodedata.category(c).startswith("M"))
    return _Scripts(
        word=re.compile(rf"[{_UNSPACED}]+|(?:[^\W_{_UNSPACED}]|[{marks}])+|[{_EMOJI}]"),
        unspaced=re.compile(f"[{_UNSPACED}]"),
        syllable=re.compile(f"[{_SYLLABIC}]"),
        particle=re.compile("|".join(sorted(PARTICLES, key=len, reverse=True))),
    )


def _is_unspaced(word: str) -> bool:
    return not word.isascii() and _scripts().unspaced.match(word) is not None


def _indexed_as(word: str) -> tuple[str, ...]:
    if not _is_unspaced(word):
        return (stem,) if (stem := _stem(word)) else ()
    # With no dictionary to find the words, overlapping pairs of characters stand for them.
    return (word,) if len(word) == 1 else (*_pairs(word), *_scripts().syllable.findall(word))


def _searched_as(run: str) -> Iterator[str]:
    pieces = _scripts().particle.split(run)
    for piece in pieces:
        yield from _pairs(piece) if len(piece) > 1 else _scripts().syllable.findall(piece)
    # What looked like a particle may have been part of a short word.
    if len(pieces) > 1 and max(map(len, pieces)) < 2 and run not in PARTICLES:
        yield from _pairs(run)


def _pairs(run: str) -> list[str]:
    return [first + second for first, second in pairwise(run)]


def stemmed(word: str) -> str:
    script = "LATIN" if word.isascii() else unicodedata.name(word[0], "").partition(" ")[0]
    with _stemming:
        stemmer = _stemmer(_LANGUAGE_OF_SCRIPT.get(script, "english"))
        return stemmer.stemWord(IRREGULAR_FORMS.get(word, word)) or word


@cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)

"""The terms that cutting a text into words loses: identifiers whole, and other ways to write a word."""

import re
from collections.abc import Iterator, Sequence
from string import ascii_lowercase

from mnemolog.events.text import normalized
from mnemolog.projections.search.analyzer import LONGEST_TERM, stemmed, text_terms

# Each starts only where a word does, or a long word would cost its length squared.
_IDENTIFIER = re.compile(
    r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"  # an email address
    r"|(?<![\d.])\d+(?:\.\d+)+"  # a version, an IP address, a decimal
    r"|(?<![\w:])(?:[0-9a-f]{0,4}:){3,7}[0-9a-f]{1,4}\b"  # an IPv6 or a hardware address
    r"|(?<![\w./])\.[a-z]{2,12}\b"  # .NET, .env
    r"|\b[a-z]+(?:\+\+|#)(?![\w+#])",  # C++, F#
    re.ASCII,
)
# No word has these, and the inverted index does not cut at them.
_KEPT_MARKS = str.maketrans(".@+#-_:", "·¤±¦‐‗¬")
_HYPHENATED = re.compile(r"(?<![^\W_])[^\W_]+(?:[-‐‑_][^\W_]+|\.js\b)+")
_ACCOUNT_NUMBER = re.compile(r"\b[A-Z]{2}[0-9]{2}(?: [A-Z0-9]{4}){2,7}(?: [0-9]{1,3})?\b")
_VERSION = re.compile(r"(?<![\d.])(\d+\.\d+)\.\d+(?!\.?\d)", re.ASCII)
_GROUPED_DIGITS = re.compile(r"(?<![0-9])[0-9]+(?:(?:[,.'’\u00a0\u202f]|[ ()-]{1,2})[0-9]+)+")
_THOUSANDS = re.compile(r"(?<![0-9])[0-9]{1,3}(?:,[0-9]{2}){0,3}(?:[,.'’ \u00a0\u202f][0-9]{3})+(?![0-9])")
_CAMEL_CASE = re.compile(r"\b(?=\w*?(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}))\w+", re.ASCII)
_HUMP = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_HASH = re.compile(r"\b(?=[a-f]*[0-9])(?=[0-9]*[a-f])[0-9a-f]{8,}\b", re.IGNORECASE)
_SHORT_HASH, _LONGEST_ABBREVIATION = 7, 16
_PHONE_DIGITS = range(7, 20)  # or a card's
# A shorter word is too often one letter from another, as "lunch" is from "launch".
_TYPO_LETTERS = range(7, 25)
_SWAP_LETTERS = range(5, 25)
# How German and Nordic letters are typed where they are not to hand. The letters fold to their first.
_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})
_SECOND_OF_DIGRAPH = re.compile("(?<=[aou])(?<!qu)e(?=.)|(?<=a)a")
# With no dictionary, any long stem may be a compound, and either end of it a word.
_COMPOUND_LETTERS, _SHORTEST_PART, _SHORTEST_REST = range(10, 41), 5, 3
_MOST_COMPOUNDS = 200
_PART_MARK = "…"
_HEBREW_WORD = re.compile("[א-ת]{3,}")
# Conjunctions, prepositions and the article, which are written as part of the next word.
_HEBREW_PREFIXES = [first + second for first in ("", "ו", "ש") for second in ("", "מה", *"בהכלמ")]
_PLAIN_WORD = r"[A-Za-z][a-z]*[.,;!?]*(?: +|\Z)"
_PLAIN_WORDS = re.compile(rf"(?<!\S)(?:{_PLAIN_WORD})+")
# A number has no other form either if it is short, and no other follows it.
_ALL_PLAIN = re.compile(rf"(?:{_PLAIN_WORD}|[0-9]{{1,6}}[.,;!?]*(?: +(?![ 0-9])|\Z))*")
# In JSON text these join a letter to the next word.
_AFTER_AN_ESCAPE = re.compile(r"\\[nrt](\w+)")


def identifiers(text: str) -> list[str]:
    """One term for each, so that 10.0.1.2 is not 10.0.2.1, nor C++ C."""
    return [found[:LONGEST_TERM].translate(_KEPT_MARKS) for found in _IDENTIFIER.findall(text.lower())]


def closed_forms(text: str) -> Iterator[tuple[str, str]]:
    """Each word or number that is written in pieces, and the same in one piece."""
    for written in (*_HYPHENATED.findall(text), *_ACCOUNT_NUMBER.findall(text)):
        yield written, "".join(filter(str.isalnum, written))
    for grouped in _GROUPED_DIGITS.findall(text):
        for written in _THOUSANDS.findall(grouped):
            yield written, "".join(filter(str.isdigit, written))
        groups = re.findall("[0-9]+", grouped)
        # A phone number is given with and without its country and area.
        for start in range(len(groups) if sum(map(len, groups)) in _PHONE_DIGITS else 0):
            if len(digits := "".join(groups[start:])) in _PHONE_DIGITS:
                yield " ".join(groups[start:]), digits


def other_terms(text: str) -> list[str]:
    """Those under which a text is indexed besides its words."""
    # Most words have no other form, and the patterns are slow.
    if _ALL_PLAIN.fullmatch(text):
        return []
    rest = _PLAIN_WORDS.sub("; ", text).split()
    odd = " ".join(";" if word.isalpha() and word[1:] == word[1:].lower() else word for word in rest)
    spellings = [closed for _, closed in closed_forms(odd)]
    spellings += [hump for word in _CAMEL_CASE.findall(odd) for hump in _HUMP.findall(word)]
    spellings += [found[:_SHORT_HASH] for found in _HASH.findall(odd)]
    spellings += _AFTER_AN_ESCAPE.findall(odd)
    series = identifiers(" ".join(_VERSION.findall(odd)))  # 3.11.4 is a 3.11.
    return [*identifiers(odd), *series, *text_terms(" ".join(spellings))]


def part_terms(stems: Sequence[str]) -> Iterator[str]:
    """The beginnings and endings of long words. They are marked, so that only a guess finds them."""
    compounds = dict.fromkeys(stem for stem in stems if len(stem) in _COMPOUND_LETTERS and stem.isalpha())
    for stem in list(compounds)[:_MOST_COMPOUNDS]:
        for size in range(_SHORTEST_PART, len(stem) - _SHORTEST_REST + 1):
            yield from (_PART_MARK + stem[:size], _PART_MARK + stem[-size:])


def with_digraphs(text: str) -> str:
    return normalized(text).lower().translate(_DIGRAPHS)


def humps_of(query: str) -> Iterator[tuple[str, list[str]]]:
    """Each name in camelCase, and its words. Not `iPhone` or `McAdam`, which are not about phones or Adam."""
    for word in _CAMEL_CASE.findall(query):
        if len(humps := _HUMP.findall(word)) > 2 or (word[0].islower() and len(humps[0]) > 2):
            yield word, humps


def near_terms(word: str) -> list[str]:
    """What may be meant by a folded word that finds nothing."""
    if _HASH.fullmatch(word):
        return text_terms(word[:_SHORT_HASH]) if len(word) <= _LONGEST_ABBREVIATION else []
    if not word.isalpha() or len(word) > LONGEST_TERM:
        return []
    words = _slips(word) if len(word) in _TYPO_LETTERS else set()
    if len(word) in _SWAP_LETTERS:
        words.update(word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(1, len(word) - 1))
    if len(word) > 3:
        words.add(_SECOND_OF_DIGRAPH.sub("", word))
    if len(stemmed(word)) in _COMPOUND_LETTERS:  # A compound is a kind of its last part.
        words.update(word[at:] for at in range(_SHORTEST_PART, len(word) - _SHORTEST_PART))
    if _HEBREW_WORD.fullmatch(word):
        bare = filter(_HEBREW_WORD.fullmatch, map(word.removeprefix, _HEBREW_PREFIXES))
        words.update(prefix + each for each in bare for prefix in _HEBREW_PREFIXES)
    as_part = [_PART_MARK + stem] if len(stem := stemmed(word)) >= _SHORTEST_PART else []
    return [*set(map(stemmed, words)), *as_part]


def _slips(word: str) -> set[str]:
    letters = ascii_lowercase if word.isascii() else set(word)
    slips = set()
    for cut in range(1, len(word) + 1):  # The first letter is seldom the wrong one.
        head, tail = word[:cut], word[cut:]
        slips.add(head + tail[1:])
        slips.update(head + letter + rest for letter in letters for rest in (tail, tail[1:]))
    return slips

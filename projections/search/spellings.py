"""The terms that cutting a text into words loses: identifiers whole, and other ways to write a word."""

import re
from collections.abc import Iterator
from string import ascii_lowercase

from mnemolog.projections.search.analyzer import LONGEST_TERM, stemmed, text_terms

# Each starts only where a word does, or a long word would cost its length squared.
_IDENTIFIER = re.compile(
    r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"  # an email address
    r"|(?<![\d.])\d+(?:\.\d+)+"  # a version, an IP address, a decimal
    r"|\b[a-z]+(?:\+\+|#)(?![\w+#])",  # C++, F#
    re.ASCII,
)
# No word has these, and the inverted index does not cut at them.
_KEPT_MARKS = str.maketrans(".@+#-_", "·¤±¦‐‗")
_HYPHENATED = re.compile(r"(?<![^\W_])[^\W_]+(?:[-‐‑_][^\W_]+)+")
_GROUPED_DIGITS = re.compile(r"(?<![0-9])[0-9]+(?:(?:[,.'’\u00a0\u202f]|[ ()-]{1,2})[0-9]+)+")
_THOUSANDS = re.compile(r"(?<![0-9])[0-9]{1,3}(?:[,.'’ \u00a0\u202f][0-9]{3})+(?![0-9])")
_CAMEL_CASE = re.compile(r"\b(?=\w*?(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}))\w+", re.ASCII)
_HUMP = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_HASH = re.compile(r"\b(?=[a-f]*[0-9])(?=[0-9]*[a-f])[0-9a-f]{8,}\b", re.IGNORECASE)
_SHORT_HASH, _LONGEST_ABBREVIATION = 7, 16
_PHONE_DIGITS = range(7, 16)
_LONGEST_TYPO = 24


def identifiers(text: str) -> list[str]:
    """One term for each, so that 10.0.1.2 is not 10.0.2.1, nor C++ C."""
    return [found[:LONGEST_TERM].translate(_KEPT_MARKS) for found in _IDENTIFIER.findall(text.lower())]


def closed_forms(text: str) -> Iterator[tuple[str, str]]:
    """Each word or number that is written in pieces, and the same in one piece."""
    for written in _HYPHENATED.findall(text):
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
    odd = " ".join(";" if word.isalpha() and word[1:] == word[1:].lower() else word for word in text.split())
    spellings = [closed for _, closed in closed_forms(odd)]
    spellings += [hump for word in _CAMEL_CASE.findall(odd) for hump in _HUMP.findall(word)]
    spellings += [found[:_SHORT_HASH] for found in _HASH.findall(odd)]
    return [*identifiers(odd), *text_terms(" ".join(spellings))]


def near_terms(word: str) -> list[str]:
    """What may be meant by a folded word that finds nothing: a hash in full, or a word one slip away."""
    if _HASH.fullmatch(word):
        return text_terms(word[:_SHORT_HASH]) if len(word) <= _LONGEST_ABBREVIATION else []
    if not word.isalpha() or len(word) > _LONGEST_TYPO:
        return []
    letters = ascii_lowercase if word.isascii() else set(word)
    # German is written with "ue" where "ü" is not to hand, which folds to "u".
    slips = {re.sub("(?<=[aou])e", "", word)}
    for cut in range(1, len(word) + 1):  # The first letter is seldom the wrong one.
        head, tail = word[:cut], word[cut:]
        slips |= {head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]}
        slips.update(head + letter + rest for letter in letters for rest in (tail, tail[1:]))
    return sorted(set(map(stemmed, slips)))

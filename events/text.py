"""Typed text in the forms in which it is compared."""

import re
import unicodedata
from itertools import pairwise
from typing import Literal

# Combining marks are neither letters nor spaces. The last two are letters that decompose into marks.
_LONG_RUN = re.compile(r"(?:[^\w\s]|[\uff9e\uff9f]){100}")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
_RUN = re.compile(r"[^\W_]+")
# As in lund, LUND, Lund, McDonald and deVries.
_WORD_SHAPE = re.compile(r"[a-z]+|[A-Z]+|[A-Z][a-z]+|(?:[A-Z][a-z]+|[a-z]{2,3})[A-Z][a-z]{2,}")
_MEANINGFUL = re.compile(r"(?:(?<!\S)-(?=\d))?[^\s.,;:!?'\"()*_`\-\u2010-\u2027\u3001\u3002]+(?:[.,:]\d+)*")


def normalized(text: str, form: Literal["NFC", "NFKC", "NFKD"] = "NFC") -> str:
    """Python sorts a run of combining marks in quadratic time, so a run that no script has is cut up."""
    if text.isascii():
        return text
    cuts = [0, *(run.end() for run in _LONG_RUN.finditer(text)), len(text)]
    return "".join(unicodedata.normalize(form, text[start:end]) for start, end in pairwise(cuts))


def caseless(text: str) -> str:
    return normalized(text.casefold())


def as_meant(name: str) -> str:
    """One spelling for a subject or condition. Ledgers hold digests of it, so it is part of the format.

    Capitals and spacing do not count, except in an opaque id, where `aB3x` and `Ab3X` are two customers.
    """
    words = normalized(_INVISIBLE.sub("", name)).split() or [name]
    if len(words) == 1 and "@" not in name and any(map(_is_opaque, _RUN.findall(words[0]))):
        return words[0]
    # A Turkish capital I keeps its dot when it is lowered.
    return caseless(" ".join(words)).replace("i\u0307", "i")


def _is_opaque(run: str) -> bool:
    return run.isascii() and not run.isdigit() and _WORD_SHAPE.fullmatch(run) is None


def gist(text: str) -> str:
    """Without capitals, spacing or punctuation, but with signs and decimal points. Part of the format."""
    return " ".join(_MEANINGFUL.findall(normalized(_INVISIBLE.sub("", text), "NFKC").casefold())) or text

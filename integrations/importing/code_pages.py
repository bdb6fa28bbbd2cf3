"""Tells Windows-1252 from the other one-byte encodings that old programs save, or says that it cannot.

Any bytes decode in nearly any of them. So a file is taken for Windows-1252 only if none of its words looks
wrong that way, and some word would look wrong in Mac Roman, the encoding that is most easily mistaken for it.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from mnemolog.events.errors import Invalid

WINDOWS, _MAC = "cp1252", "mac_roman"
# As a spreadsheet saves CSV on Windows, on a Mac, for MS-DOS, in central Europe, and in Cyrillic.
_SUGGESTED = (WINDOWS, _MAC, "cp850", "cp1250", "cp1251")

# Bytes beyond ASCII, with the letters and digits around them.
_WORD = re.compile(rb"(?<![A-Za-z0-9])[A-Za-z0-9]*+[\x80-\xff][A-Za-z0-9\x80-\xff]*+")
_EXCERPT = re.compile(rb"[A-Za-z0-9]{0,12}+[\x80-\xff].{0,24}")
_CAPITAL, _SMALL = "À-ÖØ-ÞŠŒŽŸ", "ß-öø-ÿšœž"
_LETTER = f"A-Za-z{_CAPITAL}{_SMALL}"
_LOOKS_WRONG = re.compile(
    "|".join(
        (
            "[\ufffd¤¦¨¯¸ˆ˜˘˙˚˝˛ˇıƒ‡‹›ﬁﬂ∂∑∏∫√◊≠∞⁄\uf8ff]",
            f"[a-z{_SMALL}][{_CAPITAL}]",  # cafÈ
            f"[A-Z][{_CAPITAL}][a-z]",  # IÕm
            f"(?<![{_LETTER}])(?![{_SMALL}][A-Z]{{2}})[{_SMALL}][A-Z]",  # ìHello
            f"(?<![{_LETTER}])(?![ÀÉÈàáåéèíøú])[{_CAPITAL}{_SMALL}](?![{_LETTER}])",  # Ä5, 9ñ5
            f"[{_LETTER}][^{_LETTER}0-9’–—…´·•×\xa0\xad]+[a-z{_SMALL}](?<![\xa0«»“”].)",  # h™tel
            f"[{_LETTER}][‘‚„¿¡¼-¾§¬]",  # Per¿
            f"(?<![{_LETTER}0-9])[…†‰€¬¼-¾][a-z]",  # …sterreich
            "[a-z]{3}[³¹]|[³¹£¥][a-z]{2}|ø[áí]|[áí]ø|[a-z]ì[a-z]",  # Polish and Czech: Pawe³, Dvoøák
            "[0-9]¡",  # 20¡C
            f"[{_CAPITAL}{_SMALL}]{{4}}",  # Cyrillic, Greek and East Asian text has little else.
        )
    )
)
# These could be Spanish in Mac Roman, but are far more often an apostrophe.
_CONTRACTION = re.compile(r"[A-Za-z]’(?:s|t|d|m|re|ve|ll)\b|\b(?:[cdjlnCDJLN]|[qQ]u|O)’[A-Za-z]{2}")


def require_windows(lines: Iterable[tuple[int, bytes]]) -> str:
    """Returns a word that shows how the file is read."""
    doubtful: tuple[int, bytes] | None = None
    telling = first = b""
    for number, line in lines:
        for word in () if line.isascii() else _WORD.findall(line):
            if _looks_wrong(word, WINDOWS):
                raise _unknown(number, word)
            if telling:
                continue
            first, windows = first or word, word.decode(WINDOWS)
            if _looks_wrong(word, _MAC) or _CONTRACTION.search(windows):
                telling = word
            elif windows != word.decode(_MAC):
                doubtful = doubtful or (number, word)
    if doubtful and not telling:
        raise _unknown(*doubtful)
    return _excerpt(telling or first).decode(WINDOWS)


@lru_cache(maxsize=4096)
def _looks_wrong(word: bytes, encoding: str) -> bool:
    return _LOOKS_WRONG.search(word.decode(encoding, "replace")) is not None


def _excerpt(word: bytes) -> bytes:
    return found[0] if (found := _EXCERPT.search(word)) else word


def _unknown(line: int, word: bytes) -> Invalid:
    readings: dict[str, str] = {}
    for encoding in _SUGGESTED:
        with suppress(UnicodeError):
            readings.setdefault(_excerpt(word).decode(encoding), encoding)
    choices = ", ".join(f"{text!r} (--encoding {encoding})" for text, encoding in readings.items())
    return Invalid(
        f"line {line}: it is not UTF-8, and could say {choices} or something else:"
        " name its encoding, or save it as UTF-8"
    )

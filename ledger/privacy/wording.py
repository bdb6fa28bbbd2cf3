"""The ways in which a person's name is written."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from itertools import permutations
from urllib.parse import unquote

from mnemolog.events.text import as_meant, caseless, normalized

# Letters and digits of the scripts that put spaces between words.
_WORD = "[0-9a-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u058f]"
_RUN = re.compile(r"[^\W_]+")
_BETWEEN = r"[\W_]{0,3}"
_MOST_REORDERED = 4
# Letters that no normal form takes apart, and characters that show as nothing.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff")
)
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"})
_NO_SURNAMES = frozenset(
    [
        "and",
        "the",
        "van",
        "von",
        "der",
        "den",
        "del",
        "della",
        "dos",
        "das",
        "bin",
        "ibn",
        "inc",
        "ltd",
        "llc",
        "plc",
        "gmbh",
    ]
)
# A shorter surname in lower case is more likely a common word, such as moss or young.
_RARELY_A_WORD = 6


def plain(text: str) -> str:
    """Without capitals, accents or a URL's escapes."""
    text = unquote(text).casefold()
    if text.isascii():
        return text
    parts = normalized(text.translate(_PLAIN), "NFKD").casefold()
    return "".join(each for each in parts if not unicodedata.combining(each))


def words_of(text: str) -> list[str]:
    return _RUN.findall(plain(text))


class Wording:
    """Recognises one subject's names."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._meant = {as_meant(name) for name in names}
        self._exact = re.compile("|".join(map(_as_written, names)))
        self._variants = re.compile("|".join({each for name in names for each in _variants(name)}) or "(?!)")
        self._surnames = {each for name in names for each in _surnames(name)}
        self._surname = re.compile(
            "|".join(_whole(re.escape(each), each) for each in self._surnames) or "(?!)"
        )

    @property
    def clues(self) -> set[str]:
        """A text in plain ASCII that names the subject in any way has one of these. % is any gap."""
        spellings = [words_of(each) for name in self._names for each in _spellings(name)]
        if not all(spellings):
            return set()
        return self._surnames | {
            "%".join(joined) if (joined := "".join(words)).isdigit() else words[-1] for words in spellings
        }

    def is_own(self, subject: str) -> bool:
        """Whether a memory's subject is this one. A near spelling may be someone else's, and is not."""
        return as_meant(subject) in self._meant or as_meant(re.sub("[._-]", " ", subject)) in {
            name for name in self._meant if " " in name
        }

    def is_in(self, text: str, but_within: Collection[str] = ()) -> bool:
        """As a whole word, in any capitals, and not only as part of one of these longer names."""
        text = caseless(text)
        for name in but_within:
            text = re.sub(_as_written(name), " ", text)
        return self._exact.search(text) is not None

    def is_near(self, text: str) -> bool:
        return self._variants.search(plain(text)) is not None

    def surnames_in(self, text: str, is_label: bool) -> set[str]:
        found = set(self._surname.findall(plain(text)))
        if is_label or not found:
            return found
        words = [word for word in _RUN.findall(normalized(text)) if not word.islower()]
        addresses = [word for word in text.split() if "@" in word or "://" in word]
        as_names = set(words_of(" ".join([*words, *addresses])))
        return {each for each in found if len(each) >= _RARELY_A_WORD or each in as_names}


def _whole(pattern: str, text: str) -> str:
    before = f"(?<!{_WORD})" if re.match(_WORD, text[0]) else ""
    after = f"(?!{_WORD})" if re.match(_WORD, text[-1]) else ""
    return before + pattern + after


def _as_written(name: str) -> str:
    # "Ada Moss" is also written ada-moss, ada_moss and ada.moss.
    text = caseless(name).strip()
    return _whole(r"[\s._-]+".join(map(re.escape, text.split())), text)


def _spellings(name: str) -> set[str]:
    return {name, caseless(name).translate(_UMLAUTS)}


def _variants(name: str) -> Iterator[str]:
    for spelled in _spellings(name):
        if not (words := words_of(spelled)):
            continue
        joined = "".join(words)
        orders: list[Sequence[str]] = [words]
        if joined.isdigit():  # A telephone number is grouped in many ways.
            orders = [list(joined)] if len(joined) > 6 else orders
        elif "@" not in name:
            orders += [[words[-1], *words[:-1]], [words[0], words[-1]]] if len(words) > 2 else []
            orders += permutations(words) if len(words) <= _MOST_REORDERED else []
        for order in orders:
            yield _whole(_BETWEEN.join(map(re.escape, order)), "".join(order))


def _surnames(name: str) -> list[str]:
    """All words but the first or, as in "Reyes, Dana", those before the comma."""
    words = name.split()
    if len(words) < 2 or any(each.isdigit() or each in "@/:" for each in name):
        return []
    family = name.partition(",")[0] if "," in name else " ".join(words[1:])
    return [word for word in words_of(family) if len(word) > 2 and word not in _NO_SURNAMES]

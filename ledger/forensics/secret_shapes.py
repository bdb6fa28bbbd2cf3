"""Finds text that has the shape of a credential. People paste these, and agents write them down.

`redact_secret` knows providers' formats, headers and settings. The shapes here add those of a chat.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

import redact_secret

HIDDEN = "[hidden]"

_NAMED = (
    "(?i:pass(?:word|wd|phrase|wort)|mot de passe|contraseña|senha|[_-]p(?:ass|wd)|secret|token"
    "|密码|密碼|パスワード|(?:api|access|account|private|licen[sc]e|secret)[ _-]?key)[\"'*`]{0,3}"
)
_QUOTES = "[ \"'*`]{0,6}"
# Not a variable, a placeholder, a path or an address.
_IS_LITERAL = r"(?![$<{~/\[]|\w{1,9}://)"
_HAS_DIGIT_AND_LETTER = r"(?=[!-~]{0,60}\d)(?=[!-~]{0,60}[A-Za-z])"
_IS_RANDOM = r"(?=[\w+/-]{0,60}\d[\w+/-]{0,60}\d)(?=[\w+/-]{0,60}[a-z])(?=[\w+/-]{0,60}[A-Z])"
_VALUE = r"(?P<secret>[!#-&*+\--_a-z]{8,})"
# Only `secret` is hidden, so that the reader can still tell which credential it is.
_SHAPES = (
    r"\b(?:sk-|[rs]k_live_|gh[opsur]_|github_pat_|glpat-|xox[abps]-|hf_|ntn_|AIza|AGE-SECRET-KEY-|ya29\.)"
    r"(?=[\w-]{0,60}\d)(?P<secret>[\w-]{20,})",
    # Any provider's prefix, and more randomness than an id has.
    rf"(?<![\w/.=-])(?!sha\d)[a-z][a-z0-9]{{1,11}}[_-]{_IS_RANDOM}(?P<secret>[A-Za-z0-9]{{32,}})",
    r"\bAKIA(?P<secret>[A-Z0-9]{16})\b",
    r"\b\d{8,10}:AA(?P<secret>[\w-]{30,})",
    r"\beyJ(?P<secret>[\w-]{10,500}\.eyJ[\w.-]{20,})",
    r"PRIVATE KEY(?: BLOCK)?-----(?P<secret>(?:[A-Za-z0-9+/=\s]|\\[nr]){40,})",
    r"://[\w.-]{1,80}:(?![$<{*\[]|pass(?:word)?@)(?P<secret>[^\s/@]{4,200})@",
    r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/(?P<secret>[\w/-]{30,})",
    rf"(?i:\bcookie): {_IS_LITERAL}(?P<secret>[\w.-]{{1,40}}=[^\n\"']{{16,}})",
    rf"{_NAMED}(?: ?[:=：]| (?:is|ist|est|es)\b:?){_QUOTES}{_IS_LITERAL}{_HAS_DIGIT_AND_LETTER}{_VALUE}",
    rf"--{_NAMED} {_QUOTES}{_IS_LITERAL}(?!-){_VALUE}",
    # A few words may stand between a long one and its name.
    rf"(?:{_NAMED}|(?i:\bkey))(?: [A-Za-z]{{1,20}}){{0,4}}[:= ]{_QUOTES}"
    rf"(?:{_IS_RANDOM}|(?=[0-9a-f]{{32}}))(?P<secret>[A-Za-z0-9+]{{20}}[\w+/=-]*)",
)
# Most text has none of these, and is then read once.
_CUES = re.compile(r"(?i)[!-~]{16}|://|pass|pwd|contraseña|senha|secret|token|key|密|パス")
# The library's time can grow with the square of a text's length, so it is given parts that overlap.
_STEP = 2048
_MOST_FOLLOWED, _SHORTEST_FOLLOWED = 100, 8


def has_secret(text: str) -> bool:
    return any(_surely_secret(text))


def secrets_in(*texts: str) -> list[str]:
    """Those to look for in other text, which may repeat one without saying what it is."""
    found = (each for text in texts for each in _surely_secret(text))
    return list(islice((each for each in found if len(each) >= _SHORTEST_FOLLOWED), _MOST_FOLLOWED))


def without_secrets(text: str, known: Iterable[str] = ()) -> str:
    parts, done = [], 0
    for start, end in sorted(_spans(text)):
        if start >= done:
            parts += [text[done:start], HIDDEN]
        done = max(done, end)
    text = "".join([*parts, text[done:]])
    for secret in sorted(known, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return text


def _surely_secret(text: str) -> Iterator[str]:
    """A plain word, as in "Password: unchanged", is hidden to be safe, but is no cause for alarm."""
    found = (text[start:end].rstrip(".") for start, end in _spans(text))
    return (each for each in found if not (each.isalpha() and each[1:].islower()))


def _spans(text: str) -> Iterator[tuple[int, int]]:
    if not _CUES.search(text):
        return
    for shape in _SHAPES:  # Slow to compile, so `re` does that on first use.
        yield from (found.span("secret") for found in re.finditer(shape, text, re.ASCII))
    for at in range(0, max(len(text) - _STEP, 1), _STEP):
        part = text[at : at + 2 * _STEP].encode(errors="replace").decode()
        for finding in redact_secret.scan(part):
            if HIDDEN[:-1] not in part[finding.start : finding.end]:
                yield at + finding.start, at + finding.end

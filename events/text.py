"""Typed text in the forms in which it is compared."""

import re
import unicodedata
from itertools import pairwise
from typing import Literal

# Combining marks are neither letters nor spaces. The last two are letters that decompose into marks.
_LONG_RUN = re.compile(r"(?:[^\w\s]|[\uff9e\uff9f]){100}")


def normalized(text: str, form: Literal["NFC", "NFKC", "NFKD"] = "NFC") -> str:
    """Python sorts a run of combining marks in quadratic time, so a run that no script has is cut up."""
    if text.isascii():
        return text
    cuts = [0, *(run.end() for run in _LONG_RUN.finditer(text)), len(text)]
    return "".join(unicodedata.normalize(form, text[start:end]) for start, end in pairwise(cuts))


def caseless(text: str) -> str:
    return normalized(text.casefold())

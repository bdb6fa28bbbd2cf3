"""What a Markdown heading adds to the entries under it: words, a day, both or neither."""

import re
from contextlib import suppress

from mnemolog.events.errors import Invalid
from mnemolog.integrations.importing import dates
from mnemolog.integrations.importing.entries import Options

_NUMBERING = re.compile(r"\d{1,2}[.)、]\s+")
_DAY = re.compile(r"\d{4}-\d\d-\d\d(?!\d)")
# A date that stamps a heading, unlike the one in "Launch on 2027-05-01".
_STAMP = re.compile(rf"(?:^\W*|[(\[（—–:-] ?|updated )({_DAY.pattern})", re.IGNORECASE)
_SPELLED_DAY = re.compile(
    r"(?:[A-Za-z]{3}\.?(?: \d\d?)?,? \d{4}|\d年\d\d?月\d\d?日)$|\d(?:st|nd|rd|th),? \d{4}$"
)
_WEEKDAY = re.compile(r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)day\b", re.IGNORECASE)
# Words that say only that this is a memory file.
_FILING = re.compile(
    r"\b(?:memory|memories|md|notes?|journal|general|misc|directives|about your human)\b|记忆|記憶|日志|日誌",
    re.IGNORECASE,
)
# Words that go with those. Alone they are topics, as in "## Model" or "## Long term".
_BESIDE_FILING = re.compile(
    r"\b(?:user|long|short|term|daily|logs?|promoted|from|consolidated|global|model)\b|长期|長期|[\W_]",
    re.IGNORECASE,
)
_DEADLINE = re.compile(
    r"\b(?:due|deadlines?|expir(?:es|y|ing)|until|target|eta|planned|scheduled|upcoming)\b|\b(?:by|before)\W+\d"
    r"|截止|期限|締め?切",
    re.IGNORECASE,
)
_FILE_TITLE = re.compile(r"\bmemory\b|\.md\b|记忆|記憶", re.IGNORECASE)


def meaning_of(heading: str, *, is_title: bool) -> tuple[str | None, str | None]:
    """Its label, and what looks like the ISO date that it is stamped with."""
    if day := _spelled_day(heading):
        return None, day
    label, days = as_label(heading), _DAY.findall(heading)
    words = _WEEKDAY.sub("", _DAY.sub("", label)) if len(days) == 1 else label
    rest, filing = _FILING.subn("", words)
    if not _BESIDE_FILING.sub("", rest) and (filing or days or is_title or not any(map(str.isalpha, rest))):
        return None, next(iter(days), None)
    stamp = _STAMP.search(heading)
    return None if is_title and _FILE_TITLE.search(label) else label, stamp[1] if stamp else None


def is_deadline(heading: str) -> bool:
    """Its date is when something is to happen, and not when the note was made."""
    return _DEADLINE.search(heading) is not None


def _spelled_day(heading: str) -> str | None:
    """Of a heading that is nothing but a date, like "Thursday, October 8, 2026"."""
    if _SPELLED_DAY.search(heading):
        with suppress(Invalid):
            return dates.parse(heading, Options()).date().isoformat()
    return None


def as_label(text: str) -> str:
    label = text.replace("**", "").strip().rstrip(":： ")
    return _NUMBERING.sub("", label, count=1) if _NUMBERING.match(label) else label

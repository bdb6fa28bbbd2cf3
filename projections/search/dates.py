"""Dates that a question names, as index terms that match the day on which a memory was observed."""

import calendar
import re
from datetime import date, timedelta

# People tell of a thing in the days after it, and time zones move it by one either way.
_DAYS_BEFORE, _DAYS_AFTER = 1, 7
_LEAP_YEAR = 2000
_MOST_DATES = 4

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS)
_ISO = re.compile(r"\b(?P<year>\d{4})-(?P<month>\d\d)(?:-(?P<day>\d\d))?(?!\d)")
_WRITTEN = re.compile(
    r"\b(?:(?:in|during|of|last|since|early|late) |(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?)?"
    rf"(?P<month>{_MONTH})\b(?: (?P<day_after>\d\d?)(?:st|nd|rd|th)?\b)?(?:,? ?(?P<year>\d{{4}})\b)?",
    re.ASCII,
)
_NUMBER_OF_MONTH = {name[:3]: number for number, name in enumerate(_MONTHS, 1)}


def day_terms(day: date) -> tuple[str, str]:
    """A day with its year and without. No word has a dot, so no text can pose as one."""
    yearless = f".{day.month}.{day.day}"
    return f"{day.year}{yearless}", yearless


def named_days(query: str) -> tuple[list[str], str]:
    """The terms of every day in or just after a day or month that the query names, and the words that do."""
    # Alone, "may" and "April" are as likely a verb and a person.
    written = [found for found in _WRITTEN.finditer(query.lower()) if found[0] != found["month"]]
    days, words = set(), []
    for found in [*_ISO.finditer(query), *written][:_MOST_DATES]:
        month = _NUMBER_OF_MONTH.get(found["month"][:3]) or int(found["month"])
        days.update(_days_around(found["year"], month, found["day"] or found.groupdict().get("day_after")))
        words.append(found[0])
    return sorted(days), " ".join(words)


def _days_around(year: str | None, month: int, day: str | None) -> list[str]:
    try:
        first = date(int(year or _LEAP_YEAR), month, int(day or 1))
        length = 1 if day else calendar.monthrange(first.year, month)[1]
        days = [first + timedelta(offset) for offset in range(-_DAYS_BEFORE, length + _DAYS_AFTER)]
    except (ValueError, OverflowError):
        return []
    return [day_terms(each)[0 if year else 1] for each in days]

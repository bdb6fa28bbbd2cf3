"""Dates that a question names, as index terms that match the day on which a memory was observed."""

import re
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from dateutil import parser
from dateutil.relativedelta import MO, relativedelta, weekday

# People tell of a thing in the days after it, and time zones move it by one either way.
_DAYS_BEFORE, _DAYS_AFTER = 1, 7
_LEAP_YEAR = 2000
_MOST_DATES = 4

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS) + "|sept"
_ISO = re.compile(r"\b(?P<year>\d{4})-(?P<month>\d\d)(?:-(?P<day>\d\d))?(?!\d)")
_NUMERIC = re.compile(
    r"(?<![\d./-])(?:\d\d?([./-])\d\d?\1\d{4}|\d{4}[./年]\d\d?[./月]\d\d?日?|\d\d?/\d\d?/\d\d)(?![./-]?\d)"
)
_WRITTEN = re.compile(
    r"\b(?:(?:in|during|of|last|since|early|late) |(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?)?"
    rf"(?P<month>{_MONTH})\b(?:\.? (?P<day_after>\d\d?)(?:st|nd|rd|th)?\b)?(?:,? ?(?P<year>\d{{4}})\b)?",
    re.ASCII,
)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_DAYS_AGO = {
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0),
    **dict.fromkeys(("yesterday", "last night"), 1),
    "day before yesterday": 2,
}
_COUNTS = _DAYS_AGO | {"this": 0, "last": 1, "a": 1} | {n: i for i, n in enumerate(_NUMBERS, 1)}
_RELATIVE = re.compile(
    rf"\b(?:{'|'.join(_DAYS_AGO)}|(?P<count>\d{{1,3}}|a|{'|'.join(_NUMBERS)}) (?P<unit>day|week|month)s? ago"
    rf"|(?:past|last) (?P<span>\d\d?|{'|'.join(_NUMBERS)}) (?P<of>day|week)s"
    rf"|(?P<which>last|this) (?P<period>week|month)|(?:last|on) (?P<weekday>{'|'.join(_WEEKDAYS)}))\b",
    re.ASCII,
)
_NUMBER_OF_MONTH = {name[:3]: number for number, name in enumerate(_MONTHS, 1)}


def day_terms(day: date) -> tuple[str, str]:
    """A day with its year and without. No word has a dot, so no text can pose as one."""
    yearless = f".{day.month}.{day.day}"
    return f"{day.year}{yearless}", yearless


class Days(NamedTuple):
    """As terms."""

    exact: list[str]
    # With those on which people would tell of them.
    around: list[str]
    # What names them in the query.
    words: str


def named_days(query: str, today: date) -> Days:
    query = query.lower()
    # Alone, "may" and "April" are as likely a verb and a person.
    written = [found for found in _WRITTEN.finditer(query) if found[0] != found["month"]]
    exact, around, words = set[str](), set[str](), []
    named = [*_ISO.finditer(query), *_NUMERIC.finditer(query), *written, *_RELATIVE.finditer(query)]
    for found in named[:_MOST_DATES]:
        words.append(found[0])
        with suppress(ValueError, OverflowError):
            if found.re is _RELATIVE:
                exact.update(_terms(*_counted_back(found, today), has_year=True))
                continue
            has_year = found.re is _NUMERIC or bool(found["year"])
            for first, last in _in_numbers(found[0]) if found.re is _NUMERIC else [_spelled_out(found)]:
                margins = first - timedelta(_DAYS_BEFORE), last + timedelta(_DAYS_AFTER)
                exact.update(_terms(first, last, has_year=has_year))
                around.update(_terms(*margins, has_year=has_year))
    return Days(sorted(exact), sorted(around | exact), " ".join(words))


def _in_numbers(written: str) -> set[tuple[date, date]]:
    """1/2/2026 is both of the days that it may mean."""
    numbers = re.findall(r"\d+", written)
    orders = (False,) if len(numbers[0]) == 4 else (True, False)
    days = (parser.parse("/".join(numbers), dayfirst=order).date() for order in orders)
    return {(day, day) for day in days}


def _spelled_out(found: re.Match[str]) -> tuple[date, date]:
    month = _NUMBER_OF_MONTH.get(found["month"][:3]) or int(found["month"])
    day = found["day"] or found.groupdict().get("day_after")
    first = date(int(found["year"] or _LEAP_YEAR), month, int(day or 1))
    return first, first if day else first + relativedelta(day=31)


def _counted_back(found: re.Match[str], today: date) -> tuple[date, date]:
    """The whole day, week or month."""
    if name := found["weekday"]:
        day = today + relativedelta(days=-1, weekday=weekday(_WEEKDAYS.index(name), -1))
        return day, day
    count = found["count"] or found["span"] or found["which"] or found[0]
    steps = int(count) if count.isdigit() else _COUNTS[count]
    if found["span"]:
        return today - timedelta(steps * (7 if found["of"] == "week" else 1)), today
    match found["unit"] or found["period"]:
        case "week":
            monday = today + relativedelta(weeks=-steps, weekday=MO(-1))
            return monday, monday + timedelta(6)
        case "month":
            return today + relativedelta(months=-steps, day=1), today + relativedelta(months=-steps, day=31)
    return today - timedelta(steps), today - timedelta(steps)


def _terms(first: date, last: date, *, has_year: bool) -> list[str]:
    days = (first + timedelta(offset) for offset in range((last - first).days + 1))
    return [day_terms(day)[0 if has_year else 1] for day in days]

"""Reads dates as people and spreadsheets spell them. What could mean two moments is refused."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import Any, get_args

from dateutil import parser

from mnemolog.events.errors import Invalid
from mnemolog.integrations.importing.entries import DateOrder, Options

_LONGEST = 80
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:|\d{8}T\d{4}", re.ASCII)
_NUMBER = re.compile(r"\d+(\.\d+)?", re.ASCII)
# As Windows PowerShell writes JSON. The number is UTC, whatever offset follows.
_DOTNET = re.compile(r"/Date\((-?\d+)(?:[+-]\d{4})?\)/", re.ASCII)
# dateutil would read GMT+1 as POSIX does, an hour behind.
_BEFORE_OFFSET = re.compile(r"(?:utc|gmt) ?(?=[+-])")
_TIME_OF_DAY = re.compile(
    r"\d+(?:(?::\d\d)+(?:[.,]\d+)?(?: ?[ap]\.?m\b\.?)?| ?[ap]\.?m\b\.?)(?: ?[+-][\d:]+)?"
)
# dateutil takes what a text leaves out from a default. With two, that shows.
_DEFAULTS = (datetime.combine(date(2000, 1, 1), time(0)), datetime.combine(date(2004, 3, 3), time(1)))
# Days that spreadsheets count from 1899-12-30, and seconds from 1970, for about 1955 to 2118.
_SERIAL_DAYS = (20_000, 80_000)
_EPOCH_SECONDS = (10**8, 47 * 10**8)


class _Spelling(parser.parserinfo):
    JUMP = [*parser.parserinfo.JUMP, "tues", "thur", "thurs"]

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """As POSIX has it. dateutil's own rule moves with the clock, and would change what was imported."""
        return year if century_specified or year >= 100 else year + (1900 if year >= 69 else 2000)


_PARSER = parser.parser(_Spelling())


def parse(value: Any, options: Options) -> datetime:
    """A bare date is midnight UTC. A number is a Unix time, in seconds or milliseconds, or a serial day."""
    if isinstance(value, dict) and "DateTime" in value:  # What Windows PowerShell makes of Get-Date.
        value = value.get("value", value)
    try:
        moment = value if isinstance(value, date) else _read(" ".join(str(value).split()), options.date_order)
        if not isinstance(moment, datetime):
            return datetime.combine(moment, time(), UTC)
        return (moment if moment.tzinfo else _in_zone(moment, options.timezone)).astimezone(UTC)
    except Invalid as error:
        raise Invalid(f"{str(value)[:40]!r} {error}") from None
    except (ValueError, OverflowError):
        raise Invalid(f"{str(value)[:40]!r} is not a date, like 2026-08-14 or 2026-08-14T09:30Z") from None


def _in_zone(moment: datetime, zone: tzinfo | None) -> datetime:
    if zone is None:
        raise Invalid("has no time zone: say which with --timezone, like --timezone UTC or Europe/Paris")
    if moment.replace(tzinfo=zone).utcoffset() != moment.replace(tzinfo=zone, fold=1).utcoffset():
        raise Invalid("is in an hour that the clocks repeated or skipped: add an offset, like +02:00")
    return moment.replace(tzinfo=zone)


def _read(text: str, order: DateOrder | None) -> date:
    if len(text) > _LONGEST:
        raise ValueError
    if _ISO.match(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    if dotnet := _DOTNET.fullmatch(text):
        return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=int(dotnet[1]))
    if _NUMBER.fullmatch(text):
        return _from_number(text)
    return _spelled(re.sub(r"[年月日]|\bof\b", " ", _BEFORE_OFFSET.sub("", text.lower())), order)


def _from_number(text: str) -> date:
    if len(text) == 8 and text.isdigit():
        return date.fromisoformat(text)
    number = float(text)
    if _SERIAL_DAYS[0] <= number < _SERIAL_DAYS[1]:
        moment = datetime.combine(date(1899, 12, 30), time()) + timedelta(seconds=round(number * 86_400))
        return moment.date() if number.is_integer() else moment
    for per_second in (1, 1000, 1_000_000):
        if _EPOCH_SECONDS[0] <= number / per_second < _EPOCH_SECONDS[1]:
            return datetime.fromtimestamp(number / per_second, UTC)
    raise ValueError


def _spelled(text: str, order: DateOrder | None) -> date:
    numbers = re.findall(r"\d+", _TIME_OF_DAY.sub(" ", text))
    if len(numbers) == 2:  # Its month has a name.
        return _reading(text, "ymd" if order == "ymd" else "dmy")
    if len(numbers) != 3:
        raise ValueError
    readings = {}
    for each in ["ymd"] if len(numbers[0]) == 4 else [order] if order else get_args(DateOrder):
        with suppress(ValueError):
            day = _reading(text, each)
            # dateutil takes an order as a hint, and tries others if it does not fit.
            given = dict(zip(each, numbers, strict=True))
            if (int(given["m"]), int(given["d"])) == (day.month, day.day) and len(given["y"]) in (2, 4):
                readings[each] = day
    if len(set(readings.values())) > 1:
        choices = " or ".join(f"{day.day} {day:%B %Y} (--dates {each})" for each, day in readings.items())
        raise Invalid(f"could be {choices}: say which")
    if not readings:
        raise Invalid(f"is not a date in the order {order}") if order else ValueError
    return next(iter(readings.values()))


def _reading(text: str, order: str) -> date:
    one, other = (
        _PARSER.parse(text.upper(), default, tzinfos=_zone, dayfirst=order == "dmy", yearfirst=order == "ymd")
        for default in _DEFAULTS
    )
    has_time = one.hour == other.hour
    if one.date() != other.date() or has_time != bool(_TIME_OF_DAY.search(text)):
        raise ValueError
    return one if has_time else one.date()


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    """A name like IST stands for several zones."""
    if name and offset != 0:
        raise ValueError
    return None if offset is None else timezone(timedelta(seconds=offset))

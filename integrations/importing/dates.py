"""Reads dates as people and spreadsheets spell them. What could mean two moments is refused."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import Any

from mnemolog.events.errors import Invalid
from mnemolog.integrations.importing.entries import DateOrder, Options

_MONTHS = ["january", "february", "march", "april", "may", "june"]
_MONTHS += ["july", "august", "september", "october", "november", "december"]
_LONGEST = 80
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:|\d{8}T\d{4}", re.ASCII)
_NUMBER = re.compile(r"\d+(\.\d+)?", re.ASCII)
# As Windows PowerShell writes JSON. The number is UTC, whatever offset follows.
_DOTNET = re.compile(r"/Date\((-?\d+)(?:[+-]\d{4})?\)/", re.ASCII)
_CLOCK = re.compile(
    r"(?:t|\bat |\b)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?:(?P<half>[ap])\.?m\b\.?)?"
    r" ?(?P<utc>z\b|utc|gmt)? ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?",
    re.ASCII,
)
_FILLER = re.compile(
    r"\b(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b|(?<=\d)(?:st|nd|rd|th)\b|\bof\b"
)
_BETWEEN_PARTS = re.compile(r"[ ,./年月日-]+")
# Days that spreadsheets count from 1899-12-30, and seconds from 1970, for about 1955 to 2118.
_SERIAL_DAYS = (20_000, 80_000)
_EPOCH_SECONDS = (10**8, 47 * 10**8)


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
    text = text.lower()
    if clock := _CLOCK.search(text):
        return datetime.combine(_day(f"{text[: clock.start()]} {text[clock.end() :]}", order), _time(clock))
    return _day(text, order)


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


def _time(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if clock["half"]:
        if not 1 <= hour <= 12:
            raise ValueError
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    zone = UTC if clock["utc"] else None
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        zone = timezone(-offset if clock["sign"] == "-" else offset)
    micros = int((clock["fraction"] or "").ljust(6, "0")[:6])
    return time(hour, int(clock["minute"]), int(clock["second"] or 0), micros, zone)


def _day(text: str, order: DateOrder | None) -> date:
    parts = [part for part in _BETWEEN_PARTS.split(_FILLER.sub(" ", text)) if part]
    if len(parts) != 3:
        raise ValueError
    if len(parts[0]) == 4 and parts[0].isdigit():
        orders = ["ymd"]
    elif parts[0].isalpha() or parts[1].isalpha():
        orders = ["mdy" if parts[0].isalpha() else "ymd" if order == "ymd" else "dmy"]
    else:
        orders = [order] if order else ["dmy", "mdy", "ymd"]
    readings = {each: day for each in orders if (day := _reading(dict(zip(each, parts, strict=True))))}
    if len(set(readings.values())) > 1:
        choices = " or ".join(f"{day.day} {day:%B %Y} (--dates {each})" for each, day in readings.items())
        raise Invalid(f"could be {choices}: say which")
    if not readings:
        raise Invalid(f"is not a date in the order {order}") if order else ValueError
    return next(iter(readings.values()))


def _reading(parts: dict[str, str]) -> date | None:
    named = [number for number, name in enumerate(_MONTHS, 1) if name.startswith(parts["m"])]
    try:
        year, month = int(parts["y"]), named[0] if named and len(parts["m"]) >= 3 else int(parts["m"])
        if len(parts["y"]) == 2:  # As POSIX has it.
            year += 1900 if year >= 69 else 2000
        return date(year, month, int(parts["d"])) if len(parts["y"]) in (2, 4) else None
    except ValueError:
        return None

"""What callers may pass: each type checks its own values and names its own limits."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any

import orjson
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    StrictInt,
    StrictStr,
    ValidationError,
    WithJsonSchema,
)

from mnemolog.events.errors import Invalid, MnemologError, TooLarge
from mnemolog.events.times import to_micros
from mnemolog.events.types import Kind
from mnemolog.projections.rows import Status

MAX_TEXT_BYTES = 256 * 1024
MAX_NOTE_BYTES = 64 * 1024
MAX_METADATA_BYTES = 64 * 1024
MAX_METADATA_DEPTH = 32
MAX_NAME_BYTES = 4096
MAX_SCOPE_DEPTH = 64
MAX_LIST_LENGTH = 1000
MAX_SCOPES_READ = 100
_MOST_PROBLEMS_READ = 10_000

_DURATION = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,6})?)([smhd]?)")
_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_MOST_SECONDS = 36_500 * _SECONDS_IN["d"]
_BARE_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class PastLimit(ValueError):
    """Reported as `too_large` rather than `invalid`."""


def _storable(limit: int, *, blank_ok: bool = False) -> Callable[[str], str]:
    def check(text: str) -> str:
        try:
            size = len(text) if len(text) > limit else len(text.encode())
        except UnicodeEncodeError:
            raise ValueError("is not valid Unicode (it has an unpaired surrogate)") from None
        if size > limit:
            raise PastLimit(f"is over the limit of {limit:,} bytes ({limit // 1024} KiB)")
        if "\0" in text:
            raise ValueError("has a NUL character, so it is not text")
        if not blank_ok and (not text or text.isspace()):
            raise ValueError("is empty")
        return text

    return check


def _scope(path: str) -> str:
    segments = _storable(MAX_NAME_BYTES, blank_ok=True)(path).split("/") if path else []
    if not all(segments):
        raise ValueError(
            "has an empty segment: write it like clients/harbor-lane, with no slash at either end"
        )
    if len(segments) > MAX_SCOPE_DEPTH:
        raise PastLimit(f"is over the limit of {MAX_SCOPE_DEPTH} segments")
    return path


def _as_list(limit: int | None) -> Callable[[Any], Any]:
    def convert(value: Any) -> Any:
        if isinstance(value, str):
            return [value]
        if isinstance(value, set | frozenset):
            value = sorted(value, key=str)
        if limit is not None and isinstance(value, Sequence) and len(value) > limit:
            raise PastLimit(f"has {len(value):,} entries, over the limit of {limit:,}")
        return value

    return convert


def _unique(values: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(values))


def _some(scopes: Sequence[str]) -> list[str]:
    if not scopes:
        raise ValueError("is an empty list: name a scope, or leave it out to read all that you may")
    return _unique(scopes)


def parse_time(value: Any) -> datetime:
    if isinstance(value, str):
        text = value.strip()
        try:
            value = date.fromisoformat(text) if _BARE_DATE.fullmatch(text) else datetime.fromisoformat(text)
        except ValueError:
            raise ValueError(
                f"{value[:40]!r} is not an ISO time, like 2026-08-14 or 2026-08-14T09:30Z"
            ) from None
    if not isinstance(value, date):
        raise ValueError("must be a datetime or ISO text, like 2026-08-14 or 2026-08-14T09:30Z")
    if not isinstance(value, datetime):
        return datetime(value.year, value.month, value.day, tzinfo=UTC)
    if value.utcoffset() is None:
        raise ValueError(
            "has no time zone, so it could mean any of many moments: add Z or an offset like +02:00"
        )
    try:
        return value.astimezone(UTC)
    except OverflowError:
        raise ValueError("is outside the years 1 to 9999") from None


def micros(when: datetime | date | str | None) -> int | None:
    return None if when is None else to_micros(parse_time(when))


def _seconds(value: Any) -> float:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    elif isinstance(value, str) and (parts := _DURATION.fullmatch(value.strip())):
        value = float(parts[1]) * _SECONDS_IN[parts[2] or "s"]
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= _MOST_SECONDS:
        raise ValueError("must be a number of seconds, or text like 15m, 12h or 30d, of up to 100 years")
    return float(value)


def _some_seconds(value: Any) -> float:
    if (seconds := _seconds(value)) == 0:
        raise ValueError("must be more than 0")
    return seconds


def duration_micros(duration: float | timedelta | str) -> int:
    return math.ceil(_seconds(duration) * 1_000_000)


def _position_or_time(value: Any) -> int | datetime:
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 19:
        value = int(value)
    if isinstance(value, int) and not isinstance(value, bool):
        if value < 0:
            raise ValueError("must be a position of 0 or more, or a time")
        return value
    return parse_time(value)


def _json_object(value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError("must be a JSON object")
    level, count = [value], 0
    for _ in range(MAX_METADATA_DEPTH):
        items = [
            item for outer in level for item in (outer.values() if isinstance(outer, Mapping) else outer)
        ]
        count += len(items)
        level = [item for item in items if isinstance(item, Mapping | list | tuple)]  # type: ignore[misc]
        if count + sum(map(len, level)) > MAX_METADATA_BYTES:
            raise PastLimit(f"is over the limit of {MAX_METADATA_BYTES // 1024} KiB")
        if any(isinstance(item, float) and not math.isfinite(item) for item in items):
            raise ValueError("has NaN or an infinity, which JSON cannot hold")
        if not level:
            break
    else:
        raise PastLimit(f"is nested over the limit of {MAX_METADATA_DEPTH} levels")
    try:
        encoded = orjson.dumps(dict(value))
    except TypeError as error:
        raise ValueError(f"cannot be stored as JSON: {error}") from None
    if len(encoded) > MAX_METADATA_BYTES:
        raise PastLimit(f"is over the limit of {MAX_METADATA_BYTES // 1024} KiB")
    stored: dict[str, Any] = orjson.loads(encoded)
    return stored


_TIME_SCHEMA = {"type": "string", "description": "An ISO date, or an ISO time with a zone."}

Text = Annotated[StrictStr, AfterValidator(_storable(MAX_TEXT_BYTES))]
Query = Annotated[StrictStr, AfterValidator(_storable(MAX_TEXT_BYTES, blank_ok=True))]
Note = Annotated[StrictStr, AfterValidator(_storable(MAX_NOTE_BYTES))]
Label = Annotated[StrictStr, AfterValidator(_storable(MAX_NAME_BYTES))]
RequestContent = Annotated[
    Label | None,
    Field(description="What a retry of its request_id must repeat, in place of the other arguments."),
]
Id = Annotated[Label, AfterValidator(lambda text: text.strip())]
ScopePath = Annotated[StrictStr, AfterValidator(_scope)]
Labels = Annotated[Sequence[Label], BeforeValidator(_as_list(MAX_LIST_LENGTH)), AfterValidator(_unique)]
Ids = Annotated[Sequence[Id], BeforeValidator(_as_list(MAX_LIST_LENGTH)), AfterValidator(_unique)]
ManyIds = Annotated[Sequence[Id], BeforeValidator(_as_list(None)), AfterValidator(_unique)]
Scopes = Annotated[Sequence[ScopePath], BeforeValidator(_as_list(MAX_LIST_LENGTH)), AfterValidator(_unique)]
ReadScopes = Annotated[
    Sequence[ScopePath],
    BeforeValidator(_as_list(MAX_SCOPES_READ), json_schema_input_type=str | list[str]),
    AfterValidator(_some),
]
Kinds = Annotated[Sequence[Kind], BeforeValidator(_as_list(None)), AfterValidator(_unique)]
Statuses = Annotated[Sequence[Status], BeforeValidator(_as_list(None)), AfterValidator(_unique)]
When = Annotated[datetime | date | str, PlainValidator(parse_time), WithJsonSchema(_TIME_SCHEMA)]
AsOf = Annotated[
    int | datetime | date | str,
    PlainValidator(_position_or_time),
    WithJsonSchema({"anyOf": [{"type": "integer", "minimum": 0}, _TIME_SCHEMA]}),
]
_DURATION_SCHEMA = WithJsonSchema(
    {"anyOf": [{"type": "number"}, {"type": "string"}], "description": "Seconds, or text like 15m or 30d."}
)
Duration = Annotated[float | timedelta | str, PlainValidator(_some_seconds), _DURATION_SCHEMA]
DurationOrZero = Annotated[float | timedelta | str, PlainValidator(_seconds), _DURATION_SCHEMA]
Metadata = Annotated[Mapping[str, Any], PlainValidator(_json_object), WithJsonSchema({"type": "object"})]
Limit = Annotated[StrictInt, Field(ge=1, le=100_000)]
Position = Annotated[StrictInt, Field(ge=0, lt=2**62)]


def explain(error: ValidationError) -> MnemologError:
    """The first problem, in words, without echoing what was passed."""
    if error.error_count() > _MOST_PROBLEMS_READ:  # Reading one builds all, at a kilobyte each.
        return Invalid(
            f"the input has {error.error_count():,} unknown fields or wrong values: try a part of it"
        )
    problem = error.errors(include_url=False, include_input=False)[0]
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}"[:65] for part in problem["loc"])
    field = path.lstrip(".").encode(errors="replace").decode() or "the input"
    if cause := problem.get("ctx", {}).get("error"):
        return (TooLarge if isinstance(cause, PastLimit) else Invalid)(f"{field} {cause}")
    if problem["type"] == "extra_forbidden":
        return Invalid(f"{field} is not a known field")
    if problem["type"] == "missing":
        return Invalid(f"{field} is required")
    message = problem["msg"]
    return Invalid(
        message.replace("Input", field, 1) if message.startswith("Input") else f"{field}: {message}"
    )


def checked_label(field: str, value: object) -> str:
    """For the few arguments that no operation validates."""
    if not isinstance(value, str):
        raise Invalid(f"{field} must be text")
    try:
        return _storable(MAX_NAME_BYTES)(value)
    except ValueError as cause:
        raise (TooLarge if isinstance(cause, PastLimit) else Invalid)(f"{field} {cause}") from None

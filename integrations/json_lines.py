"""Reads JSON Lines: one object a line, with `remember`'s fields. The ledger checks the fields."""

import codecs
import io
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NoReturn

from mnemolog.events.errors import Invalid, NotFound, TooLarge

# Room for the longest text and metadata with every character escaped.
MAX_LINE_CHARACTERS = 8 * 1024 * 1024

_HEAD_BYTES = 8
_OTHER_FORMATS = {
    b"\x1f\x8b": "compressed with gzip: unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd: unpack it first",
    b"PK\x03\x04": "a zip archive or an Office document, not JSON Lines",
    b"%PDF": "a PDF, not JSON Lines",
    b"SQLite f": "a SQLite database, not JSON Lines",
}
_JSON_TYPES = {list: "an array", str: "a string", bool: "true or false", type(None): "null"}
# Joining files leaves byte order marks in the middle, and old Windows tools end a file with Ctrl-Z.
_PADDING = " \t\n\ufeff\x1a"

# No decoder yields a lone surrogate, so one can mark bad bytes until their line is known.
_UNDECODABLE = "\udcff"
_MARK_UNDECODABLE = "mnemolog.mark"
codecs.register_error(_MARK_UNDECODABLE, lambda error: (_UNDECODABLE, error.end))


@dataclass(frozen=True)
class JsonLines:
    records: list[dict[str, Any]]
    # The line of each record, from 1.
    lines: list[int]


def read_file(path: Path) -> JsonLines:
    if path.is_dir():
        raise Invalid(f"it is a folder: name the files in it, like {path / '*.jsonl'}")
    try:
        with path.open("rb") as stream:
            return read(stream)
    except FileNotFoundError:
        raise NotFound("there is no such file") from None
    except OSError as error:
        raise Invalid(f"it cannot be read: {error.strerror}") from None


def read(stream: IO[bytes]) -> JsonLines:
    """UTF-8, -16 or -32, with any line ending. The first line that is wrong is raised, by its number."""
    found = JsonLines([], [])
    for number, line in _numbered_lines(stream):
        if not found.records and line.lstrip(_PADDING).startswith("["):
            raise Invalid(
                f"line {number}: it starts a JSON array, but JSON Lines has one object a line:"
                " convert it with jq -c '.[]'"
            )
        try:
            found.records.append(_parse(line))
        except (Invalid, TooLarge) as error:
            raise type(error)(f"line {number}: {error}") from None
        found.lines.append(number)
    return found


class _Rewound(io.RawIOBase):
    """A stream with the bytes already taken from it put back. A pipe cannot seek."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _numbered_lines(stream: IO[bytes]) -> Iterator[tuple[int, str]]:
    head = stream.read(_HEAD_BYTES)
    for signature, what in _OTHER_FORMATS.items():
        if head.startswith(signature):
            raise Invalid(f"it is {what}")
    encoding = json.detect_encoding(head)
    # Unlike `str.splitlines`, this does not break at U+2028 and the like, which a JSON string may hold.
    text = io.TextIOWrapper(io.BufferedReader(_Rewound(head, stream)), encoding, _MARK_UNDECODABLE)
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 1), ""), start=1):
        if "\0" in line:
            raise Invalid(f"line {number}: it has a NUL byte, so this is a binary file or a damaged one")
        if (column := line.find(_UNDECODABLE) + 1) > 0:
            name = encoding.upper().removesuffix("-SIG")
            raise Invalid(f"line {number}: column {column} is not {name} text: save the file as UTF-8")
        if len(line.removesuffix("\n")) > MAX_LINE_CHARACTERS:
            raise TooLarge(f"line {number}: it is over the limit of {MAX_LINE_CHARACTERS:,} characters")
        if line.strip(_PADDING).strip():
            yield number, line


def _parse(line: str) -> dict[str, Any]:
    content = line.strip(_PADDING)
    try:
        value = _DECODER.decode(content)
    except json.JSONDecodeError as error:
        raise Invalid(_explain(error, indent=len(line) - len(line.lstrip(_PADDING)))) from None
    except RecursionError:
        raise TooLarge("it is nested too deeply") from None
    except ValueError:
        raise TooLarge("it has a number with too many digits") from None
    if not isinstance(value, dict):
        raise Invalid(f"it is {_JSON_TYPES.get(type(value), 'a number')}, not an object with a text field")
    return value


def _explain(error: json.JSONDecodeError, indent: int) -> str:
    column = error.pos + indent + 1
    if not error.doc.startswith("{"):
        return 'it is not a JSON object, like {"text": "..."}'
    if error.pos >= len(error.doc) or error.msg.startswith("Unterminated"):
        return "its JSON stops before the object ends: each record must be whole, on one line"
    if error.msg == "Extra data":
        return f"there is more after the object, at column {column}: put one a line, with no commas between"
    cause = error.msg.removesuffix(" at")
    return f"it is not valid JSON, at column {column}: {cause[0].lower()}{cause[1:]}"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Invalid(f"it has the key {key[:64]!r} more than once, so one value would be lost")
    return fields


def _refuse_constant(name: str) -> NoReturn:
    raise Invalid(f"it has {name}, which is not JSON: write null, or leave the field out")


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_constant=_refuse_constant)

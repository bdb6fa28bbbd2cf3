"""Reads the values of a JSON array, of JSON Lines, or of one JSON document, a value at a time."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NoReturn

from mnemolog.events.errors import Invalid, MnemologError, TooLarge
from mnemolog.integrations.importing.decoding import MAX_DOCUMENT_BYTES

# In one value. Each takes far more room once it is parsed.
MAX_CONTAINERS = 1_000_000

_PADDING = re.compile("[\\s\ufeff\x1a]+")
# A value that is cut short fails within its last token, and `false` or an escape is this long at most.
_LONGEST_TOKEN = 12
_READ_AHEAD = 64 * 1024


class _Cursor:
    """A place in text, of which only the part that is being read is held."""

    def __init__(self, pieces: Iterator[tuple[int, str]]) -> None:
        self._pieces = pieces
        self._text, self._at = "", 0
        self.line, self._column = 1, 1

    def _extend(self) -> bool:
        """Double what is held, so that a long value is parsed only a few times."""
        held = [self._text[self._at :]]
        if len(held[0]) >= MAX_DOCUMENT_BYTES:
            raise TooLarge(
                f"line {self.line}: a value is over the limit of {MAX_DOCUMENT_BYTES // 2**20} MiB"
            )
        wanted = min(max(len(held[0]), _READ_AHEAD), MAX_DOCUMENT_BYTES - len(held[0]))
        if held[0].count("{") + held[0].count("[") > MAX_CONTAINERS:
            raise TooLarge(
                f"line {self.line}: a value is over the limit of {MAX_CONTAINERS:,} objects and arrays"
            )
        while wanted > 0 and (piece := next(self._pieces, None)):
            held.append(piece[1])
            wanted -= len(piece[1])
        if len(held) > 1:
            self._text, self._at = "".join(held), 0
        return len(held) > 1

    def move_to(self, at: int) -> None:
        if breaks := self._text.count("\n", self._at, at):
            self.line += breaks
            self._column = at - self._text.rindex("\n", self._at, at)
        else:
            self._column += at - self._at
        self._at = at

    def peek(self) -> str:
        """The next character that is not padding, or nothing at the end."""
        while True:
            if padding := _PADDING.match(self._text, self._at):
                self.move_to(padding.end())
            if self._at < len(self._text) or not self._extend():
                return self._text[self._at : self._at + 1]

    def take(self, character: str) -> bool:
        if found := self.peek() == character:
            self.move_to(self._at + 1)
        return found

    def value(self) -> tuple[int, Any]:
        self.peek()
        line = self.line
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                is_cut = error.pos + _LONGEST_TOKEN >= len(self._text) or error.msg.startswith("Unterminated")
                if not (is_cut and self._extend()):
                    raise self._explain(error) from None
            except RecursionError:
                raise TooLarge(f"line {line}: it is nested too deeply") from None
            except MnemologError as error:
                raise type(error)(f"line {line}: {error}") from None
            except ValueError:
                raise TooLarge(f"line {line}: it has a number with too many digits") from None
            else:
                if end < len(self._text) or not self._extend():
                    self.move_to(end)
                    return line, value

    def _explain(self, error: json.JSONDecodeError) -> Invalid:
        start = self.line
        if error.pos >= len(self._text.rstrip()) or error.msg.startswith("Unterminated"):
            return Invalid(
                f"line {start}: its JSON stops before it ends, so the file may have been cut short"
            )
        self.move_to(error.pos)
        cause = error.msg.removesuffix(" at")
        if self._text[error.pos] in "“”„":
            cause = 'a curly quote stands where " must: turn off smart quotes in the editor'
        elif self._text[error.pos] in "}]" and self._text[: error.pos].rstrip().endswith(","):
            cause = "remove the comma before the closing bracket"
        within = "" if self.line == start else f", in the value that starts on line {start}"
        return self.invalid(f"{cause[0].lower()}{cause[1:]}{within}")

    def invalid(self, cause: str) -> Invalid:
        return Invalid(f"line {self.line}: it is not valid JSON, at column {self._column}: {cause}")


def values(pieces: Iterator[tuple[int, str]]) -> Iterator[tuple[int, Any]]:
    """Each value at the top, with the line that it starts on. An array there gives its items."""
    cursor = _Cursor(pieces)
    while first := cursor.peek():
        if first == ",":
            raise cursor.invalid("put one object a line, with no commas between, or put them all in [ ]")
        if first != "[":
            yield cursor.value()
            continue
        cursor.take("[")
        while not cursor.take("]"):
            yield cursor.value()
            if not cursor.take(",") and cursor.peek() != "]":
                raise cursor.invalid("expecting ',' or ']'" if cursor.peek() else "the array is not closed")


def parse(text: str) -> Any:
    """One value, as in a cell of a table."""
    cursor = _Cursor(iter([(1, text)]))
    _, value = cursor.value()
    if cursor.peek():
        raise cursor.invalid("there is more after the value")
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Invalid(f"it has the key {key[:64]!r} more than once, so one value would be lost")
    return fields


def _refuse_constant(name: str) -> NoReturn:
    raise Invalid(f"it has {name}, which is not JSON: write null, or leave the field out")


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, parse_constant=_refuse_constant)

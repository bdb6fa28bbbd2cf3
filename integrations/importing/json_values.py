"""Reads the values of a JSON array, of JSON Lines, or of one JSON document, a value at a time."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import ijson

# The faster parsers change data silently: ijson's in C turns half an emoji into "?", and orjson rounds a
# long id and keeps the last of a repeated key.
from ijson.backends import python as parser

from mnemolog.events.errors import Invalid, TooLarge
from mnemolog.integrations.importing.decoding import MAX_DOCUMENT_BYTES

# In one value. Each takes far more room once it is parsed.
MAX_CONTAINERS = 1_000_000
_DEEPEST = 250
# By a part of the parser's message.
_ADVICE = {
    "Incomplete": "it stops before it ends, so the file may have been cut short",
    "symbol ','": "put one object a line, with no commas between, or put them all in [ ]",
    "symbol 'N'": "write null for NaN or None, or leave the field out",
    **{f"symbol '{bracket}'": "remove the comma before the closing bracket" for bracket in "]}"},
    **{f"symbol '{quote}'": "turn off smart quotes in the editor" for quote in "“”„"},
}


class _Builder:
    """Takes the parser's events, and knows the line that each value starts on."""

    def __init__(self, splits_arrays: bool, most_containers: int) -> None:
        self.line = self.start = 1
        self.done: list[tuple[int, Any]] = []
        self._splits_arrays, self._most_containers = splits_arrays, most_containers
        self._is_in_array = False
        self._open: list[Any] = []
        self._key, self._containers = "", 0

    def send(self, event: tuple[str, Any]) -> None:
        kind, value = event
        if kind == "map_key":
            if value in self._open[-1]:
                raise Invalid(
                    f"line {self.line}: it has the key {value[:64]!r} more than once,"
                    " so one value would be lost"
                )
            self._key = value
        elif (
            self._splits_arrays and not self._open and kind == ("start_array", "end_array")[self._is_in_array]
        ):
            self._is_in_array = not self._is_in_array
        elif kind in ("end_map", "end_array"):
            self._finish(self._open.pop())
        else:
            self._add({} if kind == "start_map" else [] if kind == "start_array" else value)

    def _add(self, value: Any) -> None:
        if not self._open:
            self.start, self._containers = self.line, 0
        elif isinstance(parent := self._open[-1], dict):
            parent[self._key] = value
        else:
            parent.append(value)
        if not isinstance(value, dict | list):
            self._finish(value)
            return
        self._open.append(value)
        self._containers += 1
        if len(self._open) > _DEEPEST:
            raise TooLarge(f"line {self.start}: it is nested too deeply")
        if self._containers > self._most_containers:
            raise TooLarge(
                f"line {self.start}: a value is over the limit of {self._most_containers:,}"
                " objects and arrays"
            )

    def _finish(self, value: Any) -> None:
        if not self._open:
            self.done.append((self.start, value))

    def explain(self, error: Exception) -> Invalid:
        said = str(error)
        cause = next(
            (advice for part, advice in _ADVICE.items() if part in said), re.split(" at|: line", said)[0][:60]
        )
        within = f", in the value that starts on line {self.start}" * (
            bool(self._open) and self.start < self.line
        )
        return Invalid(f"line {self.line}: it is not valid JSON{within}: {cause[0].lower()}{cause[1:]}")


def values(
    pieces: Iterable[tuple[int, str]], *, splits_arrays: bool = True, most_containers: int = MAX_CONTAINERS
) -> Iterator[tuple[int, Any]]:
    """Each value at the top, with the line that it starts on. An array there gives its items."""
    builder = _Builder(splits_arrays, most_containers)
    events = parser.basic_parse_coro(builder, multiple_values=True, use_float=True)
    size, is_blank = 0, True
    try:
        for builder.line, piece in pieces:
            # The parser holds what it was sent until a part ends between tokens, as the first does here.
            cut = 0 if piece.endswith("\n") else max(piece.rfind('",'), piece.rfind("},")) + 2
            for part in filter(None, (piece[:cut], piece[cut:])):
                events.send(part.encode(errors="surrogatepass"))
            is_blank = is_blank and not piece.strip()
            size = 0 if builder.done else size + len(piece)
            if size > MAX_DOCUMENT_BYTES:
                raise TooLarge(
                    f"line {builder.start}: a value is over the limit of {MAX_DOCUMENT_BYTES // 2**20} MiB"
                )
            yield from builder.done
            builder.done.clear()
        if not is_blank:
            events.close()
    except (ijson.JSONError, ValueError) as error:
        yield from builder.done  # The first value says what format a damaged file is in.
        raise builder.explain(error) from None
    finally:
        with suppress(ijson.JSONError, ValueError):  # It is left part-way.
            events.close()
    yield from builder.done


def parse(text: str) -> Any:
    """One value, as in a cell of a table."""
    found = list(values([(1, text)], splits_arrays=False))
    if len(found) != 1:
        raise Invalid("line 1: it is not one JSON value")
    return found[0][1]

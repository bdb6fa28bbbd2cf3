"""Reads CSV and TSV as spreadsheets save them: any common separator, title rows, and empty rows."""

import csv
import importlib.util
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from mnemolog.events.errors import Invalid, TooLarge
from mnemolog.integrations.importing.decoding import MAX_LINE_CHARACTERS

MAX_TITLE_LINES = 50
MAX_COLUMNS = 1000
_SEPARATORS = ",\t;|"
_EXCEL_SEPARATOR = re.compile(r'"?sep=([^\w" \n])"?\s*', re.IGNORECASE)
_CELL = re.compile(r'[^"]*+|"(?:[^"]++|"")*+"')
_DIGITS = re.compile(r"\d+")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\s_-]+")

Lines = Callable[[], Iterator[tuple[int, str]]]


def _own_csv() -> Any:
    """The `csv` module stops at cells of 128 KiB, a limit for the whole process. A copy has its own."""
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_LINE_CHARACTERS)
    return module


_CSV = _own_csv()


def field_name(heading: str) -> str:
    """`Valid From`, `valid-from` and `validFrom` are all `valid_from`."""
    return _WORD_BREAK.sub("_", heading.strip()).lower()


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    # As `field_name` gives them. A column with no heading has an empty name.
    names: list[str]
    # Lines above it that hold something.
    titles: list[int]


def find_header(lines: Lines, wanted: Sequence[str], known: Collection[str] = ()) -> Header | None:
    """The line that has a wanted heading and looks most like a header, since a title may have one too."""
    separators = _SEPARATORS
    titles: list[int] = []
    candidates: list[Header] = []
    for number, line in islice(lines(), MAX_TITLE_LINES + 1):
        if declared := _EXCEL_SEPARATOR.fullmatch(line):
            separators = declared[1]
            continue
        for separator in separators:
            if not set(names := _headings(line, separator)).isdisjoint(wanted):
                candidates.append(Header(number, separator, names, list(titles)))
        if line.strip(f'{separators}" \n'):
            titles.append(number)

    def likeness(header: Header) -> tuple[int, bool, bool]:
        names = set(header.names)
        return len(names.intersection((*wanted, *known))), wanted[0] in names, len(header.names) > 1

    return max(candidates, key=likeness, default=None)


def _headings(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line[: 64 * MAX_COLUMNS]], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return list(map(field_name, cells))


def rows(lines: Lines, header: Header, note: Callable[[str], None]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that holds something, with the line that it starts on, and its cells that are not blank."""
    if len(header.names) > MAX_COLUMNS:
        raise TooLarge(f"line {header.line}: it is over the limit of {MAX_COLUMNS:,} columns")
    for name, count in Counter(filter(None, header.names)).most_common(1):
        if count > 1:
            raise Invalid(
                f"line {header.line}: {count} columns are headed {name[:64]!r}: rename or remove one"
            )
    below = (line for number, line in lines() if number > header.line)
    if is_literal := _has_literal_quotes(lines, header):
        note("Its cells are not quoted, as in Google Sheets' TSV, so quotation marks were kept as text.")
    quoting = csv.QUOTE_NONE if is_literal else csv.QUOTE_MINIMAL
    reader = _CSV.reader(
        below, delimiter=header.separator, quoting=quoting, skipinitialspace=True, strict=True
    )
    start, is_ragged = header.line + 1, False
    named = max(at for at, name in enumerate(header.names, start=1) if name)
    try:
        for cells in reader:
            if not _repeats(header, cells) and (row := _named(start, header, cells)):
                if header.line + reader.line_num > start and _holds_rows(header, cells):
                    raise Invalid(
                        f"line {start}: a quote opens a cell that takes in the rows up to line"
                        f' {header.line + reader.line_num}: write a " that is text as "", in quotes.'
                        " If those lines are one cell, import it as JSON"
                    )
                if len(cells) < named and not is_ragged:
                    is_ragged = True
                    note(
                        f"Line {start} is the first with fewer cells than the header, and the rest were taken"
                        " as empty. If a cell goes on in the next line, put it in quotes."
                    )
                yield start, row
            start = header.line + reader.line_num + 1
    except _CSV.Error as error:
        if "limit" in str(error):
            raise TooLarge(
                f"line {start}: a cell is over the limit of {MAX_LINE_CHARACTERS:,} characters"
            ) from None
        raise Invalid(
            f"line {start}: a quoted cell does not end at its closing quote:"
            ' put the whole cell in quotes, and write each " inside it as ""'
        ) from None


def _holds_rows(header: Header, cells: list[str]) -> bool:
    """A stray quote that another closes: each line is a whole row, and a column runs through them."""
    lines = filter(str.strip, header.separator.join(cells).split("\n"))
    table = [[cell.strip() for cell in line.split(header.separator)] for line in lines]
    if len(header.names) < 2 or len(table) < 2 or any(len(row) != len(header.names) for row in table):
        return False
    # A column of ids, dates or one repeated word. Prose with the right number of commas has none.
    forms = ({_DIGITS.sub("0", cell) for cell in column} for column in zip(*table, strict=True))
    return any(len(form) == 1 and form != {""} for form in forms) or (len(table) > 2 and len(table[0]) > 2)


def _has_literal_quotes(lines: Lines, header: Header) -> bool:
    """Tab-separated, with a whole row on every line, and a quotation mark that no quoting would leave."""
    if header.separator != "\t":
        return False
    has_stray = False
    for number, line in lines():
        if number > header.line and line.strip():
            if line.count("\t") != len(header.names) - 1:
                return False
            if '"' in line and not has_stray:
                has_stray = not all(_CELL.fullmatch(cell.strip()) for cell in line.split("\t"))
    return has_stray


def _repeats(header: Header, cells: list[str]) -> bool:
    """Joining files repeats the header."""
    return len(cells) == len(header.names) > 1 and all(
        len(cell) < 100 and field_name(cell) == name for cell, name in zip(cells, header.names, strict=True)
    )


def _named(line: int, header: Header, cells: list[str]) -> dict[str, str]:
    row = {}
    for column, cell in enumerate(cells):
        if not cell or cell.isspace():
            continue
        if column >= len(header.names):
            raise Invalid(
                f"line {line}: it has more cells than the header on line {header.line}:"
                f" put text that holds {header.separator!r} in quotes"
            )
        row[header.names[column] or f"column_{column + 1}"] = cell
    return row

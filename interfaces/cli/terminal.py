"""Everything that is printed passes through here, so that users' text stays text.

The layout helpers take plain strings or `Styled` ones, make them safe, and return finished lines.
"""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, NamedTuple

import click

# Control characters, line separators, and the overrides that reorder what follows them.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_NOT_ASCII = re.compile("[^\x00-\x7e]")
_GAP = "  "
# Wider than an id, so that no id is ever broken across lines.
_NARROWEST = 24
_COMFORTABLE = 40
# A longer cell pushes its own row along, and not every row.
_WIDEST_COLUMN = 40
_ROWS_MEASURED = 1000


class Styled(NamedTuple):
    text: str
    # A colour's name, "bold" or "dim".
    style: str = ""


Cell = str | Styled
Rows = Iterable[Sequence[Cell]]


def one_line(text: str) -> str:
    """With every character that a terminal would act on spelled out, like `\\x1b`."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def safe_lines(text: str) -> list[str]:
    return [one_line(line.expandtabs(4)) for line in re.split("\r?\n", text)]


def paint(cell: Cell) -> str:
    text, style = _parts(cell)
    return _in_style(one_line(text), style)


def joined(*cells: Cell) -> str:
    return _GAP.join(map(paint, cells))


def has_unicode() -> bool:
    return (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"


def width() -> int | None:
    """None in a pipe or a file, where a line is easier to search unbroken."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def cells_in(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def is_cramped(used: int, texts: Iterable[str]) -> bool:
    """Whether texts that start this far into a line would wrap into too narrow a column."""
    limit = width()
    if limit is None or limit - used >= _COMFORTABLE:
        return False
    return any(cells_in(text) > limit - used for text in texts)


def hanging(lead: str, cell: Cell, *, under: str | None = None, limit: int | None = None) -> Iterator[str]:
    """A finished `lead`, then text that wraps beside it. Later lines start with `under`, or with spaces."""
    text, style = _parts(cell)
    indent = max(cells_in(click.unstyle(start)) for start in (lead, under or ""))
    limit = limit or width()
    room = limit and max(limit - indent, _NARROWEST)
    for line in (part for whole in safe_lines(text) for part in _wrap(whole, room)):
        yield (lead + _in_style(line, style)).rstrip(" ")
        lead = " " * indent if under is None else under


def paragraph(cell: Cell, indent: int = 0) -> Iterator[str]:
    return hanging(" " * indent, cell)


def fields(pairs: Iterable[tuple[str, Cell | None]], indent: int = 0) -> Iterator[str]:
    """Names beside their values. An empty value is left out."""
    shown = [(name, value) for name, value in pairs if value]
    widest = max((cells_in(one_line(name)) for name, _ in shown), default=0)
    for name, value in shown:
        yield from hanging(" " * indent + _padded(Styled(name, "dim"), widest), value)


def table(headings: Sequence[str], rows: Rows, indent: int = 0) -> Iterator[str]:
    """Streams its rows. Only the last column wraps; where it has no room, it goes below the others."""
    rows = iter(rows)
    first = list(islice(rows, _ROWS_MEASURED))
    if not first:
        return
    widths = [
        max(cells_in(one_line(_parts(row[column])[0])) for row in first)
        for column in range(len(first[0]) - 1)
    ]
    # A column with nothing in it is left out, unless rows that were not measured may fill it.
    columns = [column for column, used in enumerate(widths) if used or len(first) == _ROWS_MEASURED]
    widths = [min(used, _WIDEST_COLUMN) for used in widths]
    if headings:
        widths = [max(used, len(heading)) for used, heading in zip(widths, headings, strict=False)]
    limit = width()
    used = indent + sum(widths[column] + len(_GAP) for column in columns)
    is_stacked = is_cramped(used, (_parts(row[-1]).text for row in first))
    header = [[Styled(heading, "dim") for heading in headings]] if headings and not is_stacked else []
    for row in chain(header, first, rows):
        lead = " " * indent + "".join(_padded(row[column], widths[column]) for column in columns)
        if limit is None:
            yield (lead + paint(row[-1])).rstrip(" ")
        elif is_stacked:
            yield lead.rstrip(" ")
            yield from hanging(" " * (indent + 2), row[-1], limit=limit)
        else:
            yield from hanging(lead, row[-1], limit=limit)


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        sys.stdout.write(line + "\n")


def note(message: str) -> None:
    """For the person, not for the program that may be reading the output."""
    click.echo(one_line(message), err=True)


def confirmed(preview: Iterable[str], question: str) -> bool:
    """Show finished lines on stderr, and ask. Anything but yes is no."""
    for line in preview:
        click.echo(line, err=True)
    click.echo(f"{question} [y/N] ", nl=False, err=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def print_json(result: Any) -> None:
    """One value on one line. A list or an iterator is an array, written as its items arrive."""
    if not isinstance(result, list | Iterator):
        sys.stdout.write(_as_json(result) + "\n")
        return
    opening = "["
    for item in result:
        sys.stdout.write(opening + _as_json(item))
        opening = ",\n"
    sys.stdout.write("[]\n" if opening == "[" else "]\n")


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None] | None]:
    """A bar on stderr, which is gone when the work ends. Nothing, unless that is a terminal."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(
        *columns, TimeElapsedColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(one_line(label), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _as_json(value: Any) -> str:
    from pydantic_core import to_json

    risky = _UNSAFE if has_unicode() else _NOT_ASCII
    return risky.sub(lambda found: json.dumps(found[0])[1:-1], to_json(value).decode())


def _parts(cell: Cell) -> Styled:
    return cell if isinstance(cell, Styled) else Styled(cell)


def _in_style(safe: str, style: str) -> str:
    if not (safe and style and sys.stdout.isatty()) or os.environ.get("NO_COLOR"):
        return safe
    if os.environ.get("TERM") == "dumb":
        return safe
    if style in ("bold", "dim"):
        return click.style(safe, bold=style == "bold" or None, dim=style == "dim" or None)
    return click.style(safe, fg=style)


def _padded(cell: Cell, cells: int) -> str:
    return paint(cell) + " " * (cells - cells_in(one_line(_parts(cell).text))) + _GAP


def _wrap(line: str, room: int | None) -> Iterator[str]:
    if room is None or cells_in(line) <= room:
        yield line
        return
    from rich.cells import chop_cells

    current, used = "", 0
    for space, word in re.findall("( *)([^ ]+)", line):
        for piece in [word] if cells_in(word) <= room else chop_cells(word, room):
            if current and used + len(space) + cells_in(piece) > room:
                yield current
                current, used, space = "", 0, ""
            current, used, space = current + space + piece, used + len(space) + cells_in(piece), ""
    yield current

"""A file or folder to import, and the ways to look into it. Nothing here writes to it."""

import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from mnemolog.events.errors import Invalid, MnemologError
from mnemolog.integrations.importing import decoding, json_values, tables
from mnemolog.storage import scratch

MAX_NOTES = 50


@dataclass
class Source:
    path: Path
    # For a file with no byte order mark. None is UTF-8.
    encoding: str | None = None
    # It was piped in, so its path says nothing about it.
    is_piped: bool = False
    # What the user should know about how it was read. Files within it add theirs.
    notes: list[str] = field(default_factory=list)
    # Its path within the folder that is being imported, which starts its errors.
    name: str = ""

    def __truediv__(self, relative: str | Path) -> "Source":
        """A file or folder within this folder."""
        name = (Path(self.name) / relative).as_posix()
        return Source(self.path / relative, self.encoding, notes=self.notes, name=name)

    def note(self, text: str) -> None:
        if text not in self.notes and len(self.notes) < MAX_NOTES:
            self.notes.append(text)

    def text(self) -> str:
        """The whole of it, with LF line ends."""
        with self._named():
            decoding.require_small(self.path)
        return "".join(piece for _, piece in self._pieces())

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number, and with LF as its end."""
        with self._named():
            yield from decoding.lines(self.path, self.encoding)

    def values(self) -> Iterator[tuple[int, Any]]:
        """The items of a JSON array, the lines of JSON Lines, or one JSON document, each with its line."""
        with self._named():
            yield from json_values.values(decoding.pieces(self.path, self.encoding))

    def header(self, *headings: str, known: Collection[str] = ()) -> tables.Header | None:
        """The header of a table that has one of these columns, and may have the `known` ones."""
        return None if self.path.is_dir() else tables.find_header(self.lines, headings, known)

    def rows(self, header: tables.Header) -> Iterator[tuple[int, dict[str, str]]]:
        with self._named():
            yield from tables.rows(lambda: decoding.lines(self.path, self.encoding), header, self.note)

    @cached_property
    def identity(self) -> str:
        """The same however the file is named on the command line, and whichever format it is saved in."""
        return str(self.path.resolve().with_suffix(""))

    @cached_property
    def starts_like_json(self) -> bool:
        return next((piece.lstrip()[0] for _, piece in self._pieces() if piece.strip()), "") in ("{", "[")

    @cached_property
    def first(self) -> dict[str, Any]:
        """The first of `values`, to recognise a format by. It is empty unless that is a JSON object."""
        with suppress(MnemologError):
            if self.path.is_file() and self.starts_like_json:
                _, value = next(self.values(), (0, None))
                return value if isinstance(value, dict) else {}
        return {}

    @cached_property
    def is_database(self) -> bool:
        with suppress(MnemologError), decoding.opened(self.path) as stream:
            return stream.read(16) == b"SQLite format 3\0"
        return False

    def has_tables(self, names: Collection[str]) -> bool:
        if not self.is_database:
            return False
        with self.database() as database:
            return set(names) <= {row["name"] for row in database.execute("SELECT name FROM sqlite_master")}

    @contextmanager
    def database(self) -> Iterator[sqlite3.Connection]:
        """SQLite, with rows by column name. Even a read-only connection would write beside a journal."""
        with self._named(), ExitStack() as copies:
            path = self.path.resolve()
            journals = [each for end in ("-wal", "-journal") if (each := Path(f"{path}{end}")).exists()]
            try:
                address = f"{path.as_uri()}?immutable=1"
                if journals:
                    folder = copies.enter_context(scratch.folder())
                    for each in (path, *journals):
                        shutil.copyfile(each, Path(folder, each.name))
                    address = Path(folder, path.name).as_uri()
                with closing(sqlite3.connect(address, uri=True)) as connection:
                    connection.row_factory = sqlite3.Row
                    yield connection
            except (OSError, sqlite3.Error) as error:
                raise Invalid(f"it cannot be read as a SQLite database: {error}") from None

    def _pieces(self) -> Iterator[tuple[int, str]]:
        with self._named():
            yield from decoding.pieces(self.path, self.encoding)

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except MnemologError as error:
            if not self.name or str(error).startswith(self.name):
                raise
            raise type(error)(f"{self.name}: {error}") from None

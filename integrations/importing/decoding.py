"""Turns a file's bytes into text, however an editor saved it, or says why they are not text."""

import codecs
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from mnemolog.events.errors import Invalid, NotFound, TooLarge, Unavailable

# Room for the longest text and metadata with every character escaped.
MAX_LINE_CHARACTERS = 8 * 1024 * 1024
# For a file that must be read whole.
MAX_DOCUMENT_BYTES = 64 * 1024 * 1024
MAX_PIPED_BYTES = 4 * 1024**3
ASCII = "ascii"

_BLOCK = 1024 * 1024
_NOT_TEXT = {
    b"\x1f\x8b": "compressed with gzip: unpack it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd: unpack it first",
    b"PK\x03\x04": "a zip archive or an Office document: unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "an Office document: save it as CSV",
    b"{\\rtf": "rich text: save it as plain text",
    b"%PDF": "a PDF, not text",
    b"SQLite format": "a SQLite database, not text",
}
_DECODED = re.compile("[^\0-\x7f\udc80-\udcff]")

# No decoder yields a lone surrogate, so one can mark bad bytes until their line is known.
_BAD = "\udcff"
_MARK_BAD = "mnemolog.mark"
codecs.register_error(_MARK_BAD, lambda error: (_BAD, error.end))


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as stream:
            yield stream
    except FileNotFoundError:
        raise NotFound("there is no such file") from None
    except OSError as error:
        raise Invalid(f"it cannot be read: {error.strerror}") from None


def is_stored(path: Path) -> bool:
    """A file or a folder, which can be read more than once."""
    return os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113 (these never raise)


def copy_pipe(pipe: IO[bytes], file: IO[bytes]) -> None:
    # `read` would go on waiting for a whole block after a Ctrl-C that came between two of its reads.
    read = getattr(pipe, "read1", pipe.read)
    try:
        while block := read(_BLOCK):
            if not file.tell() and block.startswith(bytes(16)):
                raise Invalid("it starts with NUL bytes, so it is not text")
            if file.tell() + len(block) > MAX_PIPED_BYTES:
                raise TooLarge(
                    f"it is over the limit of {MAX_PIPED_BYTES // 2**30} GiB for a pipe: name a file"
                )
            file.write(block)
        file.flush()
    except OSError as error:
        raise Unavailable(f"it could not be copied to the temporary folder: {error.strerror}") from None


def require_known(encoding: str) -> None:
    try:
        b"a".decode(encoding, _MARK_BAD)
    except (LookupError, ValueError):
        raise Invalid(f"there is no encoding {encoding[:40]!r}: try one like cp1251 or shift_jis") from None


def unicode_encoding_of(path: Path) -> str | None:
    """UTF-8, -16 or -32, or `ASCII`. None for text that is none of them, and so in some older encoding."""
    with opened(path) as stream:
        head = stream.read(16)
        for signature, what in _NOT_TEXT.items():
            if head.startswith(signature):
                raise Invalid(f"it is {what}")
        if (encoding := json.detect_encoding(head)) != "utf-8":
            return encoding
        stream.seek(0)
        decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        is_ascii = True
        while block := stream.read(_BLOCK):
            text = decoder.decode(block)
            # If only part of it is UTF-8, or it is not text, reading it names the line.
            if "\0" in text or (not text.isascii() and _DECODED.search(text)):
                return "utf-8"
            is_ascii = is_ascii and text.isascii()
        return ASCII if is_ascii and not decoder.decode(b"", final=True) else None


def is_utf8(path: Path) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    with opened(path) as stream, suppress(UnicodeError):
        while block := stream.read(_BLOCK):
            decoder.decode(block)
        return not decoder.decode(b"", final=True)
    return False


def raw_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    return ((number, line.encode("latin-1")) for number, line in lines(path, "latin-1"))


def pieces(path: Path, encoding: str, size: int) -> Iterator[tuple[int, str]]:
    """Each line with its number, in parts of at most `size` characters. Every line end becomes LF."""
    with (
        opened(path) as stream,
        open(stream.fileno(), encoding=encoding, errors=_MARK_BAD, closefd=False) as text,
    ):
        number, column = 1, 0
        # Unlike `str.splitlines`, this does not break at U+2028 and the like, which text may hold.
        while piece := _read_line(text, size):
            if (bad := piece.find(_BAD)) >= 0:
                raise Invalid(
                    f"line {number}: column {column + bad + 1} is not {encoding.upper().removesuffix('-SIG')}"
                    " text: save the file as UTF-8, or name its encoding with --encoding"
                )
            if "\0" in piece:
                raise Invalid(f"line {number}: it has a NUL byte, so this is a binary file or a damaged one")
            # Joining files leaves byte order marks in the middle, and old Windows tools end one with Ctrl-Z.
            if piece != "\x1a" and piece != "\x1a\n":
                yield number, piece if column else piece.lstrip("\ufeff")
            number, column = (number + 1, 0) if piece[-1] == "\n" else (number, column + len(piece))


def _read_line(text: IO[str], size: int) -> str:
    try:
        return text.readline(size)
    except UnicodeError:  # UTF-16 or -32 was named, and the file has no byte order mark.
        raise Invalid("it is not in the encoding that was named") from None


def lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    for number, line in pieces(path, encoding, MAX_LINE_CHARACTERS + 2):
        if len(line) > MAX_LINE_CHARACTERS + 1:
            raise TooLarge(f"line {number}: it is over the limit of {MAX_LINE_CHARACTERS:,} characters")
        yield number, line


def require_small(path: Path) -> None:
    with opened(path) as stream:
        if stream.seek(0, 2) > MAX_DOCUMENT_BYTES:
            raise TooLarge(f"it is over the limit of {MAX_DOCUMENT_BYTES // 2**20} MiB for one document")

"""Turns a file's bytes into text: by its byte order mark, else in the encoding named, else as UTF-8."""

import codecs
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import webencodings

from mnemolog.events.errors import Invalid, NotFound, TooLarge, Unavailable

# Room for the longest text and metadata with every character escaped.
MAX_LINE_CHARACTERS = 8 * 1024 * 1024
# For a file that must be read whole.
MAX_DOCUMENT_BYTES = 64 * 1024 * 1024
MAX_PIPED_BYTES = 4 * 1024**3

_BLOCK = 64 * 1024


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


def copy_pipe(pipe: IO[bytes], file: IO[bytes], limit: int = MAX_PIPED_BYTES) -> None:
    # `read` would go on waiting for a whole block after a Ctrl-C that came between two of its reads.
    read = getattr(pipe, "read1", pipe.read)
    try:
        while block := read(_BLOCK):
            if not file.tell() and block.startswith(bytes(16)):
                raise Invalid("it starts with NUL bytes, so it is not text")
            if file.tell() + len(block) > limit:
                raise TooLarge(f"it is over the limit of {limit // 2**30} GiB for a pipe: name a file")
            file.write(block)
        file.flush()
    except OSError as error:
        raise Unavailable(f"it could not be copied to the temporary folder: {error.strerror}") from None


def named(encoding: str | None) -> webencodings.Encoding:
    """By Python's names, since the web's have none for MS-DOS."""
    if encoding is None:
        return webencodings.UTF8
    try:
        b"a".decode(encoding, "ignore")
    except (LookupError, ValueError):
        raise Invalid(f"there is no encoding {encoding[:40]!r}: try one like cp1252 or shift_jis") from None
    return webencodings.Encoding(encoding, codecs.lookup(encoding))


def pieces(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    """Each line with its number, and a long one in several parts. Every line end becomes LF."""
    number, starts_line = 1, True
    with opened(path) as stream:
        try:
            blocks = iter(lambda: stream.read(_BLOCK), b"")
            texts, _ = webencodings.iter_decode(blocks, named(encoding), errors="strict")
            for piece in _split(texts):
                if "\0" in piece:
                    raise Invalid(
                        f"line {number}: it has a NUL byte, so it is binary, damaged, or UTF-16 that needs"
                        " --encoding utf-16-le"
                    )
                # Joining files leaves byte order marks in the middle.
                yield number, piece.lstrip("\ufeff") if starts_line else piece
                starts_line = piece[-1] == "\n"
                number += starts_line
        except UnicodeError as error:
            raise Invalid(
                f"line {number + _lines_before(error)}: it is not {encoding or 'UTF-8'} text. Save it as"
                " plain text in UTF-8, or name its encoding, like --encoding cp1252 for western Windows"
            ) from None


def _split(texts: Iterator[str]) -> Iterator[str]:
    """Unlike `str.splitlines`, this does not break at U+2028 and the like, which text may hold."""
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    for text in texts:
        yield from io.StringIO(line_ends.decode(text))
    yield from io.StringIO(line_ends.decode("", final=True))


def _lines_before(error: UnicodeError) -> int:
    """In the block that could not be decoded."""
    if not isinstance(error, UnicodeDecodeError):
        return 0
    return sum(
        piece[-1] == "\n" for piece in _split(iter([error.object[: error.start].decode(error.encoding)]))
    )


def lines(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    line = ""
    for number, piece in pieces(path, encoding):
        if len(line := line + piece) > MAX_LINE_CHARACTERS + 1:
            raise TooLarge(f"line {number}: it is over the limit of {MAX_LINE_CHARACTERS:,} characters")
        if line.endswith("\n"):
            yield number, line
            line = ""
    if line:
        yield number, line


def require_small(path: Path) -> None:
    with opened(path) as stream:
        if stream.seek(0, 2) > MAX_DOCUMENT_BYTES:
            raise TooLarge(f"it is over the limit of {MAX_DOCUMENT_BYTES // 2**20} MiB for one document")

"""A baseline in a log: compressed pieces, which take no position, then an event with their digest."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain

from mnemolog.events.errors import Corrupt
from mnemolog.events.sealing import decode
from mnemolog.events.types import BaselineTaken

# No event begins so, and a release that knows no baselines stops at it.
_PREFIX = b"baseline 1\n"
# Fits in a record, even if it does not compress.
_PIECE_BYTES = 900_000


def is_piece(data: bytes) -> bool:
    return data.startswith(_PREFIX)


def cut(lines: Iterable[bytes]) -> Iterator[bytes]:
    waiting = bytearray()
    for line in lines:
        waiting += line + b"\n"
        while len(waiting) >= _PIECE_BYTES:
            yield _PREFIX + zlib.compress(waiting[:_PIECE_BYTES], 1)
            del waiting[:_PIECE_BYTES]
    if waiting:
        yield _PREFIX + zlib.compress(waiting, 1)


def lines_in(pieces: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for piece in pieces:
        try:
            *whole, rest = (rest + zlib.decompress(piece[len(_PREFIX) :])).split(b"\n")
        except zlib.error:
            raise _altered() from None
        yield from whole


class Log:
    """A whole log, as the baseline that it may begin with, and its events. Read them in that order."""

    def __init__(self, entries: Iterable[bytes]) -> None:
        rest = iter(entries)
        first = next(rest, None)
        self.has_baseline = first is not None and is_piece(first)
        self._rest: Iterator[bytes] = rest if first is None else chain([first], rest)

    def pieces(self) -> Iterator[bytes]:
        """Raises at the end, if they are not those that the chain vouches for."""
        if not self.has_baseline:
            return
        digest = hashlib.sha256()
        # Any other event among them was sent while they were, and was never folded.
        for data in self._rest:
            if is_piece(data):
                digest.update(data)
                yield data
            elif isinstance(event := decode(data).event, BaselineTaken):
                if event.digest != digest.hexdigest():
                    break
                self._rest = chain([data], self._rest)
                return
        raise _altered()

    def events(self) -> Iterator[bytes]:
        yield from without_pieces(self._rest)


def without_pieces(entries: Iterable[bytes]) -> Iterator[bytes]:
    """One that comes after an event is a second delivery, or was left by a recovery that was interrupted."""
    return (data for data in entries if not is_piece(data))


def _altered() -> Corrupt:
    return Corrupt("the baseline that the log begins with was altered or cut short")

"""A backup's two files. Each is JSON Lines: a header, entries, and a trailer that signs them all."""

import base64
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from mnemolog.events.errors import Corrupt, Invalid
from mnemolog.storage import signatures
from mnemolog.storage.files import discard_drafts, replacing, sync
from mnemolog.storage.spaces import Space

LOG = "log.jsonl"
KEYS = "keys.jsonl"
FORMAT = 1
# Of a log that begins with a baseline, so that a release which knows none refuses it.
FORMAT_WITH_BASELINE = 2

_MAX_LINE_BYTES = 256 * 1024 * 1024
_BOM = b"\xef\xbb\xbf"

Entry = dict[str, Any]


def encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def decode(text: str) -> bytes:
    return base64.b64decode(text)


@contextmanager
def staged(path: Path, space: Space, header: Entry, entries: Iterable[Entry]) -> Iterator[None]:
    """Write a file beside `path`, readable by its owner only, and move it there if the block succeeds."""
    # A backup that was killed leaves one, and its keys would outlive later erasures.
    discard_drafts(path)
    with replacing(path) as file:
        digest = hashlib.sha256()

        def write(entry: Entry) -> None:
            line = orjson.dumps(entry) + b"\n"
            digest.update(line)
            file.write(line)

        write({"mnemolog": path.name, "format": FORMAT, "public_key": signatures.public_key(space), **header})
        for entry in entries:
            write(entry)
        write(signatures.sign(space, {"type": "mnemolog backup 1", "sha256": digest.hexdigest()}))
        sync(file)
        yield


def header_of(path: Path) -> Entry:
    """Not yet known to be authentic."""
    return next(read(path))


def checked_header(path: Path) -> Entry:
    """The header, once the whole file is known to be as it was written."""
    entries = read(path)
    header = next(entries)
    for _ in entries:
        pass
    return header


def read(path: Path) -> Iterator[Entry]:
    """The header, then the entries. Raises at the end if they are not what was signed."""
    digest, header = hashlib.sha256(), None
    lines = _lines(path)
    for number, line in lines:
        entry = _parse(path, number, line)
        if header is None:
            header = _require_header(path, entry)
        elif "signature" in entry:
            is_whole = entry.get("sha256") == digest.hexdigest() and next(lines, None) is None
            if not is_whole or not signatures.is_signed_by(entry, header["public_key"]):
                raise Corrupt(f"{path} has been altered since it was written")
            return
        digest.update(line + b"\n")
        yield entry
    raise Corrupt(f"{path} is cut short: its signed last line is missing")


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """What a copy between systems may add, a byte order mark or other line ends, is not a change."""
    try:
        with path.open("rb") as file:
            for number, raw in enumerate(iter(lambda: file.readline(_MAX_LINE_BYTES), b""), 1):
                if line := (raw.removeprefix(_BOM) if number == 1 else raw).strip():
                    yield number, line
    except OSError as error:
        raise Invalid(f"cannot read {path}: {error.strerror}") from None


def _parse(path: Path, number: int, line: bytes) -> Entry:
    try:
        entry = orjson.loads(line)
    except orjson.JSONDecodeError:
        entry = None
    if not isinstance(entry, dict):
        cause = (
            "saved as UTF-16, not UTF-8" if line[:2] in (b"\xff\xfe", b"\xfe\xff") else "cut short or altered"
        )
        raise Corrupt(f"{path} was {cause}: line {number} is not a JSON object")
    return entry


def _require_header(path: Path, entry: Entry) -> Entry:
    if entry.get("mnemolog") != path.name or not isinstance(entry.get("public_key"), str):
        raise Corrupt(f"{path} does not begin as a Mnemolog {path.name} does")
    if entry.get("format") != (FORMAT_WITH_BASELINE if "baseline" in entry else FORMAT):
        raise Corrupt(f"{path} was altered, or written by a newer release: this one does not read its format")
    return entry

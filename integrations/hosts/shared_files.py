"""Reading and replacing a file that a host, or a person, may be writing at the same moment."""

import stat
from pathlib import Path

import webencodings
from filelock import BaseFileLock, FileLock

from mnemolog.events.errors import Conflict, Invalid, TooLarge
from mnemolog.storage import files

_MOST_BYTES = 1024 * 1024


class Overtaken(Conflict):
    """Someone else wrote to a file since it was read."""


def read(path: Path) -> str | None:
    """None if there is no such file."""
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise TooLarge(f"{path} is over the limit of 1 MiB: `import` it, and move it away")
        return webencodings.decode(data, "utf-8", errors="strict")[0]
    except FileNotFoundError:
        return None
    except UnicodeDecodeError as error:
        raise Invalid(f"{path} is not UTF-8 text, at byte {error.start}: save it as that") from None


def stamp(path: Path) -> tuple[int, ...] | None:
    """Differs once the file has been written or replaced."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def replace(path: Path, text: str, *, expected: str | None) -> None:
    """Write all of it or none, and only if the file still holds what is `expected`."""

    def require_unchanged() -> None:
        if read(path) != expected:
            raise Overtaken(f"{path} kept changing while it was synced: try again")

    files.discard_drafts(path)
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else files.PRIVATE
    with files.replacing(path, mode=mode, last_check=require_unchanged) as draft:
        draft.write(text.encode())


def locked(path: Path) -> BaseFileLock:
    """The lock that Hermes takes: `flock` on a file beside it, since the file itself gets replaced."""
    return FileLock(path.with_name(f"{path.name}.lock"), fallback_to_soft=False, preserve_lock_file=True)

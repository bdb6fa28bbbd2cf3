"""Reading and replacing a file that a host, or a person, may be writing at the same moment."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mnemolog.events.errors import Invalid, TooLarge

_MOST_BYTES = 1024 * 1024


def read(path: Path) -> str | None:
    """None if there is no such file."""
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise TooLarge(f"{path} is over the limit of 1 MiB: `import` it, and move it away")
        return data.decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError as error:
        raise Invalid(f"{path} is not UTF-8 text, at byte {error.start}") from None


def stamp(path: Path) -> tuple[int, ...] | None:
    """Differs once the file has been written or replaced."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def replace(path: Path, text: str, *, expected: str | None) -> bool:
    """Write all of it or none, and only if the file still holds what is `expected`."""
    target = path.resolve()
    # A crash can leave a draft, whose text no erasure would reach.
    for stale in target.parent.glob(f".{target.name}.mnemolog-*"):
        stale.unlink()
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.mnemolog-")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(descriptor)
        if read(target) != expected:
            return False
        if expected is not None:
            shutil.copymode(target, draft)
        draft.replace(target)
        return True
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """The lock that Hermes takes: `flock` on a file beside it, since the file itself gets replaced."""
    with path.with_name(f"{path.name}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield

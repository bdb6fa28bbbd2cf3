"""Writes a file whole or not at all, and so that it outlasts a power cut."""

import glob
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from mnemolog.storage import scratch

PRIVATE = 0o600

_DRAFT_SUFFIX = ".unfinished"
# A draft's name must fit wherever its file's does.
_MOST_NAME_BYTES = 200


def write(path: Path, data: bytes, *, mode: int = PRIVATE) -> None:
    with replacing(path, mode=mode) as draft:
        draft.write(data)


@contextmanager
def exporting(path: Path) -> Iterator[BinaryIO]:
    """As `replacing`, for plain text in a folder to which the ledger may never come back."""
    discard_drafts(path)
    with replacing(path, is_watched=True) as draft:
        yield draft


@contextmanager
def replacing(
    path: Path,
    *,
    mode: int = PRIVATE,
    last_check: Callable[[], None] = lambda: None,
    is_watched: bool = False,
) -> Iterator[BinaryIO]:
    """A draft that takes the place of `path` unless the block or `last_check` raises. A link stays a link."""
    target = path.resolve()
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=_draft_prefix(target), suffix=_DRAFT_SUFFIX)
    try:
        with scratch.removed_if_killed(Path(name)) if is_watched else nullcontext():
            with os.fdopen(descriptor, "wb") as draft:
                yield draft
                Path(name).chmod(mode)
                sync(draft)
            last_check()
            Path(name).replace(target)
    finally:
        Path(name).unlink(missing_ok=True)
    sync_folder(target.parent)


def discard_drafts(path: Path) -> None:
    """Remove what killed writers left, which no erasure would reach. A writer still at work then fails."""
    target = path.resolve()
    for draft in target.parent.glob(f"{glob.escape(_draft_prefix(target))}*"):
        draft.unlink(missing_ok=True)


def sync(file: BinaryIO) -> None:
    """Put what has been written on the disk now, so that a full one is found out now."""
    file.flush()
    _sync(file.fileno())


def sync_folder(folder: Path) -> None:
    """A new name is durable only once its folder is."""
    if os.name != "posix":
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        _sync(descriptor)
    finally:
        os.close(descriptor)


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    # On macOS that leaves it in the drive's cache. Some network file systems can do no more.
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def _draft_prefix(target: Path) -> str:
    return f".{os.fsencode(target.name)[:_MOST_NAME_BYTES].decode(errors='ignore')}.mnemolog-"

"""A folder whose disk can be filled: a tmpfs where mounting is allowed, or else a limit on file sizes."""

import errno
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from chaos.running import RunFailed
from chaos.writers import Writers

_MEBIBYTE = 1 << 20
# With room for the copies that an erasure and a rebuild make.
_BYTES_A_WRITE = 20_000


@contextmanager
def tmpfs(folder: Path, writes: int) -> Iterator[bool]:
    """Yields whether one could be mounted there."""
    size = 64 * _MEBIBYTE + writes * _BYTES_A_WRITE
    mount = ["mount", "-t", "tmpfs", "-o", f"size={size},mode=700", "tmpfs", str(folder)]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        yield False
        return
    try:
        yield True
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(mount: Path) -> Iterator[None]:
    if not mount.is_mount():
        raise RunFailed(f"the tmpfs has gone from {mount}, and a real disk must not be filled")
    ballast = mount / "ballast"
    try:
        with ballast.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(_MEBIBYTE))
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
    try:
        yield
    finally:
        ballast.unlink()


@contextmanager
def size_limited(writers: Writers) -> Iterator[None]:
    """The write-ahead log cannot grow, and nor can the database once it is larger than that."""
    before = writers.file_size_limit.value
    writers.file_size_limit.value = max(path.stat().st_size for path in writers.folder.glob("*-wal")) or 1
    try:
        yield
    finally:
        writers.file_size_limit.value = before

"""Temporary files of plain text. No erasure would reach one that a killed process left."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# It is sent a line when all is well. Its input ends without one only if this process has died.
_WATCH = 'trap "" HUP INT TERM; read -r _ || command -p rm -rf -- "$1"'


@contextmanager
def folder() -> Iterator[Path]:
    """A private one, which goes when the block ends or the process does."""
    temporary = tempfile.TemporaryDirectory(prefix="mnemolog-")
    with removed_if_killed(Path(temporary.name)), temporary:
        yield Path(temporary.name)


@contextmanager
def removed_if_killed(path: Path) -> Iterator[None]:
    """By a shell that outlives this process and its group, since nothing here runs after a SIGKILL."""
    try:
        watcher = subprocess.Popen(
            ["/bin/sh", "-c", _WATCH, "mnemolog-scratch", path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={},
            start_new_session=True,
        )
    except OSError:  # This system has no shell.
        watcher = None
    try:
        yield
    finally:
        if watcher:
            watcher.communicate(b"\n")

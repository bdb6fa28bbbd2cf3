"""A session's latest decision, for the next read to follow.

The ledger finds a session by its name, unless an erasure has taken that from every one of its decisions.
"""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from mnemolog.events import ids

_KEPT_SECONDS = 90 * 24 * 3600


class Bookmark:
    def __init__(self) -> None:
        self.decision: str | None = None

    def move(self, decision: str) -> None:
        self.decision = decision


class SavedBookmark(Bookmark):
    """Outlasts a restart, in a file that holds the id alone. A turn goes on without it if it must."""

    def __init__(self, folder: Path, session: str) -> None:
        super().__init__()
        self._file = folder / hashlib.sha256(session.encode()).hexdigest()[:32]
        with suppress(OSError, ValueError):
            if ids.is_a(ids.DECISION, saved := self._file.read_text()) and ids.is_well_formed(saved):
                self.decision = saved

    def move(self, decision: str) -> None:
        if decision != self.decision:
            with suppress(OSError):
                self._file.parent.mkdir(mode=0o700, exist_ok=True)
                self._file.write_text(decision)
        super().move(decision)


def remove_old(folder: Path) -> None:
    with suppress(OSError):
        for file in folder.glob("[0-9a-f]" * 32):
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()

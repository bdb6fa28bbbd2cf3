"""Keeps each folder of memory files that a plugin has named up to date, for as long as it runs."""

import logging
import threading
from collections.abc import Callable, Collection
from pathlib import Path

from mnemolog.events.errors import MnemologError
from mnemolog.integrations.hosts.erased_meanwhile import Spared
from mnemolog.integrations.hosts.file_entries import HostName
from mnemolog.integrations.hosts.host import Host
from mnemolog.integrations.hosts.memory_files import MemoryFiles
from mnemolog.integrations.hosts.turns import logging_refusal

log = logging.getLogger(__name__)


class Syncing:
    def __init__(self, host: Host, interval_seconds: float) -> None:
        self._host, self._interval_seconds = host, interval_seconds
        # Held for each sync, and by whoever must not be overtaken by one.
        self.lock = threading.Lock()
        self._folders: dict[Path, MemoryFiles] = {}
        self._ids: dict[Path, list[str]] = {}
        self._troubles: dict[Path, str] = {}
        self._stopped = threading.Event()

    def sync(self, host: HostName, folder: Path) -> None:
        settings = self._host.settings
        if not settings.sync_files or settings.read_only:
            return
        with self.lock:
            if not self._folders:
                threading.Thread(target=self._repeat, name="sync", daemon=True).start()
            if folder not in self._folders:
                public = None if settings.trust_senders else settings.public
                self._folders[folder] = MemoryFiles(host, folder, scope=settings.scope, public=public)
            self._sync(folder)

    def mirror(self, file: Path, write: Callable[[Collection[str], Spared], bool], spared: Spared) -> bool:
        """Carry out `write` for a synced file. False if its text is left out."""
        with logging_refusal(f"A write to {file.name} is left for the next sync to propose"):
            return write(self._ids.get(file.resolve(), []), spared)
        return True

    def stop(self) -> None:
        with self.lock:
            self._stopped.set()

    def _repeat(self) -> None:
        while not self._stopped.wait(self._interval_seconds):
            with self.lock:
                for folder in () if self._stopped.is_set() else self._folders:
                    self._sync(folder)

    def _sync(self, folder: Path) -> None:
        if not self._host.write_waiting():  # Otherwise it would take them for someone else's edits.
            return
        try:
            synced = self._folders[folder].sync(self._host.agent())
        except MnemologError as error:
            if self._troubles.get(folder) != error.code:
                log.warning("Memory files are not in step (%s): `mnemolog sync-files` says why", error.code)
            self._troubles[folder] = error.code
            return
        self._troubles.pop(folder, None)
        self._ids |= {Path(file.path): file.memories for file in (synced.files if synced else ())}

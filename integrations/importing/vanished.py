"""Finds the memories that an earlier import of a path brought, and that no entry stands for any more."""

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from mnemolog.integrations.importing.entries import Note, Options, Reader, Skip
from mnemolog.integrations.importing.preparing import digest
from mnemolog.integrations.importing.report import Gone
from mnemolog.integrations.importing.source import Source
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.memories.results import Memory

_SHOWN = 10
_FETCHED_AT_ONCE = 500


@dataclass
class Findings:
    current: int = 0
    expired: int = 0
    first: list[Gone] = field(default_factory=list)


class Vanished:
    def __init__(self, source: Source, reader: Reader, options: Options) -> None:
        place = f"{reader.ids or reader.name}\0{options.scope or ''}\0{options.path_of(source)}"
        # What the ledger knows the path by.
        self.store = None if source.is_piped and not options.known_as else digest(place).hex()
        self._reads_sources = options.transcripts or not reader.is_store
        self._ends_at = options.valid_from
        self._was_imported = self._is_blind = False
        # A private file, as for staging, so that memory stays flat.
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE seen (memory TEXT PRIMARY KEY) WITHOUT ROWID")

    def close(self) -> None:
        self._database.close()

    def spare(self, skip: Skip) -> None:
        self._is_blind |= skip.is_unread
        if skip.memory:
            self._add([skip.memory])

    def heed(self, note: Note) -> None:
        self._is_blind |= note.is_partial

    def begin(self, ledger: Ledger) -> None:
        """Before anything is written: a first import has nothing to look for."""
        self._was_imported = self.store is not None and ledger.imported_from(self.store).next is not None

    @property
    def can_compare(self) -> bool:
        return self._was_imported and not self._is_blind

    def saw(self, memories: Iterable[str | None]) -> None:
        if self._was_imported:
            self._add(filter(None, memories))

    def _add(self, memories: Iterable[str]) -> None:
        self._database.executemany("INSERT OR IGNORE INTO seen VALUES (?)", zip(memories))

    def find(self, ledger: Ledger, *, expires: bool, dry_run: bool) -> Findings:
        found = Findings()
        if self.store is None or not self.can_compare:
            return found
        for unseen in self.unseen(ledger):
            memories = [each for each in unseen if not self._ends_at or each.valid_until != self._ends_at]
            ids = [memory.id for memory in memories]
            expired = ids if expires else []
            if expired and not dry_run:
                expired = ledger.expire_imported(self.store, ids, at=self._ends_at)
            found.expired += len(expired)
            found.current += len(ids) - len(expired)
            found.first += map(Gone.of, memories[: _SHOWN - len(found.first)])
        return found

    def unseen(self, ledger: Ledger) -> Iterator[list[Memory]]:
        """An entry stands for every version of its memory: its latest may be waiting, or rejected."""
        store = self.store or ""
        page = ledger.imported_from(store)
        while page.next is not None:
            ids = [id for id, versions in page.versions.items() if not any(map(self._was_seen, versions))]
            for start in range(0, len(ids), _FETCHED_AT_ONCE):
                memories = ledger.get_many(ids[start : start + _FETCHED_AT_ONCE])
                yield [each for each in memories if each.kind != "source" or self._reads_sources]
            page = ledger.imported_from(store, after=page.next)

    def _was_seen(self, memory: str) -> bool:
        return bool(self._database.execute("SELECT 1 FROM seen WHERE memory = ?", (memory,)).fetchone())

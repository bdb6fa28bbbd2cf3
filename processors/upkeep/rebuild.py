"""Builds a space's projections again from its log and the vault, beside those that serve."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.baseline_pieces import Log, without_pieces
from mnemolog.events.errors import Conflict, Corrupt, MnemologError
from mnemolog.events.ids import new_token
from mnemolog.events.sealing import StoredEvent, decode
from mnemolog.processors.fold import Folded, apply_rules, project
from mnemolog.processors.state import State, load_head
from mnemolog.processors.upkeep import baseline
from mnemolog.projections import generations, search
from mnemolog.projections.rows import HeadRow
from mnemolog.projections.search.carrying import carry_vectors
from mnemolog.projections.tables import RULE_TABLES, contents, heads, outcomes
from mnemolog.storage import settings, spaces, vault
from mnemolog.storage.database import LONG_PAUSE_SECONDS, Database
from mnemolog.storage.spaces import Space

Progress = Callable[[int, int], None]

_BATCH_EVENTS = 2000
_BATCH_BYTES = 16 * 1024 * 1024
# Writers wait only while the last few events are folded, unless they keep outrunning the rebuild.
_FEW_EVENTS, _MOST_ROUNDS = 200, 10


class Store(Protocol):
    database: Database

    def log_end(self, connection: Connection, space: Space) -> int: ...

    def log_between(self, space: Space, start: int, end: int) -> Iterator[bytes]: ...


def batches(log: Iterable[bytes]) -> Iterator[list[StoredEvent]]:
    """Split a log for folding, never within a run of events that were written together."""
    batch: list[StoredEvent] = []
    size = 0
    for data in without_pieces(log):
        stored = decode(data)
        if stored.event.after is None and (len(batch) >= _BATCH_EVENTS or size > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(stored)
        size += len(data)
    if batch:
        yield batch


class Rebuild:
    """Fills the spare generation in short transactions, catches up, and switches to it.

    Nothing that serves, and nothing in the vault, changes before the switch.
    """

    def __init__(self, store: Store, space: Space, progress: Progress, *, keep_vectors: bool = True) -> None:
        self._store, self._space, self._progress = store, space, progress
        self._keeps_vectors = keep_vectors
        self._setting, self._claim = f"rebuild {space.number}", new_token()
        # The projections may be the last copy of a text whose key is lost, so that must not pass unseen.
        self._keyless: dict[str, bool] = {}
        # What the log says is gone, but the vault still has.
        self._stray_keys: set[str] = set()
        self._stray_tokens: set[str] = set()

    def run(self, *, accept_loss: bool) -> HeadRow:
        with self._store.database.writing() as connection:
            generations.lock_spare(connection, self._space.number)
            settings.put(connection, self._setting, self._claim)
        self._empty_spare()
        try:
            with self._turn() as connection:
                fresh = HeadRow(flipped=not load_head(connection, self._space.number).flipped)
                heads.writer.upsert(connection, [heads.dump(-self._space.number, fresh)])
            return self._switch(self._catch_up(), accept_loss)
        finally:
            # Whatever is left is out of every reader's sight, and the next rebuild removes it.
            with suppress(MnemologError):
                self._empty_spare()

    @contextmanager
    def _turn(self, *, stop_writers: bool = False) -> Iterator[Connection]:
        with self._store.database.writing(longest_pause=LONG_PAUSE_SECONDS) as connection:
            if stop_writers:
                spaces.lock(connection, self._space)
            generations.lock_spare(connection, self._space.number)
            if settings.get(connection, self._setting) != self._claim:
                raise Conflict("a later rebuild of this space has taken over from this one")
            yield connection

    def _empty_spare(self) -> None:
        with self._turn() as connection:
            spare = -generations.serving(connection, self._space.number)
            connection.execute(sa.delete(heads.table).where(heads.c.space == -self._space.number))
            search.clear(connection, spare)
        for table in (contents, *RULE_TABLES):
            if table is not heads.table:
                generations.empty(self._turn, table, spare)

    def _catch_up(self) -> int:
        """Returns how far it has read the log."""
        end = 0
        for _ in range(_MOST_ROUNDS):
            with self._store.database.reading() as connection:
                start, end = end, self._store.log_end(connection, self._space)
                goal = load_head(connection, self._space.number).position
            count = 0
            for batch in batches(self._events_between(start, end)):
                with self._turn() as connection:
                    reached = self._fold(connection, batch)
                count += len(batch)
                self._progress(reached, goal)
            if count <= _FEW_EVENTS:
                break
        return end

    def _events_between(self, start: int, end: int) -> Iterator[bytes]:
        """First loads the baseline, if these begin a log that has one."""
        entries = self._store.log_between(self._space, start, end)
        if start:
            return entries
        log = Log(entries)
        for page in baseline.pages(log.pieces()):
            with self._turn() as connection:
                self._project(connection, baseline.load(connection, -self._space.number, page))
        return log.events()

    def _fold(self, connection: Connection, batch: list[StoredEvent]) -> int:
        return self._project(connection, apply_rules(State(connection, -self._space.number), batch))

    def _project(self, connection: Connection, folded: Folded) -> int:
        project(connection, self._space, folded)
        self._carry_vectors(connection, folded.state.generation)
        folded.track_keyless(self._keyless)
        keys = vault.load_keys(connection, self._space, folded.gone)
        self._stray_keys |= {id for id in folded.gone if id not in keys or keys[id]}
        self._stray_tokens |= vault.known(connection, self._space, folded.state.names.retired_tokens)
        return folded.state.head.position

    def _carry_vectors(self, connection: Connection, spare: int) -> None:
        if self._keeps_vectors:
            carry_vectors(connection, -spare, spare)

    def _switch(self, start: int, accept_loss: bool) -> HeadRow:
        space = self._space
        with self._turn(stop_writers=True) as connection:
            end = self._store.log_end(connection, space)
            for batch in batches(self._store.log_between(space, start, end)):
                self._fold(connection, batch)
            head = load_head(connection, -space.number)
            if not accept_loss:
                self._require_whole(connection, head.generation(space.number))
            self._carry_vectors(connection, head.generation(space.number))
            vault.destroy_keys(connection, space, self._stray_keys)
            vault.forget(connection, space, self._stray_tokens)
            heads.writer.upsert(connection, [heads.dump(space.number, head)])
        return head

    def _require_whole(self, connection: Connection, generation: int) -> None:
        before = load_head(connection, self._space.number)
        there = (outcomes.c.space == generation, outcomes.c.position == before.position)
        if before.position and connection.scalar(sa.select(outcomes.c.hash).where(*there)) != before.hash:
            raise Corrupt(
                f"the log does not lead to the ledger's head at position {before.position}, so nothing was "
                "rebuilt: run `verify` to find where it was altered or cut, or pass accept_loss to go on"
            )
        if lost := self._keyless:
            raise Corrupt(
                f"the keys of {len(lost)} events, such as {min(lost)}, are missing with no erasure, so "
                "nothing was rebuilt: restore the vault, erase them, or pass accept_loss to do without them"
            )

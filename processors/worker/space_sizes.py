"""Tells PostgreSQL's planner of each space that has doubled.

It scans a space that it takes for small, in place of looking rows up. Autovacuum corrects it only once a
whole table has changed by a tenth, which a new space beside large ones may never bring about.
"""

import time

import sqlalchemy as sa

from mnemolog.projections.checkpoints import at_once
from mnemolog.projections.tables import heads
from mnemolog.storage.database import Database
from mnemolog.storage.spaces import spaces
from mnemolog.storage.sql import Query, among

# A space with fewer events is as quick to scan.
_FEW_EVENTS = 500
# An analysis is followed by a rest of this many times as long.
_REST = 30
_SIZES = Query(
    sa.select(heads.c.space, heads.c.flipped, heads.c.position)
    .join(spaces, spaces.c.number == heads.c.space)
    .where(among(spaces.c.partition, "partitions"), heads.c.position >= _FEW_EVENTS)
)
_ANALYSE = Query(
    sa.text(
        """ANALYZE (SKIP_LOCKED) memories (space, position), changes (space, memory, position),
        outcomes (space, position)"""
    )
)
# Waiting for a vacuum would cancel it.
_IS_BUSY = Query(
    sa.text(
        """SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database
        WHERE datname = current_database() AND mode = 'ShareUpdateExclusiveLock'
        AND relation = ANY('{memories, changes, outcomes}'::regclass[])"""
    )
)


class SpaceSizes:
    def __init__(self, database: Database) -> None:
        self._database = database
        # By generation, its position at the last analysis.
        self._known: dict[tuple[int, bool], int] = {}
        self._rests_until = 0.0

    def refresh(self, partitions: frozenset[int]) -> None:
        if (started := time.monotonic()) < self._rests_until:
            return
        with at_once(self._database) as connection:
            rows = _SIZES.rows(connection, partitions=partitions)
            sizes = {(space, flipped): position for space, flipped, position in rows}
            has_doubled = any(position >= 2 * self._known.get(each, 0) for each, position in sizes.items())
            if has_doubled and not _IS_BUSY.value(connection):
                _ANALYSE.run(connection)
                self._known = sizes
        self._rests_until = time.monotonic() + _REST * (time.monotonic() - started)

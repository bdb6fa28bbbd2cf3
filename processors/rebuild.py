"""Builds a space's projections again from its log and the vault."""

from collections.abc import Callable, Iterable, Iterator

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.errors import Corrupt
from mnemolog.events.sealing import StoredEvent, decode
from mnemolog.events.spaces import Space
from mnemolog.processors.fold import fold
from mnemolog.processors.state import load_head
from mnemolog.projections import search
from mnemolog.projections.rows import HeadRow
from mnemolog.projections.tables import RULE_TABLES, contents

Progress = Callable[[int, int], None]

_BATCH_EVENTS = 2000
_BATCH_BYTES = 16 * 1024 * 1024


def batches(log: Iterable[bytes]) -> Iterator[list[StoredEvent]]:
    """Split a log for folding, never within a run of events that were written together."""
    batch: list[StoredEvent] = []
    size = 0
    for data in log:
        stored = decode(data)
        if stored.event.after is None and (len(batch) >= _BATCH_EVENTS or size > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(stored)
        size += len(data)
    if batch:
        yield batch


def rebuild(
    connection: Connection, space: Space, log: Iterable[bytes], *, accept_loss: bool, progress: Progress
) -> HeadRow:
    """Replace the projections in the caller's transaction, which must be the space's only writer."""
    before = load_head(connection, space.number)
    search.clear(connection, space.number)
    for table in (*RULE_TABLES, contents):
        connection.execute(sa.delete(table).where(table.c.space == space.number))

    # The projections may be the last copy of a text whose key is lost, so that must not pass unseen.
    keyless: dict[str, bool] = {}
    passed_old_head = before.position == 0
    for batch in batches(log):
        folded = fold(connection, space, batch)
        folded.track_keyless(keyless)
        passed_old_head = passed_old_head or any(row.hash == before.hash for _, row in folded.events)
        progress(folded.state.head.position, before.position)

    if not accept_loss and not passed_old_head:
        raise Corrupt(
            f"the log does not lead to the ledger's head at position {before.position}, so nothing was "
            "rebuilt: run `verify` to find where it was altered or cut, or pass accept_loss to go on"
        )
    if not accept_loss and keyless:
        raise Corrupt(
            f"the keys of {len(keyless)} events, such as {min(keyless)}, are missing with no erasure, so "
            "nothing was rebuilt: restore the vault, erase them, or pass accept_loss to go on without them"
        )
    return load_head(connection, space.number)

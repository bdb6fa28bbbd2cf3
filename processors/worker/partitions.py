"""Folds a Kafka partition's records into PostgreSQL, together with the offset that they reach."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.baseline_pieces import without_pieces
from mnemolog.events.sealing import decode
from mnemolog.processors.fold import fold
from mnemolog.projections import checkpoints
from mnemolog.projections.checkpoints import Landmark
from mnemolog.storage import records, spaces
from mnemolog.storage.kafka.client import KafkaClient
from mnemolog.storage.spaces import Placement, Space
from mnemolog.storage.sql import SPACE, Query, RowWriter

Record = tuple[int, bytes]

_SET_ASIDE = RowWriter(checkpoints.set_aside)
_LOCK_IF_FREE = Query(
    sa.select(*(spaces.spaces.c[name] for name in Placement._fields))
    .where(spaces.spaces.c.number == SPACE)
    .with_for_update(key_share=True, skip_locked=True)
)


class OffsetGap(Exception):
    """Records were skipped on the way here. Nothing was folded."""

    def __init__(self, expected: int) -> None:
        self.expected = expected


@dataclass(frozen=True)
class Detour:
    """All from the checkpoint up to `reached` is folded, but for the spaces that were found locked.

    The checkpoint waits for those. Each of the others notes its own progress, and is not folded twice.
    """

    checkpoint: int
    reached: int
    locked: frozenset[int]


@dataclass
class FoldedBatch:
    detour: Detour | None = None
    outcomes: Counter[str] = field(default_factory=Counter)
    set_aside: list[int] = field(default_factory=list)
    # Events whose keys the vault has never heard of, though a writer stores a key before it sends.
    keyless: dict[Space, list[str]] = field(default_factory=dict)


def fold_batch(
    connection: Connection, partition: int, batch: Sequence[Record], detour: Detour | None = None
) -> FoldedBatch:
    """Fold records in offset order, in the caller's transaction. Those already folded are skipped."""
    if (checkpoint := checkpoints.lock(connection, partition)) is None:
        raise OffsetGap(0)
    if detour and detour.checkpoint != checkpoint:
        detour = None
    result = FoldedBatch(detour)
    if not (fresh := _from_offset(batch, detour.reached if detour else checkpoint)):
        return result

    locked = set(detour.locked if detour else ())
    junk, reached = {offset for offset, _ in fresh}, {}
    for space, unpacked in _authentic(connection, fresh):
        held = None if space.number in locked else _lock_if_free(connection, space.number)
        place = held or spaces.placement(connection, space)
        if _is_foreign(space, place, partition):
            continue
        junk -= unpacked.keys()
        if place.restoring:
            continue
        if held is None:
            locked.add(space.number)
        elif unfolded := {at: events for at, events in unpacked.items() if at >= place.restored_until}:
            if place.first_offset is None:
                spaces.update(connection, space, partition=partition, first_offset=min(unfolded))
            _fold_space(connection, space, unfolded.values(), result)
            reached[space] = max(unfolded) + 1

    result.set_aside = sorted(junk)
    _SET_ASIDE.insert_missing(connection, [(partition, offset) for offset in result.set_aside])
    if fresh[0][0] == 0:
        checkpoints.note_first(connection, partition, Landmark.of(*fresh[0]))
    if locked:
        result.detour = Detour(checkpoint, fresh[-1][0] + 1, frozenset(locked))
        for space, offset in reached.items():
            spaces.update(connection, space, restored_until=offset)
        checkpoints.announce(connection, partition, result.detour.reached)
    else:
        checkpoints.advance(connection, partition, Landmark.of(*fresh[-1]))
    return result


def fold_ahead(connection: Connection, partition: int, batch: Sequence[Record], start: int) -> FoldedBatch:
    """Fold one space's records before the checkpoint reaches them: all that claim it, from offset `start`.

    The space's row is the fence, and holds the offset that commits with its rows. Whatever cannot be folded
    now is left for `fold_batch`, which passes every record in the end.
    """
    result = FoldedBatch()
    for space, unpacked in _authentic(connection, batch):
        checkpoints.begin_to_overtake(connection, space.number)
        place = _lock_if_free(connection, space.number)
        if not place or place.partition is None or place.restoring or _is_foreign(space, place, partition):
            continue
        reached = max(place.restored_until, checkpoints.read(connection, partition))
        if reached >= start and (unfolded := {at: each for at, each in unpacked.items() if at >= reached}):
            _fold_space(connection, space, unfolded.values(), result)
            first = min(unfolded) if place.first_offset is None else place.first_offset
            spaces.update(connection, space, first_offset=first, restored_until=batch[-1][0] + 1)
            checkpoints.announce(connection, checkpoints.key_of(space.number), batch[-1][0] + 1)
    return result


def send_folded(
    connection: Connection, log: KafkaClient, partition: int, space: Space, entries: Sequence[bytes]
) -> None:
    """Append what this transaction has folded itself. Workers pass over the space's records up to there."""
    offset = log.send(partition, records.pack(space, entries))
    first = spaces.placement(connection, space).first_offset
    spaces.update(
        connection, space, first_offset=offset if first is None else first, restored_until=offset + 1
    )


def is_any_free(connection: Connection, numbers: Collection[int]) -> bool:
    return any(_lock_if_free(connection, number) for number in numbers)


def recognises_any(connection: Connection, batch: Sequence[Record]) -> bool:
    return bool(_authentic(connection, batch))


def _from_offset(batch: Sequence[Record], start: int) -> list[Record]:
    fresh: list[Record] = []
    for record in batch:
        expected = start + len(fresh)
        if record[0] > expected:
            raise OffsetGap(expected)
        if record[0] == expected:
            fresh.append(record)
    return fresh


def _authentic(connection: Connection, batch: Sequence[Record]) -> list[tuple[Space, dict[int, list[bytes]]]]:
    """Each space's events, by their records' offsets."""
    by_uid = defaultdict(list)
    for offset, value in batch:
        by_uid[records.claimed_space(value)].append((offset, value))
    unpacked = (
        (space, {at: events for at, value in by_uid[space.uid] if (events := records.unpack(space, value))})
        for space in spaces.with_uids(connection, by_uid)
    )
    return [(space, events) for space, events in unpacked if events]


def _is_foreign(space: Space, place: Placement, partition: int) -> bool:
    """A copy in another partition, or a record of an identity that was dropped since it was authenticated."""
    return place.partition not in (partition, None) or place.uid != space.uid


def _lock_if_free(connection: Connection, number: int) -> Placement | None:
    rows = _LOCK_IF_FREE.rows(connection, space=number)
    return Placement(*rows[0]) if rows else None


def _fold_space(
    connection: Connection, space: Space, runs: Collection[list[bytes]], result: FoldedBatch
) -> None:
    folded = fold(connection, space, [decode(data) for events in runs for data in without_pieces(events)])
    result.outcomes.update(row.code for _, row in folded.events)
    if lost := [id for id, is_lost in folded.keyless.items() if is_lost]:
        result.keyless[space] = lost

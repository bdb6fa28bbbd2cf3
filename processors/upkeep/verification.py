"""Checks the stored chain, projections and vault against a fresh fold of the log."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from pathlib import Path

import orjson
import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.baseline_pieces import Log
from mnemolog.events.errors import Corrupt
from mnemolog.events.sealing import Payload
from mnemolog.events.types import Claim
from mnemolog.processors.fold import Folded, apply_rules
from mnemolog.processors.state import State, load_head
from mnemolog.processors.upkeep import baseline
from mnemolog.processors.upkeep.rebuild import Progress, batches
from mnemolog.projections import contents, search, tables
from mnemolog.projections.rows import HeadRow
from mnemolog.storage import vault
from mnemolog.storage.database import metadata
from mnemolog.storage.spaces import Space
from mnemolog.storage.sqlite import open_sqlite

_MAX_PROBLEMS = 20


def find_problems(
    connection: Connection, space: Space, log: Iterable[bytes], progress: Progress
) -> list[str]:
    """Reads one snapshot and writes nothing. The scratch copy holds tokens only, never text."""
    with tempfile.TemporaryDirectory(prefix="mnemolog-verify-") as folder:
        scratch = open_sqlite(Path(folder) / "scratch.db", timeout=0, durable=False)
        try:
            with scratch.writing() as fresh:
                metadata.create_all(fresh, tables=tables.RULE_TABLES, checkfirst=False)
                return list(islice(_problems(connection, fresh, space, log, progress), _MAX_PROBLEMS))
        finally:
            scratch.close()


def _problems(
    stored: Connection, fresh: Connection, space: Space, log: Iterable[bytes], progress: Progress
) -> Iterator[str]:
    head = load_head(stored, space.number)
    generation = head.generation(space.number)
    if head.flipped:
        tables.heads.writer.insert(fresh, [tables.heads.dump(space.number, HeadRow(flipped=True))])
    # Events with no content: each is a problem unless a later event erases it.
    unreadable: dict[str, str] = {}
    readable, misindexed = 0, False
    try:
        for folded in _folds(fresh, space, log):
            if (position := _first_broken_link(stored, folded)) is not None:
                yield f"the chain breaks at position {position}: an event was altered, dropped or moved"
                return
            agreeing = _check_payloads(stored, space, folded, unreadable)
            readable += len(agreeing)
            misindexed = misindexed or _is_misindexed(stored, folded, agreeing)
            yield from _check_destroyed(stored, space, folded, unreadable)
            progress(folded.state.head.position, head.position)
    except Corrupt as error:
        yield str(error)
        return

    if (reached := load_head(fresh, space.number).position) != head.position:
        yield f"the log ends at position {reached}, but the ledger is at {head.position}"
        return
    yield from unreadable.values()
    count = sa.select(sa.func.count()).where(tables.contents.c.space == generation)
    if not unreadable and stored.execute(count).scalar_one() != readable:
        yield "the projection `contents` holds text that the log does not: run `rebuild`"
    surviving = fresh.scalar(sa.select(sa.func.count()).where(tables.memories.c.phase != "erased"))
    if not unreadable and (misindexed or search.count(stored, generation) != surviving):
        yield "the search index differs from what the log gives: run `rebuild`"
    for table in tables.RULE_TABLES:
        if _differs(stored, fresh, space.number if table is tables.heads.table else generation, table):
            yield f"the projection `{table.name}` differs from what the log gives: run `rebuild`"


def _folds(fresh: Connection, space: Space, entries: Iterable[bytes]) -> Iterator[Folded]:
    log = Log(entries)
    for page in baseline.pages(log.pieces()):
        yield baseline.load(fresh, space.number, page)
    for batch in batches(log.events()):
        yield apply_rules(State(fresh, space.number), batch)


def _first_broken_link(stored: Connection, folded: Folded) -> int | None:
    if not folded.events:
        return None
    outcomes = tables.outcomes.c
    span = outcomes.position.between(folded.events[0][1].position, folded.events[-1][1].position)
    rows = stored.execute(
        sa.select(outcomes.position, outcomes.hash).where(outcomes.space == folded.state.generation, span)
    )
    hashes = {row.position: row.hash for row in rows}
    return next((row.position for _, row in folded.events if hashes.get(row.position) != row.hash), None)


def _check_payloads(
    stored: Connection, space: Space, folded: Folded, unreadable: dict[str, str]
) -> dict[int, Payload]:
    """Compare each kept payload with its plain copy, and return those that agree."""
    keys = vault.load_keys(stored, space, [event.event.id for event in folded.kept.values()])
    plain = contents.load(stored, folded.state.generation, folded.kept)
    agreeing = {}
    for position, event in folded.kept.items():
        id = event.event.id
        if id not in keys:
            unreadable[id] = f"the key of event {id} is missing, with no tombstone"
        elif (key := keys[id]) is None:
            unreadable[id] = f"the key of event {id} was destroyed, but no erasure in the log reaches it"
        elif orjson.loads(event.open(key)) != plain.get(position):
            unreadable[id] = f"the stored text of event {id} differs from the log's: run `rebuild`"
        else:
            agreeing[position] = plain[position]
    return agreeing


def _is_misindexed(stored: Connection, folded: Folded, payloads: dict[int, Payload]) -> bool:
    memories = [
        (folded.state.memories[event.id], payload)
        for position, payload in payloads.items()
        if isinstance(event := folded.kept[position].event, Claim)
    ]
    return search.differs(stored, folded.state.generation, memories)


def _check_destroyed(
    stored: Connection, space: Space, folded: Folded, unreadable: dict[str, str]
) -> Iterator[str]:
    gone = folded.gone
    for id in gone:
        unreadable.pop(id, None)
    for id, key in vault.load_keys(stored, space, gone).items():
        if key is not None:
            yield f"the key of event {id} should have been destroyed: run `rebuild`"


def _differs(stored: Connection, fresh: Connection, space: int, table: sa.Table) -> bool:
    statement = sa.select(table).where(table.c.space == space).order_by(*table.primary_key.columns)
    streamed = statement.execution_options(yield_per=2000)
    with stored.execute(streamed) as ours, fresh.execute(streamed) as theirs:
        return any(one != other for one, other in zip_longest(ours, theirs))

"""A copy of a space's projections that stands in its log for events that are lost.

It is JSON Lines: each table's name and columns, then its rows. The rules' tables hold nothing that was typed.
Each surviving payload comes last, sealed again under its own event's key, so that erasure still reaches it.
"""

import base64
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import orjson
import sqlalchemy as sa
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sqlalchemy import Connection

from mnemolog.events import baseline_pieces
from mnemolog.events.errors import Corrupt
from mnemolog.events.sealing import StoredEvent
from mnemolog.events.types import Claim, Event
from mnemolog.processors.fold import Folded
from mnemolog.processors.state import State, load_head
from mnemolog.projections import generations
from mnemolog.projections.tables import RULE_TABLES, contents, heads, outcomes, sightings
from mnemolog.storage import keyring, vault
from mnemolog.storage.spaces import Space
from mnemolog.storage.sql import RowWriter

# A table's name, and some of its rows without their space.
Page = tuple[str, list[Any]]

_PAYLOADS = "payloads"
_TABLES = {table.name: table for table in RULE_TABLES}
_COLUMNS = {_PAYLOADS: ["position", "id", "sealed"]} | {
    name: [column.name for column in table.c if column.name != "space"] for name, table in _TABLES.items()
}
_PAGE_ROWS, _PAGE_BYTES = 2000, 16 * 1024 * 1024
# Few, since a payload can be a megabyte.
_FETCHED_ROWS = 200


class _Resealed(StoredEvent):
    """Has only the event's id, and whether it made a memory."""

    def open(self, key: bytes) -> bytes:
        return keyring.decrypt(AESGCM(key), self.data, self.event.id)


def take(connection: Connection, space: Space) -> Iterator[bytes]:
    """Its pieces. The caller holds the space's lock."""
    return baseline_pieces.cut(map(orjson.dumps, _lines(connection, space)))


def _lines(connection: Connection, space: Space) -> Iterator[object]:
    generation = generations.serving(connection, space.number)
    for name, table in _TABLES.items():
        yield {"table": name, "columns": _COLUMNS[name]}
        number = space.number if table is heads.table else generation
        stored = sa.select(*(table.c[column] for column in _COLUMNS[name])).where(table.c.space == number)
        yield from map(tuple, connection.execute(stored.execution_options(yield_per=_PAGE_ROWS)))

    yield {"table": _PAYLOADS, "columns": _COLUMNS[_PAYLOADS]}
    event = sa.select(outcomes.c.id).where(
        outcomes.c.space == generation, outcomes.c.position == contents.c.position
    )
    payloads = (
        sa.select(contents.c.position, event.scalar_subquery(), contents.c.body)
        .where(contents.c.space == generation)
        .order_by(contents.c.position)
    )
    for page in connection.execute(payloads.execution_options(yield_per=_FETCHED_ROWS)).partitions():
        keys = vault.load_keys(connection, space, [id for _, id, _ in page])
        for position, id, body in page:
            sealed = keyring.encrypt(AESGCM(key), body.encode(), id) if (key := keys.get(id)) else b""
            yield position, id, base64.b64encode(sealed).decode()


def pages(pieces: Iterable[bytes]) -> Iterator[Page]:
    name, size = "", 0
    added: list[Any] = []
    rows: list[Any] = []
    for line in baseline_pieces.lines_in(pieces):
        entry = orjson.loads(line)
        if rows and (isinstance(entry, dict) or len(rows) == _PAGE_ROWS or size > _PAGE_BYTES):
            yield name, rows
            rows, size = [], 0
        if not isinstance(entry, dict):
            rows.append(entry + added)
            size += len(line)
        else:
            name, added = entry["table"], _added_since(entry["table"], entry["columns"])
    if rows:
        yield name, rows


def _added_since(name: str, stored: list[str]) -> list[Any]:
    """The values of the columns that a table has gained since an older release took the baseline."""
    columns = _COLUMNS.get(name, [])
    if columns[: len(stored)] != stored:
        raise Corrupt("the log begins with a baseline that a newer release wrote: upgrade this one")
    return [_TABLES[name].c[column].info["default"] for column in columns[len(stored) :]]


def load(connection: Connection, space: int, page: Page) -> Folded:
    """As `apply_rules` does for events: fills the rules' tables, and returns the payloads to `project`."""
    name, rows = page
    head = load_head(connection, space)
    if name == heads.table.name:
        taken = replace(heads.load([space, *rows[0]]), flipped=head.flipped)
        heads.writer.upsert(connection, [heads.dump(space, taken)])
    elif name != _PAYLOADS:
        if name == sightings.name and isinstance(rows[0][0], str):
            rows = _by_position(State(connection, space), rows)
        at, generation = _TABLES[name].c.keys().index("space"), head.generation(space)
        RowWriter(_TABLES[name]).insert(connection, [(*row[:at], generation, *row[at:]) for row in rows])
    folded = Folded(State(connection, space))
    if name == _PAYLOADS:
        memories = folded.state.memories
        memories.load(id for _, id, _ in rows)
        for position, id, sealed in rows:
            event = (Claim if memories.get(id) else Event).model_construct(id=id)  # type: ignore[call-arg]
            folded.kept[position] = _Resealed(event, base64.b64decode(sealed))
    return folded


def _by_position(state: State, sighted: list[Any]) -> list[Any]:
    """A baseline of schema 0003 gives a sighting's memory and decision by their ids."""
    state.memories.load(row[0] for row in sighted)
    state.decisions.load(row[2] for row in sighted)
    return [
        (state.memories[memory].position, read, state.decisions[decision].position, *rest)
        for memory, read, decision, *rest in sighted
    ]


def position_of(connection: Connection, space: Space) -> int | None:
    """The last position that a baseline stands for, if the space has one."""
    latest = sa.select(sa.func.max(outcomes.c.position) - 1).where(
        outcomes.c.space == generations.serving(connection, space.number), outcomes.c.type == "baseline_taken"
    )
    position: int | None = connection.scalar(latest)
    return position

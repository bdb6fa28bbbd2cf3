"""Which memories came from one file or store, so that an import can tell what has gone from it.

The vault has a row for each block of positions that holds any. No event uses its token, so that says it
all: a keyed digest of the store's origin, the block's last member, and a bit for each member.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

import sqlalchemy as sa
from sqlalchemy import ColumnElement, Connection

from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.rows import Status
from mnemolog.projections.tables import memories
from mnemolog.storage import vault
from mnemolog.storage.spaces import Space
from mnemolog.storage.sql import Query, RowWriter, among, in_space_unindexed
from mnemolog.storage.vault import Name

_BLOCK = 256
_BLOCKS_A_PAGE = 16
_LEAD = "j"
# Where the last member and the bits start in a token.
_LAST, _BITS = 33, 45
_NAMES = RowWriter(vault.names)
_NOT_ENDED: tuple[Status, ...] = ("active", "scheduled", "pending", "needs_review", "needs_confirmation")
_IN_LINES = Query(
    sa.select(memories.c.id, memories.c.line).where(
        among(memories.c.line, "lines"), in_space_unindexed(memories.table)
    )
)
_POSITIONS = Query(
    sa.select(memories.c.position).where(among(memories.c.id, "ids"), in_space_unindexed(memories.table))
)


class Members:
    def __init__(self, space: Space, actor: str, store: str) -> None:
        self._space = space
        self._lead = _LEAD + vault.digest_of(space, Name("imported store", f"{actor} {store}"))

    def lacking(self, connection: Connection, positions: Iterable[int]) -> list[int]:
        """Those of these that are not members."""
        given = list(positions)
        held = self._blocks(connection, given)
        return [each for each in given if not held[each // _BLOCK] >> each % _BLOCK & 1]

    def add(self, connection: Connection, positions: list[int]) -> None:
        blocks = self._blocks(connection, positions)
        for position in positions:
            blocks[position // _BLOCK] |= 1 << position % _BLOCK
        rows = [
            (
                vault.digest_of(self._space, self._name(block)),
                self._space.number,
                f"{self._lead}{block * _BLOCK + bits.bit_length() - 1:012x}{bits:x}",
            )
            for block, bits in blocks.items()
        ]
        _NAMES.upsert(connection, sorted(rows))

    def page(self, connection: Connection, after: int) -> list[int]:
        """The positions of the next few thousand."""
        names = vault.names.c
        is_later = (names.token >= f"{self._lead}{after + 1:012x}") & (names.token < f"{self._lead}g")
        statement = sa.select(names.token).where(is_later, names.space == self._space.number)
        positions: list[int] = []
        for token in connection.scalars(statement.order_by(names.token).limit(_BLOCKS_A_PAGE)):
            start, bits = int(token[_LAST:_BITS], 16) // _BLOCK * _BLOCK, int(token[_BITS:], 16)
            positions += [start + at for at in range(_BLOCK) if bits >> at & 1 and start + at > after]
        return positions

    def _blocks(self, connection: Connection, positions: Iterable[int]) -> defaultdict[int, int]:
        blocks = {self._name(block): block for block in {each // _BLOCK for each in positions}}
        tokens = vault.look_up(connection, self._space, blocks)
        return defaultdict(int, {blocks[name]: int(token[_BITS:], 16) for name, token in tokens.items()})

    def _name(self, block: int) -> Name:
        return Name("imported block", f"{self._lead} {block}")


def positions_of(snapshot: Snapshot, ids: Collection[str]) -> list[int]:
    return _POSITIONS.column(snapshot.connection, space=snapshot.generation, ids=ids) if ids else []


def versions_of(snapshot: Snapshot, positions: Collection[int]) -> dict[str, list[str]]:
    """For each of these memories that has not ended, the ids of its versions. Whole rows would cost more."""
    if not positions:
        return {}
    wanted = (snapshot.view.allows(_NOT_ENDED), among(memories.c.position, "positions"))
    statement = sa.select(memories.c.id, memories.c.line).where(*wanted).order_by(memories.c.position)
    members = snapshot.connection.execute(statement, {"positions": list(positions)}).all()
    lines: dict[str, list[str]] = {line: [] for _, line in members}
    line_of = dict(_IN_LINES.rows(snapshot.connection, space=snapshot.generation, lines=lines))
    for id in snapshot.visible(line_of):
        lines[line_of[id]].append(id)
    return {id: lines[line] for id, line in members}


def are_members_by(position: int) -> ColumnElement[bool]:
    """Of the vault's names. In a log that ends there, a later position will be some other memory's."""
    token = vault.names.c.token
    last = sa.func.substr(token, _LAST + 1, _BITS - _LAST)
    return (token > _LEAD) & (token < f"{_LEAD}g") & (last <= f"{position:012x}")

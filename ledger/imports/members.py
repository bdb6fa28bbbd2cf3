"""Which memories came from one file or store, so that an import can tell what has gone from it.

The vault has a row for each block of positions that holds any. No event uses its token, so that says it
all: a keyed digest of the store's origin, the block's last member, and a bit for each member.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

from sqlalchemy import Connection

from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.queries import custody, listings
from mnemolog.projections.queries.conditions import Condition
from mnemolog.projections.rows import Status
from mnemolog.storage import vault
from mnemolog.storage.spaces import Space
from mnemolog.storage.vault import Name

_BLOCK = 256
_BLOCKS_A_PAGE = 16
_LEAD = "j"
# Where the last member and the bits start in a token.
_LAST, _BITS = 33, 45
_NOT_ENDED: tuple[Status, ...] = ("active", "scheduled", "pending", "needs_review", "needs_confirmation")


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
                f"{self._lead}{block * _BLOCK + bits.bit_length() - 1:012x}{bits:x}",
            )
            for block, bits in blocks.items()
        ]
        custody.replace_names(connection, self._space, rows)

    def page(self, connection: Connection, after: int) -> list[int]:
        """The positions of the next few thousand."""
        is_later = custody.token_between(f"{self._lead}{after + 1:012x}", f"{self._lead}g")
        positions: list[int] = []
        for token in custody.first_tokens(connection, self._space, is_later, _BLOCKS_A_PAGE):
            start, bits = int(token[_LAST:_BITS], 16) // _BLOCK * _BLOCK, int(token[_BITS:], 16)
            positions += [start + at for at in range(_BLOCK) if bits >> at & 1 and start + at > after]
        return positions

    def _blocks(self, connection: Connection, positions: Iterable[int]) -> defaultdict[int, int]:
        blocks = {self._name(block): block for block in {each // _BLOCK for each in positions}}
        tokens = vault.look_up(connection, self._space, blocks)
        return defaultdict(int, {blocks[name]: int(token[_BITS:], 16) for name, token in tokens.items()})

    def _name(self, block: int) -> Name:
        return Name("imported block", f"{self._lead} {block}")


def versions_of(snapshot: Snapshot, positions: Collection[int]) -> dict[str, list[str]]:
    """For each of these memories that has not ended, the ids of its versions. Whole rows would cost more."""
    if not positions:
        return {}
    members = listings.lines_at(snapshot.connection, positions, snapshot.view.allows(_NOT_ENDED))
    lines: dict[str, list[str]] = {line: [] for line in members.values()}
    line_of = listings.versions_in(snapshot.connection, snapshot.generation, lines)
    for id in snapshot.visible(line_of):
        lines[line_of[id]].append(id)
    return {id: lines[line] for id, line in members.items()}


def are_members_by(position: int) -> Condition:
    """Of the vault's names. In a log that ends there, a later position will be some other memory's."""
    is_early = custody.token_part_up_to(slice(_LAST, _BITS), f"{position:012x}")
    return custody.token_between(_LEAD, f"{_LEAD}g") & is_early

"""The decrypted payloads, by the position of their event."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache

import orjson
import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.sealing import Payload
from mnemolog.projections.tables import contents
from mnemolog.storage.sql import SPACE, Query, QueryAt, RowWriter, among

_PAGE, _MOST_CLUES = 1000, 50
_CONTENTS = RowWriter(contents)
_SELECT = sa.select(contents.c.position, contents.c.body).where(contents.c.space == SPACE)
_AT = QueryAt(_SELECT, contents.c.position)
_NEXT = _SELECT.where(contents.c.position > sa.bindparam("after")).order_by(contents.c.position).limit(_PAGE)
_AFTER = Query(_NEXT)
_REMOVE = Query(sa.delete(contents).where(contents.c.space == SPACE, among(contents.c.position, "positions")))


def add(connection: Connection, space: int, bodies: Sequence[tuple[int, bytes]]) -> None:
    _CONTENTS.insert(connection, [(space, position, body.decode()) for position, body in bodies])


def remove(connection: Connection, space: int, positions: Collection[int]) -> int:
    """Returns how many there were."""
    return _REMOVE.run(connection, space=space, positions=positions)


def load(connection: Connection, space: int, positions: Collection[int]) -> dict[int, Payload]:
    if not positions:
        return {}
    rows = _AT.rows(connection, space=space, positions=positions)
    return {position: orjson.loads(body) for position, body in rows}


def alike(connection: Connection, space: int, other: int, positions: Collection[int]) -> set[int]:
    """Those of these positions at which two generations have the same payload."""
    ours, theirs = (set(_AT.rows(connection, space=each, positions=positions)) for each in (space, other))
    return {position for position, _ in ours & theirs}


def scan_at(connection: Connection, space: int, positions: Sequence[int]) -> Iterator[tuple[int, Payload]]:
    for start in range(0, len(positions), _PAGE):
        yield from load(connection, space, positions[start : start + _PAGE]).items()


def scan(
    connection: Connection, space: int, after: int = 0, clues: Collection[str] = ()
) -> Iterator[tuple[int, Payload]]:
    """With `clues`, it may skip what has none of them, in any case. They are words, with % for any gap.

    What is not plain ASCII, or has a URL's escapes, may spell a word in other ways, and is never skipped.
    """
    is_sifted = 0 < len(clues) <= _MOST_CLUES
    statement = _sifted(connection.dialect.name, len(clues)) if is_sifted else _AFTER
    patterns = {f"clue{number}": f"%{clue}%" for number, clue in enumerate(clues) if is_sifted}
    while page := statement.rows(connection, space=space, after=after, **patterns):
        yield from ((position, orjson.loads(body)) for position, body in page)
        after = page[-1][0]
        if len(page) < _PAGE:
            return


@cache
def _sifted(dialect: str, clues: int) -> Query:
    body = contents.c.body
    patterns = [sa.bindparam(f"clue{number}", type_=sa.Text()) for number in range(clues)]
    if dialect == "sqlite":
        size, has = sa.func.length(sa.cast(body, sa.LargeBinary)), body.like
    else:  # In a Turkish database, the small letter of I is not i.
        size, has = sa.func.octet_length(body), body.collate("C").ilike
    may_hide_one = (sa.func.length(body) != size, body.contains("%", autoescape=True))
    return Query(_NEXT.where(sa.or_(*may_hide_one, *map(has, patterns))))

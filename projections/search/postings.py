"""The inverted index: FTS5 on SQLite, a GIN-indexed tsvector on PostgreSQL.

Neither analyses or ranks. They only say which positions of a space hold a term. Adding to
either costs far less for many documents than for one, so the newest few, the tail, are scanned instead.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import orjson
import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.projections.search.tables import documents
from mnemolog.storage.sql import SPACE, Query, QueryAt, driver

# A position, and its terms with spaces between.
Entry = tuple[int, str]

# On SQLite a space owns a range of rowids. On PostgreSQL its number prefixes its terms.
_POSITION_BITS = 40
# A tsvector holds at most a megabyte.
_TERMS_A_ROW = 2000

_FIND_ON_SQLITE = """
    SELECT (SELECT group_concat(rowid - :first) FROM search_words
            WHERE search_words MATCH value AND rowid BETWEEN :first AND :last)
    FROM json_each(:matches) ORDER BY key
"""
_FIND_ON_POSTGRES = """
    SELECT (SELECT string_agg(position::text, ',') FROM search_words WHERE words @@ wanted::tsquery)
    FROM unnest(%s::text[]) WITH ORDINALITY AS each (wanted, place) ORDER BY place
"""
_ADD_ON_SQLITE = f"""
    INSERT INTO search_words (rowid, words) SELECT (space << {_POSITION_BITS}) + position, terms
    FROM search_documents WHERE space = ? AND position {{}} ORDER BY position
"""
_ADD_ON_POSTGRES = f"""
    INSERT INTO search_words (space, position, words)
    SELECT space, position, array_to_tsvector(prefixed[start : start + {_TERMS_A_ROW - 1}])
    FROM search_documents,
        string_to_array(ltrim(replace(terms, ' ', ' ' || space || ':')), ' ') AS prefixed,
        generate_series(1, cardinality(prefixed), {_TERMS_A_ROW}) AS start
    WHERE space = %s AND position {{}}
"""
_ENTRIES = sa.select(documents.c.position, documents.c.terms).where(documents.c.space == SPACE)
_TAIL = Query(_ENTRIES.where(documents.c.position > sa.bindparam("after")))
_AT = QueryAt(_ENTRIES, documents.c.position)


def add_tail(connection: Connection, space: int, posted_through: int) -> None:
    on_sqlite = connection.dialect.name == "sqlite"
    statement = _ADD_ON_SQLITE.format("> ?") if on_sqlite else _ADD_ON_POSTGRES.format("> %s")
    driver(connection).execute(statement, (space, posted_through))


def add(connection: Connection, space: int, positions: list[int]) -> None:
    if connection.dialect.name == "sqlite":
        statement = _ADD_ON_SQLITE.format("IN (SELECT value FROM json_each(?))")
        driver(connection).execute(statement, (space, orjson.dumps(positions).decode()))
    else:
        driver(connection).execute(_ADD_ON_POSTGRES.format("= ANY(%s::bigint[])"), (space, positions))


def remove(connection: Connection, space: int, entries: Sequence[Entry]) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(
            "INSERT INTO search_words (search_words, rowid, words) VALUES ('delete', ?, ?)",
            [((space << _POSITION_BITS) + position, terms) for position, terms in entries],
        )
    else:
        connection.exec_driver_sql(
            "DELETE FROM search_words WHERE space = %s AND position = ANY(%s::bigint[])",
            (space, [position for position, _ in entries]),
        )


def clear(connection: Connection, space: int) -> None:
    if connection.dialect.name != "sqlite":
        connection.exec_driver_sql("DELETE FROM search_words WHERE space = %s", (space,))
        return
    # FTS5 drops a row only if told its exact terms, so all goes, and the other spaces are put back.
    connection.exec_driver_sql("INSERT INTO search_words (search_words) VALUES ('delete-all')")
    connection.exec_driver_sql(
        "INSERT INTO search_words (rowid, words) SELECT (space << ?) + position, terms"
        " FROM search_documents JOIN search_state USING (space)"
        " WHERE space != ? AND position <= last_position ORDER BY space, position",
        (_POSITION_BITS, space),
    )


def purge(connection: Connection) -> None:
    """FTS5 keeps deleted terms until its segments are merged."""
    connection.exec_driver_sql("INSERT INTO search_words (search_words) VALUES ('optimize')")


def find(
    connection: Connection, space: int, groups: Sequence[Sequence[str]], posted_through: int
) -> list[set[int]]:
    """For each group of terms, the positions that hold any of them. No term contains a quote."""
    found = _look_up(connection, space, groups) if posted_through else [set() for _ in groups]
    return _add_holders(found, groups, _TAIL.rows(connection, space=space, after=posted_through))


def find_among(
    connection: Connection, space: int, groups: Sequence[Sequence[str]], positions: Collection[int]
) -> list[set[int]]:
    """As `find`, by reading these documents and no index."""
    return _add_holders(
        [set() for _ in groups], groups, _AT.rows(connection, space=space, positions=positions)
    )


def _add_holders(
    found: list[set[int]], groups: Sequence[Sequence[str]], entries: Iterable[Entry]
) -> list[set[int]]:
    wanted = defaultdict(list)
    for group, holders in zip(groups, found, strict=True):
        for term in group:
            wanted[term].append(holders)
    for position, terms in entries:
        for term in filter(wanted.__contains__, terms.split(" ")):
            for holders in wanted[term]:
                holders.add(position)
    return found


def _look_up(connection: Connection, space: int, groups: Sequence[Sequence[str]]) -> list[set[int]]:
    if connection.dialect.name == "sqlite":
        matches = [" OR ".join(f'"{term}"' for term in group) or '""' for group in groups]
        first, last = space << _POSITION_BITS, ((space + 1) << _POSITION_BITS) - 1
        asked = {"first": first, "last": last, "matches": orjson.dumps(matches).decode()}
        rows = driver(connection).execute(_FIND_ON_SQLITE, asked)
    else:
        queries = [" | ".join(f"'{space}:{term}'" for term in group) or None for group in groups]
        rows = driver(connection).execute(_FIND_ON_POSTGRES, (queries,))
    return [set(orjson.loads(f"[{positions or ''}]")) for (positions,) in rows.fetchall()]

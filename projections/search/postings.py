"""The inverted index: FTS5 on SQLite, a GIN-indexed tsvector on PostgreSQL.

Neither analyses or ranks. They only say which positions of a space hold a term.
"""

from collections.abc import Sequence

import orjson
from sqlalchemy import Connection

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
_ADD_ON_POSTGRES = """
    INSERT INTO search_words (space, position, words)
    SELECT %s, position, array_to_tsvector(string_to_array(terms, ' '))
    FROM unnest(%s::bigint[], %s::text[]) AS added (position, terms)
"""


def add(connection: Connection, space: int, entries: Sequence[Entry]) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(
            "INSERT INTO search_words (rowid, words) VALUES (?, ?)", _by_rowid(space, entries)
        )
        return
    positions, rows = [], []
    for position, terms in entries:
        distinct = [f"{space}:{term}" for term in set(terms.split())]
        for start in range(0, len(distinct), _TERMS_A_ROW):
            positions.append(position)
            rows.append(" ".join(distinct[start : start + _TERMS_A_ROW]))
    connection.exec_driver_sql(_ADD_ON_POSTGRES, (space, positions, rows))


def remove(connection: Connection, space: int, entries: Sequence[Entry]) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql(
            "INSERT INTO search_words (search_words, rowid, words) VALUES ('delete', ?, ?)",
            _by_rowid(space, entries),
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
        " FROM search_documents WHERE space != ? ORDER BY space, position",
        (_POSITION_BITS, space),
    )


def purge(connection: Connection) -> None:
    """FTS5 keeps deleted terms until its segments are merged."""
    connection.exec_driver_sql("INSERT INTO search_words (search_words) VALUES ('optimize')")


def find(connection: Connection, space: int, groups: Sequence[Sequence[str]]) -> list[set[int]]:
    """For each group of terms, the positions that hold any of them. No term contains a quote."""
    if connection.dialect.name == "sqlite":
        matches = [" OR ".join(f'"{term}"' for term in group) or '""' for group in groups]
        first, last = space << _POSITION_BITS, ((space + 1) << _POSITION_BITS) - 1
        rows = connection.exec_driver_sql(
            _FIND_ON_SQLITE, {"first": first, "last": last, "matches": orjson.dumps(matches).decode()}
        )
    else:
        queries = [" | ".join(f"'{space}:{term}'" for term in group) or None for group in groups]
        rows = connection.exec_driver_sql(_FIND_ON_POSTGRES, (queries,))
    return [set(orjson.loads(f"[{positions or ''}]")) for (positions,) in rows.all()]


def _by_rowid(space: int, entries: Sequence[Entry]) -> list[Entry]:
    return [((space << _POSITION_BITS) + position, terms) for position, terms in entries]

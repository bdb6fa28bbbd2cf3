"""Clears erased rows from PostgreSQL's files, which keep them until each table is written anew.

Any client or worker may do it. A row in `settings` says whose turn it is, and each step stands alone,
so a pooler may run them in different sessions.
"""

import logging
import time

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import REGCLASS

from mnemolog.events.errors import MnemologError
from mnemolog.storage import settings
from mnemolog.storage.database import Database

_log = logging.getLogger(__name__)

# Every table with plain text, a key or a digest of a name, and an index to rewrite it by.
TABLES = {
    "contents": "contents_pkey",
    "search_documents": "search_documents_pkey",
    "search_words": "search_words_by_position",
    "search_vectors": "search_vectors_pkey",
    "vault_keys": "vault_keys_pkey",
    "vault_names": "vault_names_pkey",
}
_SECRETS = {"spaces": "spaces_pkey"}

_NEXT_TURN = "scrub after"
_TURN_SECONDS = 30.0
# Writers queue behind a waiting rewrite, so it soon gives way to a long read.
_LOCK_WAIT = "250ms"
# Past its first second, a scrub is followed by a rest of nine times as long.
_FREE_SECONDS, _REST = 1.0, 9
_AFTER_FAILURE_SECONDS = 0.25

_AFTER = "((extract(epoch FROM clock_timestamp()) + :seconds) * 1000)::bigint"
_SET_TURN = f"""INSERT INTO settings VALUES ('{_NEXT_TURN}', {_AFTER}::text)
    ON CONFLICT (name) DO UPDATE SET value = excluded.value"""
_TAKE_TURN = f"{_SET_TURN} WHERE settings.value::bigint <= extract(epoch FROM clock_timestamp()) * 1000"
# A freeze moves `relfrozenxid` past a transaction only once every row that it deleted has been removed.
_WITH_DEAD_ROWS = sa.text(
    """SELECT relname FROM pg_class
    WHERE oid = ANY(CAST(:tables AS text[])::regclass[]) AND pg_relation_size(oid) > 0
        AND age(relfrozenxid) >= (SELECT min(age(xmin)) FROM settings WHERE name = ANY(:marks))"""
)


def waiting(database: Database, space: int | None = None) -> set[str]:
    """The marks that erasures have left, in a space or in any."""
    with database.reading() as connection:
        return set(settings.leftovers(connection, space))


def scrub(database: Database) -> None:
    """One attempt, unless another is under way or it is time to rest."""
    if not (marks := waiting(database)) or not _set_turn(database, _TAKE_TURN, _TURN_SECONDS):
        return
    tables = TABLES | (_SECRETS if any(map(settings.is_about_secrets, marks)) else {})
    locked, is_done = 0.0, False
    try:
        if _remove_dead_rows(database, list(tables), list(marks)):
            for table, index in tables.items():
                locked += _rewrite(database, table, index)
            with database.writing() as connection:
                settings.remove(connection, marks)
            is_done = True
    except MnemologError as error:  # The erasure stands, and its mark brings us back.
        _log.warning("erased rows stay in PostgreSQL's files for now: %s", error)
    rest = _REST * max(0.0, locked - _FREE_SECONDS) if is_done else _REST * locked + _AFTER_FAILURE_SECONDS
    _set_turn(database, _SET_TURN, rest)


def _set_turn(database: Database, statement: str, seconds: float) -> bool:
    with database.writing() as connection:
        return connection.execute(sa.text(statement), {"seconds": seconds}).rowcount > 0


def _remove_dead_rows(database: Database, tables: list[str], marks: list[str]) -> bool:
    """A rewrite would copy those that any older transaction might see, even one in another database."""
    asked = {"tables": tables, "marks": marks}
    with database.connect() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT")
        if stale := connection.scalars(_WITH_DEAD_ROWS, asked).all():
            connection.exec_driver_sql(f"VACUUM (FREEZE, INDEX_CLEANUP off, TRUNCATE off) {', '.join(stale)}")
        return not connection.scalars(_WITH_DEAD_ROWS, asked).all()


def _rewrite(database: Database, table: str, index: str) -> float:
    """Returns how long the table was locked. Unlike VACUUM FULL, CLUSTER can have a timeout of its own."""
    with database.writing() as connection:
        if not connection.scalar(sa.select(sa.func.pg_relation_size(sa.cast(table, REGCLASS)))):
            return 0.0
        started = time.monotonic()
        connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{_LOCK_WAIT}'")
        connection.exec_driver_sql(f"CLUSTER {table} USING {index}")
        connection.execute(sa.text(_SET_TURN), {"seconds": _TURN_SECONDS})
    return time.monotonic() - started

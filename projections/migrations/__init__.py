"""Brings a database's schema up to this release's, with Alembic."""

from pathlib import Path
from threading import Lock

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.errors import Corrupt
from mnemolog.storage.database import LONG_PAUSE_SECONDS, Database, damaged

# Lets an open skip importing Alembic when there is nothing to do. A test keeps it true.
HEAD = "0004"
VERSION_TABLE = "mnemolog_version"

_ADVISORY_LOCK = 0x6D6E656D
# Alembic keeps its context in module globals.
_one_at_a_time = Lock()


def upgrade(database: Database, *, may_create: bool = True) -> None:
    """Safe to call from many processes at once. A failed upgrade changes nothing."""
    with database.reading() as connection:
        if (revision := _revision(connection)) == HEAD:
            return
    if revision is None and not may_create:
        raise damaged("it has none of a ledger's tables")

    with database.writing(longest_pause=LONG_PAUSE_SECONDS) as connection, _one_at_a_time:
        from alembic import command
        from alembic.config import Config
        from alembic.script import ScriptDirectory

        from mnemolog.projections import search

        config = Config()
        config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
        if not database.is_sqlite:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        if (revision := _revision(connection)) is not None and revision not in known:
            raise Corrupt(f"a newer release wrote this ledger (schema {revision}): upgrade Mnemolog")
        config.attributes["connection"] = connection
        command.upgrade(config, HEAD)
        if revision not in (None, HEAD):  # A release that analyses text differently comes with a revision.
            search.reindex(connection)


def _revision(connection: Connection) -> str | None:
    if not connection.dialect.has_table(connection, VERSION_TABLE):
        return None
    return connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()

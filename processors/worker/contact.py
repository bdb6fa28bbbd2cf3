"""Whether the database answers. A process that is cut off from it must leave its partitions to others."""

import asyncio
import logging
from contextlib import suppress

from mnemolog.events.errors import Unavailable
from mnemolog.storage.database import Database

logger = logging.getLogger("mnemolog.worker")

_BEAT_SECONDS = 0.5
# Beats are counted, and not seconds, so that a process which was paused does not blame the database.
_MOST_MISSED = 12


async def until_lost(database: Database) -> None:
    asking, missed = None, 0
    while missed < _MOST_MISSED:
        asking = asking or asyncio.ensure_future(asyncio.to_thread(answers, database))
        await asyncio.sleep(_BEAT_SECONDS)
        missed = 0 if asking.done() and asking.result() else missed + 1
        asking = None if asking.done() else asking
    logger.warning("leaving the group until the database answers again")


async def until_back(database: Database) -> None:
    while not await asyncio.to_thread(answers, database):
        await asyncio.sleep(_BEAT_SECONDS)


def answers(database: Database) -> bool:
    with suppress(Unavailable), database.connect() as connection:
        database.now(connection)
        return True
    return False

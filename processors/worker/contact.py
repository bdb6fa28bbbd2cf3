"""Whether the database answers. A process that is cut off from it must leave its partitions to others."""

import asyncio
import logging

from mnemolog.events.errors import Unavailable
from mnemolog.storage.database import Database

logger = logging.getLogger("mnemolog.worker")

_BEAT_SECONDS = 0.5
# Beats are counted, and not seconds, so that a process which was paused does not blame the database.
_MOST_MISSED = 12
# An error in connecting has no code.
_IS_STARTING = "FATAL:  the database system is"


async def until_lost(database: Database) -> None:
    asking, missed = None, 0
    while missed < _MOST_MISSED:
        asking = asking or asyncio.ensure_future(asyncio.to_thread(_is_in_reach, database))
        await asyncio.sleep(_BEAT_SECONDS)
        missed = 0 if asking.done() and asking.result() else missed + 1
        asking = None if asking.done() else asking
    logger.warning("leaving the group until the database answers again")


async def until_back(database: Database) -> None:
    while not await asyncio.to_thread(answers, database):
        await asyncio.sleep(_BEAT_SECONDS)


def answers(database: Database) -> bool:
    return _failure(database) is None


def _is_in_reach(database: Database) -> bool:
    """A server that is starting turns every worker away, so leaving would only cost a rebalance."""
    failure = _failure(database)
    return failure is None or _IS_STARTING in failure


def _failure(database: Database) -> str | None:
    try:
        with database.connect() as connection:
            database.now(connection)
    except Unavailable as error:
        return str(error)
    return None

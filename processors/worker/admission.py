"""Keeps readers and writers from a database that may have gone back in time, until it has caught up.

A restored database holds text and keys that were erased later, and looks like any other. But a restore of its
files restarts the server, and a restore of a dump makes new files. So each such incarnation is trusted only
once it has folded all that the topic held when it was first seen.
"""

import threading
from contextlib import nullcontext

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.errors import Corrupt, Unavailable
from mnemolog.events.ids import new_token
from mnemolog.processors.worker import pairing
from mnemolog.projections import checkpoints
from mnemolog.storage import settings
from mnemolog.storage.database import Database
from mnemolog.storage.kafka.client import KafkaClient
from mnemolog.storage.postgres import between_transactions
from mnemolog.storage.sql import Query

_TURN_SECONDS = 1.0
_TRUSTED = "trusted incarnation"
_STANDING = Query(
    sa.text(
        f"""SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint,
        extract(epoch FROM pg_postmaster_start_time()) || ' ' || pg_relation_filepath('settings'),
        (SELECT value FROM settings WHERE name = '{_TRUSTED}'),
        (SELECT value FROM settings WHERE name = '{settings.STOP}'),
        txid_current_if_assigned() IS NOT NULL"""
    )
)
_CLOSED = (
    "the database has been restarted or restored, and serves nothing until it has caught up with the log"
)


class Admission:
    def __init__(self, database: Database, log: KafkaClient) -> None:
        self._database = database
        self._log = log
        self._turn = threading.Lock()
        self._goal: dict[int, int] = {}
        self._goal_for: tuple[str, str | None] | None = None

    def trust_if_new(self) -> None:
        with checkpoints.at_once(self._database) as connection:
            _, incarnation, trusted, *_ = _STANDING.rows(connection)[0]
            if trusted is None:
                settings.put_once(connection, _TRUSTED, incarnation)

    def admit(self, connection: Connection, *, to_write: bool = False, may_restart: bool = False) -> int:
        """The database's clock, if what this transaction sees may be used.

        One that `may_restart`, and has written nothing, is not kept open while Kafka is asked.
        """
        now, incarnation, trusted, stop, has_written = _STANDING.rows(connection)[0]
        if incarnation != trusted:
            restarts = may_restart and not has_written and self._goal_for != (incarnation, trusted)
            if not self._has_caught_up(connection, incarnation, trusted, restarts=restarts):
                advice = (
                    f"the workers have stopped: {stop}" if stop else "check that `mnemolog worker` is running"
                )
                raise Unavailable(f"{_CLOSED}; {advice}")
            if restarts:
                return self.admit(connection, to_write=to_write)
        if to_write:
            refuse_write_after(stop)
        return int(now)

    def trust_if_caught_up(self) -> bool:
        """For whoever folds. It spares each reader asking Kafka, which may by then be down."""
        with checkpoints.at_once(self._database) as connection:
            _, incarnation, trusted, *_ = _STANDING.rows(connection)[0]
            if incarnation != trusted:
                if not self._has_caught_up(connection, incarnation, trusted):
                    return False
                settings.put(connection, _TRUSTED, incarnation)
        return True

    def _has_caught_up(
        self, connection: Connection, incarnation: str, trusted: str | None, *, restarts: bool = False
    ) -> bool:
        # As of the caller's snapshot, of which it may have read something already.
        folded = checkpoints.read_all(connection)
        with between_transactions(connection) if restarts else nullcontext():
            goal = self._find_goal(connection, incarnation, trusted)
        return all(folded.get(partition, 0) >= end for partition, end in goal.items())

    def _find_goal(self, connection: Connection, incarnation: str, trusted: str | None) -> dict[int, int]:
        # One thread asks Kafka. The rest each hold a connection meanwhile, so they do not wait long.
        if not self._turn.acquire(timeout=_TURN_SECONDS):
            raise Unavailable(f"{_CLOSED}; Kafka is being asked where that ends")
        try:
            if self._goal_for != (incarnation, trusted):
                self._goal, self._goal_for = self._ends_of_log(connection), (incarnation, trusted)
            return self._goal
        finally:
            self._turn.release()

    def _ends_of_log(self, connection: Connection) -> dict[int, int]:
        try:
            found = pairing.survey(connection, self._log, self._log.count_partitions())
        except Unavailable as error:
            raise Unavailable(f"{_CLOSED}; {error}") from None
        found.require_whole_log()
        return {partition: held.stop for partition, held in found.held.items()}


def refuse_write_after(stop: str | None) -> None:
    if stop:
        raise Unavailable(f"nothing was written, because the workers have stopped taking writes: {stop}")


def record_stop(database: Database, fault: Corrupt) -> None:
    """So that `status` and writers can say why nothing is folded."""
    with checkpoints.at_once(database) as connection:
        if isinstance(fault, pairing.DatabaseBehind):
            settings.put(connection, _TRUSTED, new_token())
        settings.put(connection, settings.STOP, str(fault))


def clear_stop(database: Database, *, unless: str | None = None) -> None:
    """`unless` is a reason to go on folding what has been written, but to take nothing more."""
    with checkpoints.at_once(database) as connection:
        stop = settings.get(connection, settings.STOP)
        if unless and stop != unless:
            settings.put(connection, settings.STOP, unless)
        elif stop and not unless:
            settings.remove_if(connection, settings.STOP, stop)

"""Decisions, what each of their reads showed, and the feedback given on it."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.types import ContextRead
from mnemolog.processors.state.cache import RowCache
from mnemolog.projections.rows import DecisionRow
from mnemolog.projections.tables import decisions, reads, sightings, votes
from mnemolog.storage.deflating import WORTH_IT_ABOVE_BYTES, deflated
from mnemolog.storage.sql import SPACE, Query, RowWriter, among

_READS = RowWriter(reads)
_SIGHTINGS = RowWriter(sightings)
_VOTES = RowWriter(votes)
_SAW = Query(
    sa.select(sightings.c.decision).where(among(sightings.c.memory, "memories"), sightings.c.space == SPACE)
)
_SHOWN = Query(
    sa.select(sightings.c.memory, sightings.c.served).where(
        sightings.c.decision == sa.bindparam("decision"), sightings.c.space == SPACE
    )
)
_SERVED = Query(
    sa.select(sightings.c.memory).where(
        sightings.c.decision == sa.bindparam("decision"),
        sightings.c.space == SPACE,
        sightings.c.served,
        sightings.c.position < sa.bindparam("position"),
    )
)
_VOTE = sa.select(votes.c.helpful).where(*(c == sa.bindparam(c.name) for c in votes.primary_key.columns))


class DecisionStore(RowCache[DecisionRow]):
    def __init__(self, connection: Connection, space: int) -> None:
        super().__init__(connection, space, decisions)
        self._new_reads: list[tuple[Any, ...]] = []
        self._new_sightings: list[tuple[Any, ...]] = []

    def add_read(self, decision: DecisionRow, position: int, read: ContextRead, shown: list[str]) -> None:
        self.save(decision)
        record = read.model_dump_json(exclude_none=True)
        deflates = len(record) > WORTH_IT_ABOVE_BYTES and self._connection.dialect.name == "sqlite"
        self._new_reads.append(
            (decision.id, self._space, position, deflated(record.encode()) if deflates else record)
        )
        served = set(read.served)
        self._new_sightings += [
            (memory, self._space, position, decision.id, read.snapshot, memory in served) for memory in shown
        ]

    def older_than(self, cutoff: int) -> list[DecisionRow]:
        self.flush()
        old = (decisions.c.space == SPACE, ~decisions.c.erased, decisions.c.at < cutoff)
        return self.select(sa.select(decisions.table).where(*old))

    def that_saw(self, memories: list[str]) -> set[str]:
        self.flush()
        return set(_SAW.column(self._connection, space=self._space, memories=memories))

    def shown_to(self, decision: str) -> dict[str, bool]:
        """Each memory that a decision was shown, and whether it was served as holding."""
        self.flush()
        shown: dict[str, bool] = {}
        for memory, served in _SHOWN.rows(self._connection, space=self._space, decision=decision):
            shown[memory] = bool(served) or shown.get(memory, False)
        return shown

    def served_before(self, decision: str, position: int) -> list[str]:
        self.flush()
        return _SERVED.column(self._connection, space=self._space, decision=decision, position=position)

    def vote_of(self, memory: str, decision: str, actor: str) -> bool | None:
        key = {"memory": memory, "space": self._space, "decision": decision, "actor": actor}
        helpful: bool | None = self._connection.execute(_VOTE, key).scalar()
        return helpful

    def set_vote(self, memory: str, decision: str, actor: str, helpful: bool) -> None:
        self.writes += 1
        _VOTES.upsert(self._connection, [(memory, self._space, decision, actor, helpful)])

    def flush(self) -> None:
        super().flush()
        _READS.insert(self._connection, self._new_reads)
        _SIGHTINGS.insert(self._connection, self._new_sightings)
        self._new_reads.clear()
        self._new_sightings.clear()

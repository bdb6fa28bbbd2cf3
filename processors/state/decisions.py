"""Decisions, what each of their reads showed, and the feedback given on it."""

from collections.abc import Collection, Mapping
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.types import ContextRead
from mnemolog.processors.state.cache import RowCache
from mnemolog.processors.state.memories import MemoryStore
from mnemolog.projections.queries import sighted
from mnemolog.projections.rows import Access, DecisionRow
from mnemolog.projections.tables import decisions, reads, sightings, votes
from mnemolog.storage.deflating import WORTH_IT_ABOVE_BYTES, deflated
from mnemolog.storage.sql import SPACE, Query, RowWriter, among

_READS = RowWriter(reads)
_SIGHTINGS = RowWriter(sightings)
_VOTES = RowWriter(votes)
_SAW = Query(sa.select(sighted.DECISION_ID).select_from(sightings).where(sighted.of_memories("memories")))
_IN_DECISION = sa.select(sighted.MEMORY_ID, sightings.c.served).where(sighted.by_decisions("decisions"))
_SHOWN = Query(_IN_DECISION)
_SERVED = Query(_IN_DECISION.where(sightings.c.served, sightings.c.position + 0 < sa.bindparam("position")))
_READS_AFTER_THE_FIRST = sa.select(reads.c.decision, reads.c.record).where(
    among(reads.c.decision, "decisions"),
    reads.c.space == SPACE,
    reads.c.position
    > sa.select(decisions.c.position)
    .where(decisions.c.id == reads.c.decision, decisions.c.space == SPACE)
    .scalar_subquery(),
)
_VOTE = sa.select(votes.c.helpful).where(*(c == sa.bindparam(c.name) for c in votes.primary_key.columns))


class DecisionStore(RowCache[DecisionRow]):
    def __init__(self, connection: Connection, space: int, memories: MemoryStore) -> None:
        super().__init__(connection, space, decisions)
        self._memories = memories
        self._new_reads: list[tuple[Any, ...]] = []
        self._new_sightings: list[tuple[Any, ...]] = []

    def add_read(
        self, decision: DecisionRow, position: int, read: ContextRead, shown: Mapping[str, Access]
    ) -> None:
        self.save(decision)
        record = read.model_dump_json(exclude_none=True)
        deflates = len(record) > WORTH_IT_ABOVE_BYTES and self._connection.dialect.name == "sqlite"
        self._new_reads.append(
            (decision.id, self._space, position, deflated(record.encode()) if deflates else record)
        )
        served = set(read.served)
        self._new_sightings += [
            (memory.position, self._space, position, decision.position, read.snapshot, id in served)
            for id, memory in shown.items()
        ]

    def older_than(self, cutoff: int) -> list[DecisionRow]:
        self.flush()
        old = (decisions.c.space == SPACE, ~decisions.c.erased, decisions.c.at < cutoff)
        return self.select(sa.select(decisions.table).where(*old))

    def that_saw(self, memories: list[str]) -> set[str]:
        self.flush()
        return set(_SAW.column(self._connection, space=self._space, memories=memories))

    def later_sessions(self, ids: Collection[str]) -> set[tuple[str, str]]:
        """Each of these decisions, with the session of each read that was added to it."""
        if not ids:
            return set()
        self.flush()
        found = self._connection.execute(_READS_AFTER_THE_FIRST, {"space": self._space, "decisions": ids})
        return {(id, session) for id, record in found if (session := orjson.loads(record).get("session"))}

    def shown_to(self, decision: str) -> dict[str, bool]:
        """Each memory that a decision was shown, and whether it was served as holding."""
        self.flush()
        shown: dict[str, bool] = {}
        for memory, served in _SHOWN.rows(self._connection, space=self._space, decisions=[decision]):
            shown[memory] = bool(served) or shown.get(memory, False)
        return shown

    def served_before(self, decision: str, position: int) -> list[str]:
        self.flush()
        return _SERVED.column(self._connection, space=self._space, decisions=[decision], position=position)

    def vote_of(self, memory: str, decision: str, actor: str) -> bool | None:
        key = {"memory": memory, "space": self._space, "decision": decision, "actor": actor}
        helpful: bool | None = self._connection.execute(_VOTE, key).scalar()
        return helpful

    def set_vote(self, memory: str, decision: str, actor: str, helpful: bool) -> None:
        self.writes += 1
        _VOTES.upsert(self._connection, [(memory, self._space, decision, actor, helpful)])

    def flush(self) -> None:
        if self._new_sightings:  # They are read through their memories' rows.
            self._memories.flush()
        super().flush()
        _READS.insert(self._connection, self._new_reads)
        _SIGHTINGS.insert(self._connection, self._new_sightings)
        self._new_reads.clear()
        self._new_sightings.clear()

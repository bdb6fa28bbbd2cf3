"""A space as the rules see it, for the length of one transaction."""

from operator import attrgetter

import sqlalchemy as sa
from sqlalchemy import Connection

from mnemolog.events.ids import OWNER
from mnemolog.events.types import FORMAT_VERSION, Event
from mnemolog.processors.state.cache import Registry, RowCache
from mnemolog.processors.state.decisions import DecisionStore
from mnemolog.processors.state.memories import MemoryStore
from mnemolog.processors.state.names import NameStore
from mnemolog.processors.state.outcomes import OutcomeStore
from mnemolog.processors.state.proposals import ProposalStore
from mnemolog.projections import tables
from mnemolog.projections.rows import ROOT, ActorRow, HeadRow, MemoryRow
from mnemolog.storage.sql import SPACE, Query

_HEAD = Query(sa.select(tables.heads.table).where(tables.heads.c.space == SPACE))
_writes_of = attrgetter("writes")


def load_head(connection: Connection, space: int) -> HeadRow:
    stored = _HEAD.rows(connection, space=space)
    return tables.heads.load(stored[0]) if stored else HeadRow()


def tokenless_owner() -> ActorRow:
    return ActorRow(OWNER, role="owner", read=(ROOT,), write=(ROOT,))


class State:
    """Rows are fetched on demand and written by `flush`, in one statement a table.

    What a rule sees never depends on how events were batched or on what was fetched ahead.
    A reader uses a `read_only` state, where timers that are due apply but are never written.
    """

    def __init__(self, connection: Connection, space: int, *, read_only: bool = False) -> None:
        self._connection = connection
        self._head_key = space
        self.head = load_head(connection, space)
        self.generation = generation = self.head.generation(space)
        # The event being folded, and the moment at which its changes take effect.
        self.position = self.head.position
        self.now = self.head.time
        # That event's format, whose rules apply; whether it has a payload; and whether a rule has kept it.
        self.format = FORMAT_VERSION
        self.is_sealed = True
        self.keeps_key = False
        # Memories whose derivatives are known to be in doubt, so that a sweep walks each once.
        self.doubted_below: set[str] = set()
        # They have ended during this event, and what they were found to outdate has yet to be looked at.
        self.ended_outdaters: list[MemoryRow] = []

        self.memories = MemoryStore(connection, generation, self.head.next_deadline)
        self.names = NameStore(connection, generation)
        self.outcomes = OutcomeStore(connection, generation)
        self.decisions = DecisionStore(connection, generation, self.memories)
        self.actors = RowCache(connection, generation, tables.actors)
        self.proposals = ProposalStore(connection, generation)
        self.erasures = RowCache(connection, generation, tables.erasures)
        self.findings = RowCache(connection, generation, tables.findings)
        self.aliases = RowCache(connection, generation, tables.aliases)
        self.policies = Registry(connection, generation, tables.policies)
        self.cases = Registry(connection, generation, tables.cases)
        self.holds = Registry(connection, generation, tables.holds)
        self.retention = Registry(connection, generation, tables.retention)
        self.consumers = Registry(connection, generation, tables.consumers)
        self._stores = (
            self.memories,
            self.names,
            self.outcomes,
            self.decisions,
            self.actors,
            self.proposals,
            self.erasures,
            self.findings,
            self.aliases,
            self.policies,
            self.cases,
            self.holds,
            self.retention,
            self.consumers,
        )
        if read_only:
            for store in self._stores:
                store.read_only = True

    def actor(self, id: str) -> ActorRow | None:
        actor = self.actors.get(id)
        return tokenless_owner() if actor is None and id == OWNER else actor

    def hold(self, holder: str, event: Event, tokens: list[str] | None = None) -> None:
        """Keep the event's payload, and its tokens or just those given, until `holder` is released."""
        self.keeps_key = True
        payload = event.id if self.is_sealed or self.format == 1 else None
        self.names.hold(holder, self.position, payload, set(event.tokens() if tokens is None else tokens))

    def hold_note(self, holder: str, event: Event) -> None:
        """Keep the event's payload, but none of the names that it only used to find its target."""
        self.hold(holder, event, [event.content] if event.content else [])

    def hold_instead(self, holder: str, event: Event) -> None:
        """Hold this event in place of the holder's earlier ones, whose names can then be forgotten."""
        self.hold(holder, event)
        self.names.release([holder], before=self.position)

    @property
    def writes(self) -> int:
        return sum(map(_writes_of, self._stores))

    def flush(self) -> None:
        for store in self._stores:
            store.flush()
        if self.memories.deadlines_moved:
            self.head.next_deadline = self.memories.next_deadline()
        tables.heads.writer.upsert(self._connection, [tables.heads.dump(self._head_key, self.head)])

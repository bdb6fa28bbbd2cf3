"""The stream processors: they read each memory that arrives, and append what the judges conclude.

They keep only a position. A finding that is made twice changes nothing the second time, so one that is
killed, or races another, loses and doubles none. One that another has overtaken appends nothing more for what
that has judged. No transaction is open while a judge reads.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple, Protocol

from sqlalchemy import ColumnElement, Connection

from mnemolog.events.chain import ECHO, Outcome
from mnemolog.events.ids import EVENT, new_id
from mnemolog.events.sealing import StoredEvent, seal
from mnemolog.events.times import from_micros
from mnemolog.events.types import FoundOutdated, FoundSources
from mnemolog.processors.inference import cases
from mnemolog.processors.inference.cases import Case
from mnemolog.processors.inference.judging import ChangeJudge, SourceJudge, Verdict
from mnemolog.processors.rules import findings
from mnemolog.processors.state import State
from mnemolog.projections.queries import conversations, judging
from mnemolog.projections.queries.judging import Arrival, Cursor
from mnemolog.projections.search import retrieval
from mnemolog.projections.search.embedders import Embedder
from mnemolog.projections.search.looking_back import CommonWords, LookingBack
from mnemolog.projections.search.semantic import SemanticIndex
from mnemolog.projections.view import Reach, View
from mnemolog.storage import forks
from mnemolog.storage.database import Database
from mnemolog.storage.spaces import Space

# The position is stored after about this many.
_BATCH = 50

_log = logging.getLogger(__name__)

# Gives the events to append, if any, as the ledger stands just before they are.
Choice = Callable[[Connection], Sequence[StoredEvent]]


class Store(Protocol):
    database: Database

    def now(self, connection: Connection) -> int: ...

    def semantic(self, space: Space) -> SemanticIndex: ...

    def append_sealed(self, space: Space, choose: Choice) -> list[Outcome]: ...


@dataclass
class Judges:
    """Each is loaded when it is first needed."""

    embedder: Embedder | None
    # By space, the position of the latest erasure that they have heard of.
    erased: dict[int, int] = field(default_factory=dict)

    def forget(self) -> None:
        """The judge of changes keeps the notes that it has lately read."""
        vars(self).pop("changes", None)

    @cached_property
    def changes(self) -> ChangeJudge:
        from mnemolog.processors.inference.changes import change_judge
        from mnemolog.processors.inference.endpoint import with_endpoint

        return with_endpoint(change_judge(self.embedder))

    @cached_property
    def sources(self) -> SourceJudge:
        from mnemolog.processors.inference.sources import source_judge

        return source_judge(self.embedder)


class Found(NamedTuple):
    """`verdict.id` outdates `memory`, or is one of its sources."""

    memory: str
    verdict: Verdict
    is_source: bool = False


class Processor:
    def __init__(self, store: Store, space: Space, judges: Judges) -> None:
        self._store, self._space, self._judges = store, space, judges

    def standing(self) -> tuple[Cursor, int]:
        """How far it has got, and where the log ends."""
        with self._reading() as (connection, state):
            return judging.cursor(connection, self._space.number, state.head), state.head.position

    def forget_erased(self) -> None:
        with self._reading() as (connection, state):
            latest = conversations.last_erasure(connection, state.generation)
        if self._judges.erased.get(self._space.number, 0) != latest:
            self._judges.erased[self._space.number] = latest
            self._judges.forget()

    def rewind(self) -> None:
        """Start again from the first memory, even if an older release stored it."""
        with self._store.database.writing() as connection:
            judging.rewind(connection, self._space.number)

    def catch_up(self) -> Iterator[list[Found]]:
        """Judge all that has arrived, and yield what was recorded of each. It can be left at any point."""
        _, end = self.standing()
        self.forget_erased()
        while (cursor := self.standing()[0]).position < end:
            batch = self._arrivals(cursor.position, end)
            for arrival, found in zip(batch, self._judge_each(batch, cursor.floor, again=False), strict=True):
                yield self._record(arrival, found)
            reached = batch[-1].position if len(batch) >= _BATCH else end
            with self._store.database.writing() as connection:
                judging.advance(connection, self._space.number, cursor.position, reached)

    def preview(self, cursor: Cursor, end: int) -> Iterator[list[Found]]:
        """What `catch_up` would find from a cursor. It writes nothing."""
        after = cursor.position
        while batch := self._arrivals(after, end):
            yield from self._judge_each(batch, cursor.floor, again=True)
            after = batch[-1].position

    @contextmanager
    def _reading(self) -> Iterator[tuple[Connection, State]]:
        with self._store.database.reading() as connection:
            self._store.now(connection)  # Refuses a database that may still hold what has been erased.
            yield connection, State(connection, self._space.number, read_only=True)

    def _arrivals(self, after: int, until: int) -> list[Arrival]:
        with self._reading() as (connection, state):
            return judging.arrivals(connection, state.generation, after, until, _BATCH)

    def _search(
        self,
        back: LookingBack,
        connection: Connection,
        state: State,
        view: View,
        reach: Reach,
        text: str,
        allowed: ColumnElement[bool],
        limit: int,
    ) -> list[int]:
        hits = retrieval.find(
            connection,
            view,
            reach,
            text,
            from_micros(state.head.time).date(),
            allowed,
            limit,
            self._store.semantic(self._space),
            back,
        )
        return [hit.candidate.position for hit in hits]

    def _judge_each(self, batch: Sequence[Arrival], floor: int, *, again: bool) -> Iterator[list[Found]]:
        """Unless it is to judge `again`, it passes over those that another processor has judged meanwhile."""
        common: CommonWords = {}
        for arrival in batch:
            search = partial(self._search, LookingBack(arrival.position, common))
            yield self._judge(arrival, floor, search, again)

    def _is_judged(self, connection: Connection, state: State, arrival: Arrival) -> bool:
        return judging.cursor(connection, self._space.number, state.head).position >= arrival.position

    def _judge(self, arrival: Arrival, floor: int, search: cases.Search, again: bool) -> list[Found]:
        with self._reading() as (connection, state):
            if not again and self._is_judged(connection, state, arrival):
                return []
            case = cases.gather(connection, state, arrival, floor, search)
        if case is None or not (case.questions or case.served):
            return []
        with forks.postponed():  # A child could never finish loading a model.
            changes, sources = self._judges.changes, self._judges.sources
            try:
                outdated = list(_outdated(changes, case))
                return [*outdated, *_sources(sources, case, outdated)]
            except Exception as error:
                # One text that trips a judge must not keep all later ones from being judged.
                _log.warning("%s was not judged: a judge raised %s", case.note.id, type(error).__name__)
                return []

    def _record(self, arrival: Arrival, found: list[Found]) -> list[Found]:
        """Returns those that the rules took up."""
        if not found:
            return []
        groups = [[each] for each in found if not each.is_source]
        groups += filter(None, [[each for each in found if each.is_source]])

        def still_wanted(connection: Connection) -> list[StoredEvent]:
            now, state = self._store.now(connection), State(connection, self._space.number, read_only=True)
            is_overtaken = self._is_judged(connection, state, arrival)
            groups[:] = [] if is_overtaken else [group for group in groups if _is_news(state, group)]
            return [_event(group, now) for group in groups]

        outcomes = self._store.append_sealed(self._space, still_wanted)
        return [
            each
            for group, outcome in zip(groups, outcomes, strict=True)
            for each in group
            if outcome.code != ECHO and (not each.is_source or each.verdict.id in outcome.ids)
        ]


def _outdated(judge: ChangeJudge, case: Case) -> Iterator[Found]:
    for question in case.questions:
        for verdict in judge.outdated(question.new, question.earlier):
            if verdict.id in question.open:
                yield Found(
                    verdict.id, Verdict(question.new.id, verdict.confidence, verdict.judge, verdict.is_sure)
                )


def _sources(judge: SourceJudge, case: Case, outdated: Sequence[Found]) -> list[Found]:
    """A memory does not rest on a value that it replaces, nor on one whose replacement it also draws on."""
    replaced = {each.memory for each in outdated}
    served = [note for note in case.served if note.id not in replaced]
    verdicts = judge.sources(case.note, served) if served else []
    drawn_on = {verdict.id for verdict in verdicts}
    return [
        Found(case.note.id, verdict, is_source=True)
        for verdict in verdicts
        if drawn_on.isdisjoint(case.outdated_by[verdict.id])
    ]


def _is_news(state: State, group: Sequence[Found]) -> bool:
    """The rules would take anything else as an echo, which stays in the log for ever."""
    first = group[0]
    memory, other = state.memories.get(first.memory), state.memories.get(first.verdict.id)
    if not (memory and other):
        return False
    if first.is_source:
        possible = {source.id for source in findings.possible_sources(state, memory)}
        return any(each.verdict.id in possible for each in group)
    return findings.may_outdate(state, memory, other) and bool(
        findings.effect_of(state, memory, other, is_sure=first.verdict.is_sure)
    )


def _event(group: Sequence[Found], now: int) -> StoredEvent:
    first = group[0]
    guesses = [
        {"memory": verdict.id, "judge": verdict.judge, "confidence": round(1000 * verdict.confidence)}
        for _, verdict, _ in group
    ]
    fields: dict[str, object]
    if first.is_source:
        fields = {"type": FoundSources.tag, "sources": guesses}
    else:
        fields = {"type": FoundOutdated.tag, "by": guesses[0], "is_sure": first.verdict.is_sure}
    return seal({"id": new_id(EVENT), "at": now, "target": first.memory, **fields}, None)

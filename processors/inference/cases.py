"""Gathers what the judges need to know about one memory that has arrived. It calls no judge."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection

from mnemolog.processors.inference.judging import Note
from mnemolog.processors.rules import authority, findings, outdating
from mnemolog.processors.state import State
from mnemolog.projections import contents
from mnemolog.projections.queries import judging
from mnemolog.projections.queries.judging import Arrival
from mnemolog.projections.rows import ActorRow, MemoryRow
from mnemolog.projections.view import Reach, View

# The positions of the best matches for a text, among the memories in reach that a condition admits.
Search = Callable[[Connection, State, View, Reach, str, ColumnElement[bool], int], list[int]]

# A scope with more memories than this is searched, and only its newest are read whatever they say.
_WHOLE_SCOPE, _NEWEST, _NEAREST = 60, 25, 35
_LONGEST_QUERY = 1000


@dataclass(frozen=True, slots=True)
class Question:
    """Which of the earlier notes does `new` outdate? Only an answer about one of `open` counts."""

    new: Note
    earlier: Sequence[Note]
    open: frozenset[str]


@dataclass(frozen=True, slots=True)
class Case:
    note: Note
    questions: Sequence[Question]
    served: Sequence[Note]
    # By id, what has been found to outdate each of those that were served.
    outdated_by: dict[str, tuple[str, ...]]


def gather(connection: Connection, state: State, arrival: Arrival, floor: int, search: Search) -> Case | None:
    [memory] = state.memories.at_positions([arrival.memory])
    if memory.position <= floor or authority.judging_in(state, memory.scope) == "off":
        return None
    if (note := _notes(connection, state, [memory]).get(memory)) is None:
        return None
    served = findings.possible_sources(state, memory)
    others = []
    if memory.phase == "live":
        others = _neighbours(connection, state, memory, note.text, (floor, arrival.position), search)
    notes = _notes(connection, state, [*others, *served]) | {memory: note}
    by_date = sorted(
        (each for each in (*others, memory) if each in notes), key=lambda m: (m.observed, m.position)
    )

    def questions_for(new: MemoryRow, asked: Sequence[MemoryRow]) -> Iterator[Question]:
        """What a memory's readers cannot see must not sway the verdict on it."""
        earlier = [old for old in by_date if findings.may_outdate(state, old, new)]
        unanswered = [
            old for old in earlier if old in asked and findings.effect_of(state, old, new, is_sure=True)
        ]
        for guards in dict.fromkeys(old.guards for old in unanswered):
            shown = [notes[old] for old in earlier if set(old.guards) <= set(guards)]
            yield Question(notes[new], shown, frozenset(old.id for old in unanswered if old.guards == guards))

    # It may have arrived after the very memory that outdates it.
    later = [new for new in by_date if findings.may_outdate(state, memory, new)]
    outdating.load_findings(state, [*((old, memory) for old in by_date), *((memory, new) for new in later)])
    questions = [
        *questions_for(memory, by_date),
        *(each for new in later for each in questions_for(new, [memory])),
    ]
    return Case(
        note,
        questions,
        [notes[source] for source in served if source in notes],
        {source.id: source.outdated_by for source in served},
    )


def _neighbours(
    connection: Connection, state: State, memory: MemoryRow, text: str, span: tuple[int, int], search: Search
) -> list[MemoryRow]:
    """Those that hold in its scope and arrived before it. One that arrives later gets a case of its own."""
    after, until = span
    found = state.memories.select(
        judging.NEWEST_IN_SCOPE, scope=memory.scope, after=after, until=until, limit=_WHOLE_SCOPE + 1
    )
    if len(found) > _WHOLE_SCOPE:
        # No other scope sways the search, or adds to its cost.
        as_its_readers = View(
            state.generation, ActorRow("", role="agent", read=(memory.scope, *memory.guards))
        )
        allowed = judging.holding_in(state.generation, memory.scope, after, until)
        nearest = state.memories.at_positions(
            search(
                connection,
                state,
                as_its_readers,
                Reach(exactly=(memory.scope,)),
                text[:_LONGEST_QUERY],
                allowed,
                _NEAREST,
            )
        )
        # In a scope that many people share, the newest notes are mostly about others.
        theirs = [other for other in found if findings.may_share_a_subject(other, memory)]
        about = [id for token in memory.subjects for id in state.names.recent_holders(token)]
        state.memories.load(about)
        tagged = [
            other for id in about if (other := state.memories.get(id)) and after < other.position <= until
        ]
        found = [*theirs[:_NEWEST], *tagged[:_NEWEST], *nearest]
    return [other for other in dict.fromkeys(found) if other is not memory]


def _notes(connection: Connection, state: State, rows: Sequence[MemoryRow]) -> dict[MemoryRow, Note]:
    typed = contents.load(connection, state.generation, {row.position for row in rows})
    return {
        row: Note(
            row.id,
            said["text"],
            row.kind,
            tuple(said.get("subjects", ())),
            said.get("scope", ""),
            row.observed,
        )
        for row in rows
        if (said := typed.get(row.position))
    }

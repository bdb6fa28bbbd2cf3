"""An erasure lists the host sessions that have a copy, and their names go with what it takes.

So if it would take other decisions or turns than its writer listed, those wait for the writer's next event.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from mnemolog.events.ids import DECISION, is_a
from mnemolog.events.types import Approved, ErasureRequested
from mnemolog.processors.rules import cases, selection
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.rules.selection import Reach
from mnemolog.processors.state import State


def in_sessions(reached: Reach) -> list[str]:
    turns = (memory.id for memory in reached.memories if memory.is_in_transcript)
    return [*turns, *(decision.id for decision in reached.decisions if decision.session)]


def listing(state: State, ids: Collection[str]) -> str:
    """A digest of these turns and decisions, which changes if another session joins one."""
    later = state.decisions.later_sessions([id for id in ids if is_a(DECISION, id)])
    joined = (f"{id}:{session}" for id, session in later if session != state.decisions[id].session)
    return selection.digest([*ids, *joined])


def defer(
    state: State, reached: Reach, event: ErasureRequested | Approved, owed: Collection[str] = ()
) -> tuple[Reach, tuple[str, ...]]:
    """What goes now, and the ids of what waits. An `owed` turn waits no more, so it gains no more readers."""
    if event.listed is None or event.listed == listing(state, ids := in_sessions(reached)):
        return reached, ()
    if event.shown:  # A turn that waited could gain derivatives that nobody was shown.
        raise Refusal(Reason.NOT_AS_SHOWN)
    waiting = set(ids).difference(id for id in owed if not is_a(DECISION, id))
    memories = [memory for memory in reached.memories if memory.id not in waiting]
    decisions = [decision for decision in reached.decisions if decision.id not in waiting]
    return replace(reached, memories=memories, decisions=decisions), tuple(sorted(waiting))


def owed_by(state: State, parts: Sequence[str]) -> list[str]:
    """What these parts of an erasure deferred, as their outcomes say, unless it has gone or been kept."""
    case = cases.latest(state, state.erasures[parts[0]].erasure) if parts else None
    deferred = {id for part in parts for id in state.outcomes[part].ids}
    return selection.surviving(state, deferred.difference(case.kept if case else ()))

"""An erasure lists the host sessions that have a copy, and their names go with what it takes.

So if it would take other decisions or turns than its writer listed, those wait for the writer's next event.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from mnemolog.processors.rules import selection
from mnemolog.processors.rules.selection import Reach
from mnemolog.processors.state import State


def in_sessions(reached: Reach) -> list[str]:
    turns = (memory.id for memory in reached.memories if memory.is_in_transcript)
    return [*turns, *(decision.id for decision in reached.decisions if decision.session)]


def defer(reached: Reach, listed: str | None, owed: Collection[str] = ()) -> tuple[Reach, tuple[str, ...]]:
    """What goes now, and the ids of what waits. What is `owed` has waited once, so the rounds end."""
    if listed is None or listed == selection.digest(ids := in_sessions(reached)):
        return reached, ()
    waiting = set(ids).difference(owed)
    memories = [memory for memory in reached.memories if memory.id not in waiting]
    decisions = [decision for decision in reached.decisions if decision.id not in waiting]
    return replace(reached, memories=memories, decisions=decisions), tuple(sorted(waiting))


def owed_by(state: State, parts: Sequence[str]) -> list[str]:
    """What these parts of an erasure deferred, as their outcomes say, and is still there."""
    return selection.surviving(state, [id for part in parts for id in state.outcomes[part].ids])

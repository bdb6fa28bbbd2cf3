"""What selectors match, and what goes with it."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from mnemolog.events.ids import DECISION, MEMORY, is_a
from mnemolog.processors.rules import authority
from mnemolog.processors.state import State
from mnemolog.processors.state.memories import by_position
from mnemolog.projections.rows import ActorRow, DecisionRow, MemoryRow


@dataclass(frozen=True, slots=True)
class Reach:
    """All that an erasure takes, oldest first."""

    memories: list[MemoryRow]
    decisions: list[DecisionRow]
    # They saw some of it, and keep their query and outcome all the same.
    kept_decisions: list[DecisionRow] = field(default_factory=list)
    # Actors whose names go, and sets of aliases.
    others: list[str] = field(default_factory=list)

    @property
    def ids(self) -> list[str]:
        return [*(memory.id for memory in self.memories), *(decision.id for decision in self.decisions)]


def matching(
    state: State,
    ids: Sequence[str] | None,
    subject: Sequence[str],
    using: Sequence[str],
    among: Sequence[str] | None = None,
) -> set[str]:
    """Whatever matches every selector given. With none, nothing does. `subject` is all of one's names."""
    matches = [state.names.holders(token) for token in using]
    if subject:
        matches.append({holder for name in subject for holder in state.names.holders(name)})
    if among is not None:
        matches.append(set(among))
    if ids is not None:
        named = [id for id in ids if is_a(MEMORY, id)]
        state.memories.load(named)
        versions = state.memories.every_version({state.memories[id].line for id in named})
        # Retention can have erased a version and kept what derives from it.
        orphans = state.memories.descendants([version for version in versions if version.phase == "erased"])
        matches.append({*ids, *(memory.id for memory in (*versions, *orphans))})
    return set.intersection(*matches) if matches else set()


def check_named(state: State, actor: ActorRow, ids: Sequence[str]) -> None:
    state.memories.load(ids)
    for id in ids:
        if is_a(DECISION, id):
            authority.seen_decision(state, actor, id)
        else:
            authority.require_write(actor, authority.seen_memory(state, actor, id).scope)


def erasable(state: State, actor: ActorRow, ids: Collection[str]) -> list[str]:
    """Those that survive and are within the actor's grants."""
    return [id for id in surviving(state, ids) if _within_grants(state, actor, id)]


def surviving(state: State, ids: Collection[str]) -> list[str]:
    """The memories, then the decisions, among these that are not erased, oldest first."""
    return exactly(state, ids).ids


def exactly(state: State, ids: Collection[str]) -> Reach:
    memory_ids = {id for id in ids if is_a(MEMORY, id)}
    decision_ids = {id for id in ids if is_a(DECISION, id)}
    state.memories.load(memory_ids)
    state.decisions.load(decision_ids)
    memories = [m for id in memory_ids if (m := state.memories.get(id)) and m.phase != "erased"]
    decisions = [d for id in decision_ids if (d := state.decisions.get(id)) and not d.erased]
    return Reach(sorted(memories, key=by_position), sorted(decisions, key=by_position))


def reach(state: State, matches: Collection[str], *, keep_decisions: bool = False) -> Reach:
    """The matches, all that derives from them, and the decisions that saw any of it."""
    derived = state.memories.descendants(exactly(state, matches).memories)
    taken = exactly(state, [*matches, *(memory.id for memory in derived)])
    saw = state.decisions.that_saw([memory.id for memory in taken.memories])
    if keep_decisions:
        return Reach(taken.memories, taken.decisions, exactly(state, saw.difference(matches)).decisions)
    return Reach(taken.memories, exactly(state, {*saw, *(d.id for d in taken.decisions)}).decisions)


def digest(ids: Collection[str]) -> str:
    return hashlib.blake2b(" ".join(sorted(ids)).encode(), digest_size=16).hexdigest()


def _within_grants(state: State, actor: ActorRow, id: str) -> bool:
    if is_a(MEMORY, id):
        return authority.may_change(actor, state.memories[id])
    decision = state.decisions[id]
    may_write = decision.actor == actor.id or all(map(actor.writes, decision.scopes))
    return may_write and authority.sees_decision(state, actor, decision)

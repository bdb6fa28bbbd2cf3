"""Retention: erasing text for its age alone. Unlike expiry, it says nothing about what is true."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from mnemolog.events.chain import ACCEPTED, ECHO, Outcome
from mnemolog.events.types import RetentionDue, RetentionSet
from mnemolog.processors.rules import authority, erasure, holds, lifecycle, selection
from mnemolog.processors.rules.registry import rule
from mnemolog.processors.rules.selection import Reach
from mnemolog.processors.state import State
from mnemolog.projections.rows import ActorRow, MemoryRow, RetentionRow, scope_path, scope_tokens

# Between sweeps, and before the first after a rule changes: time to preview it, and to take it back.
SWEEP_INTERVAL = 3600 * 1_000_000


@dataclass(frozen=True, slots=True)
class Plan:
    reached: Reach
    # What goes for its own age, and those of them whose derivatives need review.
    overdue: list[str]
    to_review: list[MemoryRow]
    # Overdue but kept, by the hold that keeps them.
    held: dict[str, set[str]]


@rule
def set_rule(state: State, actor: ActorRow, event: RetentionSet) -> Outcome:
    authority.require_owner(actor)
    scope = scope_path(event.scope)
    period = RetentionRow(
        scope + event.kind, state.position, scope, event.kind, event.keep_for or 0, event.derived
    )
    period.removed = event.keep_for is None
    state.retention.save(period)
    if period.removed:
        state.names.release([f"retention:{period.id}"])
    else:
        state.hold_instead(f"retention:{period.id}", event)
    _schedule(state)
    return Outcome(ACCEPTED)


@rule
def apply_now(state: State, actor: ActorRow, event: RetentionDue) -> Outcome:
    authority.require_owner(actor)
    return sweep(state, event)


@rule
def sweep(state: State, event: RetentionDue) -> Outcome:
    is_early = event.actor is None and (
        state.head.retention_due is None or state.now < state.head.retention_due
    )
    if is_early:  # A rule changed while the timer's event was on its way.
        return Outcome(ECHO)
    _schedule(state)
    # Until names have their standard spelling, a hold might miss some of its subject's memories.
    is_held_by_subject = any(hold.subject for hold in state.holds.current.values())
    if state.format > 1 and state.head.has_old_spellings and is_held_by_subject:
        return Outcome(ECHO)
    due = plan(state, state.retention.oldest_first())
    if not due.reached.ids:
        return Outcome(ECHO)
    pass_names_on(state, due.reached.memories)
    erasure.remove(state, event, event.id, due.reached, "retention")
    for memory in due.to_review:
        lifecycle.doubt_derivatives(state, memory, "source_erased")
    return Outcome(ACCEPTED, event.id)


def _schedule(state: State) -> None:
    state.head.retention_due = state.now + SWEEP_INTERVAL if state.retention.current else None


def plan(state: State, rules: Iterable[RetentionRow]) -> Plan:
    """What is strictly older than the rule of its nearest scope allows."""
    by_id = {period.id: period for period in rules}
    overdue: dict[str, RetentionRow] = {}
    for period in by_id.values():
        cutoff = state.now - period.keep_for
        if period.kind == "decision":
            found = {decision.id: decision.scopes[0] for decision in state.decisions.older_than(cutoff)}
        else:
            found = {
                memory.id: memory.scope
                for memory in state.memories.older_than(cutoff, period.kind, period.scope)
            }
        overdue |= {id: period for id, scope in found.items() if nearest(by_id, scope, period.kind) is period}

    def derived_under(policy: str) -> list[MemoryRow]:
        return selection.exactly(
            state, [id for id, period in overdue.items() if period.derived == policy]
        ).memories

    derived = state.memories.descendants(derived_under("erase"))
    taken = set(selection.surviving(state, [*overdue, *(memory.id for memory in derived)]))
    held = holds.covering(state, taken)
    kept = {id for ids in held.values() for id in ids}
    # What must take a held derivative with it waits too, so that a later sweep still finds them both.
    waiting = _with_sources(state, kept, {memory.id for memory in (*derived_under("erase"), *derived)})
    reached = selection.exactly(state, taken - waiting)
    saw = state.decisions.that_saw([memory.id for memory in reached.memories]).difference(reached.ids)
    return Plan(
        Reach(reached.memories, reached.decisions, selection.exactly(state, saw).decisions),
        list(overdue),
        [memory for memory in derived_under("review") if memory.id not in waiting],
        held,
    )


def nearest(rules: dict[str, RetentionRow], scope: str, kind: str) -> RetentionRow | None:
    return next(filter(None, (rules.get(path + kind) for path in authority.upwards(scope))), None)


def _with_sources(state: State, ids: set[str], within: set[str]) -> set[str]:
    found, queue = set(ids), list(ids & within)
    for id in queue:
        memory = state.memories[id]
        fresh = within.intersection(memory.sources) - found
        found |= fresh
        queue += fresh
    return found


def pass_names_on(state: State, going: list[MemoryRow]) -> None:
    """A kept summary of someone's messages must still go when that person is erased."""
    state.memories.explore(going)
    gone = set(going)
    passed: defaultdict[MemoryRow, set[str]] = defaultdict(set)
    for memory in going:
        own = (memory.source, memory.session, *memory.subjects, *memory.tags, *scope_tokens(memory.scope))
        names = {*filter(None, own), *memory.inherited, *passed.pop(memory, ())}
        for child in _nearest_survivors(state, memory):
            passed[child] |= names
    for heir, names in passed.items():
        if heir not in gone and (new := names - heir.tokens() - set(heir.inherited)):
            heir.inherited = tuple(sorted({*heir.inherited, *new}))
            state.names.hold(heir.id, state.position, None, new)
            state.memories.save(heir)


def _nearest_survivors(state: State, memory: MemoryRow) -> list[MemoryRow]:
    """Its direct derivatives or, past any that an earlier sweep erased, theirs."""
    queue = state.memories.children(memory)
    seen = set(queue)
    for child in queue:
        if child.phase == "erased":
            fresh = [further for further in state.memories.children(child) if further not in seen]
            seen.update(fresh)
            queue += fresh
    return [child for child in queue if child.phase != "erased"]

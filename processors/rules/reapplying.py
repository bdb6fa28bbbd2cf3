"""A restore's record of the keys that were destroyed after its log ends."""

from dataclasses import replace

from mnemolog.events.chain import ACCEPTED, Outcome
from mnemolog.events.ids import ACTOR, ALIASES, is_a
from mnemolog.events.types import ErasureReapplied
from mnemolog.processors.rules import authority, erasure, lifecycle, retention, selection
from mnemolog.processors.rules.registry import rule
from mnemolog.processors.state import State
from mnemolog.projections.rows import ActorRow


@rule
def reapply(state: State, actor: ActorRow, event: ErasureReapplied) -> Outcome:
    """No hold stands in the way: this has happened already."""
    authority.require_owner(actor)
    others = [id for id in event.ids if is_a(ACTOR, id) or (is_a(ALIASES, id) and state.aliases.get(id))]
    reached = replace(selection.exactly(state, event.ids), others=others)
    # Only retention leaves derivatives behind, so any that survive are treated as it treats them.
    retention.pass_names_on(state, reached.memories)
    row = erasure.remove(state, event, event.id, reached, "restored")
    for memory in reached.memories:
        period = retention.nearest(state.retention.current, memory.scope, memory.kind)
        if period and period.derived == "review":
            lifecycle.doubt_derivatives(state, memory, "source_erased")
    # A payload that went by itself, such as a grant's when it was replaced.
    state.outcomes.load(event.ids)
    gone = {id: found.position for id in event.ids if (found := state.outcomes.get(id))}
    state.names.released_events |= gone
    # These rules were later changed or removed, and must not go on erasing by their old terms.
    positions = set(gone.values())
    for period in state.retention.oldest_first():
        if period.position in positions:
            period.removed = True
            state.retention.save(period)
            state.names.release([f"retention:{period.id}"])
    row.events = tuple(dict.fromkeys((*row.events, *gone)))
    return Outcome(ACCEPTED, event.id)

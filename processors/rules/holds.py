"""Legal holds. What one covers can be corrected or ended, but not erased, by request or by retention."""

from collections.abc import Collection

from mnemolog.events.chain import ACCEPTED, Outcome
from mnemolog.events.types import HoldLifted, HoldPlaced
from mnemolog.processors.rules import authority, selection, subjects
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.rules.registry import rule
from mnemolog.processors.state import State
from mnemolog.projections.rows import ActorRow, HoldRow


@rule
def place(state: State, actor: ActorRow, event: HoldPlaced) -> Outcome:
    authority.require_officer(state, actor)
    selection.check_named(state, actor, event.ids or ())
    hold = HoldRow(event.id, state.position, state.now, actor.id, event.ids or (), event.subject, event.using)
    hold.spellings = event.spellings
    state.holds.save(hold)
    state.hold(event.id, event)
    return Outcome(ACCEPTED, event.id)


@rule
def lift(state: State, actor: ActorRow, event: HoldLifted) -> Outcome:
    authority.require_officer(state, actor)
    hold = state.holds.current.get(event.target)
    if hold is None:
        raise Refusal(Reason.NOT_FOUND, event.target)
    hold.removed = True
    state.holds.save(hold)
    state.names.release([hold.id])
    return Outcome(ACCEPTED, hold.id)


def covering(state: State, ids: Collection[str]) -> dict[str, set[str]]:
    """Each hold that covers any of these, oldest first, with those that it covers."""
    covered = {}
    for hold in state.holds.oldest_first():
        if hold.ids or hold.subject or hold.using:
            names = subjects.known_as(state, [hold.subject, *hold.spellings] if hold.subject else [])
            matched = selection.matching(state, hold.ids or None, names, hold.using)
            held = matched.intersection(ids) | _sharing_a_note(state, ids, matched)
        else:
            held = set(ids)
        if held:
            covered[hold.id] = held
    return covered


def _sharing_a_note(state: State, ids: Collection[str], held: Collection[str]) -> set[str]:
    """One reason can be given for several memories, and goes with whichever is erased first."""
    if state.format == 1 or not held:
        return set()
    kept = {event for _, event in state.names.payloads_held(held)}
    return {holder for holder, event in state.names.payloads_held(ids) if event in kept}


def require_none(state: State, ids: Collection[str]) -> None:
    if holds := covering(state, ids):
        raise Refusal(Reason.HELD, None, *holds)

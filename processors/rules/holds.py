"""Legal holds. What one covers can be corrected or ended, but not erased, by request or by retention."""

from collections.abc import Collection

from mnemolog.events.chain import ACCEPTED, Outcome
from mnemolog.events.types import HoldLifted, HoldPlaced
from mnemolog.processors.rules import authority, selection
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.state import State
from mnemolog.projections.rows import ActorRow, HoldRow


def place(state: State, actor: ActorRow, event: HoldPlaced) -> Outcome:
    authority.require_owner(actor)
    selection.check_named(state, actor, event.ids or ())
    state.holds.save(
        HoldRow(event.id, state.position, state.now, actor.id, event.ids or (), event.subject, event.using)
    )
    state.hold(event.id, event)
    return Outcome(ACCEPTED, event.id)


def lift(state: State, actor: ActorRow, event: HoldLifted) -> Outcome:
    authority.require_owner(actor)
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
            held = selection.matching(state, hold.ids or None, hold.subject, hold.using).intersection(ids)
        else:
            held = set(ids)
        if held:
            covered[hold.id] = held
    return covered


def require_none(state: State, ids: Collection[str]) -> None:
    if holds := covering(state, ids):
        raise Refusal(Reason.HELD, None, *holds)

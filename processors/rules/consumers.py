"""Registered consumers of the feed. An erasure is complete only once each has acknowledged it."""

from mnemolog.events.chain import ACCEPTED, ECHO, Outcome
from mnemolog.events.types import Acknowledged, ConsumerAdded, ConsumerRemoved, ProjectionMoved
from mnemolog.processors.rules import authority
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.rules.registry import rule
from mnemolog.processors.state import State
from mnemolog.projections.rows import ActorRow, ConsumerRow


@rule
def add(state: State, actor: ActorRow, event: ConsumerAdded) -> Outcome:
    if actor.is_narrowed:
        raise Refusal(Reason.NARROWED)
    runner = event.run_by or actor.id
    if runner != actor.id:
        authority.require_owner(actor)
    for id in state.names.holders(event.name):
        if state.consumers.current[id].actor != runner:
            raise Refusal(Reason.NAME_TAKEN)
        return Outcome(ECHO, id)
    if state.format > 1 and not actor.write:  # It holds up every erasure, which is more than a reader may do.
        raise Refusal(Reason.READ_ONLY)
    state.consumers.save(ConsumerRow(event.id, state.position, runner, through=state.position))
    state.hold(event.id, event)
    return Outcome(ACCEPTED, event.id)


@rule
def acknowledge(state: State, actor: ActorRow, event: Acknowledged) -> Outcome:
    consumer = _own(state, actor, event.target)
    if event.through >= state.position:
        raise Refusal(Reason.NOT_REACHED)
    if event.through <= consumer.through:
        return Outcome(ECHO, consumer.id)
    consumer.through = event.through
    state.consumers.save(consumer)
    if event.content:
        state.hold_note(consumer.id, event)
    return Outcome(ACCEPTED, consumer.id)


@rule
def move(state: State, actor: ActorRow, event: ProjectionMoved) -> Outcome:
    """Emptying a projection applies every erasure so far. A build that has been replaced moves nothing."""
    consumer = _own(state, actor, event.target)
    if event.through >= state.position:
        raise Refusal(Reason.NOT_REACHED)
    if event.is_reset:
        consumer.build, consumer.applied = event.build, 0
    elif event.build == consumer.build and event.through > consumer.applied:
        consumer.applied = event.through
    else:
        return Outcome(ECHO, consumer.id)
    consumer.through = max(consumer.through, event.through)
    state.consumers.save(consumer)
    return Outcome(ACCEPTED, consumer.id)


@rule
def remove(state: State, actor: ActorRow, event: ConsumerRemoved) -> Outcome:
    """Only an owner may: it ends the wait for erasures that the consumer has not acknowledged."""
    authority.require_owner(actor)
    consumer = _own(state, actor, event.target)
    consumer.removed = True
    state.consumers.save(consumer)
    state.names.release([consumer.id])
    return Outcome(ACCEPTED, consumer.id)


def _own(state: State, actor: ActorRow, id: str) -> ConsumerRow:
    if actor.is_narrowed:
        raise Refusal(Reason.NARROWED)
    consumer = state.consumers.current.get(id)
    if consumer is None:
        raise Refusal(Reason.NOT_FOUND, id)
    if consumer.actor != actor.id and actor.role != "owner":
        raise Refusal(Reason.NOT_OWN_CONSUMER)
    return consumer

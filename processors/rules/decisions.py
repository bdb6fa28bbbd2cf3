"""What an agent was served, what it did, and what it thought of what it was served."""

from mnemolog.events.chain import ACCEPTED, ECHO, Outcome
from mnemolog.events.types import ContextRead, Decided, DecisionReviewed, FeedbackGiven
from mnemolog.processors.rules import authority
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.rules.registry import rule
from mnemolog.processors.state import State
from mnemolog.projections.rows import ActorRow, DecisionRow, scope_path


@rule
def record_read(state: State, actor: ActorRow, event: ContextRead) -> Outcome:
    if event.decision is None:
        decision = DecisionRow(event.id, state.position, state.now, actor.id, session=event.session)
    else:
        decision = _open_decision(state, actor, event.decision)
        if decision.actor != actor.id:
            raise Refusal(Reason.NOT_OWN_DECISION, decision.id)

    scopes = [scope_path(scope) for scope in (event.scope, *(event.other_scopes or ()))]
    if event.bounds and not all(scope.startswith(event.bounds.own) for scope in scopes):
        raise Refusal(Reason.SCOPE_NOT_GRANTED)
    shown = list(dict.fromkeys([*event.served, *(line.memory for line in event.frame if line.memory)]))
    surviving = state.memories.access_to(shown)
    # Access can have been withdrawn since the read, too.
    if len(surviving) < len(shown) or not all(map(actor.sees, surviving.values())):
        raise Refusal(Reason.READ_ERASED)

    decision.scopes = tuple(dict.fromkeys((*decision.scopes, *scopes)))
    decision.session = decision.session or event.session
    state.decisions.add_read(decision, state.position, event, surviving)
    state.hold(decision.id, event)
    return Outcome(ACCEPTED, decision.id)


@rule
def record_outcome(state: State, actor: ActorRow, event: Decided) -> Outcome:
    decision = _open_decision(state, actor, event.target)
    if decision.actor != actor.id:
        if not actor.is_person:
            raise Refusal(Reason.NOT_OWN_DECISION, decision.id)
        for scope in decision.scopes:
            authority.require_write(actor, scope)
    decision.outcome_position = state.position
    state.decisions.save(decision)
    state.hold(decision.id, event)
    return Outcome(ACCEPTED, decision.id)


@rule
def record_review(state: State, actor: ActorRow, event: DecisionReviewed) -> Outcome:
    authority.require_person(actor)
    decision = authority.seen_decision(state, actor, event.target)
    for scope in decision.scopes if decision.actor != actor.id else ():
        authority.require_write(actor, scope)
    if event.seen is not None and (unseen := _changed_after(state, decision, event.seen)):
        raise Refusal(Reason.UNSEEN_CHANGE, decision.id, *unseen)
    decision.reviewed_by, decision.reviewed_at, decision.review_position = actor.id, state.now, state.position
    state.decisions.save(decision)
    if not decision.erased:  # No later erasure would reach the note.
        state.hold_note(decision.id, event)
    return Outcome(ACCEPTED, decision.id)


@rule
def record_feedback(state: State, actor: ActorRow, event: FeedbackGiven) -> Outcome:
    """One vote for each actor and decision. Voting the other way replaces it."""
    memory = authority.surviving_memory(state, actor, event.target)
    authority.seen_decision(state, actor, event.decision)
    if not state.decisions.shown_to(event.decision).get(memory.id):
        raise Refusal(Reason.NOT_SERVED, memory.id, event.decision)
    before = state.decisions.vote_of(memory.id, event.decision, actor.id)
    if before == event.helpful:
        return Outcome(ECHO, memory.id)
    state.decisions.set_vote(memory.id, event.decision, actor.id, event.helpful)
    memory.feedback += (1 if event.helpful else -1) * (1 if before is None else 2)
    state.memories.save(memory)
    state.hold_note(memory.id, event)
    return Outcome(ACCEPTED, memory.id)


def _changed_after(state: State, decision: DecisionRow, position: int) -> list[str]:
    served = [id for id, is_served in state.decisions.shown_to(decision.id).items() if is_served]
    state.memories.load(served)
    memories = [state.memories[id] for id in sorted(served)]
    histories = state.memories.changes_of(memories)
    return [
        memory.id
        for memory in memories
        if any(change.stops_holding and change.position > position for change in histories[memory.position])
    ]


def _open_decision(state: State, actor: ActorRow, id: str) -> DecisionRow:
    decision = authority.seen_decision(state, actor, id)
    # Its agent still has the erased text in view, and anything added now could quote it.
    if decision.erased:
        raise Refusal(Reason.ERASED, id)
    return decision

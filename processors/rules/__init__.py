"""The rules: from a state and an envelope to an outcome and a new state.

They read no clock, no randomness and no payload, so a log always folds to the same result.
That makes them part of the format: a change that would give an old event another outcome
needs a new `FORMAT_VERSION`, with the old behaviour kept for older events.
"""

from collections.abc import Callable
from typing import Any

from mnemolog.events.chain import ACCEPTED, ECHO, Outcome
from mnemolog.events.types import AppendAbandoned, BaselineTaken, DeadlinesPassed, Event, RetentionDue
from mnemolog.processors.rules import (
    actors,
    approvals,
    authority,
    claims,
    consumers,
    decisions,
    erasure,
    holds,
    reapplying,
    retention,
    reviews,
    subjects,
    undoing,
)
from mnemolog.processors.rules.refusals import TRANSIENT, Reason, Refusal
from mnemolog.processors.state import State
from mnemolog.projections.rows import ActorRow, OutcomeRow

_RULES: dict[str, Callable[[State, ActorRow, Any], Outcome]] = {
    "asserted": claims.assert_memory,
    "corrected": claims.correct_memory,
    "retracted": reviews.retract,
    "expired": reviews.expire,
    "confirmed": reviews.confirm,
    "signalled": reviews.signal,
    "source_changed": reviews.source_changed,
    "attested": reviews.attest,
    "released": reviews.release,
    "approved": approvals.approve,
    "rejected": approvals.reject,
    "erasure_requested": erasure.request_erasure,
    "erasure_reapplied": reapplying.reapply,
    "aliases_set": subjects.set_aliases,
    "hold_placed": holds.place,
    "hold_lifted": holds.lift,
    "retention_set": retention.set_rule,
    "retention_due": retention.apply_now,
    "consumer_added": consumers.add,
    "consumer_removed": consumers.remove,
    "acknowledged": consumers.acknowledge,
    "context_read": decisions.record_read,
    "decided": decisions.record_outcome,
    "decision_reviewed": decisions.record_review,
    "actor_undone": undoing.undo_actor,
    "feedback_given": decisions.record_feedback,
    "actor_added": actors.add_actor,
    "grants_set": actors.set_grants,
    "credential_set": actors.set_credential,
    "policy_set": actors.set_policy,
}


def decide(state: State, event: Event) -> Outcome:
    """Apply an event to the state, or refuse it and leave the state as it was."""
    if isinstance(event, DeadlinesPassed | BaselineTaken):
        return Outcome(ACCEPTED)
    if isinstance(event, AppendAbandoned):
        return _abandon(state, event)
    if isinstance(event, RetentionDue) and event.actor is None:
        return retention.sweep(state, event)
    writes = state.writes
    try:
        return _apply(state, event)
    except Refusal as refusal:
        if state.writes != writes:
            raise RuntimeError(f"the rule for {event.type} changed the state, then refused") from refusal
        return refusal.outcome


def settles_request(event: Event, outcome: Outcome) -> bool:
    """Whether later events with the same request get this outcome."""
    if outcome.repeats is not None or outcome.code in (*TRANSIENT, Reason.REQUEST_REUSED):
        return False
    # A request with no content is a record's place in a batch or file, which may be tried afresh.
    return not outcome.refused or event.content is not None


def _abandon(state: State, event: AppendAbandoned) -> Outcome:
    if state.outcomes.get(event.events[0]):
        return Outcome(ECHO)
    # Retired like a token. The events after the first are refused because it is.
    state.names.retire_unused(event.events[:1])
    return Outcome(ACCEPTED)


def _apply(state: State, event: Event) -> Outcome:
    if event.after and ((earlier := state.outcomes.get(event.after)) is None or earlier.outcome.refused):
        raise Refusal(Reason.EARLIER_REFUSED)
    if event.after is None and state.names.is_retired(event.id):
        raise Refusal(Reason.RETIRED_TOKEN)
    actor = authority.acting(state, event)
    if any(map(state.names.is_retired, event.tokens())):
        raise Refusal(Reason.RETIRED_TOKEN)
    if event.request and (first := state.outcomes.of_request(event.request)):
        return _repeat(state, event, first)

    outcome = _RULES[event.type](state, actor, event)
    if outcome.code == ECHO and event.content:  # So that other content under this request is a conflict.
        state.names.hold(outcome.subject or event.id, state.position, None, [event.content])
    return outcome


def _repeat(state: State, event: Event, first: OutcomeRow) -> Outcome:
    # Once the first attempt's content is erased or refused, only the type is left to compare.
    comparable = first.content is not None and not state.names.is_retired(first.content)
    if event.type != first.type or (comparable and event.content != first.content):
        raise Refusal(Reason.REQUEST_REUSED)
    return first.outcome._replace(repeats=first.position)

"""The rules: from a state and an envelope to an outcome and a new state.

They read no clock, no randomness and no payload, so a log always folds to the same result.
That makes them part of the format: a change that would give an old event another outcome
needs a new `FORMAT_VERSION`, with the old behaviour kept behind `state.format`.
"""

from mnemolog.events.chain import Outcome
from mnemolog.events.types import Claim, Event
from mnemolog.processors.rules import (  # noqa: F401  (importing a module registers its rules)
    actors,
    approvals,
    authority,
    cases,
    claims,
    consumers,
    decisions,
    erasure,
    findings,
    holds,
    housekeeping,
    imports,
    reapplying,
    requests,
    retention,
    reviews,
    spellings,
    subjects,
    undoing,
)
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.rules.registry import FOR_ACTORS, FOR_THE_LEDGER
from mnemolog.processors.state import State


def decide(state: State, event: Event) -> Outcome:
    """Apply an event to the state, or refuse it and leave the state as it was."""
    writes, erased = state.writes, state.erasures.writes
    outcome = _decide(state, event, writes)
    if state.format > 1 and (state.erasures.writes != erased or isinstance(event, cases.MAY_SETTLE)):
        cases.settle(state)
    return outcome


def _decide(state: State, event: Event, writes: int) -> Outcome:
    try:
        if type(event) in FOR_THE_LEDGER and (event.actor is None or type(event) not in FOR_ACTORS):
            return FOR_THE_LEDGER[type(event)](state, event)
        return _apply(state, event)
    except Refusal as refusal:
        if state.writes != writes:
            raise RuntimeError(f"the rule for {event.type} changed the state, then refused") from refusal
        return refusal.outcome


def _apply(state: State, event: Event) -> Outcome:
    if event.after and ((earlier := state.outcomes.get(event.after)) is None or earlier.outcome.refused):
        raise Refusal(Reason.EARLIER_REFUSED)
    if event.after is None and state.names.is_retired(event.id):
        raise Refusal(Reason.RETIRED_TOKEN)
    actor = authority.acting(state, event)
    if any(map(state.names.is_retired, event.tokens())):
        raise Refusal(Reason.RETIRED_TOKEN)
    if event.request and (first := state.outcomes.of_request(event.request)):
        return requests.repeat(state, event, first)

    outcome = FOR_ACTORS[type(event)](state, actor, event)
    requests.keep_content(state, event, outcome)
    if isinstance(event, Claim):
        imports.keep_marks(state, event, outcome)
    return outcome

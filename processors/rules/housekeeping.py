"""Events that only keep the log in order."""

from mnemolog.events.chain import ACCEPTED, ECHO, Outcome
from mnemolog.events.types import AppendAbandoned, BaselineTaken, DeadlinesPassed
from mnemolog.processors.rules.registry import rule
from mnemolog.processors.state import State


@rule
def pass_deadlines(state: State, event: DeadlinesPassed) -> Outcome:
    """The fold has applied them already, as it does before every event."""
    return Outcome(ACCEPTED)


@rule
def take_baseline(state: State, event: BaselineTaken) -> Outcome:
    return Outcome(ACCEPTED)


@rule
def abandon(state: State, event: AppendAbandoned) -> Outcome:
    if state.outcomes.get(event.events[0]):
        return Outcome(ECHO)
    # Retired like a token. The events after the first are refused because it is.
    state.names.retire_unused(event.events[:1])
    return Outcome(ACCEPTED)

"""Request ids: a retry gets the first outcome, and other content under the same id is a conflict."""

from mnemolog.events.chain import ECHO, Outcome
from mnemolog.events.ids import DECISION, MEMORY, is_a
from mnemolog.events.types import (
    Claim,
    ContextRead,
    CredentialSet,
    Event,
    HoldLifted,
    Signalled,
    SourceChanged,
)
from mnemolog.processors.rules.refusals import TRANSIENT, Reason, Refusal
from mnemolog.processors.state import State
from mnemolog.projections.rows import OutcomeRow

# Holds the content of requests that made no memory or decision. An erasure by name frees it all.
SETTINGS = "requests"


def settles(event: Event, outcome: Outcome) -> bool:
    """Whether later events with the same request get this outcome."""
    if outcome.repeats is not None or outcome.code in (*TRANSIENT, Reason.REQUEST_REUSED):
        return False
    # A request with no content is a record's place in a batch or file, which may be tried afresh.
    return not outcome.refused or event.content is not None


def keep_content(state: State, event: Event, outcome: Outcome) -> None:
    """So that a later event with this request can be compared with it."""
    if not event.content:
        return
    subject = outcome.subject or event.id
    if outcome.code == ECHO and (state.format == 1 or _is_erasable(subject)):
        holder = subject
    elif state.format == 1:
        return
    elif isinstance(event, CredentialSet | HoldLifted):  # They say only ids.
        holder = event.id
    elif not _is_erasable(subject) and not (isinstance(event, Signalled | SourceChanged) and outcome.ids):
        holder = SETTINGS
    elif not state.names.is_used(event.content):
        holder = subject
    else:
        return
    state.names.hold(holder, state.position, None, [event.content])


def repeat(state: State, event: Event, first: OutcomeRow) -> Outcome:
    is_forgotten = first.content is not None and state.names.is_retired(first.content)
    differs = first.content is not None and not is_forgotten and event.content != first.content
    if differs or event.type != first.type:
        raise Refusal(Reason.REQUEST_REUSED)
    # What cannot be compared must not pass for done. The writer of a claim or a read says `erased` itself.
    is_success = not first.outcome.refused and not isinstance(event, Claim | ContextRead)
    if is_forgotten and is_success and state.format > 1:
        if not _is_erasable(first.subject or ""):
            raise Refusal(Reason.REQUEST_REUSED)
        return Outcome(Reason.ERASED.value, first.subject, repeats=first.position)
    return first.outcome._replace(repeats=first.position)


def _is_erasable(id: str) -> bool:
    return is_a(MEMORY, id) or is_a(DECISION, id)

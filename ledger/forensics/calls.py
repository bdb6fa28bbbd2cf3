"""From a bad decision to its cause, and recovery from a bad writer."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field, StrictBool, StrictInt

from mnemolog.events.errors import Erased, Invalid
from mnemolog.events.ids import DECISION, is_a
from mnemolog.events.types import ActorUndone, DecisionReviewed, NotePayload
from mnemolog.ledger.context.results import Decision
from mnemolog.ledger.core import Store
from mnemolog.ledger.drafts import Draft, checked_id
from mnemolog.ledger.forensics import (
    checking,
    comparing,
    diagnosing,
    recovery,
    replaying,
    reporting,
    supposing,
    tracing,
)
from mnemolog.ledger.forensics.decisions import Filters, describe_one, page_of_decisions
from mnemolog.ledger.forensics.results import (
    Check,
    DecisionPage,
    Diagnosis,
    Diff,
    Lineage,
    ReplayIf,
    ReplayNow,
    Report,
    Undo,
    Why,
)
from mnemolog.ledger.inputs import (
    MAX_LIST_LENGTH,
    AsOf,
    Id,
    Ids,
    Label,
    Limit,
    Metadata,
    Note,
    Position,
    ScopePath,
    Text,
    When,
    micros,
)
from mnemolog.ledger.operations import operation
from mnemolog.ledger.review.calls import PageSize

Days = Annotated[StrictInt, Field(ge=1, le=36_500)]
Corrections = Annotated[Mapping[Id, Text], Field(max_length=MAX_LIST_LENGTH)]


@operation()
def decisions(
    store: Store,
    *,
    actor: Label | None = None,
    session: Label | None = None,
    since: When | None = None,
    until: When | None = None,
    scope: ScopePath | None = None,
    matching: Label | None = None,
    metadata: Metadata | None = None,
    affected: StrictBool | None = None,
    reviewed: StrictBool | None = None,
    before: Position | None = None,
    limit: PageSize = 50,
) -> DecisionPage:
    """Decisions that pass every filter given, newest first. `since` is included, and `until` is not.

    `scope` takes reads of that scope or below. `matching` is words, in any order, in a query, outcome, review
    note, session or metadata, or the id of the decision or of a memory that it was shown. `metadata` takes
    those that have each of its fields, from a read or an outcome.
    """
    start, end = _period(since, until)
    filters = Filters(actor, session, start, end, scope, matching, affected, reviewed, before, metadata)
    with store.read() as snapshot:
        return page_of_decisions(snapshot, filters, limit)


@operation(needs="person", writes=True)
def review_decision(
    store: Store,
    id: Id,
    *,
    note: Note | None = None,
    as_of: Position | None = None,
    request_id: Label | None = None,
) -> Decision:
    """Mark a decision as reviewed, until something that it was served changes again.

    Pass the `as_of` of the decision that you looked at: a change since then is a conflict.
    """
    with store.read() as snapshot:
        if snapshot.decision(id).erased and note is not None:
            raise Erased(f"{id} has been erased, so it can keep no note: review it without one")
    draft = Draft(DecisionReviewed, NotePayload(reason=note), target=checked_id(id), seen=as_of)
    store.write(draft.identify(store.actor, request_id))
    with store.read() as snapshot:
        return describe_one(snapshot, snapshot.decision(id))


@operation()
def replay_now(store: Store, decision: Id) -> ReplayNow:
    """Run a decision's queries on today's memory, and show the difference. It records nothing.

    It serves only what both the caller and the decision's actor may read now.
    """
    with store.search() as snapshot:
        return replaying.replay_now(snapshot, snapshot.decision(decision))


@operation()
def replay_if(
    store: Store, decision: Id, *, corrected: Corrections | None = None, without: Ids | None = None
) -> ReplayIf:
    """The block that a decision would have had, at its own position, had some memories been otherwise.

    `corrected` gives other text by id, and `without` leaves memories out. What rested on either is withheld.
    Nothing written later appears in it, and it records nothing.
    """
    with store.read() as snapshot:
        return supposing.replay_if(snapshot, snapshot.decision(decision), corrected or {}, without or ())


@operation()
def why(store: Store, id: Id, *, limit: Limit = 1000) -> Why:
    """Walk a memory back to its root sources, with who wrote, approved and changed each step."""
    with store.read() as snapshot:
        return tracing.why(snapshot, snapshot.memory(id), limit)


@operation()
def lineage(store: Store, id: Id, *, limit: Limit = 1000) -> Lineage:
    """The graph around a memory or a decision: its nearest `limit` nodes, cited ones first."""
    with store.read() as snapshot:
        if is_a(DECISION, id):
            return tracing.around_decision(snapshot, snapshot.decision(id), limit)
        return tracing.around_memory(snapshot, snapshot.memory(id), limit)


@operation()
def diff(
    store: Store,
    start: AsOf,
    end: AsOf | None = None,
    *,
    scope: ScopePath | None = None,
    after: Position = 0,
    limit: Limit = 1000,
) -> Diff:
    """What was added, corrected or changed between two positions or times. `end` is by default now."""
    with store.read() as snapshot:
        return comparing.compare(snapshot.at(start, "start"), snapshot.at(end, "end"), scope, after, limit)


@operation()
def diagnose(store: Store, decision: Id, *, expected: Id | None = None) -> Diagnosis:
    """Say where the ledger's part in a decision went wrong, if what was recorded since shows it.

    Name the memory that should have been served as `expected`, to learn why it was not.
    """
    with store.search() as snapshot:
        row = snapshot.decision(decision)
        return diagnosing.diagnose(snapshot, row, snapshot.memory(expected) if expected else None)


@operation()
def report(store: Store, decision: Id) -> Report:
    """A decision, its diagnosis and its sources as one HTML page, with no script and nothing to load."""
    with store.search() as snapshot:
        return reporting.report(snapshot, snapshot.decision(decision))


@operation()
def check(store: Store, *, scope: ScopePath | None = None, days: Days = 90, limit: PageSize = 10) -> Check:
    """The weekly review, with up to `limit` items for each concern. It never writes.

    A claim is long unchecked after `days`, and uses and corrections are counted over as many.
    """
    with store.read() as snapshot:
        return checking.check(snapshot, scope, days, limit)


@operation(needs="person", writes=True)
def undo_actor(
    store: Store,
    name: Label,
    *,
    since: When | None = None,
    until: When | None = None,
    reason: Note | None = None,
    dry_run: StrictBool = False,
    request_id: Label | None = None,
) -> Undo:
    """Retract all that an actor wrote in a period, and restore what it superseded, retracted or expired.

    What anyone has written in its place since stays. It reaches only the caller's own scopes.
    """
    start, end = _period(since, until)
    with store.read() as snapshot:
        target = snapshot.actor_named(name).id
        if dry_run:
            return recovery.preview(snapshot, target, start, end)
    draft = Draft(ActorUndone, NotePayload(reason=reason), target=target, since=start, until=end)
    outcome = store.write(draft.identify(store.actor, request_id))
    with store.read() as snapshot:
        return recovery.done(snapshot, target, start, end, outcome.ids)


def _period(since: When | None, until: When | None) -> tuple[int | None, int | None]:
    start, end = micros(since), micros(until)
    if start is not None and end is not None and end <= start:
        raise Invalid("until must be later than since")
    return start, end

"""Serving context, recording what an agent then did, and replaying what it saw."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple

from pydantic import Field, StrictBool, StrictInt
from tenacity import wait_none

from mnemolog.events.chain import Outcome
from mnemolog.events.errors import Invalid
from mnemolog.events.ids import DECISION, EVENT
from mnemolog.events.types import (
    AsIs,
    ContextRead,
    Decided,
    FeedbackGiven,
    NotePayload,
    OutcomePayload,
    ReadPayload,
)
from mnemolog.ledger.actors.describing import is_within
from mnemolog.ledger.context import frames
from mnemolog.ledger.context.blocks import block_for
from mnemolog.ledger.context.labels import labels_of, with_trace
from mnemolog.ledger.context.layout import Block
from mnemolog.ledger.context.loaded import no_longer_holding
from mnemolog.ledger.context.past import past_of
from mnemolog.ledger.context.results import Context, Decision, Replay, Withheld
from mnemolog.ledger.core import Store, again_while
from mnemolog.ledger.drafts import Draft, checked_id, names, optional_name, scope_names
from mnemolog.ledger.forensics import replaying
from mnemolog.ledger.forensics.decisions import as_served, describe_one, reads_of, withheld_from
from mnemolog.ledger.inputs import (
    Id,
    Ids,
    Kinds,
    Label,
    Labels,
    Limit,
    ManyIds,
    Metadata,
    Note,
    Position,
    Query,
    ReadScopes,
    RequestContent,
    ScopePath,
    Text,
)
from mnemolog.ledger.memories.presenting import present
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.operations import operation
from mnemolog.processors.rules.refusals import Reason, Refusal

Budget = Annotated[StrictInt, Field(ge=1, le=10_000_000)]


class _Served(NamedTuple):
    outcome: Outcome
    block: Block
    memories: list[Memory]
    position: int


_reading_again = again_while(lambda served: served.outcome.code == Reason.READ_ERASED, wait_none())


@operation(writes=True)
def context(
    store: Store,
    query: Query,
    *,
    scope: ReadScopes | None = None,
    session: Label | None = None,
    subjects: Labels | None = None,
    budget: Budget | None = None,
    decision: Id | None = None,
    follows: Id | None = None,
    ids: Ids | None = None,
    as_is: AsIs | None = None,
    offset: Position | None = None,
    kind: Kinds | None = None,
    limit: Limit | None = None,
    loaded: Labels | None = None,
    metadata: Metadata | None = None,
    request_id: Label | None = None,
) -> Context:
    """A block of memory for a prompt, of at most `budget` characters, recorded as a decision.

    Passing `decision` adds this read to one that is open. With `ids` it does not search, and serves
    just the versions of those memories that hold now or, with `as_is`, shows those very versions and
    their statuses. `kind` and `limit` narrow the matches, and not what stands whatever the query:
    instructions, and notices of change. `follows` is the session's previous decision: with it, notices
    go on even if an erasure has taken the session's name. `scope` may be several, such as a user's and a
    shared one. `decisions` finds it by any field of `metadata`, which gains the current trace's id.
    `loaded` is what the prompt has from memory files, by id or text: the block says what no longer holds.
    """
    if ids is not None and budget is not None:
        raise Invalid("give ids or a budget, not both: memories that are named are served whole")
    if as_is and ids is None:
        raise Invalid("as_is needs the ids of the versions to show")
    if offset is not None and as_is != "whole":
        raise Invalid('offset needs as_is="whole": it shows one page of each text, from that character')
    shown = store.credential
    scopes = [*(scope or ())]
    if shown and shown.scope and not any(scopes):
        scopes = [shown.scope, *shown.also_read]
    typed = ReadPayload(
        query=query,
        scope=next(iter(scopes), None) or None,
        scopes=scopes if len(scopes) > 1 else None,
        metadata=dict(metadata or {}) or None,
        session=session,
        subjects=subjects or None,
        ids=ids,
        kind=kind or None,
        limit=limit,
        as_is=as_is,
        offset=offset,
        budget=budget,
    )
    return _recorded(store, typed, decision, follows, request_id, loaded or ())


@operation(writes=True)
def profile(
    store: Store,
    subject: Label | None = None,
    *,
    scope: ScopePath | None = None,
    session: Label | None = None,
    budget: Budget | None = None,
    kind: Kinds | None = None,
    without: ManyIds | None = None,
    decision: Id | None = None,
    follows: Id | None = None,
    dry_run: StrictBool = False,
    request_id: Label | None = None,
) -> Context:
    """All that holds now about a subject, or in a scope and below it, as a block recorded as a decision.

    With both, it is what a `context` in that scope could say about the subject. `without` leaves out
    memories that the prompt has already. The other arguments are those of `context`. A dry run is for a
    person to look at: it records nothing, so its `decision` is empty.
    """
    if subject is None and not scope and store.own_scope:
        scope = store.own_scope
    if subject is None and scope is None:
        raise Invalid("give a subject, a scope or both")
    typed = ReadPayload(
        query=f"profile of {subject or scope or 'everything'}",
        scope=scope or None,
        session=session,
        subjects=None if subject is None else [subject],
        kind=kind or None,
        budget=budget,
        profile=True,
        without=None if without is None else [checked_id(id) for id in without],
    )
    if dry_run:
        return _unrecorded(store, typed)
    return _recorded(store, typed, decision, follows, request_id)


def _unrecorded(store: Store, typed: ReadPayload) -> Context:
    with store.read() as snapshot:
        block = block_for(snapshot, typed, past_of(snapshot, None, None, None))
        return Context(
            decision="",
            text=block.text,
            memories=present(snapshot, block.served),
            position=snapshot.position,
            withheld=[Withheld(id=id, why=why) for id, why in block.withheld],
        )


def _recorded(
    store: Store,
    typed: ReadPayload,
    decision: str | None,
    follows: str | None,
    request_id: str | None,
    loaded: Sequence[str] = (),
) -> Context:
    session, subjects, budget = typed.session, typed.subjects, typed.budget
    asked = typed.model_dump(exclude={"budget"}, exclude_none=True)
    asked |= typed.model_dump(include={"scope", "session", "subjects"})
    # Only now, since a retry may be part of another trace.
    typed = typed.model_copy(update={"metadata": with_trace(typed.metadata), "narrowed_to": store.own_scope})
    scope, *others = _deciding_in(typed)

    def serve() -> _Served:
        with store.search() if typed.ids is None and not typed.profile else store.read() as snapshot:
            past = past_of(snapshot, session, decision, follows and checked_id(follows))
            if loaded:
                past = replace(past, loaded=no_longer_holding(snapshot, loaded, typed.every_scope))
            block = block_for(snapshot, typed, past)
            served = present(snapshot, block.served)
        draft = Draft(
            ContextRead,
            typed,
            decision=decision and checked_id(decision),
            scope=scope_names(scope),
            other_scopes=[scope_names(other) for other in others] or None,
            labels=labels_of(typed.metadata) or None,
            session=optional_name("session", session),
            subjects=names("subject", subjects),
            snapshot=snapshot.position,
            clock=snapshot.now,
            frame=tuple(line.model_dump(exclude_none=True) for line in block.frame),
            served=tuple(memory.id for memory in served),
            withheld=tuple(block.withheld),
            earlier=tuple(past.erased_decisions) or None,
        )
        draft.id_prefix = EVENT if decision else DECISION
        [outcome] = store.submit([draft.identify(store.actor, request_id, (asked, budget, decision))])
        return _Served(outcome, block, served, snapshot.position)

    outcome, block, served, position = _reading_again(serve)
    if outcome.refused:
        raise Refusal(Reason(outcome.code), outcome.subject, *outcome.ids)
    if outcome.repeats is not None:
        return _first_context(store, outcome)
    withheld = [Withheld(id=id, why=why) for id, why in block.withheld]
    return Context(
        decision=outcome.subject or "",
        text=block.text,
        memories=served,
        position=position,
        withheld=withheld,
    )


def _deciding_in(asked: ReadPayload) -> list[str]:
    """The scopes that say who may see the decision. A narrowed token's are its own, whatever it read."""
    if own := asked.narrowed_to:
        return [scope for scope in asked.every_scope if is_within(scope, [own])] or [own]
    return asked.every_scope or [""]


def _first_context(store: Store, outcome: Outcome) -> Context:
    with store.read() as snapshot:
        decision = snapshot.decision(outcome.subject or "")
        if decision.erased:
            raise Refusal(Reason.ERASED, decision.id)
        read = dict(reads_of(snapshot, decision))[outcome.repeats or 0]
        return Context(
            decision=decision.id,
            text=frames.fill(snapshot, read.frame, read.version),
            memories=as_served(snapshot, read),
            position=read.snapshot,
            withheld=withheld_from(snapshot, read),
        )


@operation(writes=True)
def decide(
    store: Store,
    decision: Id,
    outcome: Text,
    *,
    metadata: Metadata | None = None,
    request_id: Label | None = None,
    request_content: RequestContent = None,
) -> Decision:
    """Record what was done with a context. A later call replaces the outcome that is shown."""
    draft = Draft(
        Decided, OutcomePayload(outcome=outcome, metadata=metadata or None), target=checked_id(decision)
    )
    draft.identify(store.actor, request_id, request_content)
    if traced := with_trace(metadata):  # Only now, since a retry may be part of another trace.
        draft.payload["metadata"], draft.fields["labels"] = traced, labels_of(traced)
    written = store.write(draft)
    with store.read() as snapshot:
        row = snapshot.decision(written.subject or decision)
        if row.erased and written.repeats is not None:
            raise Refusal(Reason.ERASED, row.id)
        return describe_one(snapshot, row)


@operation()
def decision(store: Store, id: Id) -> Decision:
    """A decision's query and outcome, and whether what it rested on has changed."""
    with store.read() as snapshot:
        return describe_one(snapshot, snapshot.decision(id))


@operation()
def replay(store: Store, decision: Id) -> Replay:
    """Exactly what a decision was served. It never searches again; what was erased is a placeholder."""
    with store.read() as snapshot:
        return replaying.replay(snapshot, snapshot.decision(decision))


@operation(writes=True)
def feedback(
    store: Store,
    id: Id,
    decision: Id,
    helpful: StrictBool,
    *,
    reason: Note | None = None,
    request_id: Label | None = None,
    request_content: RequestContent = None,
) -> Memory:
    """Say whether a memory served to a decision helped. It moves rank a little, and never standing."""
    note = NotePayload(reason=reason)
    draft = Draft(FeedbackGiven, note, target=checked_id(id), decision=checked_id(decision), helpful=helpful)
    return store.write_memory(draft, request_id, request_content)

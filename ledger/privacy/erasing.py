"""Erasure: destroying the keys, names and plain copies of memories and of all that rests on them."""

from collections.abc import Sequence
from dataclasses import astuple
from itertools import islice

from pydantic import StrictBool

from mnemolog.events.chain import Outcome
from mnemolog.events.errors import Invalid, NotFound
from mnemolog.events.ids import ERASURE, OWNER, is_a
from mnemolog.events.types import (
    ErasureFiled,
    ErasureRequested,
    NotePayload,
    SessionsCleared,
    SuppressionLifted,
)
from mnemolog.ledger.core import Store
from mnemolog.ledger.drafts import Draft, Earlier, checked_id
from mnemolog.ledger.inputs import Id, Label, Limit, ManyIds, Note, Position, ScopePath
from mnemolog.ledger.operations import operation
from mnemolog.ledger.privacy import (
    directory,
    erasure_report,
    latecomers,
    mentions,
    parts,
    planning,
    suppressing,
)
from mnemolog.ledger.privacy.picking import Selectors
from mnemolog.ledger.privacy.planning import Plan, Request
from mnemolog.ledger.privacy.results import Erasure, Subject
from mnemolog.ledger.refusals import error_for
from mnemolog.processors.rules import approvals, authority, selection, transcripts
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.projections.queries import history

_MOST_NAMED = 20
_ATTEMPTS = 3


@operation(writes=True)
def erase(
    store: Store,
    *,
    ids: ManyIds | None = None,
    subject: Label | None = None,
    source: Label | None = None,
    scope: ScopePath | None = None,
    tag: Label | None = None,
    session: Label | None = None,
    matching: Note | None = None,
    all_versions: StrictBool = True,
    include_possible: StrictBool = False,
    take: ManyIds | None = None,
    keep: ManyIds | None = None,
    keep_decisions: StrictBool = False,
    shown: ManyIds | None = None,
    suppress: StrictBool = False,
    case: Label | None = None,
    dry_run: StrictBool = False,
    request_id: Label | None = None,
) -> Erasure:
    """Erase for good what matches every selector given, and all that derives from it.

    `ids` takes every version, unless `all_versions` is false; `matching` is text to find, in any
    case. It is incomplete until each of the result's `undecided` is in `take` or `keep`, now or when
    it is asked for again. `include_possible` takes `possible` and `mentions`, but none that is tagged
    with someone else. With the preview's memories and decisions as `shown`, it erases no others.
    Decisions that saw any of it lose their query and outcome, unless an owner passes `keep_decisions`.
    `suppress` makes agents' later writes about the subject wait. `case` is your own reference. An
    agent's call asks a person, and retracts its own memories meanwhile.
    """
    selectors = Selectors(ids, subject, source, scope, tag, session)
    if not (ids or subject or selectors.using or matching):
        raise Invalid("erase needs a selector: ids, subject, source, scope, tag, session or matching")
    request = Request(
        selectors, matching, all_versions, include_possible, take or (), keep or (), keep_decisions
    )
    if suppress and not request.is_whole_subject:
        raise Invalid("suppress needs a subject, and no other selector")

    asked: tuple[object, ...] = (astuple(selectors), matching, all_versions, include_possible, keep_decisions)
    if take or keep or suppress or case:
        asked += (take, keep, suppress, case)

    # If the ledger has moved on since the plan, the next plan says whether more would go.
    for _ in range(_ATTEMPTS):
        with planning.planned(store, request) as (snapshot, plan):
            if keep or suppress or case:
                authority.require_person(snapshot.actor)
            if case and plan.wording and plan.wording.is_in(case):
                raise Invalid("the case reference stays, and is on the certificate: leave the name out of it")
            if dry_run:
                return plan.report.model_copy(update={"case": case})
            _require_erasable(plan, shown)
            drafts = list(parts.drafted(snapshot, request, plan, as_shown=shown is not None))
            if suppress:
                drafts[0].fields["suppress"] = suppressing.names_for(
                    mentions.names_of(snapshot, subject or "")
                )
        if case:
            drafts.append(Draft(ErasureFiled, NotePayload(reason=case), target=Earlier(0)))
        for number, draft in enumerate(drafts):
            draft.identify(store.actor, request_id and request_id + "\0" * number, asked)
        if (outcomes := store.submit(drafts))[0].code != Reason.NOT_AS_SHOWN:
            break
    if outcomes[-1].refused:
        raise error_for(outcomes[-1])
    id = outcomes[0].subject or ""
    latecomers.follow_up(store, outcomes[0], request, plan)
    return _with_what_was_planned(store.finish_erasure(id), plan.report)


def _require_erasable(plan: Plan, shown: Sequence[str] | None) -> None:
    """The fold checks these too, but by then an earlier part of a large erasure could be written."""
    if plan.report.held_by and plan.is_direct:
        raise Refusal(Reason.HELD, None, *plan.report.held_by)
    going = {*plan.report.memories, *plan.report.decisions}
    if shown is not None and (unseen := sorted(going.difference(shown))):
        raise Refusal(Reason.NOT_AS_SHOWN, None, *unseen[:_MOST_NAMED])


def _asked_for(store: Store, id: str) -> Request | None:
    """An agent's request to erase, if it is open and the caller may answer it."""
    with store.read() as snapshot:
        state = snapshot.state
        proposal = state.proposals.get(id) if is_a(ERASURE, id) else None
        if not (
            proposal and proposal.state == "open" and approvals.may_answer(state, snapshot.actor, proposal)
        ):
            return None
        subject = directory.name_of(snapshot, proposal.subjects)
        return Request(Selectors(subject=subject), approved=approvals.remaining_targets(state, proposal))


def preview_approval(store: Store, id: str) -> Erasure:
    if not (request := _asked_for(store, checked_id(id))):
        raise NotFound(f"{id} is not a request to erase that waits for you")
    with planning.planned(store, request) as (_, plan):
        return plan.report


def approve_request(store: Store, id: str, approval: Draft, shown: Sequence[str] | None) -> Erasure:
    for _ in range(_ATTEMPTS):
        if (outcome := submit_approval(store, id, approval, shown)).code != Reason.NOT_AS_SHOWN:
            break
    if outcome.refused:
        raise error_for(outcome)
    return store.finish_erasure(outcome.subject or "")


def submit_approval(store: Store, id: str, approval: Draft, shown: Sequence[str] | None = None) -> Outcome:
    """Erase what an agent asked for, and look for what else concerns it as the approver's own call would."""
    request = _asked_for(store, id)
    if not (request and request.approved):  # The fold says why it cannot be approved.
        outcome = store.submit([approval])[0]
        if outcome.repeats is not None and not outcome.refused and not _names_a_subject(store, id):
            latecomers.resume(store, outcome)
        return outcome
    with planning.planned(store, request) as (snapshot, plan):
        reached = selection.reach(snapshot.state, request.approved)
        approval.fields["listed"] = transcripts.listing(snapshot.state, transcripts.in_sessions(reached))
        if shown is not None:
            _require_erasable(plan, shown)
            approval.fields["shown"] = selection.digest(reached.ids)
        drafts = [approval, *parts.drafted(snapshot, request, plan)]
    outcome = store.submit(drafts)[0]
    if not outcome.refused:
        latecomers.follow_up(store, outcome, request, plan)
    return outcome


def _names_a_subject(store: Store, request: str) -> bool:
    """Its name may have gone by now, and with it the means to tell whether a session has that name."""
    with store.read() as snapshot:
        proposal = snapshot.state.proposals.get(request)
        return bool(proposal and proposal.subjects)


def _with_what_was_planned(done: Erasure, plan: Erasure) -> Erasure:
    """These are known only beforehand: the names that they depend on are gone now."""
    known = {field: getattr(plan, field) for field in ("mentions", "near_mentions", "why_listed")}
    why = {id: plan.why.get(id, "matches") for id in (*done.memories, *done.decisions)}
    return done.model_copy(update={"why": why, "sessions": done.sessions or plan.sessions, **known})


@operation(needs="privacy", writes=True)
def erase_actor_name(store: Store, name: Label, *, request_id: Label | None = None) -> Erasure:
    """Erase an actor's name. Its id stays, with its grants and all that it wrote."""
    id = store.actor_id(name)
    if id == OWNER:
        raise Invalid("the built-in owner has no name to erase")
    draft = Draft(ErasureRequested, None, actor_name=id).identify(store.actor, request_id, id)
    return store.finish_erasure(store.write(draft).subject or "")


@operation()
def erasure(store: Store, id: Id) -> Erasure:
    """An erasure as it stands now: whether it is complete, and if not, what it waits for."""
    with store.read() as snapshot:
        id = erasure_report.seen(snapshot, checked_id(id))
    return store.finish_erasure(id)


@operation(needs="privacy")
def erasures(store: Store, *, before: Position | None = None, limit: Limit = 20) -> list[Erasure]:
    """The latest erasures, newest first. For more, pass the last one's position as `before`."""
    scrubbed_through = store.scrub()
    with store.read() as snapshot:
        wanted = limit if snapshot.actor.reads_everything else snapshot.position
        ids = history.latest_erasures(snapshot.connection, snapshot.generation, before, wanted)
        seen = islice((id for id in ids if erasure_report.is_seen(snapshot, id)), limit)
        return [erasure_report.describe_erasure(snapshot, id, scrubbed_through) for id in seen]


@operation(needs="privacy", writes=True)
def clear_sessions(store: Store, id: Id, *, request_id: Label | None = None) -> Erasure:
    """Say that the transcripts of an erasure's `sessions` have been dealt with. Their names then go."""
    with store.read() as snapshot:
        id = erasure_report.seen(snapshot, checked_id(id))
    store.write(Draft(SessionsCleared, None, target=id).identify(store.actor, request_id))
    return store.finish_erasure(id)


@operation(needs="privacy", writes=True)
def lift_suppression(store: Store, subject: Label) -> Subject:
    """Let agents write about a suppressed subject again, under all of the names that it had."""
    name = suppressing.name_for(subject)
    with store.read() as snapshot:
        if not snapshot.tokens([name]):
            raise NotFound(f"{subject!r} is not suppressed")
    store.write(Draft(SuppressionLifted, None, name=name))
    return Subject(subject=subject, aliases=[])

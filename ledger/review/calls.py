"""A person's side of shared memory: answering what waits, reviewing what is flagged, and merging."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Annotated

from pydantic import Field, StrictBool, StrictInt

from mnemolog.events.chain import Outcome
from mnemolog.events.errors import Invalid
from mnemolog.events.ids import ERASURE, EVENT, is_a, is_well_formed
from mnemolog.events.types import Approved, Kind, Rejected, Targeted
from mnemolog.ledger.core import Store
from mnemolog.ledger.drafts import MAX_RUN_EVENTS, Draft
from mnemolog.ledger.inputs import Id, Ids, Label, ManyIds, Note, Position, ScopePath, Text
from mnemolog.ledger.memories.changing import targeting
from mnemolog.ledger.memories.claims import draft_claim
from mnemolog.ledger.memories.fields import Record
from mnemolog.ledger.memories.presenting import present, present_one
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.operations import operation
from mnemolog.ledger.privacy import erasing
from mnemolog.ledger.privacy.results import Erasure
from mnemolog.ledger.refusals import error_for
from mnemolog.ledger.review import merging
from mnemolog.ledger.review.flagged import queue_of
from mnemolog.ledger.review.results import Answer, Merge, Pending, ReviewQueue
from mnemolog.ledger.review.waiting import page_of_waiting
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import authority, claims
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.projections.queries.conditions import ANYTHING, all_of, written_by

PageSize = Annotated[StrictInt, Field(ge=1, le=1000)]


@operation()
def pending(
    store: Store, *, scope: ScopePath | None = None, after: Position = 0, limit: PageSize = 100
) -> Pending:
    """What waits for a person in a scope and below, oldest first, each with its age and a diff."""
    with store.read() as snapshot:
        return page_of_waiting(snapshot, snapshot.scope(scope), after, limit)


@operation(needs="person", writes=True)
def approve(
    store: Store,
    id: Id,
    *,
    text: Text | None = None,
    reason: Note | None = None,
    shown: ManyIds | None = None,
    dry_run: StrictBool = False,
    request_id: Label | None = None,
) -> Memory | Erasure:
    """Accept a pending memory or a proposal.

    With other `text`, it is approved in those words, as the caller's own, and keeps its other fields.
    For a request to erase, `dry_run` previews all that would go, and `shown` is as for `erase`.
    """
    if dry_run:
        return erasing.preview_approval(store, id)
    draft = targeting(Approved, id, reason)
    if text is not None:
        with store.read() as snapshot:
            draft = _edited(snapshot, id, text, reason) or draft
    draft.identify(store.actor, request_id, (id, text, reason))
    if is_a(ERASURE, id):
        return erasing.approve_request(store, id, draft, shown)
    return _answer(store, store.write(draft))


@operation(needs="person", writes=True)
def reject(
    store: Store, id: Id, *, reason: Note | None = None, request_id: Label | None = None
) -> Memory | Erasure:
    """Turn down a pending memory or a proposal."""
    return _answer(store, store.write(targeting(Rejected, id, reason).identify(store.actor, request_id)))


@operation(needs="person", writes=True)
def answer(
    store: Store,
    *,
    approve: Ids = (),
    reject: Ids = (),
    reason: Note | None = None,
    request_id: Label | None = None,
) -> list[Answer]:
    """Approve and reject many at once, with a result for each id. One failure does not stop the rest."""
    verdicts: dict[str, type[Targeted]] = dict.fromkeys(approve, Approved)
    verdicts |= dict.fromkeys(reject, Rejected)
    if len(verdicts) < len(approve) + len(reject):
        raise Invalid("an id cannot be in both approve and reject")
    if not verdicts:
        raise Invalid("answer needs ids in approve or reject")
    drafts = {
        id: targeting(verdict, id, reason).identify(store.actor, request_id and f"{request_id}\0{id}")
        for id, verdict in verdicts.items()
        if is_well_formed(id)
    }
    outcomes: dict[str, Outcome] = {}
    for erases, group in groupby(drafts, lambda id: verdicts[id] is Approved and is_a(ERASURE, id)):
        if erases:
            outcomes |= {id: erasing.submit_approval(store, id, drafts[id]) for id in group}
            store.backend.scrub(store.space)
        else:
            ids = list(group)
            outcomes |= zip(ids, _submit_each(store, [drafts[id] for id in ids]), strict=True)
    return [
        _result(id, verdict.tag, outcomes.get(id) or Outcome(Reason.NOT_FOUND, repr(id[:80])))
        for id, verdict in verdicts.items()
    ]


def _answer(store: Store, outcome: Outcome) -> Memory | Erasure:
    if outcome.subject and is_a(ERASURE, outcome.subject):
        return store.finish_erasure(outcome.subject)
    return store.subject_of(outcome)


def _submit_each(store: Store, drafts: Sequence[Draft]) -> Iterator[Outcome]:
    """A refusal wastes the rest of its run, so runs start short and grow while none is refused."""
    done, size = 0, 1
    while done < len(drafts):
        outcomes = store.submit(drafts[done : done + size])
        yield from outcomes
        done += len(outcomes)
        size = 1 if outcomes[-1].refused else min(2 * size, MAX_RUN_EVENTS)


@operation()
def review_queue(
    store: Store,
    *,
    scope: ScopePath | None = None,
    mine: StrictBool = False,
    limit: PageSize = 20,
    per_group: PageSize = 10,
) -> ReviewQueue:
    """What needs review or confirmation: up to `limit` groups, one for each cause, most used first.

    `mine` keeps what the caller wrote. To re-derive one, `correct` it, citing its `sources`.
    """
    with store.read() as snapshot:
        wanted = all_of(snapshot.scope(scope).and_below(), written_by(store.actor) if mine else ANYTHING)
        return queue_of(snapshot, wanted, limit, per_group)


@operation(writes=True)
def merge(
    store: Store,
    ids: Ids,
    text: Text,
    *,
    kind: Kind | None = None,
    scope: ScopePath | None = None,
    source: Label | None = None,
    reason: Note | None = None,
    dry_run: StrictBool = False,
    request_id: Label | None = None,
) -> Merge:
    """Replace several memories with one, and say which source, date, scope, key or attribution is lost.

    It keeps all of their subjects and tags, and goes in the scope that they share unless given one.
    """
    if len(ids) < 2:
        raise Invalid("merge needs at least two different ids; to reword one memory, correct it")
    chosen = {"text": text, "kind": kind, "scope": scope, "source": source, "request_id": request_id}
    given = {name: value for name, value in chosen.items() if value is not None}
    with store.read() as snapshot:
        snapshot.state.memories.load(ids)
        rows = [snapshot.require_surviving(snapshot.memory(id)) for id in ids]
        parts = present(snapshot, rows)
        record = merging.merged_record(parts, given)
        record = record.model_copy(update={"overrides": _surviving(snapshot, record.overrides or ())})
        draft = draft_claim(record, merges=ids, reason=reason)
        lost = list(merging.losses(parts, record, snapshot.actor_names([store.actor])[store.actor]))
        if dry_run:
            authority.require_write(snapshot.actor, snapshot.scope(record.scope).path)
            claims.require_mergeable(snapshot.state, snapshot.actor, ids)
            return Merge(memory=None, merged=list(ids), lost=lost, dry_run=True)
    outcome = store.write(draft.identify(store.actor, request_id, ("merge", ids, given, reason)))
    return Merge(memory=store.subject_of(outcome), merged=list(ids), lost=lost, dry_run=False)


def _edited(snapshot: Snapshot, id: str, text: str, reason: str | None) -> Draft | None:
    """Unlike a correction, an edit keeps the source, the lineage and the start that were proposed."""
    if is_a(EVENT, id):
        raise Invalid("only a pending memory can be approved with other text, not a request to act on one")
    row = snapshot.require_surviving(snapshot.memory(id))
    proposed = present_one(snapshot, row)
    if (row.phase == "pending" or row.approved_by) and text.strip() == (proposed.text or "").strip():
        return None  # They are still the agent's words.
    # The fold answers for one that was amended, since this may be a retry.
    if row.phase != "pending" and row.cause != "amended":
        raise Refusal(Reason.NOT_PENDING, id)
    fields = {name: value for name, value in proposed if name in Record.model_fields}
    fields |= {
        "text": text,
        "derived_from": [source for source in proposed.derived_from if source not in row.merges],
        "overrides": _surviving(snapshot, proposed.overrides),
        "decision": row.decision if _sees_decision(snapshot, row.decision) else None,
        "request_id": None,
    }
    return draft_claim(Record.model_construct(**fields), corrects=id, merges=row.merges, reason=reason)


def _sees_decision(snapshot: Snapshot, id: str | None) -> bool:
    state = snapshot.state
    return id is not None and authority.sees_decision(state, snapshot.actor, state.decisions[id])


def _surviving(snapshot: Snapshot, ids: Sequence[str]) -> list[str]:
    return [memory.id for memory in snapshot.rows(ids) if memory.phase != "erased"]


def _result(id: str, verdict: str, outcome: Outcome) -> Answer:
    if outcome.refused:
        error = error_for(outcome)
        return Answer(id=id, result="failed", error=error.code, message=str(error))
    return Answer.model_validate({"id": id, "result": verdict, "subject": outcome.subject})

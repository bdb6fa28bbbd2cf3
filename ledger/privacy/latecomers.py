"""Follows an erasure up, for the reads and writes that landed between its plan and its event."""

from dataclasses import replace

from mnemolog.events.types import ErasureRequested
from mnemolog.ledger.core import Store
from mnemolog.ledger.drafts import Draft
from mnemolog.ledger.privacy import mentions, parts, planning, sessions
from mnemolog.ledger.privacy.planning import Plan, Request
from mnemolog.ledger.refusals import error_for
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import selection, transcripts
from mnemolog.processors.rules.refusals import Reason
from mnemolog.projections.queries import history

# What is overtaken as often as this stays undecided.
_MOST_ROUNDS = 10


def follow_up(store: Store, id: str, request: Request, plan: Plan) -> None:
    after = plan.position
    for _ in range(_MOST_ROUNDS):
        with store.read() as read:
            snapshot = read.as_stored()
            drafts, after = _listing_late_sessions(snapshot, id, after, request, plan), snapshot.position
        if not drafts:
            break
        last = store.submit(drafts)[-1]
        if last.code == Reason.HELD:  # Its error would say that nothing was erased.
            break
        if last.refused:
            raise error_for(last)
    if request.selectors.subject:
        _search_late_writes(store, id, request.selectors.subject)


def _listing_late_sessions(
    snapshot: Snapshot, id: str, after: int, request: Request, plan: Plan
) -> list[Draft]:
    """Of what the parts after a position deferred, which then goes, and of the decisions that they kept."""
    state = snapshot.state
    every_part = history.parts_of_erasure(snapshot.connection, snapshot.generation, id)
    new = [part for part in every_part if part.position > after and part.actor == snapshot.actor.id]
    finished = [part.id for part in new]
    owed = transcripts.owed_by(state, finished)
    kept = selection.exactly(state, [decision for part in new for decision in part.kept_decisions]).decisions
    if not (owed or kept):
        return []
    reached = selection.reach(state, owed, keep_decisions=request.keep_decisions)
    names = sessions.holding(snapshot, replace(reached, kept_decisions=[*reached.kept_decisions, *kept]))
    if not owed and set(names) <= set(sessions.kept_for(snapshot, id).names):
        return []
    payloads = list(sessions.to_keep(snapshot, names, plan.wording))
    drafts = [Draft(ErasureRequested, each, continues=id, more=True) for each in payloads[:-1]]
    last = Draft(
        ErasureRequested,
        payloads[-1] if payloads else None,
        continues=id,
        finishes=tuple(finished),
        listed=transcripts.listing(state, transcripts.in_sessions(reached)),
        keep_decisions=request.keep_decisions,
    )
    return [*drafts, last]


def _search_late_writes(store: Store, id: str, subject: str) -> None:
    with store.read() as snapshot:
        case = snapshot.state.cases.get(id)
        if not case or case.is_searched or case.searched < 0 or not planning.may_search(snapshot):
            return
        found = mentions.search(snapshot, subject, after=case.searched)
        lists = parts.by_event([*found.exact, *found.near, *found.others])
        drafts = [
            Draft(ErasureRequested, None, continues=id, undecided=ids, naming=tuple(found.scopes))
            for ids in lists
        ]
        drafts[-1].fields["searched"] = snapshot.position
    store.write(*drafts)

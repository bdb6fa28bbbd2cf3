"""Follows an erasure up, for the reads and writes that landed between its plan and its event."""

from dataclasses import replace

from mnemolog.events.chain import Outcome
from mnemolog.events.types import ErasureRequested
from mnemolog.ledger.core import Store
from mnemolog.ledger.drafts import Draft
from mnemolog.ledger.privacy import mentions, parts, planning, sessions
from mnemolog.ledger.privacy.planning import Plan, Request
from mnemolog.ledger.privacy.wording import Wording
from mnemolog.ledger.refusals import error_for
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import selection, transcripts
from mnemolog.processors.rules.refusals import Reason
from mnemolog.projections.queries import history
from mnemolog.projections.rows import ErasureRow

# What is overtaken as often as this stays undecided.
_MOST_ROUNDS = 10


def follow_up(store: Store, first: Outcome, request: Request, plan: Plan) -> None:
    id = first.subject or ""
    if first.repeats is None:
        _list_late_sessions(store, id, plan.position, request.keep_decisions, plan.wording)
    else:
        resume(store, first, request.keep_decisions, plan.wording)
    if request.selectors.subject:
        _search_late_writes(store, id, request.selectors.subject)


def resume(
    store: Store, retried: Outcome, keep_decisions: bool = False, wording: Wording | None = None
) -> None:
    """Take what a retry's first try deferred. If that is nothing, its sessions may have been cleared."""
    id, after = retried.subject or "", (retried.repeats or 1) - 1
    with store.read() as read:
        snapshot = read.as_stored()
        owed = transcripts.owed_by(snapshot.state, [part.id for part in _own_parts(snapshot, id, after)])
    if owed:
        _list_late_sessions(store, id, after, keep_decisions, wording)


def _own_parts(snapshot: Snapshot, id: str, after: int) -> list[ErasureRow]:
    every_part = history.parts_of_erasure(snapshot.connection, snapshot.generation, id)
    return [part for part in every_part if part.position > after and part.actor == snapshot.actor.id]


def _list_late_sessions(
    store: Store, id: str, after: int, keep_decisions: bool, wording: Wording | None
) -> None:
    for _ in range(_MOST_ROUNDS):
        with store.read() as read:
            snapshot = read.as_stored()
            drafts = _listing_late_sessions(snapshot, id, after, keep_decisions, wording)
            after = snapshot.position
        if not drafts:
            break
        last = store.submit(drafts)[-1]
        if last.code == Reason.HELD:  # Its error would say that nothing was erased.
            break
        if last.refused:
            raise error_for(last)


def _listing_late_sessions(
    snapshot: Snapshot, id: str, after: int, keep_decisions: bool, wording: Wording | None
) -> list[Draft]:
    """Of what the parts after a position deferred, which then goes, and of the decisions that they kept."""
    state, new = snapshot.state, _own_parts(snapshot, id, after)
    finished = [part.id for part in new]
    owed = transcripts.owed_by(state, finished)
    kept = selection.exactly(state, [decision for part in new for decision in part.kept_decisions]).decisions
    if not (owed or kept):
        return []
    reached = selection.reach(state, owed, keep_decisions=keep_decisions)
    names = sessions.holding(snapshot, replace(reached, kept_decisions=[*reached.kept_decisions, *kept]))
    if not owed and set(names) <= set(sessions.kept_for(snapshot, id).names):
        return []
    payloads = list(sessions.to_keep(snapshot, names, wording))
    drafts = [Draft(ErasureRequested, each, continues=id, more=True) for each in payloads[:-1]]
    last = Draft(
        ErasureRequested,
        payloads[-1] if payloads else None,
        continues=id,
        finishes=tuple(finished),
        listed=transcripts.listing(state, transcripts.in_sessions(reached)),
        keep_decisions=keep_decisions,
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

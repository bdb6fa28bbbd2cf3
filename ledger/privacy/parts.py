"""Drafts an erasure's events from its plan."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from mnemolog.events.types import ErasureRequested
from mnemolog.ledger.drafts import Draft, Earlier
from mnemolog.ledger.privacy import sessions
from mnemolog.ledger.privacy.planning import Plan, Request
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import selection, transcripts

# Keeps each event of a large erasure within one record, though it has four such lists.
IDS_PER_LIST = 6000


def drafted(snapshot: Snapshot, request: Request, plan: Plan, *, as_shown: bool = False) -> Iterator[Draft]:
    """The fold applies selectors afresh, so that a write which lands first is erased too.

    With `as_shown`, a part is refused instead if it would take more than planned.
    """
    selectors, is_approval = request.selectors, request.approved is not None
    named = selectors.checked_ids or ()
    is_selected = not is_approval and not request.is_exact and len(named) <= IDS_PER_LIST
    listed = [] if is_approval else plan.extra if is_selected else [*plan.matches, *plan.extra]
    undecided = plan.undecided if plan.is_direct else []
    to_clear = sessions.to_keep(snapshot, plan.sessions, plan.wording)
    lists = list(zip_longest(to_clear, by_event(listed), by_event(undecided), by_event(request.keep)))
    parts = [
        Draft(
            ErasureRequested,
            typed,
            also=also or None,
            undecided=waiting or None,
            kept=kept or None,
            keep_decisions=request.keep_decisions,
            continues=Earlier(0) if number or is_approval else None,
            more=number + 1 < len(lists),
            searched=snapshot.position if plan.is_searched else None,
        )
        for number, (typed, also, waiting, kept) in enumerate(lists)
    ]
    parts += [Draft(ErasureRequested, None, actor_name=id, continues=Earlier(0)) for id in plan.actors]
    first = parts[0].fields
    first["naming"] = tuple(plan.naming)
    if is_selected:
        selecting = {
            "ids": selectors.checked_ids,
            "subject": selectors.subject_name,
            "using": selectors.using,
        }
        first |= {name: value for name, value in selecting.items() if value is not None}
    elif not is_approval:
        first["among"] = []
        if selectors.ids and len(named) <= IDS_PER_LIST:  # So that asking again continues its case.
            first["ids"] = list(named)
    gone: set[str] = set()
    for part in [] if is_approval else parts[: len(lists)]:
        reached = plan.reached
        if len(lists) > 1:
            taken = [
                *part.fields.get("also", ()),
                *(plan.matches if is_selected and part is parts[0] else ()),
            ]
            reached = selection.reach(snapshot.state, taken, keep_decisions=request.keep_decisions)
        # A request for approval lists no session, though the fold may find by then that it needs none.
        in_sessions = transcripts.in_sessions(reached) if plan.is_direct else []
        part.fields["listed"] = transcripts.listing(snapshot.state, set(in_sessions) - gone)
        if as_shown:
            part.fields["shown"] = selection.digest(set(reached.ids) - gone)
        gone.update(reached.ids)
    yield from parts


def by_event(ids: Sequence[str]) -> list[Sequence[str]]:
    return [ids[at : at + IDS_PER_LIST] for at in range(0, len(ids) or 1, IDS_PER_LIST)]

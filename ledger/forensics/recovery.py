"""Describes the undoing of an actor's writes, before or after."""

from collections.abc import Sequence

from mnemolog.events.ids import MEMORY, is_a
from mnemolog.ledger.forensics.results import Undo
from mnemolog.ledger.memories.consequences import visible_decisions
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import undoing
from mnemolog.processors.state.memories import by_position
from mnemolog.projections.queries import history
from mnemolog.projections.rows import MemoryRow


def preview(snapshot: Snapshot, target: str, since: int | None, until: int | None) -> Undo:
    plan = undoing.plan(snapshot.state, snapshot.actor, target, since, until)
    return _described(snapshot, target, plan, [proposal.id for proposal in plan.reject], dry_run=True)


def done(snapshot: Snapshot, target: str, since: int | None, until: int | None, ids: Sequence[str]) -> Undo:
    """`ids` are those of the event's outcome."""
    rows = snapshot.rows(snapshot.visible([id for id in ids if is_a(MEMORY, id)]))
    plan = undoing.Plan(
        retract=[row for row in rows if row.cause == undoing.UNDONE],
        restore=[row for row in rows if row.cause != undoing.UNDONE and row.phase != "erased"],
        leave=undoing.plan(snapshot.state, snapshot.actor, target, since, until).leave,
        reject=[],
        lengthen=[],
    )
    return _described(snapshot, target, plan, [id for id in ids if not is_a(MEMORY, id)], dry_run=False)


def _described(
    snapshot: Snapshot, target: str, plan: undoing.Plan, rejected: list[str], dry_run: bool
) -> Undo:
    restored = set(plan.restore)
    flagged = [row for row in _resting_on(snapshot, plan.retract) if row.is_open or row in restored]
    served = [row.id for row in (*plan.retract, *flagged)]
    return Undo(
        actor=snapshot.actor_names([target])[target],
        dry_run=dry_run,
        retracted=[row.id for row in plan.retract],
        restored=[row.id for row in plan.restore],
        not_restored=[row.id for row in plan.leave],
        rejected_proposals=rejected,
        flagged=snapshot.visible([row.id for row in flagged]),
        decisions=visible_decisions(
            snapshot, history.decisions_served(snapshot.connection, snapshot.generation, served)
        ),
    )


def _resting_on(snapshot: Snapshot, roots: Sequence[MemoryRow]) -> list[MemoryRow]:
    """What a change to these reaches. One that was confirmed on a later version no longer rests on them."""
    snapshot.state.memories.explore(roots)
    seen, queue = set(roots), list(roots)
    for source in queue:
        for child in snapshot.state.memories.children(source):
            if source.id in child.basis and child not in seen:
                seen.add(child)
                queue.append(child)
    return sorted(queue[len(roots) :], key=by_position)

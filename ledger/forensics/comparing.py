"""What the ledger knew at one moment, against another."""

from collections.abc import Sequence

from mnemolog.events.errors import Invalid
from mnemolog.ledger.forensics.results import Diff, Difference
from mnemolog.ledger.memories.presenting import present
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.queries import history
from mnemolog.projections.queries.conditions import changed_between
from mnemolog.projections.rows import MemoryRow, Status


def compare(start: Snapshot, end: Snapshot, scope: str | None, after: int, limit: int) -> Diff:
    _require_order(start, end)
    rows = end.select(changed_between(start.view, end.view), end.scope(scope).and_below())
    was, now = _statuses(start, rows), _statuses(end, rows)
    differing = [row for row in rows if row.id in now and was.get(row.id) != now[row.id]]
    # A version and the correction that replaced it are one difference.
    replaced = {
        row.supersedes
        for row in differing
        if row.id not in was and now[row.id] not in ("pending", "rejected")
    }
    listed = [
        row for row in differing if not (row.id in replaced and row.id in was and now[row.id] == "superseded")
    ]

    remaining = [row for row in listed if row.position > after]
    shown = present(end, remaining[:limit])
    olds = {memory.supersedes for memory in shown if memory.supersedes and memory.id not in was}
    earlier = {memory.id: memory for memory in present(end, end.rows(olds))}
    differences = [
        Difference(
            change="changed" if memory.id in was else "corrected" if memory.supersedes else "added",
            memory=memory,
            was=was.get(memory.id),
            replaces=None if memory.id in was else earlier.get(memory.supersedes or ""),
        )
        for memory in shown
    ]
    more = shown[-1].position if len(remaining) > limit else None
    return Diff(start=start.moment, end=end.moment, differences=differences, total=len(listed), next=more)


def _statuses(snapshot: Snapshot, rows: Sequence[MemoryRow]) -> dict[str, Status]:
    """Of those that had been written by then."""
    positions = [row.position for row in rows]
    if not snapshot.view.is_past:
        return {row.id: row.status for row in snapshot.at_positions(positions)}
    then = snapshot.view.latest_changes(snapshot.connection, positions)
    return {row.id: then[row.position].status for row in rows if row.position in then}


def _require_order(start: Snapshot, end: Snapshot) -> None:
    first, last = start.view.position, end.view.position
    if first is None or last is None:
        first, last = _time(start), _time(end)
    if first > last:
        raise Invalid("start is later than end")


def _time(snapshot: Snapshot) -> int:
    view = snapshot.view
    if view.position is None:
        return snapshot.now if view.time is None else view.time
    event = history.outcomes_at(snapshot.connection, view.space, [view.position]).get(view.position)
    return event.at if event else 0

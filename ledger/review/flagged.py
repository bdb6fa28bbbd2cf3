"""The review queue: what is flagged, grouped by cause and ranked by how much it was used."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from mnemolog.ledger.memories import consequences
from mnemolog.ledger.memories.presenting import present
from mnemolog.ledger.review.results import ChangedSource, Flagged, ReviewGroup, ReviewQueue
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules.lifecycle import doubt_from
from mnemolog.processors.rules.lineage import current_version
from mnemolog.projections.queries.conditions import Condition, all_of, any_of, is_marked
from mnemolog.projections.rows import MemoryRow

MAY_BE_OUTDATED = "may_be_outdated"
_STATUSES: dict[str, Literal["active", "needs_confirmation"]] = {
    MAY_BE_OUTDATED: "active",
    "review_after": "needs_confirmation",
}


class _Cause(NamedTuple):
    name: str
    # A memory's id, or the token of an outside source. Neither, if the reader may not see it.
    origin: str | None = None
    source: str | None = None


@dataclass(frozen=True, slots=True)
class _Entry:
    """A memory and its repeats, oldest first."""

    rows: list[MemoryRow]
    uses: int


def queue_of(snapshot: Snapshot, wanted: Condition, limit: int, per_group: int) -> ReviewQueue:
    view = snapshot.view
    in_question = any_of(
        view.allows(["needs_review", "needs_confirmation"]), all_of(view.allows(), is_marked())
    )
    flagged = snapshot.select(in_question, wanted)
    groups = _grouped(snapshot, flagged)
    ranked = sorted(groups, key=lambda cause: (-_uses(groups[cause]), -_count(groups[cause])))[:limit]
    described = _describe(snapshot, {cause: groups[cause] for cause in ranked}, per_group)
    return ReviewQueue(groups=described, total=len(flagged), total_groups=len(groups))


def _grouped(snapshot: Snapshot, flagged: Sequence[MemoryRow]) -> dict[_Cause, list[_Entry]]:
    uses = consequences.uses(snapshot, [memory.id for memory in flagged])
    snapshot.state.memories.load(memory.doubt_origin for memory in flagged if memory.doubt_origin)
    alike: defaultdict[tuple[_Cause, str | None], list[MemoryRow]] = defaultdict(list)
    for memory in flagged:
        alike[_cause(snapshot, memory), memory.text].append(memory)

    groups: defaultdict[_Cause, list[_Entry]] = defaultdict(list)
    for (cause, _), rows in alike.items():
        groups[cause].append(_Entry(rows, sum(uses.get(memory.id, 0) for memory in rows)))
    return {cause: sorted(entries, key=lambda entry: -entry.uses) for cause, entries in groups.items()}


def _why(memory: MemoryRow) -> tuple[str | None, str | None]:
    return (MAY_BE_OUTDATED, memory.outdated_by[-1]) if memory.status == "active" else memory.why()


def _cause(snapshot: Snapshot, memory: MemoryRow) -> _Cause:
    name, id = _why(memory)
    origin = snapshot.state.memories[id] if id else None
    if origin is None or not snapshot.actor.sees(origin):
        return _Cause(name or "")
    if name == "source_changed" and origin.source:
        return _Cause(name, source=origin.source)
    return _Cause(name or "", origin=origin.id)


def _describe(snapshot: Snapshot, groups: dict[_Cause, list[_Entry]], per_group: int) -> list[ReviewGroup]:
    listed = [entry.rows[0] for entries in groups.values() for entry in entries[:per_group]]
    origins = {cause: _why(entries[0].rows[0])[1] for cause, entries in groups.items()}
    known = [id for cause, id in origins.items() if id and (cause.origin or cause.source)]
    changed = {memory.id: _changed_beneath(snapshot, memory) for memory in listed}
    known += (id for ids in changed.values() for id in ids)
    current = _current_versions(
        snapshot, {*known, *(id for memory in listed for id in (*memory.basis, *memory.inferred))}
    )
    ids = {*(memory.id for memory in listed), *known, *current.values()}
    shown = {memory.id: memory for memory in present(snapshot, snapshot.rows(ids))}

    def item(entry: _Entry) -> Flagged:
        memory, *repeats = entry.rows
        sources = dict.fromkeys(current[id] for id in (*memory.basis, *memory.inferred) if id in current)
        return Flagged(
            memory=shown[memory.id],
            repeats=[repeat.id for repeat in repeats],
            uses=entry.uses,
            sources=[shown[id] for id in sources],
            changes=[
                ChangedSource(
                    origin=shown[id],
                    replacement=shown.get(current.get(id, "")) if current.get(id) != id else None,
                )
                for id in changed[memory.id]
            ],
        )

    return [
        ReviewGroup(
            status=_STATUSES.get(cause.name, "needs_review"),
            cause=cause.name,
            origin=shown.get(cause.origin or ""),
            replacement=shown.get(current.get(cause.origin or "", "")),
            source=shown[origins[cause] or ""].source if cause.source else None,
            count=_count(entries),
            uses=_uses(entries),
            items=[item(entry) for entry in entries[:per_group]],
        )
        for cause, entries in groups.items()
    ]


def _changed_beneath(snapshot: Snapshot, memory: MemoryRow) -> list[str]:
    """Where each of its doubts began."""
    origins: dict[str, None] = {}
    doubted, seen = [memory], {memory.id}
    for row in doubted:
        for source in snapshot.rows(row.doubts):
            doubt = doubt_from(snapshot.state, source, row)
            if source.id == row.id or (doubt and doubt[1] == source.id and not source.is_open):
                origins[source.id] = None
            elif source.id not in seen:
                seen.add(source.id)
                doubted.append(source)
    return snapshot.visible(origins)


def _current_versions(snapshot: Snapshot, ids: Collection[str]) -> dict[str, str]:
    rows = snapshot.rows(ids)
    snapshot.state.memories.load_lines(row.line for row in rows if not row.is_open)
    found = {row.id: row if row.is_open else current_version(snapshot.state, row) for row in rows}
    return {id: row.id for id, row in found.items() if row and snapshot.actor.sees(row)}


def _count(entries: Sequence[_Entry]) -> int:
    return sum(len(entry.rows) for entry in entries)


def _uses(entries: Sequence[_Entry]) -> int:
    return sum(entry.uses for entry in entries)

"""Describes decisions, and finds them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from mnemolog.events.text import caseless
from mnemolog.events.times import from_micros
from mnemolog.events.types import ContextRead, OutcomePayload, ReadPayload
from mnemolog.ledger.context.results import Decision, Withheld
from mnemolog.ledger.forensics.results import DecisionPage
from mnemolog.ledger.memories.presenting import present
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import authority
from mnemolog.projections.queries import history, listings
from mnemolog.projections.rows import DecisionRow

_STRIDE = 500


@dataclass(frozen=True, slots=True)
class Filters:
    actor: str | None = None
    session: str | None = None
    since: int | None = None
    until: int | None = None
    scope: str | None = None
    matching: str | None = None
    affected: bool | None = None
    reviewed: bool | None = None
    before: int | None = None


def page_of_decisions(snapshot: Snapshot, filters: Filters, limit: int) -> DecisionPage:
    rows = list(islice(find(snapshot, filters), limit + 1))
    more = rows[limit - 1].position if len(rows) > limit else None
    return DecisionPage(decisions=describe(snapshot, rows[:limit]), next=more)


def find(snapshot: Snapshot, filters: Filters) -> Iterator[DecisionRow]:
    """Those that the reader may see, newest first, fetched as they are needed."""
    scope = snapshot.scope(filters.scope)
    if not scope.is_complete:
        return
    latest = partial(
        listings.latest_decisions,
        snapshot.generation,
        limit=_STRIDE,
        actor=None if filters.actor is None else snapshot.actor_named(filters.actor).id,
        using=None if filters.session is None else snapshot.token("session", filters.session) or "",
        since=filters.since,
        until=filters.until,
    )
    before = snapshot.position + 1 if filters.before is None else filters.before
    while rows := snapshot.state.decisions.select(latest(before=before)):
        before = rows[-1].position
        rows = [row for row in rows if any(path.startswith(scope.path) for path in row.scopes)]
        if filters.affected is not None or filters.reviewed is not None:
            changed = last_changed(snapshot, rows)
            rows = [
                row
                for row in rows
                if filters.affected in (None, row.id in changed)
                and filters.reviewed in (None, _is_reviewed(row, changed))
            ]
        if filters.matching is not None:
            rows = _mentioning(snapshot, rows, filters.matching)
        yield from (row for row in rows if authority.sees_decision(snapshot.state, snapshot.actor, row))


def _mentioning(snapshot: Snapshot, rows: Sequence[DecisionRow], text: str) -> list[DecisionRow]:
    """With this in any of their queries, outcomes or review notes, in any case."""
    held = history.events_held_by(snapshot.connection, snapshot.generation, [row.id for row in rows])
    payloads, wanted = snapshot.payloads(position for _, position in held), caseless(text)
    found = {
        id
        for id, position in held
        for typed in (
            payloads.at(position, ReadPayload).query,
            payloads.at(position, OutcomePayload).outcome,
            payloads.reason(position),
        )
        if typed and wanted in caseless(typed)
    }
    return [row for row in rows if row.id in found]


def last_changed(snapshot: Snapshot, rows: Sequence[DecisionRow]) -> dict[str, int]:
    """For each that is affected, the position of the latest change to what it was served.

    Measured from each read's snapshot, so a change made before its record landed counts too.
    """
    served = history.served_to(snapshot.connection, snapshot.generation, [row.id for row in rows])
    memories = snapshot.rows({sighting.memory for sighting in served})
    histories = snapshot.state.memories.changes_of(memories)
    stopped = {
        memory.id: max((c.position for c in histories[memory.position] if c.stops_holding), default=0)
        for memory in memories
    }
    changed: dict[str, int] = {}
    for sighting in served:
        if stopped[sighting.memory] > sighting.snapshot:
            changed[sighting.decision] = max(stopped[sighting.memory], changed.get(sighting.decision, 0))
    return changed


def _is_reviewed(row: DecisionRow, changed: dict[str, int]) -> bool:
    return row.review_position is not None and row.review_position >= changed.get(row.id, 0)


def describe(snapshot: Snapshot, rows: Sequence[DecisionRow]) -> list[Decision]:
    """The caller has checked access to the rows."""
    changed = last_changed(snapshot, rows)
    reads = history.reads_of_each(snapshot.connection, snapshot.generation, [row.id for row in rows])
    payloads = snapshot.payloads(
        position for row in rows for position in (row.position, row.outcome_position, row.review_position)
    )
    actors = snapshot.actor_names(id for row in rows for id in (row.actor, row.reviewed_by))

    def one(row: DecisionRow) -> Decision:
        asked, done = (
            payloads.at(row.position, ReadPayload),
            payloads.at(row.outcome_position, OutcomePayload),
        )
        return Decision(
            id=row.id,
            actor=actors[row.actor],
            position=row.position,
            opened_at=from_micros(row.at),
            query=asked.query,
            scope=asked.scope,
            session=asked.session,
            subjects=asked.subjects or [],
            memories=list(dict.fromkeys(id for _, read in reads[row.id] for id in read.served)),
            outcome=done.outcome,
            metadata=done.metadata or {},
            affected=row.id in changed,
            as_of=changed.get(row.id, row.position),
            erased=row.erased,
            reviewed=_is_reviewed(row, changed),
            reviewed_by=actors.get(row.reviewed_by or ""),
            reviewed_at=from_micros(row.reviewed_at),
            review_note=payloads.reason(row.review_position),
        )

    return [one(row) for row in rows]


def describe_one(snapshot: Snapshot, row: DecisionRow) -> Decision:
    return describe(snapshot, [row])[0]


def reads_of(snapshot: Snapshot, row: DecisionRow) -> list[tuple[int, ContextRead]]:
    """Each with the position of its record, in order."""
    return history.reads_of_each(snapshot.connection, snapshot.generation, [row.id])[row.id]


def as_served(snapshot: Snapshot, read: ContextRead) -> list[Memory]:
    then = present(snapshot, snapshot.rows(read.served), replace(snapshot.view, position=read.snapshot))
    # One whose start had come was served as active, though no event had recorded that yet.
    return [m.model_copy(update={"status": "active"}) if m.status == "scheduled" else m for m in then]


def withheld_from(snapshot: Snapshot, read: ContextRead) -> list[Withheld]:
    visible = set(snapshot.visible([id for id, _ in read.withheld]))
    return [Withheld(id=id, why=why) for id, why in read.withheld if id in visible]

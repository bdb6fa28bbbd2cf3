"""Describes decisions, and finds them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import orjson

from mnemolog.events.ids import MEMORY, is_a, is_well_formed
from mnemolog.events.sealing import Payload
from mnemolog.events.text import caseless
from mnemolog.events.times import from_micros
from mnemolog.events.types import ContextRead, OutcomePayload, ReadPayload
from mnemolog.ledger.context.labels import labels_of
from mnemolog.ledger.context.results import Decision, Withheld
from mnemolog.ledger.forensics.results import DecisionPage
from mnemolog.ledger.memories.presenting import present
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import authority
from mnemolog.projections.queries import history, listings
from mnemolog.projections.rows import DecisionRow
from mnemolog.storage.vault import Name

_STRIDE = 500
_SEARCHED = ("query", "outcome", "reason", "session", "metadata")
# As when an id is copied from a block, or from a sentence.
_AROUND_A_WORD = "[]()<>\"'`.,;:!?"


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
    metadata: Mapping[str, Any] | None = None


def page_of_decisions(snapshot: Snapshot, filters: Filters, limit: int) -> DecisionPage:
    rows = list(islice(find(snapshot, filters), limit + 1))
    more = rows[limit - 1].position if len(rows) > limit else None
    return DecisionPage(decisions=describe(snapshot, rows[:limit]), next=more)


def find(snapshot: Snapshot, filters: Filters) -> Iterator[DecisionRow]:
    """Those that the reader may see, newest first, fetched as they are needed."""
    scope = snapshot.scope(filters.scope)
    if not scope.is_complete:
        return
    labels = labels_of(filters.metadata)
    tokens = snapshot.tokens(labels)
    latest = partial(
        listings.latest_decisions,
        snapshot.generation,
        limit=_STRIDE,
        actor=None if filters.actor is None else snapshot.actor_named(filters.actor).id,
        using=None if filters.session is None else snapshot.token("session", filters.session) or "",
        labels=[tokens.get(label, "") for label in labels],
        unlabelled_until=snapshot.state.head.format_1_until,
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
        if labels:
            rows = _labelled(snapshot, rows, labels)
        if filters.matching is not None:
            rows = _mentioning(snapshot, rows, filters.matching)
        yield from (row for row in rows if authority.sees_decision(snapshot.state, snapshot.actor, row))


def _typed_in(snapshot: Snapshot, rows: Sequence[DecisionRow]) -> dict[str, list[Payload]]:
    """For each, the payloads of its reads, outcomes and reviews."""
    held = history.events_held_by(snapshot.connection, snapshot.generation, [row.id for row in rows])
    payloads = snapshot.payloads(position for _, position in held)
    typed: dict[str, list[Payload]] = {row.id: [] for row in rows}
    for id, position in held:
        typed[id].append(payloads.opened(position))
    return typed


def _labelled(snapshot: Snapshot, rows: Sequence[DecisionRow], labels: Sequence[Name]) -> list[DecisionRow]:
    """The index has answered for all but those of format 1."""
    typed = _typed_in(snapshot, [row for row in rows if row.position < snapshot.state.head.format_1_until])
    held = {id: {n for each in typed[id] for n in labels_of(each.get("metadata"))} for id in typed}
    return [row for row in rows if row.id not in held or held[row.id].issuperset(labels)]


def _mentioning(snapshot: Snapshot, rows: Sequence[DecisionRow], text: str) -> list[DecisionRow]:
    """With every word of this, in any case and order. An id may also be its own, or one it was shown."""
    words = [word.strip(_AROUND_A_WORD) or word for word in caseless(text).split()]
    typed, named = _typed_in(snapshot, rows), {word: _that_saw(snapshot, word) for word in words}

    def has_all(id: str) -> bool:
        found = (each.get(field) for each in typed[id] for field in _SEARCHED)
        said = caseless(" ".join(v if isinstance(v, str) else orjson.dumps(v).decode() for v in found if v))
        return all(word in said or word == id or id in named[word] for word in words)

    return [row for row in rows if has_all(row.id)]


def _that_saw(snapshot: Snapshot, word: str) -> set[str]:
    """The decisions that were shown the memory with this id, and the one that it was written under."""
    memory = snapshot.state.memories.get(word) if is_well_formed(word) and is_a(MEMORY, word) else None
    if memory is None or not snapshot.actor.sees(memory):
        return set()
    return {*snapshot.state.decisions.that_saw([word]), memory.decision or ""}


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
        position
        for row in rows
        for position in (*dict(reads[row.id]), row.outcome_position, row.review_position)
    )
    actors = snapshot.actor_names(id for row in rows for id in (row.actor, row.reviewed_by))

    def one(row: DecisionRow) -> Decision:
        asked, done = (
            payloads.at(row.position, ReadPayload),
            payloads.at(row.outcome_position, OutcomePayload),
        )
        every = [payloads.at(position, ReadPayload) for position, _ in reads[row.id]]
        return Decision(
            id=row.id,
            actor=actors[row.actor],
            position=row.position,
            opened_at=from_micros(row.at),
            query=asked.query,
            scope=asked.scope,
            scopes=list(dict.fromkeys(scope for read in every for scope in read.every_scope)),
            session=asked.session,
            subjects=asked.subjects or [],
            memories=list(dict.fromkeys(id for _, read in reads[row.id] for id in read.served)),
            outcome=done.outcome,
            metadata={
                k: v
                for each in (*(r.metadata for r in every), done.metadata)
                for k, v in (each or {}).items()
            },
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


def withheld_from(snapshot: Snapshot, read: ContextRead, served: Collection[str] = ()) -> list[Withheld]:
    """But not what it served after all, or what its decision's other reads did."""
    visible = set(snapshot.visible([id for id, _ in read.withheld])).difference(read.served, served)
    return [Withheld(id=id, why=why) for id, why in read.withheld if id in visible]

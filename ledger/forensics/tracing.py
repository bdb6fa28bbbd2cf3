"""A memory's way back to its roots, and the graph around a memory or a decision."""

from collections.abc import Sequence

from mnemolog.events.times import from_micros
from mnemolog.events.types import (
    ActorUndone,
    AppendAbandoned,
    Approved,
    Attested,
    BaselineTaken,
    Confirmed,
    ContextRead,
    DeadlinesPassed,
    Decided,
    FoundOutdated,
    Reinstated,
    Released,
)
from mnemolog.ledger.context.frames import shortened
from mnemolog.ledger.context.results import Decision
from mnemolog.ledger.forensics import decisions
from mnemolog.ledger.forensics.results import Edge, Lineage, Node, StatusChange, Step, Why
from mnemolog.ledger.forensics.walking import DOWN, UP, Reached, Walk, sources_of
from mnemolog.ledger.memories.presenting import present
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.queries import history
from mnemolog.projections.rows import ChangeRow, DecisionRow, MemoryRow, OutcomeRow

_LABEL_LENGTH = 200
_BYSTANDERS = {event.tag for event in (DeadlinesPassed, AppendAbandoned, BaselineTaken, ContextRead, Decided)}
_VOUCHING = {event.tag for event in (Approved, Confirmed, Attested, Released, Reinstated)}


def why(snapshot: Snapshot, row: MemoryRow, limit: int) -> Why:
    walk = sources_of(snapshot, [row], limit)
    rows = walk.memories()
    changes = changes_of(snapshot, rows)
    steps = [
        Step(
            memory=memory,
            depth=-walk.reached[memory.id].depth,
            possible=walk.reached[memory.id].possible,
            sources=walk.sources[memory.id],
            inferred_sources=[
                id for id in walk.sources[memory.id] if walk.edges[id, memory.id] == "inferred"
            ],
            possible_sources=list(dict.fromkeys(walk.possible_sources[memory.id])),
            changes=changes[memory.id],
        )
        for memory in present(snapshot, rows)
    ]
    roots = [s.memory.id for s in steps if not (s.possible or s.sources or s.memory.derived_from)]
    return Why(id=row.id, steps=steps, roots=roots, truncated=walk.truncated)


def changes_of(snapshot: Snapshot, rows: Sequence[MemoryRow]) -> dict[str, list[StatusChange]]:
    """What has happened to each memory, and who did it."""
    connection, space = snapshot.connection, snapshot.generation
    histories = snapshot.state.memories.changes_of(rows)
    every = [change for changes in histories.values() for change in changes]
    events = history.outcomes_at(connection, space, {change.position for change in every})
    visible = set(snapshot.visible({change.origin for change in every if change.origin}))
    actors = snapshot.actor_names(event.actor for event in events.values())
    # A reason is shown with the memory that holds it, or with the correction that gave it.
    held = set(history.events_held_by(connection, space, [row.id for row in rows]))
    payloads = snapshot.payloads(events)

    def described(row: MemoryRow, change: ChangeRow) -> StatusChange:
        event = events.get(change.position)
        if event and (_is_timed(change, event) or (change.origin and change.origin not in visible)):
            event = None
        has_reason = event and ((row.id, event.position) in held or event.id in (row.id, change.origin))
        actor = actors.get(event.actor or "") if event else None
        origin = change.origin if change.origin in visible else None
        return StatusChange(
            position=min(change.position, snapshot.position),
            at=from_micros(change.at),
            was=change.was,
            status=change.status,
            cause=change.cause,
            cause_memory=origin,
            actor=actor,
            summary=_in_words(row, change, event, actor, origin),
            event=event.type if event else None,
            reason=payloads.reason(change.position) if has_reason else None,
        )

    def is_news(row: MemoryRow, change: ChangeRow) -> bool:
        event = events.get(change.position)
        is_finding = event is not None and event.type == FoundOutdated.tag and event.subject == row.id
        return change.was != change.status or (row.id, change.position) in held or is_finding

    return {row.id: [described(row, c) for c in histories[row.position] if is_news(row, c)] for row in rows}


def _in_words(
    row: MemoryRow, change: ChangeRow, event: OutcomeRow | None, actor: str | None, origin: str | None
) -> str:
    by = f" by {actor}" if actor else ""
    status, cause = change.status.replace("_", " "), (change.cause or "").replace("_", " ")
    if change.revision == 1:
        return f"written{by}" if status == "active" else f"written{by}, and {status}"
    if event and event.subject == row.id and event.type in _VOUCHING:
        is_plain = change.status in ("active", change.was)
        return f"{event.type}{by}" if is_plain else f"{event.type}{by}, and {status}"
    if event and event.subject == row.id and event.type == FoundOutdated.tag:
        return f"inferred to be outdated by {origin}" if origin else "marked as possibly outdated"
    if change.status == "needs_review":
        return f"needs review: {cause}{by}" + (f" ({origin})" if origin and origin != row.id else "")
    if event and event.type == ActorUndone.tag:
        return f"{'restored' if change.status in ('active', 'scheduled') else status} in an undo{by}"
    return f"{status}{by}" + (f", with {origin}" if origin else "")


def _is_timed(change: ChangeRow, event: OutcomeRow) -> bool:
    """A deadline is applied by whichever event comes next, and that event's author had no part in it."""
    if change.was is None:
        return False
    starts = change.was == "scheduled" and change.status in ("active", "pending")
    is_bystander = event.type in _BYSTANDERS or event.outcome.refused
    return starts or is_bystander or change.at < event.at or change.cause in ("valid_until", "review_after")


def around_memory(snapshot: Snapshot, row: MemoryRow, limit: int) -> Lineage:
    walk = Walk(snapshot, limit)
    walk.add(row)
    starts = {UP: [row], DOWN: [row]}
    if row.superseded_by:
        [later] = snapshot.rows([row.superseded_by])
        # One that cites it is walked through as well.
        if row.id not in later.sources and snapshot.actor.sees(later) and walk.add(later):
            walk.edges[row.id, later.id] = "superseded"
    # What a correction touched is what rested on the versions before it.
    later = row
    while later.supersedes:
        [earlier] = snapshot.rows([later.supersedes])
        is_cited = earlier.id in later.sources
        if not (snapshot.actor.sees(earlier) and walk.add(earlier, UP if is_cited else 0)):
            break
        walk.edges[earlier.id, later.id] = "superseded"
        starts[UP] += [earlier] if is_cited else []
        starts[DOWN].append(earlier)
        later = earlier
    walk.spread(starts)
    return _drawn(snapshot, row.id, walk)


def around_decision(snapshot: Snapshot, row: DecisionRow, limit: int) -> Lineage:
    connection, space = snapshot.connection, snapshot.generation
    walk = Walk(snapshot, limit)
    walk.add(row)
    ids = dict.fromkeys(id for _, read in decisions.reads_of(snapshot, row) for id in read.served)
    served = [memory for memory in snapshot.rows(ids) if walk.add(memory, UP)]
    later = snapshot.rows(snapshot.visible(history.written_after_reading(connection, space, {row.id: 0})))
    written = [memory for memory in later if walk.add(memory, DOWN, possible=True)]
    walk.edges.update({(memory.id, row.id): "served" for memory in served})
    walk.edges.update({(row.id, memory.id): "written_under" for memory in written})
    walk.spread({UP: served, DOWN: written})
    return _drawn(snapshot, row.id, walk)


def _drawn(snapshot: Snapshot, id: str, walk: Walk) -> Lineage:
    nodes = {m.id: _memory_node(m, walk.reached[m.id]) for m in present(snapshot, walk.memories())}
    nodes |= {
        d.id: _decision_node(d, walk.reached[d.id]) for d in decisions.describe(snapshot, walk.decisions())
    }
    edges = [
        Edge(source=source, target=target, type=link, possible=link == "written_under")
        for (source, target), link in walk.edges.items()
    ]
    return Lineage(id=id, nodes=[nodes[id] for id in walk.reached], edges=edges, truncated=walk.truncated)


def _memory_node(memory: Memory, reached: Reached) -> Node:
    return Node(
        id=memory.id,
        type="memory",
        label=label(memory.text),
        status=memory.status,
        kind=memory.kind,
        actor=memory.actor,
        scope=memory.scope,
        source=memory.source,
        position=memory.position,
        at=memory.recorded_at,
        depth=reached.depth,
        possible=reached.possible,
    )


def _decision_node(decision: Decision, reached: Reached) -> Node:
    standing = "unaffected" if not decision.affected else "reviewed" if decision.reviewed else "affected"
    return Node(
        id=decision.id,
        type="decision",
        label=label(decision.outcome or decision.query),
        status="erased" if decision.erased else standing,
        kind=None,
        actor=decision.actor,
        scope=decision.scope,
        source=None,
        position=decision.position,
        at=decision.opened_at,
        depth=reached.depth,
        possible=reached.possible,
    )


def label(text: str | None) -> str | None:
    return text and shortened(text, _LABEL_LENGTH)

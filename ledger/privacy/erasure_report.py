"""Describes an erasure, planned or done, as far as the reader may see it."""

from collections.abc import Collection, Sequence

from mnemolog.events.errors import NotFound
from mnemolog.events.ids import ACTOR, MEMORY, is_a
from mnemolog.events.types import NamePayload, ReadPayload, ScopePayload
from mnemolog.ledger.memories import consequences
from mnemolog.ledger.privacy import mentions
from mnemolog.ledger.privacy.results import Erasure
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import holds, selection
from mnemolog.processors.rules.selection import Reach
from mnemolog.processors.state.memories import by_position
from mnemolog.projections.queries import history
from mnemolog.projections.rows import ConsumerRow, ErasureRow, MemoryRow


def preview(snapshot: Snapshot, reached: Reach, matched: dict[str, str]) -> Erasure:
    """`matched` says why each thing was picked. What goes with it is explained here."""
    state = snapshot.state
    report = _base(snapshot, reached.memories, [d.id for d in reached.decisions])
    going, why = set(report.memories), dict(matched)
    for memory in reached.memories:
        source = next((id for id in memory.sources if id in going), "something that goes")
        why.setdefault(
            memory.id, f"{'is inferred to derive' if source in memory.inferred else 'derives'} from {source}"
        )
    saw = [*reached.decisions, *reached.kept_decisions]
    visible = set(consequences.visible_decisions(snapshot, [decision.id for decision in saw]))
    consumers = _names_of(snapshot, state.consumers.oldest_first() if reached.ids else [])
    return report.model_copy(
        update={
            "waiting_for": consumers,
            "unfinished": [f"the consumer {name} must acknowledge it" for name in consumers],
            "why": {
                id: why.get(id, "saw something that goes") for id in (*report.memories, *report.decisions)
            },
            "kept_decisions": [decision.id for decision in reached.kept_decisions if decision.id in visible],
            "sessions": _sessions(snapshot, visible.intersection(state.decisions.that_saw(list(going)))),
            "held_by": list(holds.covering(state, [*reached.ids, *reached.others])),
            "actors": [id for id in reached.others if is_a(ACTOR, id)],
        }
    )


def describe_erasure(snapshot: Snapshot, id: str, is_scrubbed: bool) -> Erasure:
    state = snapshot.state
    parts = history.parts_of_erasure(snapshot.connection, snapshot.generation, id)
    asked = history.proposals_of_erasure(snapshot.connection, snapshot.generation, id)
    state.proposals.load(asked)
    waiting = [proposal for proposal in asked if state.proposals[proposal].state == "open"]
    consumers = _names_of(snapshot, lagging_consumers(snapshot, parts))
    named_by = still_named_by(snapshot, [token for part in parts for token in part.naming])

    unfinished = [
        *(["a person must approve it"] if waiting else []),
        *(["a person rejected it"] if any(state.proposals[p].state == "rejected" for p in asked) else []),
        *(["it was interrupted: erase again"] if parts and not any(part.is_last for part in parts) else []),
        *(f"the consumer {name} has not acknowledged it" for name in consumers),
        *(f"the subject is still named by {setting}" for setting in named_by),
        *(
            []
            if is_scrubbed
            else ["old bytes stay in the ledger's files while a long read or a full disk lasts"]
        ),
    ]
    memories = sorted(snapshot.rows([memory for part in parts for memory in part.memories]), key=by_position)
    kept = [decision for part in parts for decision in part.kept_decisions]
    return _base(snapshot, memories, [decision for part in parts for decision in part.decisions]).model_copy(
        update={
            "id": id,
            "dry_run": False,
            "complete": bool(parts) and not unfinished,
            "unfinished": unfinished,
            "position": parts[-1].position if parts else None,
            "proposals": waiting,
            "waiting_for": consumers,
            "still_named_by": named_by,
            "kept_decisions": consequences.visible_decisions(snapshot, kept),
            "actors": [other for part in parts for other in part.others if is_a(ACTOR, other)],
        }
    )


def require_seen(snapshot: Snapshot, id: str) -> None:
    """An erasure is known to whoever asked for it, and to those who may read everything."""
    first = snapshot.state.outcomes.get(id)
    is_erasure = (
        first is not None
        and first.subject == id
        and (snapshot.state.erasures.get(id) or snapshot.state.proposals.get(id))
    )
    if (
        not first
        or not is_erasure
        or not (snapshot.actor.reads_everything or first.actor == snapshot.actor.id)
    ):
        raise NotFound(f"{id} was not found")


def lagging_consumers(snapshot: Snapshot, parts: Sequence[ErasureRow]) -> list[ConsumerRow]:
    position = max((part.position for part in parts if part.events), default=0)
    return [consumer for consumer in snapshot.state.consumers.oldest_first() if consumer.through < position]


def _names_of(snapshot: Snapshot, consumers: Sequence[ConsumerRow]) -> list[str]:
    names = snapshot.payloads(consumer.position for consumer in consumers)
    return [names.at(consumer.position, NamePayload).name or consumer.id for consumer in consumers]


def still_named_by(snapshot: Snapshot, scopes: Sequence[str]) -> list[str]:
    holders = [holder.partition(":") for holder in mentions.settings_using(snapshot, scopes)]
    if holders and snapshot.actor.role != "owner":
        return ["settings that only an owner can see"]

    def describe(kind: str, id: str) -> str:
        if kind == "grants":
            return f"the grants of {snapshot.actor_names([id])[id]}"
        position = (
            (snapshot.state.policies if kind == "policy" else snapshot.state.retention).current[id].position
        )
        return f"the {kind} of {snapshot.payload(position, ScopePayload).scope}"

    return list(dict.fromkeys(describe(kind, id) for kind, _, id in holders))


def possible_copies(snapshot: Snapshot, memories: list[MemoryRow]) -> set[str]:
    """What cites none of these but may repeat them: uncited writes, and their own corrections."""
    possible = {memory.id for memory in consequences.possible_derivatives(snapshot, memories)}
    possible.update(memory.superseded_by for memory in memories if memory.superseded_by)
    return possible.difference(memory.id for memory in memories)


def _base(snapshot: Snapshot, memories: list[MemoryRow], decisions: list[str]) -> Erasure:
    def surviving(ids: set[str]) -> list[str]:
        return snapshot.visible([id for id in selection.surviving(snapshot.state, ids) if is_a(MEMORY, id)])

    sources = {source for memory in memories for source in memory.sources}
    return Erasure(
        id=None,
        memories=[memory.id for memory in memories if snapshot.actor.sees(memory)],
        decisions=consequences.visible_decisions(snapshot, decisions),
        complete=False,
        dry_run=True,
        surviving_sources=surviving(sources.difference(memory.id for memory in memories)),
        possible=surviving(possible_copies(snapshot, memories)),
    )


def _sessions(snapshot: Snapshot, decisions: Collection[str]) -> list[str]:
    space = snapshot.generation
    reads = [
        at for each in history.reads_of_each(snapshot.connection, space, decisions).values() for at, _ in each
    ]
    asked = snapshot.payloads(reads)
    return sorted({session for at in reads if (session := asked.at(at, ReadPayload).session)})

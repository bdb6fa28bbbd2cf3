"""Describes an erasure, planned or done, as far as the reader may see it."""

from collections.abc import Sequence

from mnemolog.events.errors import NotFound
from mnemolog.events.ids import ACTOR, HOLD, MEMORY, is_a
from mnemolog.events.times import from_micros
from mnemolog.events.types import NamePayload, NotePayload, ScopePayload
from mnemolog.ledger.backup import register
from mnemolog.ledger.feed import passes
from mnemolog.ledger.memories import consequences
from mnemolog.ledger.privacy import quoting, sessions
from mnemolog.ledger.privacy.results import Erasure
from mnemolog.ledger.privacy.undecided import Undecided
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import authority, cases, holds, selection
from mnemolog.processors.rules.selection import Reach
from mnemolog.processors.rules.subjects import knows_aliases
from mnemolog.processors.state.memories import by_position
from mnemolog.projections.queries import history
from mnemolog.projections.rows import ConsumerRow, ErasureRow, MemoryRow

PARTLY_KNOWN = "this actor reads only part of the space, so only an owner can tell: ask one to erase the same"
NAMED_BY_SESSION = "a host session has the subject's name: clear its transcript, then `clear-sessions`"
_REJECTED = "a person rejected it: nothing more happens unless someone asks again"
_UNSEARCHED = "not all of the space has been searched for what else concerns it: have a person erase it again"
_UNSCRUBBED = {
    "sqlite": "old bytes stay in the ledger's files: end any long read or free some disk, then ask again",
    "postgresql": "old rows stay in PostgreSQL's files until a worker rewrites them: ask again soon, "
    "and if this lasts, end the database's oldest transaction",
}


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
    backups = _backups_before(snapshot, snapshot.position + 1 if reached.ids else 0)
    return report.model_copy(
        update={
            "waiting_for": consumers,
            "backups": backups,
            "unfinished": [
                *(f"the consumer {name} must acknowledge it" for name in consumers),
                *_on_backups(backups),
            ],
            "why": {
                id: why.get(id, "saw something that goes") for id in (*report.memories, *report.decisions)
            },
            "kept_decisions": [decision.id for decision in reached.kept_decisions if decision.id in visible],
            "sessions": sessions.holding(snapshot, reached, visible=True),
            "held_by": list(holds.covering(state, [*reached.ids, *reached.others])),
            "actors": [id for id in reached.others if is_a(ACTOR, id)],
        }
    )


def describe_erasure(snapshot: Snapshot, id: str, scrubbed_through: int) -> Erasure:
    state = snapshot.state
    parts = history.parts_of_erasure(snapshot.connection, snapshot.generation, id)
    asked = history.proposals_of_erasure(snapshot.connection, snapshot.generation, id)
    state.proposals.load(asked)
    waiting = [proposal for proposal in asked if state.proposals[proposal].state == "open"]
    consumers = _names_of(snapshot, lagging_consumers(snapshot, parts))
    case = cases.latest(state, id)
    # Whatever the facts are, such an agent gets one answer.
    is_unknown = case is not None and not knows_aliases(snapshot.actor)
    left = Undecided(snapshot, [] if is_unknown or not case else cases.undecided(state, case))
    naming = [*(token for part in parts for token in part.naming), *(case.naming if case else ())]
    named_by = still_named_by(snapshot, [] if is_unknown else naming, left.settings)
    last = max((part.position for part in parts if part.events), default=0)
    last = max(last, case.settled if case and not is_unknown else 0)
    backups = _backups_before(snapshot, last)
    to_clear = sessions.kept_for(snapshot, id)
    to_acknowledge = _to_acknowledge(snapshot, id, parts) if consumers else ""

    unfinished = [
        *(f"a person must approve it: `approve {proposal}`" for proposal in waiting),
        *([_REJECTED] if any(state.proposals[p].state == "rejected" for p in asked) else []),
        *(["it was interrupted: erase again"] if parts and not parts[-1].is_last else []),
        *([PARTLY_KNOWN] if is_unknown else [_UNSEARCHED] if case and not case.is_searched else []),
        *left.reasons(),
        *(f"the consumer {name} has not acknowledged it: have it {to_acknowledge}" for name in consumers),
        *on_settings(named_by),
        *([NAMED_BY_SESSION] if to_clear.names_the_subject and not is_unknown else []),
        *_on_backups(backups),
        *([] if last <= scrubbed_through else [_UNSCRUBBED[snapshot.connection.dialect.name]]),
    ]
    if case and not case.removed and not unfinished:
        unfinished.append("a legal hold keeps the subject's aliases: `lift-hold`")
    memories = sorted(snapshot.rows([memory for part in parts for memory in part.memories]), key=by_position)
    kept = [decision for part in parts for decision in part.kept_decisions]
    decisions = [decision for part in parts for decision in part.decisions]
    eraser, asker = parts[0].actor if parts else None, state.proposals[asked[0]].actor if asked else None
    names = snapshot.actor_names([eraser, asker]) if snapshot.actor.is_person else {}
    return _base(snapshot, memories, decisions).model_copy(
        update={
            "erased_at": from_micros(parts[0].at) if parts else None,
            "erased_by": names.get(eraser or ""),
            "requested_by": names.get(asker or ""),
            "id": id,
            "dry_run": False,
            "complete": bool(parts) and not unfinished,
            "unfinished": unfinished,
            "position": parts[-1].position if parts else None,
            "proposals": waiting,
            "waiting_for": consumers,
            "still_named_by": named_by,
            "undecided": left.visible,
            "named_actors": left.actors,
            "kept": Undecided(snapshot, cases.surviving(state, case.kept) if case else []).visible,
            "case": _reference(snapshot, id),
            "backups": backups,
            "sessions": to_clear.names if snapshot.actor.is_officer else [],
            "kept_decisions": consequences.visible_decisions(snapshot, set(kept) - set(decisions)),
            "actors": [other for part in parts for other in part.others if is_a(ACTOR, other)],
        }
    )


def is_scrubbed(report: Erasure) -> bool:
    return set(_UNSCRUBBED.values()).isdisjoint(report.unfinished)


def is_seen(snapshot: Snapshot, id: str) -> bool:
    """An erasure is known to whoever asked for any part of it, and to those who may read everything."""
    state = snapshot.state
    first = state.outcomes.get(id)
    if not (first and first.subject == id and (state.erasures.get(id) or state.proposals.get(id))):
        return False
    if snapshot.actor.is_narrowed and _is_another_users(snapshot, id):
        return False
    if snapshot.actor.reads_everything or first.actor == snapshot.actor.id:
        return True
    parts = history.parts_of_erasure(snapshot.connection, snapshot.generation, id)
    return any(part.actor == snapshot.actor.id for part in parts)


def _is_another_users(snapshot: Snapshot, id: str) -> bool:
    """Narrowed tokens share an actor, so what it reached must say whose it is."""
    state, actor = snapshot.state, snapshot.actor
    parts = history.parts_of_erasure(snapshot.connection, snapshot.generation, id)
    asked = proposal.targets if (proposal := state.proposals.get(id)) else ()
    reached = [*asked, *(each for part in parts for each in (*part.memories, *part.decisions))]
    return bool(reached) and not any(
        actor.writes(state.memories[each].scope)
        if is_a(MEMORY, each)
        else authority.is_within_bounds(actor, state.decisions[each].scopes)
        for each in reached
    )


def seen(snapshot: Snapshot, id: str) -> str:
    """The erasure that has this id, or a later pass with it."""
    erasure = part.erasure if (part := snapshot.state.erasures.get(id)) else id
    if not is_seen(snapshot, erasure):
        raise NotFound(f"{id} was not found")
    return erasure


def _reference(snapshot: Snapshot, id: str) -> str | None:
    filed = history.events_held_by(snapshot.connection, snapshot.generation, [cases.reference_of(id)])
    return snapshot.payload(filed[0][1], NotePayload).reason if filed and snapshot.actor.is_person else None


def _backups_before(snapshot: Snapshot, position: int) -> list[str]:
    return [
        each.id for each in register.backups(snapshot.connection, snapshot.space) if each.position < position
    ]


def _on_backups(ids: list[str]) -> list[str]:
    step = "`replace-backup-keys`, or `forget-backup` once it is gone"
    return [f"the keys of the backup {id} still open it: {step}" for id in ids]


def on_settings(named_by: list[str]) -> list[str]:
    return [f"the subject is still named by {setting}: change or remove that" for setting in named_by]


def lagging_consumers(snapshot: Snapshot, parts: Sequence[ErasureRow]) -> list[ConsumerRow]:
    position = max((part.position for part in parts if part.events), default=0)
    return [consumer for consumer in snapshot.state.consumers.oldest_first() if consumer.through < position]


def _to_acknowledge(snapshot: Snapshot, id: str, parts: Sequence[ErasureRow]) -> str:
    position = max(part.position for part in parts if part.events)
    is_covered = position <= (passes.covered_by(snapshot, id) or 0)
    return "`acknowledge` this" if is_covered else f"`acknowledge` its later pass, at position {position}"


def _names_of(snapshot: Snapshot, consumers: Sequence[ConsumerRow]) -> list[str]:
    names = snapshot.payloads(consumer.position for consumer in consumers)
    return [names.at(consumer.position, NamePayload).name or consumer.id for consumer in consumers]


def still_named_by(snapshot: Snapshot, scopes: Sequence[str], others: Sequence[str] = ()) -> list[str]:
    """`others` are the legal holds and consumers whose own words have the name."""
    state = snapshot.state
    holders = [holder.partition(":") for holder in cases.settings_using(state, scopes)]
    actor = snapshot.actor
    if (holders or others) and not (actor.role == "owner" or (actor.is_officer and actor.reads_everything)):
        return ["settings that only an owner can see"]

    def describe(kind: str, id: str) -> str:
        if kind == "grants":
            return f"the grants of {snapshot.actor_names([id])[id]}"
        position = (state.policies if kind == "policy" else state.retention).current[id].position
        return f"the {kind} of {snapshot.payload(position, ScopePayload).scope}"

    return [
        *dict.fromkeys(describe(kind, id) for kind, _, id in holders),
        *(f"the {'legal hold' if is_a(HOLD, id) else 'consumer'} {id}" for id in others),
    ]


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
        possible=surviving(
            {*possible_copies(snapshot, memories), *quoting.keeping_words_of(snapshot, memories)}
        ),
    )

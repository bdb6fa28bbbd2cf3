"""The one fold: gives events their positions and outcomes, and brings every projection up to date."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import orjson
from sqlalchemy import Connection

from mnemolog.events import chain
from mnemolog.events.ids import MEMORY, is_a
from mnemolog.events.sealing import StoredEvent
from mnemolog.events.types import (
    FORMAT_VERSION,
    AppendAbandoned,
    Claim,
    Corrected,
    Event,
    SessionsCleared,
    Targeted,
)
from mnemolog.processors import rules
from mnemolog.processors.rules import outdating, requests
from mnemolog.processors.rules.lifecycle import apply_deadlines
from mnemolog.processors.state import State
from mnemolog.projections import contents, generations, search
from mnemolog.projections.rows import OutcomeRow
from mnemolog.storage import settings, vault
from mnemolog.storage.spaces import Space


@dataclass(slots=True)
class Folded:
    state: State
    # The events that took a position, with their outcomes. A second delivery takes none.
    events: list[tuple[StoredEvent, OutcomeRow]] = field(default_factory=list)
    # Those whose payloads something holds, by position, and the ids of those that nothing does.
    kept: dict[int, StoredEvent] = field(default_factory=dict)
    dropped: list[str] = field(default_factory=list)
    # Kept, but with no key: True if it is missing altogether, False if it has a tombstone.
    keyless: dict[str, bool] = field(default_factory=dict)

    @property
    def gone(self) -> set[str]:
        """The events whose keys must be destroyed."""
        return {*self.dropped, *self.state.names.released_events}

    def track_keyless(self, so_far: dict[str, bool]) -> None:
        """Over a whole log, leaves the events with no key that no erasure accounts for."""
        so_far.update(self.keyless)
        for id in self.state.names.released_events:
            so_far.pop(id, None)


def fold(
    connection: Connection, space: Space, events: Sequence[StoredEvent], state: State | None = None
) -> Folded:
    """Fold a batch in the caller's transaction, which must be the space's only writer."""
    state = state or State(connection, space.number)
    folded = apply_rules(state, events)
    project(connection, space, folded)
    if released := state.names.released_events:
        generations.lock_spare(connection, space.number)
        _remove_text(connection, -state.generation, released.values())
        if state.erasures.writes or any(isinstance(stored.event, SessionsCleared) for stored in events):
            settings.note_leftovers(connection, space.number, state.position - len(folded.events))
    vault.destroy_keys(connection, space, folded.gone)
    vault.forget(connection, space, state.names.retired_tokens)
    return folded


def apply_rules(state: State, events: Sequence[StoredEvent]) -> Folded:
    """The half of the fold that needs no vault. A batch must hold whole runs of events."""
    _fetch_ahead(state, [stored.event for stored in events])
    folded, head = Folded(state), state.head
    # Tokens are retired at the end of a run of events, so that one does not retire the next one's.
    carried: list[str] = []
    for stored in events:
        event = stored.event
        if state.outcomes.get(event.id):
            continue
        if event.after is None:
            state.names.retire_unused(carried)
            carried.clear()
        carried += event.tokens()
        state.position += 1
        state.format, state.is_sealed, state.keeps_key = event.version, stored.is_sealed, False
        if event.version == 1:
            head.format_1_until = state.position
        apply_deadlines(state, event.at)
        outcome = rules.decide(state, event)
        # The event may itself bring a deadline that has passed.
        apply_deadlines(state, state.now)
        while state.ended_outdaters:
            outdating.reconsider(state, state.ended_outdaters.pop(0))
            apply_deadlines(state, state.now)

        head.position, head.time = state.position, state.now
        head.hash = chain.extend(head.hash, stored.data, outcome)
        row = OutcomeRow(
            position=head.position,
            id=event.id,
            type=event.type,
            at=head.time,
            actor=event.actor,
            request=event.request if requests.settles(event, outcome) else None,
            content=event.content,
            code=outcome.code,
            subject=outcome.subject,
            ids=outcome.ids,
            repeats=outcome.repeats,
            hash=head.hash,
        )
        state.outcomes.save(row)
        folded.events.append((stored, row))
        if stored.is_sealed and state.keeps_key:
            folded.kept[row.position] = stored
        elif stored.is_sealed:
            folded.dropped.append(event.id)
        elif isinstance(event, AppendAbandoned) and outcome.code == chain.ACCEPTED:
            folded.dropped += event.events
    state.format = FORMAT_VERSION
    if folded.events:
        state.names.retire_unused(carried)
        state.flush()
    return folded


def _fetch_ahead(state: State, events: Sequence[Event]) -> None:
    """Load what the batch will ask for, in one statement a table."""
    state.outcomes.load(id for event in events for id in (event.id, event.after) if id)
    state.outcomes.load_requests(event.request for event in events if event.request)
    first_ids = [event.id for event in events if event.after is None]
    state.names.load([*first_ids, *(token for event in events for token in event.tokens())])

    claims = [event for event in events if isinstance(event, Claim)]
    state.memories.assume_absent(claim.id for claim in claims if state.outcomes.get(claim.id) is None)
    state.memories.load(
        [
            *(id for claim in claims for id in (*claim.derived_from, *claim.overrides, *claim.merges)),
            *(event.target for event in events if isinstance(event, Corrected | Targeted)),
        ]
    )
    if relied_on := {each for claim in claims for each in claim.unless_erased}:
        ids = {each for each in relied_on if is_a(MEMORY, each)}
        state.memories.load(ids)
        state.names.load(relied_on - ids)
    state.memories.load_lines(claim.key for claim in claims if claim.key)


def project(connection: Connection, space: Space, folded: Folded) -> None:
    """Add the text of the payloads that were kept, and remove that of those released."""
    generation, released = folded.state.generation, folded.state.names.released_events
    kept = {position: stored for position, stored in folded.kept.items() if stored.event.id not in released}
    unopened = [stored.event.id for stored in kept.values() if stored.body is None]
    keys = vault.load_keys(connection, space, unopened)
    folded.keyless = {id: id not in keys for id in unopened if not keys.get(id)}
    # With no key there is no content: a later event erased it, or it reads as corrupt.
    bodies = [
        (position, body)
        for position, stored in kept.items()
        if (body := stored.body or ((key := keys.get(stored.event.id)) and stored.open(key)))
    ]
    contents.add(connection, generation, bodies)
    memories = [
        (memory, orjson.loads(body))
        for position, body in bodies
        if isinstance(event := kept[position].event, Claim)
        and (memory := folded.state.memories.get(event.id))
    ]
    if memories:
        search.add(connection, generation, memories)

    _remove_text(connection, generation, released.values())


def _remove_text(connection: Connection, generation: int, positions: Collection[int]) -> None:
    if positions:
        search.remove(connection, generation, positions)
        # In PostgreSQL a scrub locks whole tables, so only an erasure asks for one.
        if contents.remove(connection, generation, positions) and connection.dialect.name == "sqlite":
            settings.note_leftovers(connection)

"""The one fold: gives events their positions and outcomes, and brings every projection up to date."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import orjson
from sqlalchemy import Connection

from mnemolog.events import chain, settings, vault
from mnemolog.events.sealing import StoredEvent
from mnemolog.events.spaces import Space
from mnemolog.events.types import Claim, Corrected, Event, Targeted
from mnemolog.processors import rules
from mnemolog.processors.rules.lifecycle import apply_deadlines
from mnemolog.processors.state import State
from mnemolog.projections import contents, search
from mnemolog.projections.rows import OutcomeRow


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

    def track_keyless(self, so_far: dict[str, bool]) -> None:
        """Over a whole log, leaves the events with no key that no erasure accounts for."""
        so_far.update(self.keyless)
        for id in self.state.names.released_events:
            so_far.pop(id, None)


def fold(
    connection: Connection, space: Space, events: Sequence[StoredEvent], state: State | None = None
) -> Folded:
    """Fold a batch in the caller's transaction, which must be the space's only writer."""
    folded = apply_rules(state or State(connection, space.number), events)
    _apply_to_content(connection, space, folded)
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
        state.keeps_key = False
        apply_deadlines(state, event.at)
        outcome = rules.decide(state, event)
        # The event may itself bring a deadline that has passed.
        apply_deadlines(state, state.now)

        head.position, head.time = state.position, state.now
        head.hash = chain.extend(head.hash, stored.data, outcome)
        row = OutcomeRow(
            position=head.position,
            id=event.id,
            type=event.type,
            at=head.time,
            actor=event.actor,
            request=event.request if rules.settles_request(event, outcome) else None,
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
    if folded.events:
        state.names.retire_unused(carried)
        state.flush()
    return folded


def _fetch_ahead(state: State, events: Sequence[Event]) -> None:
    """Load what the batch will ask for, in one statement a table."""
    state.outcomes.load(id for event in events for id in (event.id, event.after) if id)
    state.outcomes.load_requests(event.request for event in events if event.request)
    state.names.load(token for event in events for token in event.tokens())

    claims = [event for event in events if isinstance(event, Claim)]
    state.memories.assume_absent(claim.id for claim in claims if state.outcomes.get(claim.id) is None)
    state.memories.load(
        [
            *(id for claim in claims for id in (*claim.derived_from, *claim.overrides, *claim.merges)),
            *(event.target for event in events if isinstance(event, Corrected | Targeted)),
        ]
    )
    state.memories.load_lines(claim.key for claim in claims if claim.key)


def _apply_to_content(connection: Connection, space: Space, folded: Folded) -> None:
    """Project the payloads that were kept, and destroy the keys and names that were not."""
    released = folded.state.names.released_events
    kept = {position: stored for position, stored in folded.kept.items() if stored.event.id not in released}
    keys = vault.load_keys(connection, space, [stored.event.id for stored in kept.values() if not stored.key])
    unopened = (stored.event.id for stored in kept.values() if not stored.key)
    folded.keyless = {id: id not in keys for id in unopened if not keys.get(id)}
    # With no key there is no content: a later event erased it, or it reads as corrupt.
    bodies = [
        (position, stored.open(key))
        for position, stored in kept.items()
        if (key := stored.key or keys.get(stored.event.id))
    ]
    contents.add(connection, space.number, bodies)
    memories = [
        (memory, orjson.loads(body))
        for position, body in bodies
        if isinstance(event := kept[position].event, Claim)
        and (memory := folded.state.memories.get(event.id))
    ]
    if memories:
        search.add(connection, space.number, memories)

    if released:
        search.remove(connection, space.number, list(released.values()))
        removed = contents.remove(connection, space.number, list(released.values()))
        if removed or folded.state.erasures.writes:
            settings.note_leftovers(connection)
    vault.destroy_keys(connection, space, {*released, *folded.dropped})
    vault.forget(connection, space, folded.state.names.retired_tokens)

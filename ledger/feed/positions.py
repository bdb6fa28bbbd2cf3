"""The ledger's side of a user's own projection: where it stands, and what it has yet to apply."""

import hashlib
from dataclasses import replace
from typing import Annotated

from pydantic import Field, StrictBool

from mnemolog.events.errors import NotFound
from mnemolog.events.types import NamePayload, ProjectionMoved
from mnemolog.ledger.backup import register
from mnemolog.ledger.core import Store
from mnemolog.ledger.drafts import Draft
from mnemolog.ledger.feed.results import ProjectionChanges, ProjectionStatus
from mnemolog.ledger.inputs import Label, Position
from mnemolog.ledger.operations import operation
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.projections.queries import history, projecting
from mnemolog.projections.queries.conditions import all_of
from mnemolog.projections.rows import ActorRow, ConsumerRow

Build = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]

_EVENTS_PER_PAGE = 1000


@operation()
def projection_changes(
    store: Store, name: Label, version: Label, *, after: Position | None = None, reset_at: Position = 0
) -> ProjectionChanges:
    """For `project`: the next memories to copy or drop, by default after the position that is on record.

    Memories that had ended by `reset_at` are left out.
    """
    store.backend.fire_timers(store.space)
    with store.read() as snapshot:
        consumer = _run_by_caller(snapshot, name)
        start = min(consumer.applied if after is None else after, snapshot.position)
        end = min(start + _EVENTS_PER_PAGE, snapshot.position)
        is_last = end == snapshot.position
        view = snapshot.view
        touched = projecting.touched(snapshot.connection, view, start, end, reset_at, with_overdue=is_last)
        erasures = history.erasures_after(snapshot.connection, snapshot.generation, consumer.through)
        build = _build_of(version, snapshot)
        return ProjectionChanges(
            build=build,
            is_built=consumer.build == build,
            saved=consumer.applied,
            holding=[id for id, holds in touched.items() if holds],
            ended=[id for id, holds in touched.items() if not holds],
            position=end,
            head=snapshot.position,
            has_erasure=any(part.position <= end for part in erasures),
        )


@operation(writes=True)
def save_projection(
    store: Store, name: Label, build: Build | None, position: Position, *, reset: StrictBool = False
) -> ProjectionStatus:
    """For `project`: record that a build has applied all up to a position or, with `reset`, was emptied then.

    A reset with no build says that the projection is about to be emptied.
    """
    with store.read() as snapshot:
        id = _run_by_caller(snapshot, name).id
    draft = Draft(ProjectionMoved, None, target=id, build=build, through=position, is_reset=reset)
    store.write(draft.identify(store.actor, None))
    with store.read() as snapshot:
        return _status(snapshot, snapshot.state.consumers[id])


def projections_of(snapshot: Snapshot) -> list[ProjectionStatus]:
    """The caller's, or for an owner all of them."""
    actor = snapshot.actor
    return [
        _status(snapshot, consumer)
        for consumer in snapshot.state.consumers.oldest_first()
        if consumer.build and (actor.role == "owner" or consumer.actor == actor.id) and not actor.is_narrowed
    ]


def _status(snapshot: Snapshot, consumer: ConsumerRow) -> ProjectionStatus:
    theirs = replace(snapshot.view, reader=snapshot.state.actor(consumer.actor) or ActorRow(consumer.actor))
    readable = all_of(snapshot.view.readable(), theirs.readable())
    return ProjectionStatus(
        name=snapshot.payload(consumer.position, NamePayload).name or consumer.id,
        actor=snapshot.actor_names([consumer.actor])[consumer.actor],
        position=consumer.applied,
        lag=projecting.count_waiting(snapshot.connection, snapshot.generation, consumer.applied, readable),
    )


def _run_by_caller(snapshot: Snapshot, name: str) -> ConsumerRow:
    """Not even an owner's will do for another's, since the two may read different things."""
    if snapshot.actor.is_narrowed:
        raise Refusal(Reason.NARROWED)
    token = snapshot.token("consumer", name)
    for id in snapshot.state.names.holders(token) if token else ():
        if (consumer := snapshot.state.consumers.current[id]).actor == snapshot.actor.id:
            return consumer
    raise NotFound(f"the caller has no consumer named {name!r}")


def _build_of(version: str, snapshot: Snapshot) -> str:
    """Other grants make another projection. So does a restore: a view may be ahead."""
    restore = register.last_restore(snapshot.connection, snapshot.space) or ""
    parts = [version, restore, *sorted(snapshot.actor.read)]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]

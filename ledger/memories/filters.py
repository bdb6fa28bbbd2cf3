"""The filters that listing and search share."""

from collections.abc import Sequence

from mnemolog.events.errors import NotFound
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules import subjects
from mnemolog.projections.queries.conditions import (
    ANYTHING,
    NOTHING,
    Condition,
    all_of,
    any_of,
    of_kind,
    written_by,
)


def narrowed(
    snapshot: Snapshot,
    *,
    kind: Sequence[str] | None,
    subject: str | None,
    tag: str | None,
    actor: str | None,
    leads: bool = True,
) -> Condition:
    """`leads` is that of `View.uses`."""
    conditions: list[Condition] = []
    if kind:
        conditions.append(of_kind(kind))
    if subject is not None:
        names = subjects.known_to(snapshot.state, snapshot.actor, snapshot.subject_tokens([subject]))
        conditions.append(any_of(*(snapshot.view.uses(name, leads=leads) for name in names)))
    if tag is not None:
        conditions.append(snapshot.view.uses(snapshot.token("tag", tag), leads=leads))
    if actor is not None:
        try:
            conditions.append(written_by(snapshot.actor_named(actor).id))
        except NotFound:  # Whether an actor exists is not every reader's to learn.
            return NOTHING
    return all_of(*conditions)


def under_key(snapshot: Snapshot, scope: str | None, key: str | None) -> Condition:
    return ANYTHING if key is None else snapshot.view.uses(snapshot.token("key", f"{scope or ''}\0{key}"))

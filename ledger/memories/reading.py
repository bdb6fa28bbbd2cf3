"""Looking memories up, listing them on either clock, and following what rests on one."""

from collections.abc import Iterator
from typing import Any

from pydantic import StrictBool

from mnemolog.ledger.core import Store
from mnemolog.ledger.inputs import (
    AsOf,
    Id,
    Kinds,
    Label,
    Limit,
    ManyIds,
    Position,
    ScopePath,
    Statuses,
    When,
    micros,
)
from mnemolog.ledger.memories import audiences, consequences
from mnemolog.ledger.memories.filters import narrowed, under_key
from mnemolog.ledger.memories.presenting import present, present_one
from mnemolog.ledger.memories.results import Impact, Memory, Page
from mnemolog.ledger.operations import Call, Performer, operation
from mnemolog.projections.queries import listings
from mnemolog.projections.queries.conditions import all_of, written_after


@operation()
def get(store: Store, id: Id) -> Memory:
    """One version of a memory, whatever its status."""
    with store.read() as snapshot:
        return present_one(snapshot, snapshot.memory(id))


@operation()
def get_many(store: Store, ids: ManyIds) -> list[Memory]:
    """Several versions, from one snapshot, in the order asked."""
    with store.read() as snapshot:
        snapshot.state.memories.load(ids)
        return present(snapshot, [snapshot.memory(id) for id in ids])


@operation()
def history(store: Store, id: Id) -> list[Memory]:
    """Every version of a memory, proposals included, oldest first."""
    with store.read() as snapshot:
        versions = snapshot.state.memories.every_version([snapshot.memory(id).line])
        return present(snapshot, [version for version in versions if snapshot.actor.sees(version)])


@operation()
def page(
    store: Store,
    *,
    scope: ScopePath | None = None,
    status: Statuses | None = None,
    as_of: AsOf | None = None,
    valid_at: When | None = None,
    kind: Kinds | None = None,
    subject: Label | None = None,
    tag: Label | None = None,
    actor: Label | None = None,
    key: Label | None = None,
    newest_first: StrictBool = False,
    one_per_scope: StrictBool = False,
    after: Position = 0,
    limit: Limit = 1000,
) -> Page:
    """One page of `memories`, after a position in its order. `one_per_scope` keeps each scope's newest."""
    with store.read(as_of) as snapshot:
        within = snapshot.scope(scope)
        reach = snapshot.view.reach(within, ancestors=False)
        few = snapshot.if_few(reach, limit, 0 if newest_first else after) if key is None else None
        wanted = all_of(
            snapshot.view.allows(status, micros(valid_at)),
            within.and_below() if few is None else few,
            narrowed(snapshot, kind=kind, subject=subject, tag=tag, actor=actor, leads=few is None),
            under_key(snapshot, scope, key),
        )
        if one_per_scope:
            wanted = all_of(wanted, listings.is_last_of_its_scope(wanted))
        if newest_first:
            newest = listings.newest_memories(wanted, before=after or snapshot.position + 1, limit=limit + 1)
            rows = snapshot.state.memories.select(newest)
        else:
            rows = snapshot.select(wanted, written_after(after), limit=limit + 1)
        more = rows[limit - 1].position if len(rows) > limit else None
        return Page(memories=present(snapshot, rows[:limit]), next=more, as_of=snapshot.moment)


@Call
def memories(
    performer: Performer,
    *,
    scope: ScopePath | None = None,
    status: Statuses | None = None,
    as_of: AsOf | None = None,
    valid_at: When | None = None,
    kind: Kinds | None = None,
    subject: Label | None = None,
    tag: Label | None = None,
    actor: Label | None = None,
    key: Label | None = None,
) -> Iterator[Memory]:
    """What holds now in a scope and below it, oldest first.

    `as_of`, a position or a time, is what the ledger knew then; `valid_at` is what was true then.
    A `key` is looked for in that scope alone.
    """
    filters: dict[str, Any] = {"scope": scope, "status": status, "valid_at": valid_at, "kind": kind}
    filters |= {"subject": subject, "tag": tag, "actor": actor, "key": key}

    def follow(current: Page) -> Iterator[Memory]:
        yield from current.memories
        # Every page shows the first one's moment, with no transaction held open between them.
        while current.next is not None:
            current = page(performer, **filters, as_of=current.as_of, after=current.next)
            yield from current.memories

    return follow(page(performer, **filters, as_of=as_of))


@operation()
def impact(store: Store, id: Id, *, csv: StrictBool = False) -> Impact:
    """The memories and decisions that rest on a memory, at any depth, and whom those were for.

    With `csv`, the result also has its scopes and subjects as the text of a spreadsheet.
    """
    with store.read() as snapshot:
        found = consequences.impact(snapshot, snapshot.memory(id))
    return found.model_copy(update={"csv": audiences.as_csv(found)}) if csv else found

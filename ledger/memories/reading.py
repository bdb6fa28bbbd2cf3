"""Looking memories up, listing them on either clock, and following what rests on one."""

from collections.abc import Iterator
from typing import Any

from mnemolog.ledger.core import LedgerCore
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
from mnemolog.ledger.memories import consequences
from mnemolog.ledger.memories.filters import narrowed, under_key
from mnemolog.ledger.memories.presenting import present, present_one
from mnemolog.ledger.memories.results import Impact, Memory, Page
from mnemolog.ledger.operations import operation
from mnemolog.projections.tables import memories


class Reading(LedgerCore):
    @operation()
    def get(self, id: Id) -> Memory:
        """One version of a memory, whatever its status."""
        with self._read() as snapshot:
            return present_one(snapshot, snapshot.memory(id))

    @operation()
    def get_many(self, ids: ManyIds) -> list[Memory]:
        """Several versions, from one snapshot, in the order asked."""
        with self._read() as snapshot:
            snapshot.state.memories.load(ids)
            return present(snapshot, [snapshot.memory(id) for id in ids])

    @operation()
    def history(self, id: Id) -> list[Memory]:
        """Every version of a memory, proposals included, oldest first."""
        with self._read() as snapshot:
            versions = snapshot.state.memories.every_version([snapshot.memory(id).line])
            return present(snapshot, [version for version in versions if snapshot.actor.sees(version)])

    @operation()
    def page(
        self,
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
        after: Position = 0,
        limit: Limit = 1000,
    ) -> Page:
        """One page of `memories`, after a position."""
        with self._read(as_of) as snapshot:
            rows = snapshot.select(
                snapshot.view.allows(status, micros(valid_at)),
                snapshot.scope(scope).and_below(),
                narrowed(snapshot, kind=kind, subject=subject, tag=tag, actor=actor),
                under_key(snapshot, scope, key),
                memories.c.position > after,
                limit=limit + 1,
            )
            more = rows[limit - 1].position if len(rows) > limit else None
            return Page(memories=present(snapshot, rows[:limit]), next=more, as_of=snapshot.moment)

    def memories(
        self,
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

        def follow(page: Page) -> Iterator[Memory]:
            yield from page.memories
            # Every page shows the first one's moment, with no transaction held open between them.
            while page.next is not None:
                page = self.page(**filters, as_of=page.as_of, after=page.next)
                yield from page.memories

        return follow(self.page(**filters, as_of=as_of))

    @operation()
    def impact(self, id: Id) -> Impact:
        """The memories and decisions that rest on a memory, at any depth."""
        with self._read() as snapshot:
            return consequences.impact(snapshot, snapshot.memory(id))

"""Erasure: destroying the keys, names and plain copies of memories and of all that rests on them."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from pydantic import StrictBool

from mnemolog import consequences
from mnemolog.core import LedgerCore
from mnemolog.drafts import Draft, Earlier, checked_id, name, scope_names
from mnemolog.events.errors import Invalid
from mnemolog.events.ids import ERASURE, MEMORY, is_a
from mnemolog.events.sql import among
from mnemolog.events.vault import Name
from mnemolog.inputs import Label, ManyIds, Note, ScopePath
from mnemolog.operations import operation
from mnemolog.processors.rules import erasure
from mnemolog.processors.state.memories import by_position
from mnemolog.projections import contents, history, tables
from mnemolog.projections.rows import MemoryRow
from mnemolog.results import Erasure
from mnemolog.snapshot import Snapshot

# Keeps each event of a large erasure within one record.
_IDS_PER_EVENT = 20_000
# Free text. Names have selectors of their own, and `matching="release"` must not take a whole scope.
_SEARCHED_FIELDS = ("text", "quote", "reason", "against", "query", "outcome", "metadata")


class Erasing(LedgerCore):
    @operation(writes=True)
    def erase(
        self,
        *,
        ids: ManyIds | None = None,
        subject: Label | None = None,
        source: Label | None = None,
        scope: ScopePath | None = None,
        tag: Label | None = None,
        session: Label | None = None,
        matching: Note | None = None,
        dry_run: StrictBool = False,
        request_id: Label | None = None,
    ) -> Erasure:
        """Erase for good what matches every selector given, and all that derives from it.

        `ids` takes every version; `matching` is text to find, in any case. Decisions that saw any of
        it lose their query and outcome. An agent's call retracts what it may, and asks a person.
        """
        selectors = {"subject": subject, "source": source, "tag": tag, "session": session}
        using = [name(kind, text) for kind, text in selectors.items() if text] + scope_names(scope)[-1:]
        if not (ids or using or matching):
            raise Invalid("erase needs a selector: ids, subject, source, scope, tag, session or matching")
        named = None if ids is None else [checked_id(id) for id in ids]

        with self._read() as snapshot:
            found = _containing(snapshot, matching) if matching else None
            # Also finds an unknown id before any part of a large erasure is written.
            matches = _select(snapshot, named, found, using)
            if dry_run:
                reached = erasure.reach(snapshot.state, matches)
                return _describe(snapshot, None, reached.memories, [d.id for d in reached.decisions])

        drafts = _drafts(named, None if found is None else matches, using)
        for number, draft in enumerate(drafts):
            part = request_id if request_id is None or number == 0 else f"{request_id}\0{number}"
            draft.identify(self._actor, part, (named, using, matching))
        id = self._write(*drafts).subject or ""
        is_scrubbed = self._backend.scrub()
        with self._read() as snapshot:
            return describe_erasure(snapshot, id, is_scrubbed)


def _select(
    snapshot: Snapshot, named: list[str] | None, found: list[str] | None, using: list[Name]
) -> list[str]:
    tokens = snapshot.tokens(using)
    nothing_uses_it = len(tokens) < len(using)
    return erasure.select(
        snapshot.state, snapshot.actor, named, [] if nothing_uses_it else found, list(tokens.values())
    )


def _drafts(named: list[str] | None, found: list[str] | None, using: list[Name]) -> list[Draft]:
    field, ids = ("ids", named) if found is None else ("among", found)
    parts = (
        [None]
        if ids is None
        else [ids[at : at + _IDS_PER_EVENT] for at in range(0, len(ids) or 1, _IDS_PER_EVENT)]
    )
    return [
        Draft(
            "erasure_requested",
            {field: part, "using": using, "continues": Earlier(0) if number else None},
            {},
            ERASURE,
        )
        for number, part in enumerate(parts)
    ]


def _containing(snapshot: Snapshot, text: str) -> list[str]:
    """The memories and decisions in whose free text, or notes about them, this occurs."""
    wanted = _folded(text)
    positions = [
        position
        for position, payload in contents.scan(snapshot.connection, snapshot.space.number)
        if any(
            wanted in _folded(typed) for typed in _strings([payload.get(field) for field in _SEARCHED_FIELDS])
        )
    ]
    holders = sa.select(tables.holdings.c.holder).where(
        tables.holdings.c.space == snapshot.space.number, among(tables.holdings.c.position, positions)
    )
    return [
        *(m.id for m in snapshot.state.memories.at_positions(positions)),
        *snapshot.connection.scalars(holders),
    ]


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from _strings([*value, *value.values()])
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif value is not None:
        yield str(value)


def describe_erasure(snapshot: Snapshot, id: str, is_scrubbed: bool) -> Erasure:
    state = snapshot.state
    parts = history.parts_of_erasure(snapshot.connection, snapshot.space.number, id)
    memories = sorted(snapshot.rows([memory for part in parts for memory in part.memories]), key=by_position)
    decisions = [decision for part in parts for decision in part.decisions]
    asked = history.proposals_of_erasure(snapshot.connection, snapshot.space.number, id)
    waiting = [proposal for proposal in asked if state.proposals[proposal].state == "open"]
    is_done = bool(parts) and all(state.proposals[proposal].state == "approved" for proposal in asked)
    return _describe(snapshot, id, memories, decisions, complete=is_done and is_scrubbed, proposals=waiting)


def _describe(
    snapshot: Snapshot,
    id: str | None,
    memories: list[MemoryRow],
    decisions: list[str],
    *,
    complete: bool = False,
    proposals: Sequence[str] = (),
) -> Erasure:
    gone = {memory.id for memory in memories}

    def surviving(ids: set[str]) -> list[str]:
        return snapshot.visible(
            [id for id in erasure.surviving(snapshot.state, ids - gone) if is_a(MEMORY, id)]
        )

    sources = {source for memory in memories for source in (*memory.cited, *memory.basis)}
    possible = {memory.id for memory in consequences.possible_derivatives(snapshot, memories)}
    possible.update(memory.superseded_by for memory in memories if memory.superseded_by)
    return Erasure(
        id=id,
        memories=[memory.id for memory in memories if snapshot.actor.sees(memory)],
        decisions=consequences.visible_decisions(snapshot, decisions),
        complete=complete,
        dry_run=id is None,
        proposals=list(proposals),
        surviving_sources=surviving(sources),
        possible=surviving(possible),
    )

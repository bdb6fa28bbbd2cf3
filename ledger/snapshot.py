"""One consistent read of a space, by one actor, at one moment."""

from collections.abc import Collection, Iterable, Sequence
from copy import copy
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property

from sqlalchemy import Connection

from mnemolog.events.errors import Invalid, NotFound
from mnemolog.events.ids import OWNER
from mnemolog.events.sealing import Payload
from mnemolog.events.times import from_micros
from mnemolog.events.types import AliasesPayload, Bounds, NamePayload
from mnemolog.ledger import spellings
from mnemolog.ledger.actors.credentials import Credential
from mnemolog.ledger.drafts import checked_id, name, scope_names
from mnemolog.ledger.inputs import micros
from mnemolog.ledger.payloads import Payloads, Typed
from mnemolog.processors import timers
from mnemolog.processors.rules import authority, subjects
from mnemolog.processors.rules.lifecycle import apply_deadlines
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.state import State
from mnemolog.projections import contents
from mnemolog.projections.queries import listings
from mnemolog.projections.queries.conditions import Condition
from mnemolog.projections.queries.reach import if_few
from mnemolog.projections.rows import ActorRow, DecisionRow, MemoryRow, shared_paths
from mnemolog.projections.search.semantic import SemanticIndex
from mnemolog.projections.view import Reach, Scope, Scopes, View
from mnemolog.storage import vault
from mnemolog.storage.spaces import Space
from mnemolog.storage.vault import Name

_MOST_PAYLOADS_KEPT = 200


class Snapshot:
    """Deadlines and retention that are due are applied in memory, by the fold's own rules, so a late
    timer changes no answer. Rows therefore come from `state`, and filters from `view`."""

    def __init__(
        self,
        connection: Connection,
        space: Space,
        actor: str,
        credential: Credential | None,
        now: int,
        as_of: int | datetime | date | str | None = None,
        semantic: SemanticIndex | None = None,
        state: State | None = None,
        withholds: bool = True,
    ) -> None:
        self.connection = connection
        self.space = space
        self.semantic = semantic
        self.state = state or State(connection, space.number, read_only=True)
        # What the projections that serve this read have in their column `space`.
        self.generation = self.state.generation
        self.position = self.state.head.position
        self.now = present = max(now, self.state.head.time)
        # Those of events that were only rehearsed, or that this transaction wrote, by position.
        self.known_payloads: dict[int, Payload] = {}
        # The steps of one read ask for the same few, and each asking is a round trip on a cluster.
        self._recent_payloads: dict[int, Payload] = {}
        self.credential = credential
        self.bounds = credential.bounds(connection, space) if credential else None
        shown = credential.id if credential else None
        self.actor = authority.admitted(self.state, actor, shown, self.bounds, present)

        self._past_position = as_of if isinstance(as_of, int) else None
        self._past_time = None if isinstance(as_of, int) else micros(as_of)
        if self._past_position is not None and self._past_position > self.position:
            raise Invalid(f"as_of is past the ledger's last position, {self.position}")
        if self._past_time is not None and self._past_time >= self.state.head.time:
            self.now, self._past_time = min(self.now, self._past_time), None
        apply_deadlines(self.state, self.now)
        if withholds and state is None:
            timers.withhold_overdue(self.state, present)

    @cached_property
    def view(self) -> View:
        changed = list(self.state.memories.unsaved())
        overdue = {memory.position: memory.status for memory in changed}
        running_on = self.rows([m.supersedes for m in changed if m.phase == "pending" and m.supersedes])
        extended = {memory.position: memory.true_until for memory in running_on}
        return View(self.generation, self.actor, self._past_position, self._past_time, overdue, extended)

    @property
    def moment(self) -> int | datetime:
        """The `as_of` that shows this view again: if possible a position, since events can share a time."""
        view = self.view
        if view.position is not None:
            return view.position
        if view.time is not None:
            return from_micros(view.time)
        return from_micros(self.now) if view.overdue else self.position

    def at(self, as_of: int | datetime | date | str | None, argument: str) -> "Snapshot":
        """The same read, of what the ledger knew at the moment that an argument gave."""
        if isinstance(as_of, int) and as_of > self.position:
            raise Invalid(f"{argument} is past the ledger's last position, {self.position}")
        return Snapshot(
            self.connection, self.space, self.actor.id, self.credential, self.now, as_of, self.semantic
        )

    def as_stored(self) -> "Snapshot":
        """The same read, with the text that is past its retention but has yet to be erased."""
        if not self.state.erasures.writes:
            return self
        return Snapshot(
            self.connection, self.space, self.actor.id, self.credential, self.now, withholds=False
        )

    def shared_with(self, other: str, bounds: Bounds | None = None) -> "Snapshot":
        """The same read, narrowed to what another actor may read too, within the bounds of its token."""
        ours, theirs = self.actor, self.state.actor(other) or ActorRow(other)
        theirs = theirs.narrowed(bounds.own, bounds.also_read) if bounds else theirs
        shared = copy(self)
        shared.actor = replace(
            ours, read=shared_paths(ours.read, () if theirs.role == "guest" else theirs.read)
        )
        shared.view = replace(self.view, reader=shared.actor)
        return shared

    def memory(self, id: str) -> MemoryRow:
        return authority.seen_memory(self.state, self.actor, checked_id(id))

    def decision(self, id: str) -> DecisionRow:
        return authority.seen_decision(self.state, self.actor, checked_id(id))

    def rows(self, ids: Collection[str]) -> list[MemoryRow]:
        """Memories that are known to exist. This does not check access."""
        self.state.memories.load(ids)
        return [self.state.memories[id] for id in ids]

    def visible(self, ids: Collection[str]) -> list[str]:
        """Those of these memories that the actor may see."""
        if self.actor.reads_everything:
            return list(ids)
        return [memory.id for memory in self.rows(ids) if self.actor.sees(memory)]

    def select(self, *conditions: Condition, limit: int | None = None) -> list[MemoryRow]:
        """Memories, oldest first. One of the conditions must come from `view.allows`."""
        return self.state.memories.select(listings.oldest_memories(*conditions, limit=limit))

    def if_few(self, reach: Reach, wanted: int, after: int = 0) -> Condition | None:
        """A condition that leads straight to the memories in reach, unless there are many."""
        return if_few(self.connection, self.generation, reach, head=self.position, wanted=wanted, after=after)

    def at_positions(self, positions: Sequence[int]) -> list[MemoryRow]:
        """In the order given. This does not check access."""
        found = {memory.position: memory for memory in self.state.memories.at_positions(positions)}
        return [found[position] for position in positions]

    def payloads(self, positions: Iterable[int | None]) -> Payloads:
        """What was typed in the events at these positions, unless it has been erased."""
        kept = set(filter(None, positions)).difference(self.state.names.released_events.values())
        opened = {
            position: self._recent_payloads[position] for position in kept & self._recent_payloads.keys()
        }
        opened |= contents.load(
            self.connection, self.generation, kept.difference(opened, self.known_payloads)
        )
        if len(self._recent_payloads) + len(opened) <= _MOST_PAYLOADS_KEPT:
            self._recent_payloads |= opened
        return Payloads(opened | self.known_payloads)

    def payload(self, position: int | None, shape: type[Typed]) -> Typed:
        return self.payloads([position]).at(position, shape)

    def tokens(self, names: Iterable[Name]) -> dict[Name, str]:
        stored = {self.credential.own(each) if self.credential else each: each for each in names}
        found = vault.look_up(self.connection, self.space, stored)
        return {stored[each]: token for each, token in found.items()}

    def token(self, kind: str, text: str) -> str | None:
        return next(iter(self.tokens([name(kind, text)]).values()), None)

    def subject_tokens(self, named: Iterable[str]) -> list[str]:
        """Those of every spelling of these subjects."""
        typed = {name("subject", subject) for subject in named}
        if typed and self.state.head.has_old_spellings:  # Until the first write after an upgrade.
            typed = self._as_stored(typed)
            if subjects.knows_aliases(self.actor):
                found = subjects.aliases_of(self.state, self.tokens(typed).values())
                stored = [self.payload(aliases.position, AliasesPayload) for aliases in found]
                others = {
                    name("subject", each) for a in stored for each in (a.subject, *(a.aliases or ())) if each
                }
                typed = self._as_stored(typed | others)
        return sorted(self.tokens({*typed, *map(spellings.standard, typed)}).values())

    def _as_stored(self, typed: set[Name]) -> set[Name]:
        wanted = set(map(spellings.standard, typed))
        stored = spellings.in_format_1(self.connection, self.generation, self.state.head.format_1_until)
        return typed | wanted | {each for each in stored if spellings.standard(each) in wanted}

    def scope(self, path: str | None) -> Scope:
        prefixes = scope_names(path)
        tokens = self.tokens(prefixes)
        known = next((depth for depth, prefix in enumerate(prefixes) if prefix not in tokens), len(prefixes))
        return Scope(tuple(tokens[prefix] for prefix in prefixes[:known]), known == len(prefixes))

    def scopes(self, paths: Sequence[str]) -> Scopes:
        """None is the whole space."""
        return Scopes(tuple(map(self.scope, paths or [""])))

    def actor_named(self, actor_name: str) -> ActorRow:
        """By name or, since a name can be erased, by id."""
        token = self.token("actor", actor_name)
        holders = self.state.names.holders(token) if token else set()
        if actor := self.state.actor(next(iter(holders), actor_name)):
            return actor
        raise NotFound(f"no actor is named {actor_name!r}")

    def actor_names(self, ids: Iterable[str | None]) -> dict[str, str]:
        """By id. An actor whose name was erased goes by its id."""
        others = {id for id in ids if id and id != OWNER}
        self.state.actors.load(others)
        positions = {id: self.state.actors[id].position or 0 for id in others}
        payloads = self.payloads(positions.values())
        return {OWNER: OWNER} | {id: payloads.at(at, NamePayload).name or id for id, at in positions.items()}

    def require_surviving(self, memory: MemoryRow) -> MemoryRow:
        if memory.phase == "erased":
            raise Refusal(Reason.ERASED, memory.id)
        return memory

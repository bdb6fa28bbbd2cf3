"""A profile: all that holds now about a subject or in a scope. No query chooses, so nothing is searched."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from mnemolog.events.types import FrameLine, ReadPayload
from mnemolog.ledger.context import layout, wording
from mnemolog.ledger.context.frames import Filler
from mnemolog.ledger.context.gathering import DEFAULT_BUDGET, Material, once_each
from mnemolog.ledger.context.layout import Block, cost, longest, own_lines
from mnemolog.ledger.context.overriding import Overrides
from mnemolog.ledger.memories.filters import narrowed
from mnemolog.ledger.memories.outdated import outdaters, paired
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.queries import listings
from mnemolog.projections.queries import profiles as queries
from mnemolog.projections.queries.conditions import ANYTHING, NOTHING, Condition, all_of, other_than
from mnemolog.projections.rows import MemoryRow

_HEADINGS = {
    "instruction": "## Instructions",
    "preference": "## Preferences",
    "report": "## Facts",
    "evidence": "## Facts",
    "pointer": "## Where to look",
    "summary": "## Conclusions",
    "inference": "## Conclusions",
    "skill": "## Skills",
    "source": "## Raw text",
}
_KINDS = list(_HEADINGS)
_WITHHELD_AS = {
    "pending": "pending",
    "scheduled": "scheduled",
    "needs_confirmation": "unconfirmed",
    "needs_review": "stale",
}
_TITLE = "Profile: what holds now, newest first."
_NOTHING, _NOTHING_MORE = "Profile: nothing holds now.", "Profile: nothing more holds now."
# Any beyond these are only counted.
_MOST_CONSIDERED = 2500
# A text that would take more of the budget than this is given as an excerpt.
_SHARE_OF_ONE = 1 / 4


def compose_profile(snapshot: Snapshot, asked: ReadPayload) -> Block:
    return _Profile(snapshot, asked).block()


class _Profile:
    def __init__(self, snapshot: Snapshot, asked: ReadPayload) -> None:
        self._snapshot, self._asked = snapshot, asked
        self._budget = asked.budget or DEFAULT_BUDGET
        self._scope = snapshot.scope(asked.scope)
        self._withheld: dict[str, str] = {}
        self._unconsidered = 0
        holding = self._gather()
        allowed = all_of(snapshot.view.allows(), self._scope.with_ancestors(), other_than(self._withheld))
        self._later = outdaters(snapshot, holding, allowed)
        given = set(asked.without or ())
        self._ranked = [memory for memory in paired(holding, self._later) if memory.id not in given]
        self._served: dict[MemoryRow, tuple[FrameLine, str]] = {}
        self._headings: dict[MemoryRow, str] = {}

    def _gather(self) -> list[MemoryRow]:
        """What holds, once each, in the order in which it gets room."""
        snapshot, chosen = self._snapshot, self._chosen()
        active = all_of(snapshot.view.allows(), chosen)
        rows = snapshot.state.memories.select(queries.foremost(active, _KINDS, _MOST_CONSIDERED))
        if len(rows) == _MOST_CONSIDERED:
            self._unconsidered = listings.count_memories(snapshot.connection, active) - len(rows)
        waiting = all_of(snapshot.view.allows(queries.IN_QUESTION), chosen)
        for memory in snapshot.select(waiting, limit=layout.MOST_WITHHELD):
            self._withheld[memory.id] = _WITHHELD_AS[memory.status]

        in_force = snapshot.view.allows(["active", "needs_review", "needs_confirmation"])
        scopes = {self._scope.path, *(memory.scope for memory in rows)}
        exceptions = snapshot.state.memories.select(
            queries.exceptions_over(in_force, snapshot.generation, scopes)
        )
        self._overrides = Overrides(snapshot, exceptions, [self._scope.path])
        self._withheld |= {m.id: "overridden" for m in rows if m.id in self._overrides.hidden}
        prevailing = dict.fromkeys(map(self._overrides.prevailing, rows))

        # The same words in two scopes may be about two people, unless a subject says otherwise.
        places: defaultdict[str | None, list[MemoryRow]] = defaultdict(list)
        for memory in (memory for memory in prevailing if memory.status == "active"):
            places[None if memory.subjects else memory.scope].append(memory)
        distinct = {memory: None for place in places.values() for memory in once_each(place)}
        repeats = (memory for place in places.values() for memory in place if memory not in distinct)
        self._withheld |= {memory.id: "repeat" for memory in repeats}
        return sorted(distinct, key=lambda m: (_place_of(m), not m.is_endorsed, -m.date, -m.position))

    def _chosen(self) -> Condition:
        snapshot, scope = self._snapshot, self._scope
        subject = next(iter(self._asked.subjects or ()), None)
        few = snapshot.if_few(snapshot.view.reach(scope, ancestors=subject is not None), layout.MOST_ENTRIES)
        wanted = narrowed(
            snapshot, kind=self._asked.kind, subject=subject, tag=None, actor=None, leads=few is None
        )
        if few is not None:
            return all_of(wanted, few)
        if subject is not None:
            return all_of(wanted, scope.with_ancestors())
        if not scope.is_complete:
            return NOTHING
        # A scope's token leads straight to what is in and below it.
        return all_of(wanted, snapshot.view.uses(scope.known[-1]) if scope.known else ANYTHING)

    def block(self) -> Block:
        room = self._budget - cost(wording.OPEN) - len(wording.CLOSE)
        if room < 0:
            return Block([], "", [], self._all_withheld())
        # A read that follows another in one prompt need not say again how far to rely on memory.
        guidance = () if self._asked.without is not None else wording.OPENINGS
        openings = [*(f"{_TITLE}\n{opening}" for opening in guidance), _TITLE]
        opening = longest(openings, min(room - 1, self._budget * layout.OPENING_SHARE))
        room -= cost(opening)
        kept = cost(longest(self._closings(), min(room - 1, self._budget * layout.CLOSING_SHARE)))
        room = self._fill(room - kept) + kept
        if not self._ranked:
            room += cost(opening)
            opening = longest([_NOTHING_MORE if self._asked.without else _NOTHING], room - 1)
            room -= cost(opening)
        closing = longest(self._closings(), room - 1)
        lines = [*own_lines(wording.OPEN, opening), *self._sections(), *own_lines(closing, wording.CLOSE)]
        text = "\n".join(text for _, text in lines)
        return Block([line for line, _ in lines], text, list(self._served), self._all_withheld())

    def _fill(self, room: int) -> int:
        """Returns the room that is left."""
        candidates = self._ranked[: min(layout.MOST_ENTRIES, self._budget // layout.SHORTEST_ENTRY + 20)]
        filler, material = Filler(self._snapshot, candidates, ()), Material(self._scope.path, self._overrides)
        headings: set[str] = set()
        for memory in candidates:
            later = self._later.get(memory)
            heading = self._headings.get(later or memory) or _HEADINGS[memory.kind]
            length = len(filler.claim(memory).text or "")
            # Half of a directive could mislead.
            is_cut = length > self._budget * _SHARE_OF_ONE and memory.kind not in ("instruction", "skill")
            line = wording.entry(memory, material, self._remark(memory), "excerpt" if is_cut else "text")
            text = filler.fill(line)
            if (size := cost(text) + (0 if heading in headings else cost(heading))) <= room:
                room -= size
                headings.add(heading)
                self._served[memory], self._headings[memory] = (line, text), heading
        return room

    def _remark(self, memory: MemoryRow) -> str:
        parts = ["about {about}"] if memory.subjects else []
        if memory.key:
            parts.append("named {key}")
        marks = self._snapshot.rows(self._snapshot.visible(memory.outdated_by))
        if later := self._later.get(memory) or next(reversed(marks), None):
            # It is named only if it is served, since that decides who may replay this read.
            parts.append(wording.mark(memory, later, is_named=later in self._served))
        return ", ".join(parts)

    def _sections(self) -> Iterator[tuple[FrameLine, str]]:
        for heading in dict.fromkeys(_HEADINGS.values()):
            if members := [memory for memory in self._served if self._headings[memory] == heading]:
                yield from own_lines(heading)
                yield from map(self._served.__getitem__, self._newest_first(members))

    def _newest_first(self, members: Sequence[MemoryRow]) -> list[MemoryRow]:
        """But one that may be outdated stands beside the later note."""
        later = {old: new for old, new in self._later.items() if old in members and new in members}
        return paired(sorted(members, key=lambda m: (m.date, m.position), reverse=True), later)

    def _unserved(self) -> list[MemoryRow]:
        return [memory for memory in self._ranked if memory not in self._served]

    def _closings(self) -> tuple[str, ...]:
        counts = Counter(why for why in self._withheld.values() if why != "repeat")
        counts.update("instructions" if m.kind == "instruction" else "over_budget" for m in self._unserved())
        counts["over_budget"] += self._unconsidered
        return wording.closings(counts, has_more=False)

    def _all_withheld(self) -> list[tuple[str, str]]:
        withheld = self._withheld | {memory.id: "over_budget" for memory in self._unserved()}
        return list(islice(withheld.items(), layout.MOST_WITHHELD))


def _place_of(memory: MemoryRow) -> int:
    return list(_HEADINGS.values()).index(_HEADINGS[memory.kind])

"""Fits what was gathered into the budget: most important first, and only a long memory in part."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

from mnemolog.events.types import FrameLine
from mnemolog.ledger.context import conflicts, wording
from mnemolog.ledger.context.frames import Filler
from mnemolog.ledger.context.gathering import Change, Material, Request, gather
from mnemolog.ledger.context.passages import matching_passages
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules.authority import DIRECTIVES
from mnemolog.projections.rows import MemoryRow
from mnemolog.projections.search.pieces import LONG_TEXT

# These keep a read's event within one record, beside the longest query.
MOST_ENTRIES, _MOST_NOTICES, MOST_WITHHELD = 1200, 25, 1000
SHORTEST_ENTRY = 60
# The opening, and the count of what was left out, are shortened to stay within these shares of the budget.
OPENING_SHARE, CLOSING_SHARE = 1 / 4, 1 / 6
# A long memory is served whole up to the first share, and otherwise as passages that take up to the second.
_WHOLE_SHARE, _PASSAGES_SHARE = 1 / 2, 1 / 4

_ORDER = (
    wording.INSTRUCTIONS,
    wording.CHANGED,
    wording.LOADED,
    wording.ASK,
    wording.LATER,
    wording.CONFLICT,
    wording.MATCHES,
    wording.ENDED,
)


@dataclass(frozen=True, slots=True)
class Block:
    frame: list[FrameLine]
    text: str
    # Given as holding: instructions first, then by rank.
    served: list[MemoryRow]
    withheld: list[tuple[str, str]]


def compose(snapshot: Snapshot, request: Request) -> Block:
    return _Layout(snapshot, gather(snapshot, request), request.budget, request.query).block()


class _Layout:
    def __init__(self, snapshot: Snapshot, material: Material, budget: int, query: str) -> None:
        self._snapshot, self._query = snapshot, query
        self._state, self._material, self._budget = snapshot.state, material, budget
        self._instructions = material.instructions[: min(MOST_ENTRIES, budget // SHORTEST_ENTRY + 20)]
        self._questions = material.in_question[:_MOST_NOTICES]
        self._changed = material.changed[:_MOST_NOTICES]
        self._loaded = material.loaded[:_MOST_NOTICES]
        changes = [*self._changed, *self._loaded, *material.ended]
        rows = [*self._instructions, *self._questions, *material.matches, *material.unconfirmed]
        rows += [memory for change in changes for memory in (change.memory, change.replacement) if memory]
        self._filler = Filler(snapshot, rows, (change.memory.cause_position for change in changes))
        # By heading, and a number that keeps groups of conflicts apart.
        self._sections: dict[tuple[str, int], list[tuple[FrameLine, str]]] = {}
        self._served: dict[MemoryRow, None] = {}
        self._told: set[str] = set()
        self._tells_of_erasure = False
        self._room = budget - len(wording.OPEN) - 1 - len(wording.CLOSE)

    def block(self) -> Block:
        material = self._material
        if self._room < 0:
            return Block([], "", [], self._withheld())
        # Until something is served, everything counts as left out, so this closing is the longest.
        kept = cost(longest(wording.OPENINGS, self._budget * OPENING_SHARE))
        kept_to_close = cost(longest(self._closings(), self._budget * CLOSING_SHARE))
        self._room -= kept + kept_to_close

        for memory in self._instructions:
            self._serve([memory])
        if material.erased:
            self._tells_of_erasure = any(
                self._tell(wording.CHANGED, n) for n in wording.erased(material.erased)
            )
        for memory in self._questions:
            self._tell(wording.ASK, wording.question(memory, material))
        for change in self._changed:
            self._notify(wording.CHANGED, change)
        for change in self._loaded:
            self._notify(wording.LOADED, change)
        self._serve_matches()
        for memory in material.unconfirmed:
            self._tell(wording.ASK, wording.question(memory, material))
        for change in material.ended:
            self._notify(wording.ENDED, change, serves=False)

        self._room += kept_to_close
        closing = longest(self._closings(), self._room - 1)
        self._room += kept - cost(closing)
        is_empty = not self._sections and not material.instructions and not material.matches
        return self._assemble(
            longest([wording.NOTHING] if is_empty else wording.OPENINGS, self._room - 1), closing
        )

    def _serve_matches(self) -> None:
        """The best match gets room first, then the notes that may have changed a match, then the others."""
        material = self._material
        matches = [memory for memory in material.matches if memory not in self._served]
        judged = {*material.outdaters, *material.outdaters.values()}
        texts = {memory.id: self._text(memory) for memory in matches if memory not in judged}
        groups = conflicts.grouped(matches, texts)
        places = {note: place for place, note in enumerate(material.later)}
        groups[1:] = sorted(groups[1:], key=lambda group: min(places.get(m, len(places)) for m in group))
        for group in groups:
            if not self._serve(group) and len(group) > 1:
                newest = max(group, key=_age)
                self._serve([newest], f"may conflict with {len(group) - 1} older, left out")
        for memory in matches if places else ():  # Back in the order of rank.
            if memory in self._served:
                self._served[memory] = self._served.pop(memory)
        if lines := self._sections.get((wording.LATER, 0)):
            lines.sort(key=lambda line: places[self._state.memories[line[0].memory or ""]])

    def _serve(self, group: Sequence[MemoryRow], remark: str | None = None) -> bool:
        section = (wording.MATCHES, 0)
        if len(group) > 1:
            section = (wording.CONFLICT, len(self._served))
        elif self._material.overrides.is_standing(group[0]):
            section = (wording.INSTRUCTIONS, 0)
        elif group[0] in self._material.later:
            section = (wording.LATER, 0)
        lines = [
            wording.entry(memory, self._material, remark or self._mark_on(memory))
            for memory in sorted(group, key=_age, reverse=True)
        ]
        if len(group) == 1 and self._may_be_cut(group[0]):
            fits = self._add_long(section, group[0], lines[0])
        else:
            fits = self._add(section, lines)
        if fits:
            self._served.update(dict.fromkeys(group))
        return fits

    def _may_be_cut(self, memory: MemoryRow) -> bool:
        """Half of a directive could mislead."""
        is_directive = memory.kind in DIRECTIVES or bool(memory.overrides)
        return len(self._text(memory)) > LONG_TEXT and not is_directive

    def _add_long(self, section: tuple[str, int], memory: MemoryRow, whole: FrameLine) -> bool:
        text = self._text(memory)
        if len(text) <= self._budget * _WHOLE_SHARE and self._add(section, [whole]):
            return True
        line = wording.in_passages(whole, len(text), ((0, 1),))
        taken = cost(self._filler.fill(line)) + (0 if section in self._sections else cost(section[0]))
        room = min(self._room - taken, max(int(self._budget * _PASSAGES_SHARE), LONG_TEXT))
        # Escapes and line breaks make a passage longer than it is in the text.
        while room > SHORTEST_ENTRY and (
            spans := matching_passages(self._snapshot, memory, text, self._query, room)
        ):
            if self._add(section, [wording.in_passages(whole, len(text), spans)]):
                return True
            room //= 2
        return False

    def _mark_on(self, memory: MemoryRow) -> str | None:
        if not memory.outdated_by:
            return None
        later = self._material.outdaters.get(memory) or self._state.memories[memory.outdated_by[-1]]
        # It is named only if it is served, since that decides who may replay this read.
        return wording.mark(memory, later, is_named=later in self._served)

    def _notify(self, heading: str, change: Change, *, serves: bool = True) -> None:
        replacement = change.replacement
        if serves and replacement and replacement not in self._served:
            self._serve([replacement])
        # A replacement is named only if it is served, since that decides who may replay this read.
        replaced = replacement in self._served
        note, by_person = self._reason(change, replaced)
        # A file's line may have no id to know it by.
        notice = partial(wording.notice, change, replaced=replaced, quotes=heading == wording.LOADED)
        if not self._tell(heading, notice(note=note, by_person=by_person)) and note is not None:
            self._tell(heading, notice(note=None, by_person=False))

    def _reason(self, change: Change, replaced: bool) -> tuple[int | None, bool]:
        """The event that says why a memory ended, and whether a person wrote it."""
        memory, position, by_person = change.memory, None, False
        successor = change.replacement if replaced and memory.status == "superseded" else None
        if successor and (successor.line == memory.line or memory.id in successor.merges):
            position, by_person = successor.position, successor.by_person
        elif memory.has_ended and memory.ended_by and (ender := self._state.actor(memory.ended_by)):
            position, by_person = memory.cause_position, ender.is_person
        reason = self._filler.reason(position) or ""
        repeats_it = self._text(memory).strip().casefold() in reason.casefold()
        return (position if reason and not repeats_it else None), by_person

    def _text(self, memory: MemoryRow) -> str:
        return self._filler.claim(memory).text or ""

    def _tell(self, heading: str, line: FrameLine) -> bool:
        fits = self._add((heading, 0), [line])
        if fits:
            self._told.add(line.memory or "")
        return fits

    def _add(self, section: tuple[str, int], lines: Sequence[FrameLine]) -> bool:
        filled = [(line, self._filler.fill(line)) for line in lines]
        size = sum(cost(text) for _, text in filled) + (0 if section in self._sections else cost(section[0]))
        if size > self._room:
            return False
        self._room -= size
        self._sections.setdefault(section, []).extend(filled)
        return True

    def _unserved(self, memories: Sequence[MemoryRow]) -> list[MemoryRow]:
        return [memory for memory in memories if memory not in self._served]

    def _closings(self) -> tuple[str, ...]:
        material = self._material
        counts = Counter(why for id, why in material.withheld.items() if id not in self._told)
        counts["instructions"] = len(self._unserved(material.instructions))
        counts["over_budget"] = len(self._unserved(material.matches))
        counts["notices"] = sum(
            change.memory.id not in self._told for change in (*material.changed, *material.loaded)
        )
        counts["notices"] += bool(material.erased) and not self._tells_of_erasure
        return wording.closings(counts, material.has_more_matches)

    def _withheld(self) -> list[tuple[str, str]]:
        material = self._material
        over = self._unserved([*material.matches, *material.instructions])
        withheld = material.withheld | {memory.id: "over_budget" for memory in over}
        served = {memory.id for memory in self._served}
        return list(islice((each for each in withheld.items() if each[0] not in served), MOST_WITHHELD))

    def _assemble(self, opening: str, closing: str) -> Block:
        lines = own_lines(wording.OPEN, opening)
        for section in sorted(self._sections, key=lambda section: (_ORDER.index(section[0]), section[1])):
            lines += [*own_lines(section[0]), *self._sections[section]]
        lines += own_lines(closing, wording.CLOSE)
        text = "\n".join(text for _, text in lines)
        return Block([line for line, _ in lines], text, list(self._served), self._withheld())


def _age(memory: MemoryRow) -> tuple[int, int]:
    return memory.date, memory.position


def own_lines(*texts: str) -> list[tuple[FrameLine, str]]:
    return [(FrameLine(template=text), text) for text in texts if text]


def longest(choices: Sequence[str], room: float) -> str:
    return next((text for text in choices if len(text) <= room), "")


def cost(line: str) -> int:
    return len(line) + 1 if line else 0

"""What a decision would have been served, had some memories said otherwise or not been there.

It starts from what each read recorded, and never searches again, so nothing written later can get in.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from mnemolog.events.errors import Invalid
from mnemolog.events.types import ContextRead, FrameLine, ReadPayload
from mnemolog.ledger.context import frames, wording
from mnemolog.ledger.context.gathering import DEFAULT_BUDGET, Material
from mnemolog.ledger.context.layout import MOST_ENTRIES, longest
from mnemolog.ledger.context.overriding import Overrides
from mnemolog.ledger.context.results import Withheld
from mnemolog.ledger.forensics.decisions import reads_of
from mnemolog.ledger.forensics.replaying import BETWEEN_READS, compared
from mnemolog.ledger.forensics.results import ReplayIf
from mnemolog.ledger.memories.presenting import as_it_was, present
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules.outdating import OUTDATED
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.projections.rows import DecisionRow, MemoryRow, pair
from mnemolog.projections.search.analyzer import query_terms, text_terms

# What a line says of another memory.
_INSTEAD = re.compile(r" Use \[(m_\w+)\] instead\.")
_MARK = re.compile(r", MAY BE OUTDATED by \[(m_\w+)\] \(inferred\)")
_IN_PART = re.compile(r", in part, .*")
_HEADING, _CLOSING = "## ", "Left out: "


def replay_if(
    snapshot: Snapshot, row: DecisionRow, corrected: Mapping[str, str], without: Sequence[str]
) -> ReplayIf:
    if row.erased:
        raise Refusal(Reason.ERASED, row.id)
    reads = reads_of(snapshot, row)
    last = reads[-1][1].snapshot
    for id in (*corrected, *without):
        if snapshot.require_surviving(snapshot.memory(id)).position > last:
            raise Invalid(f"{id} was written after {row.id} read memory: name the version that held then")
        if id in corrected and id in without:
            raise Invalid(f"{id} is both corrected and left out")
    asked = snapshot.payloads(position for position, _ in reads)
    supposed = [
        _Read(snapshot, row, read, asked.at(position, ReadPayload), corrected, without)
        for position, read in reads
    ]
    then = dict.fromkeys(id for _, read in reads for id in read.served)
    served = {memory.id: memory for read in supposed for memory in read.memories()}
    withheld = {id: why for read in supposed for id, why in read.withheld.items() if id not in served}
    text = BETWEEN_READS.join(read.text() for read in supposed)
    return ReplayIf(
        decision=row.id,
        position=last,
        text=text,
        memories=list(served.values()),
        withheld=[Withheld(id=id, why=withheld[id]) for id in snapshot.visible(withheld)],
        added=[id for id in served if id not in then],
        removed=[id for id in then if id not in served],
        changed=[id for id in served if id in corrected],
        diff=compared(
            BETWEEN_READS.join(frames.fill(snapshot, read.frame, read.version) for _, read in reads), text
        ),
    )


class _Read:
    def __init__(
        self,
        snapshot: Snapshot,
        decision: DecisionRow,
        read: ContextRead,
        asked: ReadPayload,
        corrected: Mapping[str, str],
        without: Sequence[str],
    ) -> None:
        self._snapshot, self._read, self._asked, self._corrected = snapshot, read, asked, corrected
        self._then = replace(snapshot.view, position=read.snapshot)
        self._reader = snapshot.shared_with(decision.actor, read.bounds).actor
        self._scopes = snapshot.scopes(asked.every_scope)
        self._budget = None if asked.ids is not None else asked.budget or DEFAULT_BUDGET

        stale = self._resting_on([*corrected, *without]) - corrected.keys()
        self._gone = {*stale, *without}
        self._served = [id for id in read.served if id not in self._gone]
        self.withheld = {id: why for id, why in read.withheld if id not in without}
        self.withheld |= {
            id: "stale"
            for id in (*read.served, *self.withheld)
            if id in stale.difference(without) and self.withheld.get(id, "over_budget") == "over_budget"
        }
        self._lines = [self._amended(line) for line in read.frame if line.memory not in self._gone]

        rows = snapshot.rows({line.memory for line in self._lines if line.memory})
        candidates = [] if self._budget is None else list(self._candidates())
        notes = (line.note for line in self._lines)
        self._filler = frames.Filler(snapshot, [*rows, *candidates], notes, read.version, corrected)
        if self._budget is not None and read.frame:
            self._fit(candidates, self._budget)

    def text(self) -> str:
        return "\n".join(map(self._filler.fill, self._tidied()))

    def memories(self) -> Iterator[Memory]:
        for memory in present(self._snapshot, self._snapshot.rows(self._served), self._then):
            text = self._corrected.get(memory.id, memory.text)
            yield memory.model_copy(update={"status": "active", "text": text})

    def _resting_on(self, ids: Sequence[str]) -> set[str]:
        """What a change to these would have flagged, by the links that there were then."""
        memories, queue = self._snapshot.state.memories, self._snapshot.rows(ids)
        found: set[str] = set()
        for source in queue:
            for child in memories.children(source):
                if child.id not in found and self._rested_on(child, source):
                    found.add(child.id)
                    queue.append(child)
        return found

    def _rested_on(self, memory: MemoryRow, source: MemoryRow) -> bool:
        position = self._read.snapshot
        if memory.position > position or source.id in memory.merges:
            return False
        if source.id in memory.inferred:
            finding = self._snapshot.state.findings.get(pair(memory.id, "source", source.id))
            return finding is not None and finding.position <= position
        if memory.rebased_position is not None and memory.rebased_position <= position:
            return source.id in memory.basis
        return source.id in (*memory.cited, *memory.basis)

    def _amended(self, line: FrameLine) -> FrameLine:
        template = _INSTEAD.sub(
            lambda m: " Do not rely on it." if m[1] in self._gone else m[0], line.template
        )
        template = _MARK.sub(lambda m: "" if m[1] in self._gone else m[0], template)
        if line.spans and line.memory in self._corrected:  # They are places in the old text.
            return FrameLine(template=_IN_PART.sub(" | {text}", template), memory=line.memory)
        return line.model_copy(update={"template": template})

    def _candidates(self) -> Iterator[MemoryRow]:
        """What was not served and now might be, as it was then, most deserving first."""
        snapshot = self._snapshot
        ids = [id for id in dict.fromkeys((*self._corrected, *self.withheld)) if id not in self._read.served]
        rows = [row for row in snapshot.rows(ids) if row.phase != "erased" and row.id not in self._gone]
        changes = self._then.latest_changes(snapshot.connection, [row.position for row in rows])
        gone = snapshot.rows(self._gone.intersection(self._read.served))
        freed = {rule.line for exception in gone for rule in snapshot.rows(exception.overrides)}
        repeated = {row.gist or row.text for row in (*gone, *snapshot.rows(self._corrected))}
        for row in rows:
            if (change := changes.get(row.position)) is None or not snapshot.actor.sees(row):
                continue
            why = self.withheld.get(row.id)
            if (
                why == "over_budget"
                or (why == "overridden" and row.line in freed)
                or (why == "repeat" and (row.gist or row.text) in repeated)
                or (change.cause == OUTDATED and change.origin in self._gone)
                or (why in (None, "repeat") and change.status == "active" and self._would_match(row))
            ):
                until = row.valid_until if change.cause == OUTDATED else change.true_until
                yield replace(as_it_was(row, change), true_until=until)

    def _would_match(self, row: MemoryRow) -> bool:
        """By the words of its corrected text."""
        asked = self._asked
        return (
            row.id in self._corrected
            and row.kind in (asked.kind or (row.kind,))
            and self._reader.sees(row)
            and self._scopes.reach(row.scope)
            and not asked.profile
            and not set(text_terms(self._corrected[row.id])).isdisjoint(query_terms(asked.query or ""))
        )

    def _fit(self, candidates: Sequence[MemoryRow], budget: int) -> None:
        """A longer text pushes out the weakest matches, and room that is freed goes to the next."""
        while self._served and len(self.text()) > budget:
            self.withheld[weakest := self._served.pop()] = "over_budget"
            self._lines = [line for line in self._lines if line.memory != weakest]
        material = Material(self._scopes.common_path, Overrides(self._snapshot, (), ()))
        was, size = len(frames.fill(self._snapshot, self._read.frame, self._read.version)), len(self.text())
        for memory in candidates[:MOST_ENTRIES]:
            line = wording.entry(memory, material)
            had_no_room = self.withheld.get(memory.id) == "over_budget" and memory.id not in self._corrected
            if had_no_room and size >= was:
                continue
            self.withheld[memory.id] = "over_budget"
            if size + len(self._filler.fill(line)) > budget + len(wording.NOTHING):
                continue
            before = self._lines
            self._lines = _with_entry([each for each in before if each.memory != memory.id], line, memory)
            del self.withheld[memory.id]
            if (larger := len(self.text())) <= budget:
                self._served.append(memory.id)
                size = larger
            else:
                self._lines, self.withheld[memory.id] = before, "over_budget"

    def _tidied(self) -> list[FrameLine]:
        """With no empty section, and a true count of what was left out."""
        lines = self._lines
        if self._budget is None or (
            lines == [*self._read.frame] and self.withheld == dict(self._read.withheld)
        ):
            return lines
        told = {line.memory for line in lines}
        counts = Counter(why for id, why in self.withheld.items() if id not in told and why != "repeat")
        old = next((line.template for line in lines if line.template.startswith(_CLOSING)), "")
        closings = wording.closings(counts, "weaker matches" in old or old.endswith("+."))
        closing = longest(closings, max(len(old), self._budget / 6))
        kept = [
            line
            for line, following in pairwise(lines)
            if line.template != old
            and (not line.template.startswith(_HEADING) or following.template.startswith("- "))
            and (line.template != wording.NOTHING or told == {None})
        ]
        return [*kept, *([FrameLine(template=closing)] if closing else []), *lines[-1:]]


def _with_entry(lines: list[FrameLine], entry: FrameLine, memory: MemoryRow) -> list[FrameLine]:
    """At the end of its section."""
    heading = FrameLine(template=wording.INSTRUCTIONS if memory.kind == "instruction" else wording.MATCHES)
    ends = (_HEADING, _CLOSING, wording.CLOSE)
    if heading in lines:
        start, added = lines.index(heading) + 1, [entry]
    else:
        start, added = 0, [heading, entry]
        ends = ends if memory.kind == "instruction" else (wording.ENDED, *ends[1:])
    at = next(at for at in range(start, len(lines)) if lines[at].template.startswith(ends))
    return [*lines[:at], *added, *lines[at:]]

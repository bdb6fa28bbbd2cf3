"""Says where the ledger's part in a decision went wrong, as far as what was recorded since shows.

The ledger cannot tell true from false. It calls a memory wrong only once someone has said so.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import get_args

from mnemolog.events.types import ContextRead
from mnemolog.ledger.forensics.decisions import reads_of
from mnemolog.ledger.forensics.replaying import blocks_today, replacements
from mnemolog.ledger.forensics.results import Diagnosis, Fault, Finding
from mnemolog.ledger.forensics.walking import sources_of
from mnemolog.ledger.memories.presenting import present
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules.outdating import OUTDATED
from mnemolog.projections.rows import NEVER, DecisionRow, MemoryRow, scope_path

_MOST_LEADS = 3

FAULTS: dict[Fault, str] = {
    "source_wrong": "a source was wrong",
    "derivative_wrong": "a derivative was wrong",
    "not_served": "the right memory existed but was not served",
    "arrived_later": "the right memory arrived later",
}
_WITHHELD = {
    "pending": "it was waiting for approval",
    "scheduled": "it was dated to start later",
    "unconfirmed": "its review date had passed",
    "needs_confirmation": "its review date had passed",
    "stale": "it had been flagged or ended",
    "overridden": "an exception overrode it",
    "repeat": "a repeat of it was served",
    "over_budget": "it did not fit the budget",
}
_NO_FAULT = (
    "The ledger shows no fault of its own. That does not make the decision right: a wrong memory that"
    " nobody has corrected looks like a true one, and an agent can misread a true one."
)
_ERASED = " Some of what it saw has been erased, and cannot be judged."


@dataclass(frozen=True, slots=True)
class _Found:
    fault: Fault
    memory: MemoryRow
    explanation: str
    is_lead: bool = False
    replacement: MemoryRow | None = None
    path: Sequence[str] = ()


def diagnose(snapshot: Snapshot, row: DecisionRow, expected: MemoryRow | None = None) -> Diagnosis:
    case = _Case(snapshot, row)
    found = [*case.wrong(), *case.named(expected), *case.held_back(), *case.learnt_since()]
    first: dict[str, _Found] = {}
    for entry in sorted(found, key=lambda entry: entry.is_lead):
        first.setdefault(entry.memory.id, entry)
    found = sorted(first.values(), key=lambda entry: get_args(Fault).index(entry.fault))
    rows = {memory for entry in found for memory in (entry.memory, entry.replacement) if memory}
    shown = {memory.id: memory for memory in present(snapshot, list(rows))}

    def finding(entry: _Found) -> Finding:
        return Finding(
            fault=entry.fault,
            memory=shown[entry.memory.id],
            replacement=entry.replacement and shown[entry.replacement.id],
            path=list(entry.path),
            explanation=entry.explanation,
        )

    findings = [finding(entry) for entry in found if not entry.is_lead]
    faults = list(dict.fromkeys(entry.fault for entry in findings))
    summary = f"{', and '.join(FAULTS[fault] for fault in faults).capitalize()}." if faults else _NO_FAULT
    if expected and expected.id in case.served:
        summary += f" {expected.id} was served."
    if any(memory.phase == "erased" for memory in case.served.values()):
        summary += _ERASED
    leads = [finding(entry) for entry in found if entry.is_lead]
    return Diagnosis(decision=row.id, faults=faults, summary=summary, findings=findings, leads=leads)


def why_withheld(why: str) -> str:
    return _WITHHELD.get(why, "it was withheld")


class _Case:
    def __init__(self, snapshot: Snapshot, decision: DecisionRow) -> None:
        self._snapshot, self._decision = snapshot, decision
        self._reads = [read for _, read in reads_of(snapshot, decision)]
        self._last = self._reads[-1]
        # The last read that served each memory: a later one may have told the agent of its end.
        self._read_of = {id: read for read in self._reads for id in read.served}
        self.served = {memory.id: memory for memory in snapshot.rows(self._read_of)}
        self._withheld = {
            id: why for read in self._reads for id, why in read.withheld if id not in self.served
        }

    def wrong(self) -> Iterator[_Found]:
        """What it rested on that did not hold at the time. Where one error led to another, only the first."""
        walk = sources_of(self._snapshot, list(self.served.values()))
        rows = walk.memories()
        successors = replacements(self._snapshot, rows)
        histories = self._snapshot.state.memories.changes_of(rows)
        served_as: dict[str, str] = {}
        untrue: set[str] = set()
        for memory in rows:
            origin = walk.reached[memory.id].origin
            served_as[memory.id] = served_as[origin] if origin else memory.id
            read = self._read_of[served_as[memory.id]]
            # One that had ended before the read was known about: what rested on it had been confirmed.
            earlier = [
                change.status for change in histories[memory.position] if change.position <= read.snapshot
            ]
            was_open = bool(earlier) and earlier[-1] not in ("superseded", "retracted", "expired", "rejected")
            if was_open and _was_untrue(memory, read, successors.get(memory.id)):
                untrue.add(memory.id)

        misled = _resting_on(untrue, walk.sources)
        for memory in (row for row in rows if row.id in untrue and row.id not in misled):
            path = [memory.id]
            while origin := walk.reached[path[-1]].origin:
                path.append(origin)
            yield from self._judged(memory, successors.get(memory.id), path, walk.reached[memory.id].possible)

    def _judged(
        self, memory: MemoryRow, successor: MemoryRow | None, path: list[str], is_possible: bool
    ) -> Iterator[_Found]:
        reach = "It was served" if len(path) == 1 else f"{path[-1]}, which was served, rests on it"
        if any(source in self._snapshot.state.memories[id].inferred for source, id in pairwise(path)):
            reach = f"{path[-1]}, which was served, is inferred to rest on it"
        if is_possible:
            reach = f"{path[-1]}, which was served, may draw on it"
        is_outdated = memory.true_until != NEVER
        if successor and not is_possible and successor.position <= self._last.snapshot:
            yield from self._absent(successor, f"It has since replaced {memory.id}")
        elif successor and is_outdated:
            text = f"It already held in place of {memory.id}, but was recorded after the read."
            yield _Found("arrived_later", successor, text, is_possible, path=path)
        if is_outdated:
            return
        verdict = (
            f"{reach}, and it has since been {'corrected' if memory.phase == 'superseded' else memory.phase}."
        )
        if memory.inferred and not memory.basis:
            text = f"{verdict} Nothing that it is inferred to draw on is known to be wrong."
            yield _Found("derivative_wrong", memory, text, is_possible, successor, path)
        elif memory.basis:
            text = f"{verdict} Nothing that it cites is known to be wrong."
            yield _Found("derivative_wrong", memory, text, is_possible, successor, path)
        else:
            fault: Fault = "derivative_wrong" if memory.kind in ("inference", "summary") else "source_wrong"
            yield _Found(fault, memory, f"{verdict} It cites no other memory.", is_possible, successor, path)

    def named(self, expected: MemoryRow | None) -> Iterator[_Found]:
        if expected and expected.position > self._last.snapshot:
            yield _Found("arrived_later", expected, "It was recorded after the read.")
        elif expected:
            yield from self._absent(expected, "It was expected")

    def held_back(self) -> Iterator[_Found]:
        """What matched and was withheld, and holds now."""
        rows = self._snapshot.rows(self._snapshot.visible(self._withheld))
        holding = [memory for memory in rows if memory.status == "active"]
        for memory in holding:
            if self._withheld[memory.id] in ("pending", "stale", "unconfirmed"):
                yield from self._absent(memory, "It matched, and holds now")
        cut = [memory for memory in holding if self._withheld[memory.id] == "over_budget"]
        for memory in cut[:_MOST_LEADS]:
            yield _Found("not_served", memory, "It matched, but did not fit the budget.", is_lead=True)

    def learnt_since(self) -> Iterator[_Found]:
        """What the same queries find today, that is new, and that no correction accounts for."""
        blocks = blocks_today(self._snapshot, self._decision)
        today = dict.fromkeys(memory for block in blocks for memory in block.served)
        fresh = [
            memory
            for memory in today
            if memory.position > self._last.snapshot
            and memory.decision != self._decision.id
            and not (memory.supersedes or memory.cited)
        ]
        undated = [memory for memory in fresh if _dated(memory) is None]
        for memory in fresh:
            if (date := _dated(memory)) is not None and date <= self._last.clock:
                text = "It matches the query and is dated before the read, but was recorded after it."
                yield _Found("arrived_later", memory, text)
        for memory in undated[:_MOST_LEADS]:
            text = "It matches the query, and was recorded after the read. No date says if it held then."
            yield _Found("arrived_later", memory, text, is_lead=True)

    def _absent(self, memory: MemoryRow, lead_in: str) -> Iterator[_Found]:
        if memory.id not in self.served:
            yield _Found("not_served", memory, f"{lead_in}. At the time {self._why_absent(memory)}.")

    def _why_absent(self, memory: MemoryRow) -> str:
        if why := self._withheld.get(memory.id):
            return why_withheld(why)
        changes = self._snapshot.state.memories.changes_of([memory])[memory.position]
        status = [change.status for change in changes if change.position <= self._last.snapshot][-1]
        if status != "active":
            return _WITHHELD.get(status, _WITHHELD["stale"])
        reads = [read for read in self._reads if _reaches(read, memory.scope)]
        if not reads:
            return "it was outside the scope that was read"
        readers = (self._snapshot.shared_with(self._decision.actor, read.bounds).actor for read in reads)
        if not any(reader.sees(memory) for reader in readers):
            how = "token was narrowed, and did" if reads[0].bounds else "grants, as they are now, do"
            return f"it was in scope, but the actor's {how} not cover it"
        return "it held and was in scope, but the search did not rank it among the matches"


def _reaches(read: ContextRead, scope: str) -> bool:
    paths = [
        *map(scope_path, (read.scope, *(read.other_scopes or ()))),
        *(read.bounds.also_read if read.bounds else ()),
    ]
    return any(path.startswith(scope) or scope.startswith(path) for path in paths)


def _was_untrue(memory: MemoryRow, read: ContextRead, successor: MemoryRow | None) -> bool:
    """As far as the ledger knows now. A new version in the same words only adds a source or authority."""
    if memory.phase not in ("superseded", "retracted", "rejected") or (
        successor and successor.text == memory.text
    ):
        return False
    if memory.cause == OUTDATED:
        until = memory.true_until
        return until is not None and until < read.clock
    return memory.true_until == NEVER or (
        successor is not None and successor.line == memory.line and (memory.true_until or NEVER) <= read.clock
    )


def _resting_on(ids: set[str], sources: dict[str, list[str]]) -> set[str]:
    derivatives: dict[str, list[str]] = {}
    for id, cited in sources.items():
        for source in cited:
            derivatives.setdefault(source, []).append(id)
    found: set[str] = set()
    queue = list(ids)
    for id in queue:
        fresh = set(derivatives.get(id, ())) - found
        found |= fresh
        queue += fresh
    return found


def _dated(memory: MemoryRow) -> int | None:
    return memory.observed_at if memory.valid_from is None else memory.valid_from

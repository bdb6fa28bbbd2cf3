"""Decides what an import must write, and gives it out in rounds: past versions, current ones, endings.

Each round is drafted from a new snapshot, so none has to foresee what the fold makes of the one before.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mnemolog.batch import Batch, Provenance, cited_by
from mnemolog.claims import References, draft_claim
from mnemolog.drafts import Draft, Earlier
from mnemolog.events.chain import ACCEPTED, Outcome
from mnemolog.events.errors import Forbidden, Invalid, NotFound
from mnemolog.import_history import History, completed, settled_requests, since, trace
from mnemolog.import_marks import Marks
from mnemolog.import_results import ImportedRecords
from mnemolog.inputs import Record
from mnemolog.presenting import present
from mnemolog.processors.rules.claims import changed_target
from mnemolog.projections.rows import ActorRow, MemoryRow
from mnemolog.snapshot import Snapshot

_UNKNOWN = Provenance.model_construct(place="", origin="")
_CHANGED = "Changed where it was imported from"
_ENDED = "Ended where it was imported from"


@dataclass(slots=True)
class _Step:
    record: Record
    provenance: Provenance
    history: History
    effect: Literal["added", "corrected", "ended", "unchanged", "erased"] = "unchanged"
    # The versions that are still to be written, oldest first.
    due: list[Record] = field(default_factory=list)
    must_end: bool = False
    # A memory that cannot be corrected into the new version, since a key and its scope never change.
    vacates: str | None = None
    is_pending: bool = False


class Write(NamedTuple):
    step: int
    draft: Draft


class ImportPlan:
    def __init__(self, snapshot: Snapshot, batch: Batch, provenance: Sequence[Provenance] | None) -> None:
        self._batch = batch
        histories = trace(snapshot, [each.origin for each in provenance] if provenance else batch.origins())
        described = provenance or [_UNKNOWN] * len(histories)
        self._steps = [_Step(*parts) for parts in zip(batch.records, described, histories, strict=True)]
        self._agents = _agents(snapshot, {each.agent for each in described if each.agent})
        self._is_finished = False
        if provenance:
            _require_distinct(batch, provenance)
            self._adopt_predecessors(snapshot)
            self._compare(snapshot)
        marks = Marks(snapshot, [each for step in self._steps for each in _versions(step)])
        for step in self._steps:
            self._settle(snapshot, step, marks)
        kept = (step for step in self._steps if step.effect != "erased")
        self.unmarked = marks.missing(each for step in kept for each in step.due or self._held(step))
        self._first_drafts = self._check(snapshot)

    @property
    def has_agents(self) -> bool:
        return bool(self._agents)

    def absent_agents(self) -> list[str]:
        needed = {step.provenance.agent for step in self._steps if step.due or step.must_end}
        return sorted(name for name, agent in self._agents.items() if agent is None and name in needed)

    def _held(self, step: _Step) -> list[Record]:
        """An import that was cut short may have written a record and not its mark."""
        return [step.record] if step.history.is_own else []

    def _adopt_predecessors(self, snapshot: Snapshot) -> None:
        """A record that is new by its origin may continue a memory that the ledger has."""
        new = [step for step in self._steps if not step.history.versions]
        replacing = [step for step in new if step.provenance.replaces]
        replaced = trace(snapshot, [step.provenance.replaces or "" for step in replacing])
        for step, history in zip(replacing, replaced, strict=True):
            step.history.memory, step.history.is_own = history.memory, history.is_own
        copies = [(step, id) for step in new if (id := step.provenance.copy_of)]
        snapshot.state.memories.load(id for _, id in copies)
        for step, id in copies:
            original = snapshot.state.memories.get(id)
            if original and snapshot.actor.sees(original):
                scope = snapshot.scope(step.record.scope)
                if original.phase == "erased" or (scope.is_complete and scope.path == original.scope):
                    step.history.memory, step.history.is_own = id, True

    def _compare(self, snapshot: Snapshot) -> None:
        """Find what is due for each record that the ledger has a version of."""
        rows = snapshot.rows([step.history.memory for step in self._steps if step.history.memory])
        known = {memory.id: memory for memory in present(snapshot, rows) if memory.status != "erased"}
        steps = [step for step in self._steps if step.history.memory in known]
        ending = [step for step in steps if step.provenance.ended or known[_id(step)].status != "active"]
        ended = settled_requests(snapshot, (step.history.ending_request() for step in ending))
        for step in steps:
            row, memory = snapshot.state.memories[_id(step)], known[_id(step)]
            was_ended = bool(ended) and step.history.ending_request() in ended
            if was_ended and step.provenance.only_forward:
                continue
            versions = completed(_versions(step), step.provenance, memory)
            step.record, step.due = versions[-1], since(versions, memory, row, step.history.is_own)
            is_back = was_ended and not step.provenance.ended
            is_owned_now = snapshot.actor.is_person and not step.provenance.agent and not row.is_endorsed
            if not step.due and (is_back or (is_owned_now and not row.has_ended)):
                step.due = [step.record]
            step.must_end = bool(step.provenance.ended) and not (was_ended or row.has_ended)
            has_moved = step.record.key != memory.key or (memory.key and step.record.scope != memory.scope)
            if step.due and has_moved and step.history.is_own:
                step.vacates, step.history.is_own = _correctable(snapshot, memory.id), False

    def _settle(self, snapshot: Snapshot, step: _Step, marks: Marks) -> None:
        memory = step.history.memory
        if memory is None:
            step.due = _versions(step)
        if (memory and snapshot.state.memories[memory].phase == "erased") or (
            step.due and (self._cites_erased(step) or marks.was_erased(step.record))
        ):
            step.effect, step.due, step.must_end, step.vacates = "erased", [], False, None
        elif step.due:
            step.effect = "corrected" if memory else "added"
            step.due = [each for each in step.due if not marks.was_erased(each)]
            step.must_end = bool(step.provenance.ended)
        elif step.must_end:
            step.must_end = step.history.is_own
            step.effect = "ended" if step.must_end else "unchanged"

    def _cites_erased(self, step: _Step) -> bool:
        cited = (self._batch.labelled.get(label) for label in cited_by(step.record))
        return step.provenance.cites_erased or any(
            index is not None and self._steps[index].effect == "erased" for index in cited
        )

    def _check(self, snapshot: Snapshot) -> list[Write] | None:
        """Refuse what would fail half-way. The current versions' drafts are kept if they go first."""
        by_agent: dict[str | None, list[int]] = {None: []}
        has_history = False
        for index, step in enumerate(self._steps):
            if step.due or step.must_end:
                by_agent.setdefault(step.provenance.agent, []).append(index)
            for past in step.due[:-1]:
                has_history = True
                with self._batch.at(index):
                    draft_claim(past).checked_for_size()
        self._batch.records = [step.record for step in self._steps]
        for name, indexes in by_agent.items():
            self._batch.check(snapshot, indexes, self._agents.get(name or ""))
        current = self._current_versions(snapshot)
        return None if has_history else current

    def next_writes(self, snapshot: Snapshot) -> list[Write]:
        """The next round, or nothing when all is written."""
        if first := self._first_drafts:
            self._first_drafts = None
            return first
        if self._is_finished:
            return []
        if past := [index for index, step in enumerate(self._steps) if len(step.due) > 1]:
            snapshot.state.memories.load(_id(self._steps[index]) for index in past)
            return [self._version(snapshot, index, {}) for index in past]
        if any(step.due for step in self._steps):
            return self._current_versions(snapshot)
        self._is_finished = True
        return list(self._endings_and_approvals(snapshot))

    def _current_versions(self, snapshot: Snapshot) -> list[Write]:
        writes: list[Write] = []
        refs: dict[str, Earlier | str] = {}
        snapshot.state.memories.load(_id(step) for step in self._steps if step.history.is_own)
        for index, step in enumerate(self._steps):
            if step.due:
                writes.append(self._version(snapshot, index, refs, is_current=True))
            if step.record.ref is not None:
                refs[step.record.ref] = Earlier(len(writes) - 1) if step.due else _id(step)
        return writes

    def _version(self, snapshot: Snapshot, index: int, refs: References, is_current: bool = False) -> Write:
        step = self._steps[index]
        record = step.due[-1 if is_current else 0]
        # Under a key, saying something else is the correction.
        target = _correctable(snapshot, _id(step)) if step.history.is_own and not record.key else None
        with self._batch.at(index):
            draft = draft_claim(record, refs, corrects=target, reason=target and _CHANGED).checked_for_size()
        draft.fields["request"] = step.history.next_request()
        return self._as_author(index, draft)

    def _endings_and_approvals(self, snapshot: Snapshot) -> Iterator[Write]:
        may_wait = bool(self._agents) or not snapshot.actor.is_person
        steps = [
            (index, step)
            for index, step in enumerate(self._steps)
            if step.effect != "erased"
            and (step.must_end or step.vacates or step.provenance.approved or (may_wait and _wrote(step)))
        ]
        snapshot.state.memories.load(id for _, step in steps for id in (_id(step), step.vacates) if id)
        for index, step in steps:
            if step.vacates and (ending := _ending(snapshot.state.memories[step.vacates], "retracted")):
                yield self._as_author(index, ending)
            memory = snapshot.state.memories[_id(step)]
            if step.must_end and step.history.is_own and (ending := _ending(memory, step.provenance.ended)):
                ending.fields["request"] = step.history.ending_request()
                yield self._as_author(index, ending)
            elif memory.phase == "pending":
                # Only what waits for what it is: an approval made elsewhere does not overrule a person here.
                is_approved = step.provenance.approved and memory.cause in ("directive", "policy")
                if is_approved and snapshot.actor.is_person and not changed_target(snapshot.state, memory):
                    yield Write(index, Draft("approved", {"target": memory.id}))
                else:
                    step.is_pending = _wrote(step)

    def _as_author(self, index: int, draft: Draft) -> Write:
        if agent := self._agents.get(self._steps[index].provenance.agent or ""):
            draft.fields["actor"] = agent.id
        return Write(index, draft)

    def record(self, writes: Sequence[Write], outcomes: Sequence[Outcome]) -> None:
        if self._is_finished:
            return
        for write, outcome in zip(writes, outcomes, strict=True):
            step = self._steps[write.step]
            step.history.extend(outcome.code, outcome.subject)
            del step.due[0]
            is_news = outcome.code == ACCEPTED and outcome.repeats is None
            if not is_news and not step.provenance.earlier:
                step.effect = "unchanged"

    def report(self) -> ImportedRecords:
        effects = Counter(step.effect for step in self._steps)
        return ImportedRecords(
            added=effects["added"],
            corrected=effects["corrected"],
            ended=effects["ended"],
            unchanged=effects["unchanged"],
            erased=effects["erased"],
            pending=sum(step.is_pending for step in self._steps),
            memories=[None if step.effect == "erased" else step.history.memory for step in self._steps],
            left_out=[index for index, step in enumerate(self._steps) if step.effect == "erased"],
        )


def _id(step: _Step) -> str:
    return step.history.memory or ""


def _wrote(step: _Step) -> bool:
    return step.effect in ("added", "corrected")


def _versions(step: _Step) -> list[Record]:
    return [*step.provenance.earlier, step.record]


def _correctable(snapshot: Snapshot, id: str) -> str | None:
    memory = snapshot.state.memories[id]
    if memory.phase == "pending" and changed_target(snapshot.state, memory) is None:
        return id
    return next((version.id for version in snapshot.state.memories.open_versions(memory.line)), None)


def _ending(memory: MemoryRow, how: str | None) -> Draft | None:
    if memory.has_ended or how is None:
        return None
    # What still waits can only be withdrawn.
    return Draft("retracted" if memory.phase == "pending" else how, {"target": memory.id}, {"reason": _ENDED})


def _require_distinct(batch: Batch, provenance: Sequence[Provenance]) -> None:
    first: dict[str, int] = {}
    for index, each in enumerate(provenance):
        if first.setdefault(each.origin, index) != index:
            raise Invalid(f"{each.place}: it has the origin of {batch.place(first[each.origin])}")


def _agents(snapshot: Snapshot, names: set[str]) -> dict[str, ActorRow | None]:
    """Those to write as, and None for each that must be added first. An agent writes as itself."""
    if not names or not snapshot.actor.is_person:
        return {}
    if snapshot.actor.role != "owner":
        raise Forbidden(
            "only an owner can import as an agent: use an agent's token, or take it as your word (--mine)"
        )
    agents: dict[str, ActorRow | None] = dict.fromkeys(names)
    for name in names:
        with suppress(NotFound):
            agent = agents[name] = snapshot.actor_named(name)
            if agent.role != "agent":
                raise Invalid(f"{name!r} is not an agent, and an import cannot speak for anyone else")
    return agents

"""Decides what an import must write: each record's step, from what earlier imports made of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from mnemolog.events.errors import Invalid
from mnemolog.events.types import RESTRICTED
from mnemolog.ledger.drafts import Draft
from mnemolog.ledger.imports.history import History, completed, gone_request, settled_requests, since, trace
from mnemolog.ledger.imports.marks import Marks
from mnemolog.ledger.imports.results import ImportedRecords
from mnemolog.ledger.memories.batch import Batch, Provenance, cited_by
from mnemolog.ledger.memories.fields import Record
from mnemolog.ledger.memories.presenting import present
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules.claims import changed_target
from mnemolog.projections.rows import Certainty
from mnemolog.storage.vault import Name

_UNKNOWN = Provenance.model_construct(place="", origin="")
# An instruction or a skill has a person's approval, and raw text claims nothing.
_STATING_FACTS = ("report", "evidence", "summary", "preference", "pointer")


@dataclass(slots=True)
class Step:
    record: Record
    provenance: Provenance
    history: History
    effect: Literal["added", "corrected", "ended", "unchanged", "erased", "passed over"] = "unchanged"
    # The versions that are still to be written, oldest first, and those that an erasure came before.
    due: list[Record] = field(default_factory=list)
    overtaken: list[Record] = field(default_factory=list)
    was_written: bool = False
    must_end: bool = False
    # A memory that cannot be corrected into the new version, since a key and its scope never change.
    vacates: str | None = None
    is_pending: bool = False
    was_erased_elsewhere: bool = False

    @property
    def memory(self) -> str:
        return self.history.memory or ""

    @property
    def versions(self) -> list[Record]:
        return [*self.provenance.earlier, self.record]

    @property
    def is_news(self) -> bool:
        return self.effect in ("added", "corrected")


class ImportPlan:
    def __init__(self, snapshot: Snapshot, batch: Batch, provenance: Sequence[Provenance] | None) -> None:
        self._batch = batch
        histories = trace(snapshot, [each.origin for each in provenance] if provenance else batch.origins())
        described = provenance or [_UNKNOWN] * len(histories)
        self.steps = [Step(*parts) for parts in zip(batch.records, described, histories, strict=True)]
        if provenance:
            _require_distinct(batch, provenance)
            self._adopt_predecessors(snapshot)
            self._follow_rewordings(snapshot)
            self._restrict(snapshot)
            self._keep_guesses(snapshot)
            self._compare(snapshot)
        self._marks = Marks(snapshot, [(step.versions, step.provenance) for step in self.steps])
        for step in self.steps:
            self._settle(snapshot, step)

    def _adopt_predecessors(self, snapshot: Snapshot) -> None:
        """A record that is new by its origin may continue a memory that the ledger has."""
        new = [step for step in self.steps if not step.history.versions]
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

    def _follow_rewordings(self, snapshot: Snapshot) -> None:
        snapshot.state.memories.load(id for step in self.steps if (id := step.provenance.rewords))
        for step in self.steps:
            if id := step.provenance.rewords:
                step.history.memory, step.history.is_own = snapshot.memory(id).id, True
            elif (
                step.provenance.starts_afresh
                and step.memory
                and snapshot.memory(step.memory).phase != "erased"
            ):
                step.history.memory, step.history.is_own = None, False

    def _restrict(self, snapshot: Snapshot) -> None:
        """In the ledger that it came from, a memory still has the sources that restrict it."""
        for index, step in enumerate(self.steps):
            if step.provenance.is_unguarded and not (
                step.memory and snapshot.state.memories[step.memory].guards
            ):
                scope = "/".join(filter(None, (RESTRICTED, "unknown", step.record.scope)))
                self._batch.records[index] = step.record = step.record.model_copy(update={"scope": scope})

    def _keep_guesses(self, snapshot: Snapshot) -> None:
        """Likewise, in that ledger it still has the inference that it rests on."""
        for index, step in enumerate(self.steps):
            if not step.provenance.is_guess or (step.record.kind or "report") not in _STATING_FACTS:
                continue
            held = snapshot.state.memories.get(step.memory) if step.memory else None
            if not (held and held.kind != "inference" and held.certainty == Certainty.INFERRED):
                guess = step.record.model_copy(update={"kind": "inference"})
                self._batch.records[index] = step.record = guess

    def _compare(self, snapshot: Snapshot) -> None:
        """Find what is due for each record that the ledger has a version of."""
        rows = snapshot.rows([step.memory for step in self.steps if step.memory])
        known = {memory.id: memory for memory in present(snapshot, rows) if memory.status != "erased"}
        steps = [step for step in self.steps if step.memory in known]
        ending = [step for step in steps if step.provenance.ended or known[step.memory].status != "active"]
        ended = settled_requests(snapshot, (step.history.ending_request() for step in ending))
        going = {row.id for row in rows if row.has_ended or row.is_due_to_expire}
        gone = settled_requests(snapshot, (gone_request(snapshot, id) for id in going))
        for step in steps:
            row, memory = snapshot.state.memories[step.memory], known[step.memory]
            was_ended = bool(ended) and step.history.ending_request() in ended
            if was_ended and step.provenance.only_forward:
                continue
            versions = completed(step.versions, step.provenance, memory)
            step.record, step.due = versions[-1], since(versions, memory, row, step.history.is_own)
            was_gone = row.id in going and gone_request(snapshot, row.id) in gone
            if step.provenance.known_by_words and row.has_ended and not (was_ended or was_gone):
                step.due = []
            if step.provenance.is_passage and not step.provenance.rewords:
                step.due = []
            is_back = (was_ended or was_gone) and not step.provenance.ended
            is_owned_now = snapshot.actor.is_person and not step.provenance.agent and not row.is_endorsed
            if not step.due and (is_back or (is_owned_now and not row.has_ended)):
                step.due = [step.record]
            step.must_end = bool(step.provenance.ended) and not (was_ended or row.has_ended)
            has_moved = step.record.key != memory.key or (memory.key and step.record.scope != memory.scope)
            if step.due and has_moved and step.history.is_own:
                step.vacates, step.history.is_own = correctable(snapshot, memory.id), False

    def _settle(self, snapshot: Snapshot, step: Step) -> None:
        marks, memory = self._marks, step.history.memory
        if memory is None:
            step.due = step.versions
            if marks.was_passed_over(step.provenance):
                step.provenance = step.provenance.model_copy(update={"ended": "retracted"})
        if (memory and snapshot.state.memories[memory].phase == "erased") or (
            step.due and (self._cites_erased(step) or marks.was_erased(step.record))
        ):
            step.effect, step.due, step.must_end, step.vacates = "erased", [], False, None
        elif memory is None and marks.was_erased_elsewhere(step.record, step.provenance):
            step.effect, step.due, step.was_erased_elsewhere = "erased", [], True
        elif memory is None and step.provenance.only_if_held:
            step.effect, step.due = "passed over", []
        elif step.due:
            step.effect = "corrected" if memory else "added"
            step.due[:-1] = [
                past
                for past in step.due[:-1]
                if not (marks.was_erased(past) or marks.was_erased_elsewhere(past, step.provenance))
            ]
            step.must_end = bool(step.provenance.ended)
        elif step.must_end:
            step.must_end = step.history.is_own
            step.effect = "ended" if step.must_end else "unchanged"

    def _cites_erased(self, step: Step) -> bool:
        cited = (self._batch.labelled.get(label) for label in cited_by(step.record))
        return step.provenance.cites_erased or any(
            index is not None and self.steps[index].effect == "erased" for index in cited
        )

    def guard(self, draft: Draft, step: Step, version: Record) -> None:
        """Have the fold leave a version's marks, and refuse it if an erasure has overtaken this plan."""
        if marks := self._marks.missing(version, step.provenance):
            draft.fields["marks"] = list(marks)
        if relied_on := [*filter(None, [step.memory]), *self._marks.signs_of_life(version, step.provenance)]:
            draft.fields["unless_erased"] = relied_on

    def unwritten_marks(self) -> dict[Name, str]:
        """Those that no event has left, each with the memory that it points to, if any."""
        marks: dict[Name, str] = {}
        for step in reversed(self.steps):
            if step.effect == "passed over":
                marks |= self._marks.for_passing_over(step.provenance)
                continue
            is_held = step.effect != "erased" and step.history.is_own and not step.was_written
            for version in [step.record] if is_held else step.overtaken:
                marks |= self._marks.missing(version, step.provenance, step.memory)
        return marks

    def report(self, memories: Sequence[str | None]) -> ImportedRecords:
        effects = Counter(step.effect for step in self.steps)
        numbered = list(enumerate(self.steps))
        return ImportedRecords(
            added=effects["added"],
            corrected=effects["corrected"],
            ended=effects["ended"],
            unchanged=effects["unchanged"],
            erased=effects["erased"],
            pending=sum(step.is_pending for step in self.steps),
            erased_elsewhere=sum(step.was_erased_elsewhere for step in self.steps),
            memories=[None if step.effect == "erased" else memories[index] for index, step in numbered],
            left_out=[index for index, step in numbered if step.effect == "erased"],
            passed_over=[index for index, step in numbered if step.effect == "passed over"],
        )


def correctable(snapshot: Snapshot, id: str) -> str | None:
    """The version of this memory that a correction would replace."""
    memory = snapshot.state.memories[id]
    if memory.phase == "pending" and changed_target(snapshot.state, memory) is None:
        return id
    return next((version.id for version in snapshot.state.memories.open_versions(memory.line)), None)


def _require_distinct(batch: Batch, provenance: Sequence[Provenance]) -> None:
    first: dict[str, int] = {}
    for index, each in enumerate(provenance):
        if first.setdefault(each.origin, index) != index:
            raise Invalid(f"{each.place}: it has the origin of {batch.place(first[each.origin])}")

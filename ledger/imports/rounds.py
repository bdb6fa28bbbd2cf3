"""Gives out an import's writes in rounds: past versions, current ones, endings.

Each round is drafted from a new snapshot, so none has to foresee what the fold makes of the one before.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from mnemolog.events.chain import ACCEPTED, Outcome
from mnemolog.events.errors import Forbidden, Invalid, NotFound
from mnemolog.events.types import Approved, Expired, NotePayload, Retracted
from mnemolog.ledger.drafts import Draft, Earlier
from mnemolog.ledger.imports.plan import ImportPlan, correctable
from mnemolog.ledger.memories.batch import Batch
from mnemolog.ledger.memories.claims import References, draft_claim
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.processors.rules.claims import changed_target
from mnemolog.projections.rows import ActorRow, MemoryRow

_CHANGED = "Changed where it was imported from"
_ENDED = "Ended where it was imported from"


class Write(NamedTuple):
    step: int
    draft: Draft


class Rounds:
    def __init__(self, snapshot: Snapshot, batch: Batch, plan: ImportPlan) -> None:
        self._batch, self._plan, self._steps = batch, plan, plan.steps
        # Those to write as, and None for each that must be added first.
        self.agents = _agents(snapshot, {agent for step in plan.steps if (agent := step.provenance.agent)})
        self._is_finished = False
        self._first_drafts = self._check(snapshot)

    def absent_agents(self) -> list[str]:
        needed = {step.provenance.agent for step in self._steps if step.due or step.must_end}
        return sorted(name for name, agent in self.agents.items() if agent is None and name in needed)

    def assume_agent(self, name: str, agent: ActorRow) -> None:
        self.agents[name], self._first_drafts = agent, None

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
            self._batch.check(snapshot, indexes, self.agents.get(name or ""))
        current = self._current_versions(snapshot)
        return None if has_history else current

    def next_writes(self, snapshot: Snapshot) -> list[Write]:
        """The next round, or nothing when all is written."""
        self._leave_out_erased(snapshot)
        if first := self._first_drafts:
            self._first_drafts = None
            return first
        if self._is_finished:
            return []
        if past := [index for index, step in enumerate(self._steps) if len(step.due) > 1]:
            snapshot.state.memories.load(self._steps[index].memory for index in past)
            return [self._version(snapshot, index, {}) for index in past]
        if any(step.due for step in self._steps):
            return self._current_versions(snapshot)
        self._is_finished = True
        return list(self._endings_and_approvals(snapshot))

    def _leave_out_erased(self, snapshot: Snapshot) -> None:
        """With nothing left to correct, the next version of what was erased meanwhile would start afresh."""
        steps = [step for step in self._steps if step.due and step.memory]
        for step, memory in zip(steps, snapshot.rows([step.memory for step in steps]), strict=True):
            if memory.phase == "erased":
                step.effect, step.overtaken, step.due, self._first_drafts = "erased", step.due, [], None

    def _current_versions(self, snapshot: Snapshot) -> list[Write]:
        writes: list[Write] = []
        refs: dict[str, Earlier | str] = {}
        snapshot.state.memories.load(step.memory for step in self._steps if step.history.is_own)
        for index, step in enumerate(self._steps):
            if step.due:
                writes.append(self._version(snapshot, index, refs, is_current=True))
            if step.record.ref is not None:
                refs[step.record.ref] = Earlier(len(writes) - 1) if step.due else step.memory
        return writes

    def _version(self, snapshot: Snapshot, index: int, refs: References, is_current: bool = False) -> Write:
        step = self._steps[index]
        record = step.due[-1 if is_current else 0]
        # Under a key, saying something else is the correction.
        target = correctable(snapshot, step.memory) if step.history.is_own and not record.key else None
        with self._batch.at(index):
            draft = draft_claim(record, refs, corrects=target, reason=target and _CHANGED)
            self._plan.guard(draft, step, record)
            draft.checked_for_size()
        draft.request = step.history.next_request()
        return self._as_author(index, draft)

    def _endings_and_approvals(self, snapshot: Snapshot) -> Iterator[Write]:
        may_wait = bool(self.agents) or not snapshot.actor.is_person
        steps = [
            (index, step)
            for index, step in enumerate(self._steps)
            if step.effect not in ("erased", "passed over")
            and (step.must_end or step.vacates or step.provenance.approved or (may_wait and step.is_news))
        ]
        snapshot.state.memories.load(id for _, step in steps for id in (step.memory, step.vacates) if id)
        for index, step in steps:
            if step.vacates and (draft := ending(snapshot.state.memories[step.vacates], "retracted")):
                yield self._as_author(index, draft)
            memory = snapshot.state.memories[step.memory]
            if step.must_end and step.history.is_own and (draft := ending(memory, step.provenance.ended)):
                draft.request = step.history.ending_request()
                yield self._as_author(index, draft)
            elif memory.phase == "pending":
                # Only what waits for what it is: an approval made elsewhere does not overrule a person here.
                is_approved = step.provenance.approved and memory.cause in ("directive", "policy")
                if is_approved and snapshot.actor.is_person and not changed_target(snapshot.state, memory):
                    yield Write(index, Draft(Approved, None, target=memory.id))
                else:
                    step.is_pending = step.is_news

    def _as_author(self, index: int, draft: Draft) -> Write:
        if agent := self.agents.get(self._steps[index].provenance.agent or ""):
            draft.actor = agent.id
        return Write(index, draft)

    def record(self, writes: Sequence[Write], outcomes: Sequence[Outcome]) -> None:
        if self._is_finished:
            return
        for write, outcome in zip(writes, outcomes, strict=True):
            step = self._steps[write.step]
            step.history.extend(outcome.code, outcome.subject)
            step.due, step.was_written = step.due[1:], True
            is_news = outcome.code == ACCEPTED and outcome.repeats is None
            if not is_news and not step.provenance.earlier:
                step.effect = "unchanged"


def ending(
    memory: MemoryRow,
    how: Literal["retracted", "expired"] | None,
    reason: str = _ENDED,
    at: int | None = None,
) -> Draft | None:
    if memory.has_ended or how is None:
        return None
    if how == "retracted" or memory.phase == "pending":  # What still waits can only be withdrawn.
        return Draft(Retracted, NotePayload(reason=reason), target=memory.id)
    return Draft(Expired, NotePayload(reason=reason), target=memory.id, ends_at=at)


def _agents(snapshot: Snapshot, names: set[str]) -> dict[str, ActorRow | None]:
    """An agent writes as itself."""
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

"""Serving context, recording what an agent then did, and replaying what it saw."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field, StrictBool, StrictInt

from mnemolog import frames
from mnemolog.context_block import DEFAULT_BUDGET, Request, compose
from mnemolog.core import MAX_ATTEMPTS, LedgerCore
from mnemolog.drafts import Draft, checked_id, names, optional_name, scope_names
from mnemolog.events import ids
from mnemolog.events.chain import Outcome
from mnemolog.events.times import from_micros
from mnemolog.events.types import ContextRead
from mnemolog.inputs import Id, Label, Labels, Metadata, Note, Query, ScopePath, Text
from mnemolog.operations import operation
from mnemolog.presenting import present
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.projections import history
from mnemolog.projections.rows import DecisionRow
from mnemolog.results import Context, Decision, Memory, Read, Replay, Withheld
from mnemolog.snapshot import Snapshot

Budget = Annotated[StrictInt, Field(ge=1, le=10_000_000)]


class Decisions(LedgerCore):
    @operation(writes=True)
    def context(
        self,
        query: Query,
        *,
        scope: ScopePath | None = None,
        session: Label | None = None,
        subjects: Labels | None = None,
        budget: Budget | None = None,
        decision: Id | None = None,
        request_id: Label | None = None,
    ) -> Context:
        """A block of memory for a prompt, of at most `budget` characters, recorded as a decision.

        Passing `decision` adds this read to one that is open.
        """
        asked = {"query": query, "scope": scope or None, "session": session, "subjects": subjects or None}
        request = Request(query, scope, session, subjects or (), budget or DEFAULT_BUDGET, decision)
        for _ in range(MAX_ATTEMPTS):
            with self._search() as snapshot:
                block = compose(snapshot, request)
                served = present(snapshot, block.served)
            fields = {
                "decision": decision and checked_id(decision),
                "scope": scope_names(scope),
                "session": optional_name("session", session),
                "subjects": names("subject", subjects),
                "snapshot": snapshot.position,
                "clock": snapshot.now,
                "frame": tuple(line.model_dump(exclude_none=True) for line in block.frame),
                "served": tuple(memory.id for memory in served),
                "withheld": tuple(block.withheld),
            }
            draft = Draft("context_read", fields, asked, ids.EVENT if decision else ids.DECISION)
            [outcome] = self._submit([draft.identify(self._actor, request_id, (asked, budget, decision))])
            if outcome.code != Reason.READ_ERASED:
                break
        if outcome.refused:
            raise Refusal(Reason(outcome.code), outcome.subject, *outcome.ids)
        if outcome.repeats is not None:
            return self._first_context(outcome)
        withheld = [Withheld(id=id, why=why) for id, why in block.withheld]
        return Context(
            decision=outcome.subject or "",
            text=block.text,
            memories=served,
            position=snapshot.position,
            withheld=withheld,
        )

    def _first_context(self, outcome: Outcome) -> Context:
        with self._read() as snapshot:
            decision = snapshot.decision(outcome.subject or "")
            if decision.erased:
                raise Refusal(Reason.ERASED, decision.id)
            read = dict(_reads(snapshot, decision))[outcome.repeats or 0]
            return Context(
                decision=decision.id,
                text=frames.fill(snapshot, read.frame),
                memories=_as_served(snapshot, read),
                position=read.snapshot,
                withheld=_withheld(snapshot, read),
            )

    @operation(writes=True)
    def decide(
        self,
        decision: Id,
        outcome: Text,
        *,
        metadata: Metadata | None = None,
        request_id: Label | None = None,
    ) -> Decision:
        """Record what was done with a context. A later call replaces the outcome that is shown."""
        draft = Draft(
            "decided", {"target": checked_id(decision)}, {"outcome": outcome, "metadata": metadata or None}
        )
        repeats = self._write(draft.identify(self._actor, request_id)).repeats
        with self._read() as snapshot:
            row = snapshot.decision(decision)
            if row.erased and repeats is not None:
                raise Refusal(Reason.ERASED, row.id)
            return describe_decision(snapshot, row)

    @operation()
    def decision(self, id: Id) -> Decision:
        """A decision's query and outcome, and whether what it rested on has changed."""
        with self._read() as snapshot:
            return describe_decision(snapshot, snapshot.decision(id))

    @operation()
    def replay(self, decision: Id) -> Replay:
        """Exactly what a decision was served. It never searches again; what was erased is a placeholder."""
        with self._read() as snapshot:
            row = snapshot.decision(decision)
            summary, reads = describe_decision(snapshot, row), _reads(snapshot, row)
            asked = snapshot.payloads(position for position, _ in reads)
            shown = [
                Read(
                    query=asked.get(position, {}).get("query"),
                    scope=asked.get(position, {}).get("scope"),
                    position=read.snapshot,
                    at=from_micros(read.clock),
                    text=frames.fill(snapshot, read.frame),
                    memories=list(read.served),
                    withheld=_withheld(snapshot, read),
                )
                for position, read in reads
            ]
            served: dict[str, Memory] = {}
            for _, read in reads:
                served |= {
                    memory.id: memory for memory in _as_served(snapshot, read) if memory.id not in served
                }
            return Replay(
                decision=row.id,
                actor=summary.actor,
                text="\n\n".join(read.text for read in shown),
                memories=list(served.values()),
                changed=[memory.id for memory in snapshot.rows(served) if memory.status != "active"],
                outcome=summary.outcome,
                affected=summary.affected,
                reads=shown,
            )

    @operation(writes=True)
    def feedback(
        self,
        id: Id,
        decision: Id,
        helpful: StrictBool,
        *,
        reason: Note | None = None,
        request_id: Label | None = None,
    ) -> Memory:
        """Say whether a memory served to a decision helped. It moves rank a little, and never standing."""
        fields = {"target": checked_id(id), "decision": checked_id(decision), "helpful": helpful}
        return self._write_memory(Draft("feedback_given", fields, {"reason": reason}), request_id)


def describe_decision(snapshot: Snapshot, row: DecisionRow) -> Decision:
    reads = [read for _, read in _reads(snapshot, row)]
    payloads = snapshot.payloads([row.position, row.outcome_position])
    asked, done = payloads.get(row.position, {}), payloads.get(row.outcome_position or 0, {})
    return Decision(
        id=row.id,
        actor=snapshot.actor_names([row.actor])[row.actor],
        position=row.position,
        opened_at=from_micros(row.at),
        query=asked.get("query"),
        scope=asked.get("scope"),
        session=asked.get("session"),
        subjects=asked.get("subjects", []),
        memories=list(dict.fromkeys(id for read in reads for id in read.served)),
        outcome=done.get("outcome"),
        metadata=done.get("metadata", {}),
        affected=_is_affected(snapshot, reads),
        erased=row.erased,
    )


def _reads(snapshot: Snapshot, decision: DecisionRow) -> list[tuple[int, ContextRead]]:
    return history.reads_of(snapshot.connection, snapshot.space.number, decision.id)


def _is_affected(snapshot: Snapshot, reads: Sequence[ContextRead]) -> bool:
    """Measured from each read's snapshot, so a change made before its record landed counts too."""
    for read in reads:
        served = snapshot.rows(read.served)
        stopped = history.last_stopped_holding(
            snapshot.connection, snapshot.space.number, [m.position for m in served]
        )
        if any(m.status != "active" or stopped.get(m.position, 0) > read.snapshot for m in served):
            return True
    return False


def _as_served(snapshot: Snapshot, read: ContextRead) -> list[Memory]:
    then = present(snapshot, snapshot.rows(read.served), replace(snapshot.view, position=read.snapshot))
    # One whose start had come was served as active, though no event had recorded that yet.
    return [m.model_copy(update={"status": "active"}) if m.status == "scheduled" else m for m in then]


def _withheld(snapshot: Snapshot, read: ContextRead) -> list[Withheld]:
    visible = set(snapshot.visible([id for id, _ in read.withheld]))
    return [Withheld(id=id, why=why) for id, why in read.withheld if id in visible]

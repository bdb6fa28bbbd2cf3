"""What becomes of a memory that a later one is found to outdate."""

from collections.abc import Iterable
from typing import Literal

from mnemolog.processors.rules import lifecycle, proposals
from mnemolog.processors.state import State
from mnemolog.projections.rows import NEVER, FindingRow, MemoryRow, pair

OUTDATED = "outdated"


def finding_on(state: State, old: MemoryRow, new: str) -> FindingRow | None:
    return state.findings.get(pair(old.id, "outdated_by", new))


def load_findings(state: State, pairs: Iterable[tuple[MemoryRow, MemoryRow]]) -> None:
    """On each old memory and new one, in one statement."""
    state.findings.load(pair(old.id, "outdated_by", new.id) for old, new in pairs)


def note(state: State, old: MemoryRow, new: MemoryRow, judge: str, confidence: int) -> FindingRow:
    """Record the finding as a mark. The caller restates `old`."""
    row = FindingRow(
        pair(old.id, "outdated_by", new.id), state.position, "outdated_by", judge, confidence, "marked"
    )
    state.findings.save(row)
    if old.id not in new.outdates:
        old.outdated_by += (new.id,)
        new.outdates += (old.id,)
        state.memories.save(new)
    return row


def withhold(state: State, old: MemoryRow, new: MemoryRow, actor: str | None) -> None:
    """It was right until the later one's date, so a decision made before then is not at fault."""
    _set(state, old, new.id, "applied")
    old.superseded_by = new.id
    is_by_repeat = new.position < old.position < new.last_said(old) and old.observed_at is None
    date = state.outcomes.at(new.last_said(old)).at if is_by_repeat else new.date
    lifecycle.close(state, old, "superseded", OUTDATED, actor, min(date, state.now))
    lifecycle.retime(state, old.line)


def uphold(state: State, memory: MemoryRow) -> None:
    """It holds after all, and so does what was flagged through it."""
    undo_findings(state, memory)
    if memory.has_ended:
        lifecycle.reinstate(state, memory)
    else:
        lifecycle.restate(state, memory)


def undo_findings(state: State, memory: MemoryRow) -> None:
    for id in memory.outdated_by:
        memory.upheld_position = state.position
        _drop(state, memory, state.memories[id], "undone")


def is_a_persons_doing(state: State, memory: MemoryRow) -> bool:
    """Whether a person wrote what outdates it, or agreed that it does."""
    is_withheld = memory.has_ended and memory.outdated_by
    ender = state.actor(memory.ended_by) if memory.ended_by and is_withheld else None
    return (ender is not None and ender.is_person) or any(
        state.memories[id].is_endorsed for id in memory.outdated_by
    )


def reconsider(state: State, new: MemoryRow) -> None:
    """A finding is no better than the memory that prompted it, which has just ended."""
    never_held = new.true_until == NEVER
    if not (never_held or new.phase == "expired"):
        return
    successor = state.memories[new.superseded_by] if new.superseded_by else None
    for old in (state.memories[id] for id in new.outdates):
        finding = finding_on(state, old, new.id)
        is_withheld = old.cause == OUTDATED and old.superseded_by == new.id
        if finding is None or (is_withheld and not never_held):
            continue
        _drop(state, old, new, "lapsed")
        # Its correction may well change the same fact. The judge says whether that is sure.
        if successor and _is_seen_with(successor, old) and not finding_on(state, old, successor.id):
            note(state, old, successor, finding.judge, finding.confidence)
        if is_withheld and not state.memories.open_versions(old.line):
            lifecycle.reinstate(state, old)
        elif old.is_open:
            lifecycle.restate(state, old)


def _is_seen_with(new: MemoryRow, old: MemoryRow) -> bool:
    return new.scope == old.scope and set(new.guards) <= set(old.guards)


def _drop(state: State, old: MemoryRow, new: MemoryRow, why: Literal["lapsed", "undone"]) -> None:
    _set(state, old, new.id, why)
    old.outdated_by = tuple(id for id in old.outdated_by if id != new.id)
    new.outdates = tuple(id for id in new.outdates if id != old.id)
    state.memories.save(old)
    state.memories.save(new)


def _set(state: State, old: MemoryRow, new: str, to: Literal["applied", "lapsed", "undone"]) -> None:
    finding = state.findings[pair(old.id, "outdated_by", new)]
    finding.state = to
    state.findings.save(finding)
    for proposal in [state.proposals[id] for id in old.proposals]:
        if proposal.action == "outdate" and proposal.against == (new,):
            proposals.close(state, proposal, "approved" if to == "applied" else "rejected")

"""Takes back what one actor wrote in a period, and brings back what that had ended.

It is one event, so no reader finds a value gone and its predecessor not yet back. What comes back is
the same version, so its author and standing are its own, and not those of the person who undid.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from mnemolog.events.chain import ACCEPTED, ECHO, Outcome
from mnemolog.events.types import ActorUndone
from mnemolog.processors.rules import approvals, authority, lifecycle, proposals
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.rules.registry import rule
from mnemolog.processors.state import State
from mnemolog.processors.state.memories import by_position
from mnemolog.projections.rows import NEVER, ActorRow, ChangeRow, MemoryRow, ProposalRow

UNDONE = "undone"
_REVERSIBLE = ("superseded", "retracted", "expired")
_OPEN = ("active", "scheduled", "needs_review", "needs_confirmation")


@dataclass(frozen=True, slots=True)
class Plan:
    retract: list[MemoryRow]
    restore: list[MemoryRow]
    # It ended these too, but someone has spoken on them since.
    leave: list[MemoryRow]
    reject: list[ProposalRow]
    # Earlier versions that a backdated one cut short, and where each had ended.
    lengthen: list[tuple[MemoryRow, int | None]]


@dataclass(slots=True)
class _LastWord:
    """Of the versions of one line that are to stay."""

    # The last position at which one took effect, and the last start of one that held.
    position: int = 0
    start: int = NEVER
    is_live: bool = False

    def overtakes(self, memory: MemoryRow, ending: ChangeRow) -> bool:
        start = max(ending.at, memory.true_from or NEVER)
        was_scheduled = start > ending.at
        return self.position > ending.position or self.start > start or (self.is_live and not was_scheduled)


@rule
def undo_actor(state: State, actor: ActorRow, event: ActorUndone) -> Outcome:
    authority.require_person(actor)
    if state.actor(event.target) is None:
        raise Refusal(Reason.NOT_FOUND, event.target)
    found = plan(state, actor, event.target, event.since, event.until)
    changing = [*found.retract, *found.restore]
    state.memories.load_lines(memory.line for memory in changing)
    state.memories.explore(changing)
    for memory in changing:
        state.hold_note(memory.id, event)
    # Derivatives first, so that one which is going anyway is not flagged on the way.
    for memory in reversed(found.retract):
        lifecycle.end(state, memory, "retracted", UNDONE, actor.id)
    for memory, until in found.lengthen:
        memory.true_until = until
        lifecycle.restate(state, memory)
    for memory in sorted(found.restore, key=lambda memory: memory.true_from or NEVER):
        lifecycle.reinstate(state, memory)
    for proposal in found.reject:
        proposals.close(state, proposal, "rejected")
    rows: list[MemoryRow | ProposalRow] = [*found.retract, *found.restore, *found.reject]
    return Outcome(ACCEPTED if rows or found.lengthen else ECHO, None, tuple(row.id for row in rows))


def plan(state: State, actor: ActorRow, target: str, since: int | None, until: int | None) -> Plan:
    """What `actor` may undo of what `target` did. It changes nothing, so a preview uses it too."""
    period = range(NEVER if since is None else since, -NEVER if until is None else until)
    touched = state.memories.written_or_ended_by(target)
    written = {m for m in touched if m.actor == target and m.at in period and authority.may_change(actor, m)}
    versions = state.memories.every_version({memory.line for memory in touched})
    histories = state.memories.changes_of(versions)
    staying = [version for version in versions if not _is_void(version, written)]
    last_words = _last_words(staying)

    restore = [
        memory
        for memory in staying
        if memory.is_due_to_expire and memory.ended_by == target and authority.may_change(actor, memory)
        if state.outcomes.at(memory.cause_position or 0).at in period
    ]
    leave: list[MemoryRow] = []
    for memory in staying:
        if memory.phase not in _REVERSIBLE or not authority.may_change(actor, memory):
            continue
        ending = next(c for c in reversed(histories[memory.position]) if c.was not in (None, c.status))
        successors = _void_successors(state, memory, written)
        if memory.phase == "superseded":
            is_its_doing = not written.isdisjoint(successors)
        else:
            is_its_doing = memory.ended_by == target and ending.at in period
        if is_its_doing and ending.was in _OPEN:
            is_overtaken = last_words[memory.line].overtakes(memory, ending)
            if successors and not is_overtaken:
                last = successors[-1]
                is_overtaken = bool(last.superseded_by) or _was_expired(state, last, histories, target)
            (leave if is_overtaken else restore).append(memory)

    starts = {c.position for m in written for c in histories[m.position] if c.status in _OPEN}
    ends = (
        (memory, _end_before_cuts(histories[memory.position], starts, last_words[memory.line].position))
        for memory in staying
        if memory.phase in ("superseded", "expired") and authority.may_change(actor, memory)
    )
    return Plan(
        retract=sorted(
            (m for m in written if m.phase not in ("retracted", "rejected", "erased")), key=by_position
        ),
        restore=restore,
        leave=leave,
        reject=_proposals(state, actor, target, period),
        lengthen=[(memory, end) for memory, end in ends if end != memory.true_until],
    )


def _is_void(memory: MemoryRow, written: set[MemoryRow]) -> bool:
    """An earlier undo counts too, so that two writers can be undone in either order."""
    return memory in written or memory.cause == UNDONE


def _void_successors(state: State, memory: MemoryRow, written: set[MemoryRow]) -> list[MemoryRow]:
    found = []
    while memory.superseded_by and _is_void(memory := state.memories[memory.superseded_by], written):
        found.append(memory)
    return found


def _last_words(versions: Sequence[MemoryRow]) -> dict[str, _LastWord]:
    found = {version.line: _LastWord() for version in versions}
    for version in versions:
        if version.phase not in ("pending", "rejected", "scheduled") and version.cause != "amended":
            word = found[version.line]
            word.position = max(word.position, version.position, version.approved_position or 0)
            word.is_live |= version.phase == "live"
            start = version.true_from or NEVER
            if version.phase == "live" or (
                version.phase == "expired" and start < (version.true_until or NEVER)
            ):
                word.start = max(word.start, start)
    return found


def _end_before_cuts(history: Sequence[ChangeRow], cuts: set[int], after: int) -> int | None:
    """Where an ended version's period stopped, but for the latest cuts made at these positions."""
    for earlier, later in reversed(list(pairwise(history))):
        is_cut = later.was == later.status and later.position in cuts and later.position > after
        if later.true_until != earlier.true_until and not is_cut:
            return later.true_until
    return history[-1].true_until


def _was_expired(state: State, memory: MemoryRow, histories: dict[int, list[ChangeRow]], target: str) -> bool:
    """Someone else said that it had ended, which goes for what it replaced too."""
    history = histories.get(memory.position) or state.memories.changes_of([memory])[memory.position]
    expiry = next((c for c in history if c.status == "expired" and c.cause != "valid_until"), None)
    return expiry is not None and state.outcomes.at(expiry.position).actor != target


def _proposals(state: State, actor: ActorRow, target: str, period: range) -> list[ProposalRow]:
    return [
        proposal
        for proposal in state.proposals.open_from(target)
        if proposal.at in period and approvals.may_answer(state, actor, proposal)
    ]

"""How a memory moves between statuses, and how each move reaches what derives from it."""

from collections.abc import Iterable
from itertools import pairwise

from mnemolog.processors.rules import authority
from mnemolog.processors.state import State
from mnemolog.projections.rows import NEVER, ChangeRow, MemoryRow, Phase, Status

REINSTATED = "reinstated"
_DISCREDITED = ("superseded", "retracted", "rejected", "expired")
_RAN_ITS_COURSE = ("superseded", "expired")


def restate(state: State, memory: MemoryRow, *, announce: bool = False) -> None:
    """Work out the status and next deadline of a memory that has changed, and add to its history.

    With `announce`, the entry reads as a new memory's does, for readers who could not see it before.
    """
    was = memory.status if memory.revision and not announce else None
    memory.status = _status(memory)
    memory.revision += 1
    state.memories.set_due(memory, _next_deadline(memory))
    state.memories.save(memory)
    cause, origin = memory.why()
    state.memories.record(
        ChangeRow(
            memory.position,
            memory.revision,
            state.position,
            state.now,
            was,
            memory.status,
            cause,
            origin,
            memory.true_until,
            memory.certainty,
        )
    )


def _status(memory: MemoryRow) -> Status:
    if memory.is_open and memory.doubts:
        return "needs_review"
    if memory.phase == "live":
        return "needs_confirmation" if memory.review_due else "active"
    return memory.phase


def _next_deadline(memory: MemoryRow) -> int | None:
    if memory.phase == "scheduled":
        return memory.true_from
    if memory.phase != "live":
        return None
    deadlines = (memory.valid_until, None if memory.review_due else memory.review_after)
    return min((deadline for deadline in deadlines if deadline is not None), default=None)


def begin(state: State, memory: MemoryRow) -> None:
    """Put a new or just approved memory into effect, now or at its start."""
    if memory.fills_history:
        memory.phase, memory.cause, memory.true_until = "expired", "valid_until", memory.valid_until
        restate(state, memory)
        doubt_derivatives(state, memory, "source_expired")
        return
    replaced = state.memories[memory.supersedes] if memory.supersedes else None
    if memory.approved_by and not replaced and memory.line != memory.id:
        # Other versions may have come and gone while it waited.
        follow_ended_versions(state, memory)
    start = memory.true_from
    if replaced and replaced.phase == "scheduled" and (start or NEVER) <= (replaced.true_from or NEVER):
        _supersede(state, replaced, memory, NEVER)
    if start is not None and start > state.now:
        memory.phase = "scheduled"
        settle(state, memory)
    else:
        keeps_start = state.format > 1 and replaced is not None and replaced.valid_from == memory.valid_from
        _go_live(state, memory, NEVER if memory.valid_from is None or keeps_start else memory.valid_from)


def follow_ended_versions(state: State, memory: MemoryRow) -> None:
    """With no start of its own, a version that replaces nothing starts where the last one ended."""
    end = state.memories.line_end(memory.line)
    memory.follows = end is not None
    if memory.valid_from is None and end is not None:
        memory.true_from = min(end, state.now)


def _go_live(state: State, memory: MemoryRow, predecessor_ends: int) -> None:
    if live := state.memories.live_version(memory.line):
        memory.supersedes = memory.supersedes if memory.phase == "pending" else live.id
        _supersede(state, live, memory, predecessor_ends)
    # In format 1, no ended version could overlap the live one.
    overlaps = state.format > 1 or predecessor_ends < ((live.true_from or NEVER) if live else state.now)
    if memory.follows and predecessor_ends > NEVER and overlaps:
        _cut_earlier_versions(state, memory.line, predecessor_ends)
    for id in memory.merges:
        _supersede(state, state.memories[id], memory, state.now)
    memory.phase = "live"
    settle(state, memory)


def settle(state: State, memory: MemoryRow) -> None:
    memory.true_until = memory.valid_until
    retime(state, memory.line, newcomer=memory)
    restate(state, memory)


def _supersede(state: State, old: MemoryRow, new: MemoryRow, held_until: int) -> None:
    old.superseded_by = new.id
    close(state, old, "superseded", "corrected", new.actor, held_until)


def _cut_earlier_versions(state: State, line: str, end: int) -> None:
    """A version dated before its predecessor began also shortens the versions before that."""
    for version in state.memories.held_past(line, end):
        version.true_until = end
        restate(state, version)


def retime(state: State, line: str, newcomer: MemoryRow | None = None) -> None:
    """Each open version holds until its own end, or until the next one starts."""
    for version, following in pairwise([*state.memories.open_versions(line), None]):
        if version is None:
            continue
        if following and not following.follows:
            following.follows = True
            state.memories.save(following)
        ends = (version.valid_until, following.true_from if following else None)
        until = min((end for end in ends if end is not None), default=None)
        if until != version.true_until:
            version.true_until = until
            if version is not newcomer:
                restate(state, version)


def end(state: State, memory: MemoryRow, phase: Phase, cause: str, actor: str | None) -> None:
    """End a memory that nothing replaces. Only one that expires, having been approved, ever held."""
    has_held = phase == "expired" and memory.phase != "pending"
    close(state, memory, phase, cause, actor, state.now if has_held else NEVER)
    retime(state, memory.line)


def expire_at(state: State, memory: MemoryRow, actor: str, moment: int) -> None:
    if memory.is_due_to_expire:
        memory.valid_until = None
    if memory.is_open and moment > max(state.now, memory.true_from or NEVER):
        if memory.valid_until is None or moment < memory.valid_until:
            memory.valid_until, memory.ended_by, memory.cause_position = moment, actor, state.position
            settle(state, memory)
    else:
        memory.true_until = moment if memory.true_until is None else min(moment, memory.true_until)
        end(state, memory, "expired", "ended", actor)


def _reach_its_end(state: State, memory: MemoryRow) -> None:
    if memory.is_due_to_expire:
        memory.valid_until, reason = None, memory.cause_position
        end(state, memory, "expired", "ended", memory.ended_by)
        memory.cause_position = reason
    else:
        end(state, memory, "expired", "valid_until", None)


def close(state: State, memory: MemoryRow, phase: Phase, cause: str, actor: str | None, until: int) -> None:
    memory.phase, memory.cause, memory.ended_by = phase, cause, actor
    # A deadline has no event of its own: any later one may be the one to apply it.
    memory.cause_position = state.position if actor and phase != "superseded" else None
    memory.true_until = until if memory.true_until is None else min(until, memory.true_until)
    restate(state, memory)
    doubt_derivatives(state, memory, f"source_{phase}")
    if memory.outdates:
        state.ended_outdaters.append(memory)


def doubt(state: State, memory: MemoryRow, through: str, cause: str | None, origin: str | None) -> None:
    if through in memory.doubts:
        return
    was_in_doubt = bool(memory.doubts)
    memory.doubts += (through,)
    if not was_in_doubt:
        memory.doubt_cause, memory.doubt_origin = cause, origin
    # One that is still pending keeps its status, and needs review once it is approved.
    if memory.is_open and not was_in_doubt:
        restate(state, memory)
    else:
        state.memories.save(memory)


def doubt_derivatives(state: State, root: MemoryRow, cause: str) -> None:
    """Flag all that rests on `root`, at any depth, even through memories that have ended."""
    queue = [root]
    for source in queue:
        if source.id in state.doubted_below:
            continue
        state.doubted_below.add(source.id)
        for derivative in state.memories.children(source):
            if absorbs(state, derivative, source):
                is_reached = source is not root or root.phase not in _RAN_ITS_COURSE
            else:
                is_reached = source.id in derivative.basis or source.id in guessed_sources(state, derivative)
            if is_reached:
                if _keeps_doubts(state, derivative):
                    doubt(state, derivative, source.id, cause, root.id)
                queue.append(derivative)


def absorbs(state: State, memory: MemoryRow, source: MemoryRow) -> bool:
    """Whether it draws on what it replaces, as a rolling summary does.

    It then shares that memory's doubts, but is not stale merely for having replaced it.
    """
    replaces = source.line == memory.line or source.id in memory.merges or source.superseded_by == memory.id
    return replaces and state.format > 1 and source.id in (*memory.cited, *guessed_sources(state, memory))


def guessed_sources(state: State, memory: MemoryRow) -> tuple[str, ...]:
    """Its inferred sources, unless its scope's policy lets no finding withhold it."""
    return memory.inferred if memory.inferred and authority.judging_in(state, memory.scope) == "on" else ()


def _keeps_doubts(state: State, memory: MemoryRow) -> bool:
    """One that has run its course does, for the versions that absorb it."""
    return not memory.has_ended or (state.format > 1 and memory.phase in _RAN_ITS_COURSE)


def doubt_from(state: State, source: MemoryRow, memory: MemoryRow) -> tuple[str | None, str | None] | None:
    """The cause and origin of the doubt that a source passes on to a memory, if it is stale."""
    is_spared = source.phase in _RAN_ITS_COURSE and absorbs(state, memory, source)
    if source.phase in _DISCREDITED and not is_spared:
        return f"source_{source.phase}", source.id
    return (source.doubt_cause, source.doubt_origin) if source.doubts else None


def inherit_doubts(state: State, memory: MemoryRow, sources: Iterable[MemoryRow]) -> None:
    stale = [(source.id, found) for source in sources if (found := doubt_from(state, source, memory))]
    if stale:
        memory.doubts = tuple(id for id, _ in stale)
        memory.doubt_cause, memory.doubt_origin = stale[0][1]


def clear_derivatives(state: State, root: MemoryRow) -> None:
    """Release what was flagged only through `root`, which is no longer in doubt."""
    queue = [root]
    for source in queue:
        for derivative in state.memories.children(source):
            if source.id not in derivative.doubts or not _keeps_doubts(state, derivative):
                continue
            if source.has_ended and not absorbs(state, derivative, source):
                continue
            clear_doubt(state, derivative, source.id)
            if not derivative.doubts:
                queue.append(derivative)


def clear_doubt(state: State, memory: MemoryRow, through: str) -> None:
    memory.doubts = tuple(id for id in memory.doubts if id != through)
    before = (memory.doubt_cause, memory.doubt_origin)
    after = _remaining_doubt(state, memory) or before
    memory.doubt_cause, memory.doubt_origin = after
    if memory.is_open and after != before:
        restate(state, memory)
    else:
        state.memories.save(memory)


def _remaining_doubt(state: State, memory: MemoryRow) -> tuple[str | None, str | None] | None:
    if not memory.doubts:
        return None, None
    if memory.doubts[0] == memory.id:
        return "source_changed", memory.id
    return doubt_from(state, state.memories[memory.doubts[0]], memory)


def reinstate(state: State, memory: MemoryRow) -> None:
    """Bring back the very version that had ended, or call off its expiry."""
    if memory.is_due_to_expire:
        memory.valid_until = memory.ended_by = memory.cause_position = None
        settle(state, memory)
        return
    is_ahead = memory.true_from is not None and memory.true_from > state.now
    # Of two versions that come back, the later waits for the fold to start it, as it first did.
    memory.phase = "scheduled" if is_ahead or state.memories.live_version(memory.line) else "live"
    memory.cause, memory.cause_position = REINSTATED, state.position
    memory.superseded_by = memory.ended_by = None
    state.memories.reopen(memory)
    _renew_doubts(state, memory)
    settle(state, memory)
    if not memory.doubts:
        clear_derivatives(state, memory)


def _renew_doubts(state: State, memory: MemoryRow) -> None:
    """No change to its sources reached it while it was ended."""
    state.memories.load(memory.sources)
    lasting = [id for id in memory.doubts if id == memory.id or state.memories[id].phase == "erased"]
    before = (memory.doubt_cause, memory.doubt_origin)
    memory.doubts, memory.doubt_cause, memory.doubt_origin = (), None, None
    sources = (state.memories[id] for id in dict.fromkeys((*memory.basis, *memory.sources)))
    current = {*memory.basis, *guessed_sources(state, memory)}
    inherit_doubts(state, memory, (s for s in sources if s.id in current or absorbs(state, memory, s)))
    if lasting and not memory.doubts:
        memory.doubt_cause, memory.doubt_origin = before
    memory.doubts = tuple(dict.fromkeys((*memory.doubts, *lasting)))


def apply_deadlines(state: State, until: int) -> None:
    """Bring the state forward to a time, making each change as of its own deadline."""
    state.doubted_below.clear()
    while memory := state.memories.pop_due(until):
        state.now = max(state.now, memory.due or NEVER)
        if memory.phase == "scheduled":
            _start(state, memory)
        elif memory.due == memory.valid_until:
            _reach_its_end(state, memory)
        else:
            memory.review_due = True
            restate(state, memory)
    state.now = max(state.now, until)
    state.doubted_below.clear()


def _start(state: State, memory: MemoryRow) -> None:
    live = state.memories.live_version(memory.line)
    # Someone may have spoken since this was scheduled, whom its writer cannot overrule.
    if live and (gate := _gate_on_starting(state, memory, live)):
        memory.phase, memory.cause, memory.supersedes = "pending", gate, live.id
        restate(state, memory)
        retime(state, memory.line)
    else:
        _go_live(state, memory, memory.true_from or NEVER)


def _gate_on_starting(state: State, memory: MemoryRow, live: MemoryRow) -> str | None:
    if live.is_endorsed and not memory.is_endorsed:
        return "persons_word"
    writer = state.actor(memory.approved_by) if memory.approved_by else authority.writer_of(state, memory)
    return "others_memory" if writer and authority.is_hidden_from(state, writer, live) else None

"""Assertions and corrections."""

from collections.abc import Sequence

from mnemolog.events.chain import ACCEPTED, ECHO, Outcome
from mnemolog.events.types import Asserted, Claim, Corrected
from mnemolog.processors.rules import actors, authority, backfill, imports, lifecycle, lineage, standing
from mnemolog.processors.rules.echoes import Repetition, fingerprint, was_ended_by_person
from mnemolog.processors.rules.lineage import current_version
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.rules.registry import rule
from mnemolog.processors.state import State
from mnemolog.projections.rows import NEVER, ActorRow, MemoryRow, scope_path


@rule
def assert_memory(state: State, actor: ActorRow, event: Asserted) -> Outcome:
    memory = _draft(state, actor, event)
    repetition = Repetition(event, actor, memory.cited)
    twins = repetition.twins(state, memory.fingerprint or "")
    for twin in twins:
        if not repetition.echoes(twin) or _is_outdated_proposal(state, twin):
            continue
        if repetition.restates(state, twin):
            if repetition.answers_a_mark_on(state, twin):
                continue
            twin.repeated_position = state.position  # The notes since then may be waiting for a judge.
            state.memories.save(twin)
        return Outcome(ECHO, twin.id)

    reverted = repetition.reverted(state, twins)
    # A repeat of what was corrected joins that line, so that approving it replaces the correction.
    memory.key = event.key or (reverted.key if reverted else None)
    memory.line = event.key or (reverted.line if reverted else event.id)
    replaced = holder_at_start(state, memory) if memory.line != event.id else None
    if state.format > 1 and backfill.is_history(state, memory, replaced):
        backfill.place(state, memory)
        replaced = None
    elif state.format == 1 and backfill.left_its_key(memory, replaced):
        memory.line, memory.key, replaced = event.id, None, None
    return _admit(state, actor, event, memory, replaced, "reverts" if reverted else None)


@rule
def correct_memory(state: State, actor: ActorRow, event: Corrected) -> Outcome:
    target = authority.writable_memory(state, actor, event.target)
    memory = _draft(state, actor, event)
    memory.line = target.line
    if event.key not in (None, target.key) or (target.key and memory.scope != target.scope):
        raise Refusal(Reason.KEY_CHANGED, target.id)
    memory.key = target.key
    require_current(state, actor, target, pending_too=True)
    if memory.scope != target.scope and not actor.is_person:
        memory.guards = _guards(memory, [target.scope, *memory.guards])

    repetition = Repetition(event, actor, memory.cited)
    twins = repetition.twins(state, memory.fingerprint or "")
    for twin in (target, *twins):
        same = twin is target or (twin.phase == "pending" and twin.supersedes == target.id)
        if same and repetition.echoes(twin) and repetition.drops_nothing_from(twin):
            return Outcome(ECHO, twin.id)

    if target.phase == "pending":
        return _amend(state, actor, event, memory, target)
    keeps_start = state.format > 1 and memory.valid_from == target.valid_from
    if memory.valid_from is not None and memory.valid_from > state.now and not keeps_start:
        versions = state.memories.open_versions(target.line)
        if versions[-1] is not target:
            raise _not_current(actor, target, versions[-1])
    # A correction is deliberate, so it may undo another agent's. What a person ended stays so.
    reverted = repetition.reverted(state, twins)
    gate = "reverts" if reverted and was_ended_by_person(state, reverted) else None
    return _admit(state, actor, event, memory, target, gate)


def _amend(
    state: State, actor: ActorRow, event: Corrected, memory: MemoryRow, proposal: MemoryRow
) -> Outcome:
    """Replace a proposal. From a person, that is editing and approving it."""
    if not actor.is_person and proposal.actor != actor.id:
        raise Refusal(Reason.STILL_PENDING, proposal.id)
    require_unchanged_target(state, actor, proposal)
    memory.guards = _guards(memory, [*memory.guards, *proposal.guards])
    if proposal.fills_history and memory.valid_until is not None and memory.valid_until <= state.now:
        backfill.place(state, memory)
    replaced = state.memories[proposal.supersedes] if proposal.supersedes else None
    outcome = _admit(state, actor, event, memory, replaced, None if actor.is_person else proposal.cause)
    proposal.superseded_by = memory.id
    lifecycle.end(state, proposal, "superseded", "amended", actor.id)
    return outcome


def require_current(state: State, actor: ActorRow, memory: MemoryRow, *, pending_too: bool = False) -> None:
    if memory.has_ended:
        raise _not_current(actor, memory, current_version(state, memory))
    if memory.phase == "pending" and not pending_too:
        raise Refusal(Reason.STILL_PENDING, memory.id)


def _not_current(actor: ActorRow, memory: MemoryRow, current: MemoryRow | None) -> Refusal:
    return Refusal(Reason.NOT_CURRENT, memory.id, *([current.id] if current and actor.sees(current) else []))


def holder_at_start(state: State, memory: MemoryRow) -> MemoryRow | None:
    """The open version of its line that a memory would take over from."""
    start = max(state.now, memory.true_from or NEVER)
    versions = state.memories.open_versions(memory.line)
    started = [v for v in versions if v.phase == "live" or (v.true_from or NEVER) <= start]
    return started[-1] if started else None


def _is_outdated_proposal(state: State, memory: MemoryRow) -> bool:
    return memory.phase == "pending" and changed_target(state, memory) is not None


def changed_target(state: State, proposal: MemoryRow) -> MemoryRow | None:
    """The memory whose change keeps a pending one from being approved, if any does."""
    for id in filter(None, (proposal.supersedes, *proposal.merges)):
        if not state.memories[id].is_open:
            return state.memories[id]
    if state.format > 1:
        overridden = (_as_changed_since(state, state.memories[id], proposal) for id in proposal.overrides)
        if changed := next(filter(None, overridden), None):
            return changed
    if proposal.fills_history:
        return next((v for v in backfill.overlapped(state, proposal) if _began_after(v, proposal)), None)
    holder = holder_at_start(state, proposal)
    if holder is None or holder.id == proposal.supersedes:
        return None
    return holder if proposal.supersedes is None or holder.position > proposal.position else None


def _as_changed_since(state: State, named: MemoryRow, proposal: MemoryRow) -> MemoryRow | None:
    """An override follows its rule through corrections, but was proposed against one version of it."""
    if current := current_version(state, named):
        return current if current is not named and _began_after(current, proposal) else None
    return named if (named.cause_position or 0) > proposal.position else None


def _began_after(version: MemoryRow, proposal: MemoryRow) -> bool:
    has_started_since = version.phase == "live" and (version.true_from or NEVER) > proposal.at
    return has_started_since or max(version.position, version.approved_position or 0) > proposal.position


def require_unchanged_target(state: State, actor: ActorRow, proposal: MemoryRow) -> None:
    if proposal.supersedes and authority.is_hidden_from(state, actor, state.memories[proposal.supersedes]):
        raise Refusal(Reason.SCOPE_NOT_GRANTED)
    if changed := changed_target(state, proposal):
        current = current_version(state, changed)
        raise Refusal(
            Reason.TARGET_CHANGED, proposal.id, *([current.id] if current and actor.sees(current) else [])
        )


def check_references(state: State, actor: ActorRow, ids: list[str], decision: str | None) -> None:
    for id in ids:
        authority.surviving_memory(state, actor, id)
    if decision is not None:
        authority.seen_decision(state, actor, decision)


def require_mergeable(state: State, actor: ActorRow, ids: Sequence[str]) -> None:
    for id in ids:
        merged = authority.writable_memory(state, actor, id)
        require_current(state, actor, merged)
        if merged.phase != "live":
            raise _not_current(actor, merged, current_version(state, merged))


def _draft(state: State, actor: ActorRow, claim: Claim) -> MemoryRow:
    """Check a claim and build its row, which is not saved yet."""
    scope = scope_path(claim.scope)
    authority.require_write(actor, scope)
    imports.require_not_overtaken(state, claim)
    cited = _resolve(state, (*claim.derived_from, *claim.merges))
    overrides = _resolve(state, claim.overrides)
    check_references(state, actor, [*cited, *overrides], claim.decision)
    require_mergeable(state, actor, claim.merges)

    memory = MemoryRow(
        position=state.position,
        id=claim.id,
        line=claim.id,
        at=state.now,
        actor=actor.id,
        by_person=actor.is_person,
        kind=claim.kind,
        scope=scope,
        text=claim.text,
        key=claim.key,
        source=claim.source,
        session=claim.session,
        condition=claim.condition,
        subjects=claim.subjects,
        tags=claim.tags,
        details=claim.details,
        cited=cited,
        overrides=overrides,
        merges=claim.merges,
        decision=claim.decision,
        observed_at=claim.observed_at,
        valid_from=claim.valid_from,
        valid_until=claim.valid_until,
        review_after=claim.review_after,
        fingerprint=fingerprint(claim),
        true_from=claim.valid_from,
        gist=claim.gist,
        written_within=(*claim.bounds.own, *claim.bounds.also_read) if claim.bounds else (),
    )
    if cited:
        sources = (state.memories[id] for id in cited)
        memory.guards = _guards(memory, [scope for s in sources for scope in (s.scope, *s.guards)])
    return memory


def _resolve(state: State, ids: tuple[str, ...]) -> tuple[str, ...]:
    """A batch cites its own events by id, before it can know which of them are echoes."""
    if not ids:
        return ()

    def resolve(id: str) -> str:
        if state.memories.get(id) is None and (row := state.outcomes.get(id)) and not row.outcome.refused:
            return row.subject or id
        return id

    return tuple(dict.fromkeys(map(resolve, ids)))


def _guards(memory: MemoryRow, scopes: list[str]) -> tuple[str, ...]:
    # A grant covers all below it, so one that covers the memory's scope covers those too.
    return tuple(sorted({scope for scope in scopes if not scope.startswith(memory.scope)}))


def _admit(
    state: State,
    actor: ActorRow,
    claim: Claim,
    memory: MemoryRow,
    replaced: MemoryRow | None,
    gate: str | None,
) -> Outcome:
    if replaced:
        memory.supersedes = replaced.id
        # A correction drops its lineage, but its text may still tell what that lineage held.
        if replaced.guards:
            memory.guards = _guards(memory, [*memory.guards, *replaced.guards])
    _place_in_time(state, claim, memory, replaced)
    offered = "proposed" if claim.proposed and not actor.is_person else None
    suppressed = "suppressed" if claim.suppressed and not actor.is_person else None
    memory.cause = suppressed or _gate(state, actor, memory, replaced) or gate or offered

    sources = _rest_on_sources(state, memory)
    if isinstance(claim, Corrected) and claim.keeps_sources:
        sources += lineage.take_over(state, memory, state.memories[claim.target])
    standing.grade(state, memory)
    state.memories.add(memory)
    for source in sources:
        state.memories.link(source, memory)
    state.keeps_key = True
    if claim.is_restricted:
        actors.note_restricted(state, claim.scope[0])
    state.names.use(memory.id, memory.position, memory.tokens())
    if claim.content:
        state.names.hold(memory.id, memory.position, None, [claim.content])

    if memory.cause:
        lifecycle.restate(state, memory)
    else:
        lifecycle.begin(state, memory)
    return Outcome(ACCEPTED, memory.id)


def _place_in_time(state: State, claim: Claim, memory: MemoryRow, replaced: MemoryRow | None) -> None:
    """With no start of its own, a version starts where the ones that still hold leave off."""
    is_in_a_line = memory.line != memory.id and not memory.fills_history
    if replaced:
        is_kept = state.format > 1 and memory.valid_from == replaced.valid_from
        memory.follows = replaced.follows or (memory.valid_from is not None and not is_kept)
        # A correction names the start that it keeps. New text under a key cannot.
        if memory.valid_from is None and (
            replaced.follows or (state.format > 1 and isinstance(claim, Asserted))
        ):
            memory.true_from = replaced.true_from
    elif is_in_a_line and (memory.key is None or state.names.is_used(memory.key)):
        lifecycle.follow_ended_versions(state, memory)


def _gate(state: State, actor: ActorRow, memory: MemoryRow, replaced: MemoryRow | None) -> str | None:
    versions = list(filter(None, (replaced, state.memories.live_version(memory.line) if replaced else None)))
    if state.format > 1 and not (actor.is_person and actor.reads_everything):
        versions += backfill.overlapped(state, memory)
    if any(authority.is_hidden_from(state, actor, version) for version in versions):
        return "others_memory"
    if actor.is_person:
        return None
    touched = [state.memories[id] for id in (*memory.overrides, *memory.merges)]
    # An override follows its target through corrections.
    touched += filter(None, [current_version(state, other) for other in touched])
    gates = (authority.gate_on_changing(state, actor, other) for other in (*touched, *versions))
    return next(filter(None, gates), None) or authority.gate_on(state, memory.scope, memory.kind)


def _rest_on_sources(state: State, memory: MemoryRow) -> list[MemoryRow]:
    """Set the memory's basis, and return all that erasure must be able to follow to it."""
    if not memory.cited:
        return []
    cited = [state.memories[id] for id in memory.cited]
    # Replacing a memory does not make its replacement stale. A merge takes over its parts' sources.
    basis = [source.id for source in cited if source.line != memory.line and source.id not in memory.merges]
    basis += [
        id for merged in memory.merges for id in state.memories[merged].basis if id not in memory.merges
    ]
    memory.basis = tuple(dict.fromkeys(basis))
    state.memories.load(memory.basis)
    lifecycle.inherit_doubts(state, memory, [s for s in cited if state.format > 1 or s.line != memory.line])
    return [state.memories[id] for id in dict.fromkeys((*memory.cited, *memory.basis))]

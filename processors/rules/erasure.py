"""Who may erase, and how what is erased leaves the rules' state."""

from collections.abc import Collection
from dataclasses import replace

from mnemolog.events.chain import ACCEPTED, ECHO, PROPOSED, Outcome
from mnemolog.events.ids import ALIASES, DECISION, MEMORY, is_a
from mnemolog.events.types import Approved, ErasureRequested, Event
from mnemolog.processors.rules import (
    authority,
    cases,
    holds,
    lifecycle,
    proposals,
    requests,
    selection,
    subjects,
    transcripts,
)
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.rules.registry import rule
from mnemolog.processors.rules.selection import Reach
from mnemolog.processors.state import State
from mnemolog.projections.rows import NEVER, ROOT, ActorRow, DecisionRow, ErasureRow, MemoryRow, ProposalRow

ASKED = "erasure_requested"
_MOST_NAMED = 20


@rule
def request_erasure(state: State, actor: ActorRow, event: ErasureRequested) -> Outcome:
    if event.keep_decisions or event.actor_name:
        authority.require_officer(state, actor)
    if event.kept or event.suppress:
        authority.require_person(actor)
    if event.suppress and actor.is_narrowed:  # It would hold up writes in the whole space.
        authority.require_officer(state, actor)
    selection.check_named(state, actor, event.ids or ())
    names = subjects.known_to(state, actor, event.subject_names)
    found = selection.matching(state, event.ids, names, event.using, event.among)
    matches = selection.erasable(state, actor, found.union(event.also))
    owed = transcripts.owed_by(state, event.finishes)
    reached = selection.reach(state, [*matches, *owed], keep_decisions=event.keep_decisions)
    _require_as_shown(event, reached)
    earlier = state.outcomes.get(event.continues) if event.continues else None
    erasure = earlier.subject if earlier and earlier.subject else event.id

    deferred: tuple[str, ...] = ()
    asked = matches or owed
    if is_direct := may_erase(state, actor, matches, reached, is_follow_up=bool(event.finishes)):
        erasure, deferred = _erase_as_asked(state, actor, event, erasure, reached, names, found, owed)
    elif state.format > 1 and (waiting := _asked_already(state, actor, asked)):
        return Outcome(ECHO, waiting.erasure)
    else:
        _ask_a_person(state, actor, event, erasure, asked)
        if state.format > 1:
            proposal = state.proposals[event.id]
            proposal.against = tuple(sorted({memory.id for memory in reached.memories}.difference(asked)))
            proposal.subjects = tuple(names) if event.is_whole_subject else ()
            state.proposals.save(proposal)
    if is_direct and state.format > 1 and (event.subject or event.using or event.actor_name):
        state.names.release([requests.SETTINGS])
    if event.content:  # For ever: the answer to a retry must not depend on what is left.
        state.names.hold(erasure, state.position, None, [event.content])
    return Outcome(ACCEPTED if is_direct else PROPOSED, erasure, deferred)


def _require_as_shown(event: ErasureRequested | Approved, reached: Reach) -> None:
    if event.shown and event.shown != selection.digest(reached.ids):
        raise Refusal(Reason.NOT_AS_SHOWN)


def _erase_as_asked(
    state: State,
    actor: ActorRow,
    event: ErasureRequested,
    erasure: str,
    reached: Reach,
    names: list[str],
    found: set[str],
    owed: list[str],
) -> tuple[str, tuple[str, ...]]:
    """Returns the erasure that this is a part of, and what it deferred."""
    actors = [event.actor_name] if event.actor_name else []
    reaches_all = actor.is_person and actor.reads_everything and actor.writes(ROOT)
    aliases = (
        subjects.aliases_of(state, event.subject_names) if event.is_whole_subject and reaches_all else []
    )
    others = [*actors, *(each.id for each in aliases)]
    holds.require_none(state, [*reached.ids, *others])
    reached, deferred = transcripts.defer(state, reached, event, owed)
    if state.format == 1:
        row = remove(state, event, erasure, replace(reached, others=others), "erased")
    else:
        # The aliases wait until the case is settled, since a second pass needs them.
        case = cases.begin(state, actor, event, erasure, names)
        row = remove(state, event, case.id, replace(reached, others=actors), "erased")
        # The writer lists what it found by text. A later part only adds to the first.
        by_text = event.among is not None and event.ids is None
        row.selected_by = "text" if by_text else "ids" if event.ids or event.continues else "names"
        cases.record(state, actor, event, case, selection.surviving(state, found), deferred)
        if state.is_sealed:
            state.hold(cases.sessions_of(case.id), event, [])
        if event.suppress:
            state.names.hold(f"suppression:{case.id}", state.position, None, event.suppress)
    row.naming, row.is_last = event.naming, not event.more
    return row.erasure, deferred


def grown_by(state: State, proposal: ProposalRow) -> list[str]:
    """The memories that approving it would take, and that it did not take when it was asked for."""
    if proposal.action != "erase" or proposal.position <= state.head.format_1_until:
        return []
    asked = {*proposal.targets, *proposal.against}
    derived = state.memories.descendants(selection.exactly(state, proposal.targets).memories)
    return [memory.id for memory in derived if memory.id not in asked and memory.phase != "erased"]


def approve(
    state: State, actor: ActorRow, event: Approved, proposal: ProposalRow, targets: list[str]
) -> Outcome:
    if state.format > 1 and (grown := grown_by(state, proposal)):
        seen = [id for id in grown if actor.sees(state.memories[id])]
        raise Refusal(Reason.REQUEST_GREW, proposal.id, *seen[:_MOST_NAMED])
    reached = selection.reach(state, targets)
    _require_as_shown(event, reached)
    holds.require_none(state, reached.ids)
    reached, deferred = transcripts.defer(state, reached, event)
    if state.format > 1 and (proposal.subjects or deferred):
        cases.begin_approved(state, event, proposal, deferred)
    remove(state, event, proposal.erasure or "", reached, "erased")
    proposals.close(state, proposal, "approved")
    return Outcome(ACCEPTED, proposal.erasure, deferred)


def _asked_already(state: State, actor: ActorRow, matches: list[str]) -> ProposalRow | None:
    asked = (proposal for proposal in state.proposals.open_from(actor.id) if proposal.erasure)
    same = (each for each in asked if selection.surviving(state, each.targets) == matches)
    return next((each for each in same if not grown_by(state, each)), None)


def _ask_a_person(state: State, actor: ActorRow, event: Event, erasure: str, matches: list[str]) -> None:
    """Meanwhile the agent's own memories are not served. Those of others stay as they are."""
    memories = [state.memories[id] for id in matches if is_a(MEMORY, id)]
    decisions = tuple(id for id in matches if is_a(DECISION, id))
    proposals.propose(state, actor, event, "erase", memories, decisions=decisions, erasure=erasure)
    for memory in memories:
        is_own = memory.actor == actor.id
        may_retract = memory.is_open and not authority.gate_on_changing(state, actor, memory)
        if state.format == 1 and (may_retract or (is_own and memory.phase == "pending")):
            lifecycle.end(state, memory, "retracted", "retracted", actor.id)
        elif is_own and may_retract:
            lifecycle.end(state, memory, "retracted", ASKED, actor.id)


def bring_back(state: State, rejected: ProposalRow) -> None:
    """What was retracted for a request that is now rejected, unless something has taken its place."""
    for memory in selection.exactly(state, rejected.targets).memories:
        is_still_asked = any(state.proposals[id].erasure for id in memory.proposals)
        if memory.cause == ASKED and not is_still_asked:
            versions = state.memories.open_versions(memory.line)
            if all(version.position < rejected.position for version in versions):
                lifecycle.reinstate(state, memory)


def may_erase(
    state: State, actor: ActorRow, matches: Collection[str], reached: Reach, *, is_follow_up: bool = False
) -> bool:
    """An agent needs the leave of every scope reached, and cannot erase a person's word or decision."""
    if actor.is_person:
        return True
    scopes = {memory.scope for memory in reached.memories}
    if state.format > 1:
        if any(_is_a_persons(state, decision) for decision in reached.decisions):
            return False
        scopes.update(
            scope for named in selection.exactly(state, matches).decisions for scope in named.scopes
        )
    if not scopes and not is_follow_up:  # Deferred decisions go by the leave of the memories that they saw.
        scopes = {scope for decision in reached.decisions for scope in decision.scopes}
    policies = (authority.policy_for(state, scope) for scope in scopes)
    return all(policy and policy.agents_erase for policy in policies) and not any(
        memory.is_endorsed for memory in reached.memories
    )


def _is_a_persons(state: State, decision: DecisionRow) -> bool:
    """A person made it, recorded its outcome or reviewed it."""
    decider = state.outcomes.at(decision.outcome_position).actor if decision.outcome_position else None
    authors = (state.actor(id) for id in (decision.actor, decider, decision.reviewed_by) if id)
    return any(author and author.is_person for author in authors)


def remove(state: State, event: Event, erasure: str, reached: Reach, cause: str) -> ErasureRow:
    decisions = tuple(decision.id for decision in reached.decisions)
    events = state.names.release([*decisions, *reached.others], reached.memories)
    for decision in reached.decisions:
        decision.erased, decision.session = True, None
        state.decisions.save(decision)
    for aliases in (state.aliases[id] for id in reached.others if is_a(ALIASES, id)):
        aliases.subjects = ()
        state.aliases.save(aliases)
    # A predecessor that was due to be replaced by one of these now holds on.
    lines = sorted({memory.line for memory in reached.memories if memory.phase == "scheduled"})
    for memory in reached.memories:
        _blank(memory, cause, event.actor)
        lifecycle.restate(state, memory)
    for line in lines:
        lifecycle.retime(state, line)

    row = ErasureRow(
        id=event.id,
        erasure=erasure,
        position=state.position,
        at=state.now,
        actor=event.actor,
        cause=cause,
        memories=tuple(memory.id for memory in reached.memories),
        decisions=decisions,
        kept_decisions=tuple(decision.id for decision in reached.kept_decisions),
        others=tuple(reached.others),
        events=tuple(events),
    )
    state.erasures.save(row)
    return row


def _blank(memory: MemoryRow, cause: str, actor: str | None) -> None:
    """Leave a tombstone: its place in history and lineage, and the scope that says who may see it."""
    memory.phase, memory.cause, memory.cause_position, memory.ended_by = "erased", cause, None, actor
    memory.text = memory.key = memory.source = memory.session = memory.condition = memory.fingerprint = None
    memory.subjects = memory.tags = memory.details = memory.inherited = memory.doubts = ()
    memory.observed_at = memory.valid_from = memory.valid_until = memory.review_after = None
    memory.gist, memory.true_until = None, NEVER

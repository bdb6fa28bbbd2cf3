"""A request to erase stays open, as a case, until the ledger knows of nothing more that concerns it."""

from collections.abc import Collection, Iterable, Sequence

from mnemolog.events import types
from mnemolog.events.chain import ACCEPTED, Outcome
from mnemolog.events.ids import ACTOR, is_a
from mnemolog.events.types import ErasureFiled, ErasureRequested, Event, SessionsCleared
from mnemolog.processors.rules import authority, holds, selection, subjects
from mnemolog.processors.rules.registry import rule
from mnemolog.processors.state import State
from mnemolog.projections.rows import ActorRow, CaseRow, ProposalRow

# Besides erasures, these can remove the last thing that a case waits for.
MAY_SETTLE = (types.GrantsSet, types.PolicySet, types.RetentionSet, types.HoldLifted, types.ConsumerRemoved)


def sessions_of(erasure: str) -> str:
    return f"sessions:{erasure}"


def reference_of(erasure: str) -> str:
    return f"reference:{erasure}"


def _names_of(erasure: str) -> str:
    return f"case:{erasure}"


@rule
def file(state: State, actor: ActorRow, event: ErasureFiled) -> Outcome:
    authority.require_person(actor)
    part = state.outcomes.get(event.target)
    erasure = part.subject if part and part.subject else event.target
    state.hold_instead(reference_of(erasure), event)
    return Outcome(ACCEPTED, erasure)


@rule
def clear_sessions(state: State, actor: ActorRow, event: SessionsCleared) -> Outcome:
    authority.require_officer(state, actor)
    state.names.release([sessions_of(event.target)])
    return Outcome(ACCEPTED, event.target)


def open_for(
    state: State, actor: ActorRow, names: Collection[str], selectors: Sequence[str]
) -> list[CaseRow]:
    """The open cases that a request asks for again, oldest first."""
    return [
        case
        for case in state.cases.oldest_first()
        if case.selectors == tuple(sorted(selectors))
        and (not set(names).isdisjoint(case.subjects) if names else case.selectors and not case.subjects)
        and ((case.actor == actor.id and not actor.is_narrowed) or subjects.knows_aliases(actor))
    ]


def selectors_of(ids: Iterable[str] | None, using: Iterable[str], is_exact: bool) -> list[str]:
    """A list that the writer made, as by searching for text, is a selector that no token stands for."""
    return sorted([*(ids or ()), *using, *(["exactly"] if is_exact else [])])


def begin(state: State, actor: ActorRow, event: ErasureRequested, erasure: str, names: list[str]) -> CaseRow:
    """The case that an event is a pass of. Call it before erasing, which would retire the names."""
    if event.continues and (case := state.cases.get(erasure)):
        return case
    if event.continues:
        return CaseRow(erasure, actor.id, state.position, event.id, (), (), searched=state.position)
    selectors = selectors_of(event.ids, event.using, event.among is not None)
    is_repeatable = event.among is None or event.ids is not None
    earlier = open_for(state, actor, names, selectors) if is_repeatable else []
    case = earlier[0] if earlier else CaseRow(erasure, actor.id, 0, event.id, (), tuple(selectors))
    _start_pass(state, case, names, event.using, earlier[1:])
    return case


def begin_approved(state: State, event: Event, proposal: ProposalRow, deferred: Sequence[str]) -> None:
    """Whoever approves searches for a subject in the next event. Until that, the case is not searched."""
    erasure = proposal.erasure or ""
    names = [name for name in subjects.known_as(state, proposal.subjects) if state.names.is_used(name)]
    case = state.cases.get(erasure) or CaseRow(erasure, proposal.actor, 0, event.id, (), ())
    case.part, case.removed, case.undecided = event.id, False, _joined(case.undecided, deferred)
    if not proposal.subjects:
        case.searched = state.position
    others = [each for each in state.cases.oldest_first() if each is not case and each.is_whole_subject]
    _start_pass(state, case, names, (), [each for each in others if not set(names).isdisjoint(each.subjects)])
    _stop_keeping(case, deferred)
    state.cases.save(case)


def _start_pass(
    state: State, case: CaseRow, names: Sequence[str], using: Sequence[str], absorbed: Sequence[CaseRow]
) -> None:
    case.position, case.subjects = state.position, _joined(case.subjects, names)
    if names or using:
        state.names.hold(_names_of(case.id), state.position, None, {*names, *using})
    for other in absorbed:
        case.undecided, case.kept = _joined(case.undecided, other.undecided), _joined(case.kept, other.kept)
        case.naming = _joined(case.naming, other.naming)
        other.removed, other.successor = True, case.id
        state.cases.save(other)
        state.names.release([_names_of(other.id)])


def record(
    state: State,
    actor: ActorRow,
    event: ErasureRequested,
    case: CaseRow,
    beyond: list[str],
    deferred: Sequence[str],
) -> None:
    """After a part has been erased. `beyond` matched it, but is outside the actor's grants."""
    if event.continues and case.is_whole_subject:  # Others may have written since its writer last looked.
        beyond = selection.surviving(state, selection.matching(state, None, case.subjects, ()))
    meanwhile = _written_meanwhile(state, event, deferred)
    case.undecided = _joined(case.undecided, event.undecided, beyond, deferred, meanwhile)
    case.kept, case.naming = _joined(case.kept, event.kept), _joined(case.naming, event.naming)
    _stop_keeping(case, deferred)
    case.part, case.removed = event.id, False
    if not case.is_whole_subject:
        case.searched = state.position
    elif event.searched is not None and not event.more:
        case.searched = max(case.searched, event.searched)
    # Such an agent has a case whatever is hidden from it, so that having one tells it nothing.
    is_partial = not subjects.knows_aliases(actor) and event.ids is None and not _reads_scope(actor, event)
    if case.is_whole_subject or case.undecided or case.kept or is_partial or state.cases.get(case.id):
        state.cases.save(case)
    else:
        state.names.release([_names_of(case.id)])


def _stop_keeping(case: CaseRow, deferred: Collection[str]) -> None:
    """This pass would have taken them, whatever an earlier one chose."""
    going = set(deferred)
    case.kept = tuple(id for id in case.kept if id not in going)


def _reads_scope(actor: ActorRow, event: ErasureRequested) -> bool:
    return any(
        path.endswith(f"/{token}/") and actor.reads(path) for path in actor.read for token in event.using
    )


def _written_meanwhile(state: State, event: ErasureRequested, deferred: Sequence[str]) -> list[str]:
    """Notes that came too late to be judged, under a decision that had seen what is now erased."""
    since = state.erasures[event.finishes[0]].position if event.finishes else event.searched
    if since is None or since >= state.position - 1:
        return []
    state.memories.flush()
    notes = state.memories.at_positions(range(since + 1, state.position))
    saw = {*(part := state.erasures[event.id]).decisions, *part.kept_decisions, *deferred}
    if event.continues:  # An approval looks for no notes, so this does for the decisions that it deferred.
        saw.update(state.outcomes[event.continues].ids)
    return sorted(
        note.id
        for note in notes
        if note.decision
        and note.phase != "erased"
        and (note.decision in saw or (event.continues and state.decisions[note.decision].erased))
    )


def settle(state: State) -> None:
    """Close each case that waits for nothing. Its subject's names and aliases go with it."""
    for case in state.cases.oldest_first():
        if not case.is_searched or undecided(state, case) or settings_using(state, case.naming):
            continue
        aliases = subjects.aliases_of(state, case.subjects) if case.is_whole_subject else []
        if aliases and holds.covering(state, [each.id for each in aliases]):
            continue
        events = state.names.release([_names_of(case.id), *(each.id for each in aliases)])
        for each in aliases:
            each.subjects = ()
            state.aliases.save(each)
        part = state.erasures[case.part]
        part.others += tuple(each.id for each in aliases)
        part.events += tuple(events)
        state.erasures.save(part)
        case.removed, case.settled = True, state.position if events or case.naming else 0
        state.cases.save(case)


def latest(state: State, erasure: str) -> CaseRow | None:
    """An erasure's case or, if another erasure has taken that over, the other's."""
    case = state.cases.get(erasure)
    while case and case.successor:
        case = state.cases[case.successor]
    return case


def undecided(state: State, case: CaseRow) -> list[str]:
    return surviving(state, set(case.undecided).difference(case.kept))


def surviving(state: State, ids: Collection[str]) -> list[str]:
    """Memories, decisions, actors that still have a name, legal holds and consumers."""
    actors = [id for id in ids if is_a(ACTOR, id)]
    named = {holder for holder, _ in state.names.payloads_held(actors)} if actors else set()
    settings = (id for id in ids if id in state.holds.current or id in state.consumers.current)
    return [*selection.surviving(state, ids), *sorted(named), *sorted(settings)]


def settings_using(state: State, tokens: Sequence[str]) -> list[str]:
    """The grants, policies and retention rules that name any of these scopes, as their holders."""
    holders = {holder for token in tokens for holder in state.names.holders(token)}
    return sorted(holder for holder in holders if holder.startswith(("grants:", "policy:", "retention:")))


def _joined(*lists: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each for items in lists for each in items))

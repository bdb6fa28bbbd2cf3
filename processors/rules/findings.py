"""What a stream processor's finding may do. It is a guess, with no more authority than what prompted it."""

from typing import Literal

from mnemolog.events.chain import ACCEPTED, ECHO, PROPOSED, Outcome
from mnemolog.events.types import FoundOutdated, FoundSources, Reinstated
from mnemolog.processors.rules import authority, lifecycle, outdating, proposals
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.rules.registry import rule
from mnemolog.processors.state import State
from mnemolog.projections.rows import ActorRow, Certainty, FindingRow, MemoryRow, pair

Effect = Literal["marked", "proposed", "applied"]

# These say many things at once, so one change neither ends them nor is proved by them.
_BROAD = ("summary", "source")


@rule
def find_outdated(state: State, event: FoundOutdated) -> Outcome:
    """The ledger may have moved on since the judge read it. The finding then changes nothing."""
    old, new = state.memories.get(event.target), state.memories.get(event.by.memory)
    if not (old and new and may_outdate(state, old, new)):
        return Outcome(ECHO)
    if (effect := effect_of(state, old, new, is_sure=event.is_sure)) is None:
        return Outcome(ECHO)
    finding = outdating.note(state, old, new, event.by.judge, event.by.confidence)
    if effect == "applied":
        outdating.withhold(state, old, new, new.approved_by or new.actor)
        return Outcome(ACCEPTED, old.id)
    finding.state = effect
    if effect == "proposed":
        proposals.propose(
            state, state.actor(new.actor) or ActorRow(new.actor), event, "outdate", [old], against=(new.id,)
        )
    lifecycle.restate(state, old)
    return Outcome(PROPOSED if effect == "proposed" else ACCEPTED, old.id)


def may_outdate(state: State, old: MemoryRow, new: MemoryRow) -> bool:
    """Whether the pair is a judge's to consider."""
    writer = authority.writer_of(state, new)
    return (
        old.phase == "live"
        and new.status == "active"
        and old.scope == new.scope
        and old.line != new.line
        and new.is_later_than(old)
        and new.position > (old.upheld_position or 0)
        # Two keys are two slots, and an exception leaves its rule standing.
        and not (old.key and new.key)
        and old.id not in new.overrides
        and not _are_passages_of_one_document(old, new)
        # Whoever reads the old one must be able to read why it is outdated.
        and set(new.guards) <= set(old.guards)
        and writer is not None
        and authority.may_change(writer, old)
        and authority.judging_in(state, old.scope) != "off"
        and may_share_a_subject(old, new)
    )


def _are_passages_of_one_document(one: MemoryRow, other: MemoryRow) -> bool:
    """They hold together, unlike the turns of a conversation, which have a session."""
    are_raw = one.kind == other.kind == "source"
    return are_raw and one.source is not None and one.source == other.source and not one.session


def may_share_a_subject(one: MemoryRow, other: MemoryRow) -> bool:
    """Aliases are left aside, since a finding would show them to readers who may not know them."""
    return not (one.subjects and other.subjects) or not set(one.subjects).isdisjoint(other.subjects)


def effect_of(state: State, old: MemoryRow, new: MemoryRow, *, is_sure: bool) -> Effect | None:
    """None if the pair has had its answer, or the old one already waits for a person's."""
    effect = _strongest_effect(state, old, new, is_sure)
    earlier = outdating.finding_on(state, old, new.id)
    if earlier and earlier.state != "lapsed" and (earlier.state != "marked" or effect == "marked"):
        return None
    is_asked = any(state.proposals[id].action == "outdate" for id in old.proposals)
    return None if effect == "proposed" and is_asked else effect


def _strongest_effect(state: State, old: MemoryRow, new: MemoryRow, is_sure: bool) -> Effect:
    if old.kind == "source" or authority.judging_in(state, old.scope) == "mark":
        return "marked"
    is_protected = old.is_endorsed or authority.gate_on(state, old.scope, old.kind)
    if old.kind in authority.DIRECTIVES or (is_protected and not new.is_endorsed):
        return "proposed"
    only_marks = (
        not is_sure
        or old.kind in _BROAD
        or new.kind in _BROAD
        # Whoever gave it a key keeps it up to date, and expects to find it there.
        or old.key
        # What is true for a while sets nothing aside for good.
        or new.valid_until is not None
        or new.condition
        or new.certainty == Certainty.INFERRED < old.certainty
        or _rests_on_through_another(state, new, old)
    )
    return "marked" if only_marks else "applied"


def _rests_on_through_another(state: State, new: MemoryRow, old: MemoryRow) -> bool:
    """Withholding the old one would then flag the new one, and neither would be served."""
    between = [child for child in state.memories.children(old) if child is not new]
    return bool(new.sources) and new in state.memories.descendants(between)


@rule
def find_sources(state: State, event: FoundSources) -> Outcome:
    memory = state.memories.get(event.target)
    possible = {source.id: source for source in possible_sources(state, memory)} if memory else {}
    found = {each.memory: each for each in event.sources if each.memory in possible}
    if memory is None or not found:
        return Outcome(ECHO)
    for id, each in found.items():
        row = FindingRow(
            pair(memory.id, "source", id), state.position, "source", each.judge, each.confidence, "applied"
        )
        state.findings.save(row)
        state.memories.link(possible[id], memory)
    memory.inferred += tuple(found)
    lifecycle.restate(state, memory)
    # A source may have changed between the read and this finding.
    for id in lifecycle.guessed_sources(state, memory):
        if id in found and (stale := lifecycle.doubt_from(state, possible[id], memory)):
            lifecycle.doubt(state, memory, id, *stale)
            lifecycle.doubt_derivatives(state, memory, stale[0] or "")
    return Outcome(ACCEPTED, memory.id, tuple(found))


def possible_sources(state: State, memory: MemoryRow) -> list[MemoryRow]:
    """What its decision was served, less what it cites or outdates and what has had its answer."""
    # What a person typed in a chat does not come from what the model was served.
    is_typed = memory.kind == "source" and memory.by_person
    if not memory.decision or memory.phase == "erased" or is_typed:
        return []
    if authority.judging_in(state, memory.scope) == "off":
        return []
    ids = set(state.decisions.served_before(memory.decision, memory.position))
    ids -= {*memory.sources, *memory.outdates, *(below.id for below in state.memories.descendants([memory]))}
    state.memories.load(ids)
    state.findings.load(pair(memory.id, "source", id) for id in ids)
    unjudged = (state.memories[id] for id in ids if not state.findings.get(pair(memory.id, "source", id)))
    return sorted((each for each in unjudged if each.phase != "erased"), key=lambda each: each.position)


@rule
def reinstate(state: State, actor: ActorRow, event: Reinstated) -> Outcome:
    """Undoes what keeps it from being served, or marks it. Failing that, undoes its inferred sources."""
    memory = authority.writable_memory(state, actor, event.target)
    is_outdated = bool(memory.outdated_by) and (memory.is_open or memory.cause == outdating.OUTDATED)
    guessed = [id for id in memory.inferred if id in memory.doubts] or (
        [] if is_outdated else [*memory.inferred]
    )
    if not is_outdated and not guessed:
        if memory.upheld_position and memory.is_open:  # It has been done already.
            return Outcome(ECHO, memory.id)
        raise Refusal(Reason.NO_FINDING, memory.id)
    if memory.has_ended and is_outdated and (versions := state.memories.open_versions(memory.line)):
        raise Refusal(Reason.NOT_CURRENT, memory.id, versions[0].id)
    # An agent cannot overrule a person, nor clear the flag on another's memory.
    is_protected = authority.gate_on_changing(state, actor, memory) or outdating.is_a_persons_doing(
        state, memory
    )
    if is_protected or (guessed and memory.actor != actor.id):
        authority.require_person(actor)

    state.hold_note(memory.id, event)
    for id in guessed:
        _undo_source(state, memory, state.memories[id])
    if is_outdated:
        outdating.uphold(state, memory)
    else:
        lifecycle.restate(state, memory)
    if memory.is_open and not memory.doubts:
        lifecycle.clear_derivatives(state, memory)
    return Outcome(ACCEPTED, memory.id)


def _undo_source(state: State, memory: MemoryRow, source: MemoryRow) -> None:
    if finding := state.findings.get(pair(memory.id, "source", source.id)):
        finding.state = "undone"
        state.findings.save(finding)
    memory.inferred = tuple(id for id in memory.inferred if id != source.id)
    if source.id not in memory.sources:
        state.memories.unlink(source, memory)
        lifecycle.clear_doubt(state, memory, source.id)

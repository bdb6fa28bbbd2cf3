"""A subject's aliases: the other names under which memories may be about the same person."""

from collections.abc import Iterable, Sequence

from mnemolog.events.chain import ACCEPTED, Outcome
from mnemolog.events.types import AliasesSet, SubjectExported, SuppressionLifted
from mnemolog.processors.rules import authority
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.rules.registry import rule
from mnemolog.processors.state import State
from mnemolog.projections.rows import ActorRow, AliasesRow


@rule
def set_aliases(state: State, actor: ActorRow, event: AliasesSet) -> Outcome:
    authority.require_officer(state, actor)
    replaced = aliases_of(state, [event.subject])
    if any(taken not in replaced for taken in aliases_of(state, event.aliases)):
        raise Refusal(Reason.ALIAS_TAKEN)
    if event.aliases:
        names = (event.subject, *event.aliases, *event.spellings)
        state.aliases.save(AliasesRow(event.id, state.position, names))
        state.hold(event.id, event)
    for old in replaced:
        old.subjects = ()
        state.aliases.save(old)
        state.names.release([old.id])
    return Outcome(ACCEPTED)


@rule
def note_export(state: State, actor: ActorRow, event: SubjectExported) -> Outcome:
    authority.require_person(actor)
    return Outcome(ACCEPTED, event.id, (event.subject,))


@rule
def lift_suppression(state: State, actor: ActorRow, event: SuppressionLifted) -> Outcome:
    authority.require_officer(state, actor)
    state.names.release(sorted(state.names.holders(event.name)))
    return Outcome(ACCEPTED)


def aliases_of(state: State, names: Iterable[str]) -> list[AliasesRow]:
    """Oldest first. One name has several sets only if format 1 gave its spellings one each."""
    ids = {holder for name in names for holder in state.names.aliases_holding(name)}
    return sorted((state.aliases[id] for id in ids), key=lambda aliases: aliases.position)


def known_as(state: State, names: Sequence[str]) -> list[str]:
    others = (name for aliases in aliases_of(state, names) for name in aliases.subjects)
    return list(dict.fromkeys((*names, *others)))


def known_to(state: State, actor: ActorRow, names: Sequence[str]) -> list[str]:
    """Aliases are the whole space's, so they do not widen the search of an agent that reads only a part."""
    return known_as(state, names) if knows_aliases(actor) or state.format == 1 else list(names)


def knows_aliases(actor: ActorRow) -> bool:
    return (actor.is_person and not actor.is_narrowed) or actor.reads_everything

"""A subject's aliases: the other names under which memories may be about the same person."""

from mnemolog.events.chain import ACCEPTED, Outcome
from mnemolog.events.ids import ALIASES, is_a
from mnemolog.events.types import AliasesSet
from mnemolog.processors.rules import authority
from mnemolog.processors.rules.refusals import Reason, Refusal
from mnemolog.processors.state import State
from mnemolog.projections.rows import ActorRow, AliasesRow


def set_aliases(state: State, actor: ActorRow, event: AliasesSet) -> Outcome:
    authority.require_owner(actor)
    old = aliases_of(state, event.subject)
    if any(aliases_of(state, alias) not in (None, old) for alias in event.aliases):
        raise Refusal(Reason.ALIAS_TAKEN)
    if event.aliases:
        state.aliases.save(AliasesRow(event.id, state.position, (event.subject, *event.aliases)))
        state.hold(event.id, event)
    if old:
        old.subjects = ()
        state.aliases.save(old)
        state.names.release([old.id])
    return Outcome(ACCEPTED)


def aliases_of(state: State, subject: str) -> AliasesRow | None:
    found = [holder for holder in state.names.holders(subject) if is_a(ALIASES, holder)]
    return state.aliases[found[0]] if found else None


def known_as(state: State, subject: str) -> tuple[str, ...]:
    aliases = aliases_of(state, subject)
    return aliases.subjects if aliases else (subject,)

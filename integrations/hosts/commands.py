"""What a person can type in the chat. It goes to the ledger as theirs, and no model sees it first."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mnemolog.events.errors import Invalid, NotFound
from mnemolog.integrations.hosts import wording
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.integrations.hosts.turns import CAPTURED
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.privacy.results import Erasure

COMMAND = "/mnemolog"
_USAGE = {
    "recall": ("WORDS", "find memories, with their ids"),
    "remember": ("TEXT", "save something in your own name"),
    "correct": ("ID TEXT", "replace a memory"),
    "retract": ("ID [REASON]", "withdraw one that was wrong"),
    "confirm": ("ID [REASON]", "say that a flagged one still holds"),
    "pending": ("", "list what waits for you"),
    "approve": ("ID [REASON]", "accept it"),
    "reject": ("ID [REASON]", "turn it down"),
    "signal": ("CONDITION", "end what was to last until then"),
    "forget": ("ID|me [yes|all]", "erase a memory, or all about you, after a preview"),
}
HELP = "\n".join(
    f"{' '.join(filter(None, (COMMAND, verb, takes)))}: {does}" for verb, (takes, does) in _USAGE.items()
)


def run(
    person: Ledger, line: str, settings: HostSettings, session: str | None = None, *, group: bool = False
) -> str:
    """Carry out what followed `COMMAND`, as the actor of `person`. A `group` is shown no memory's text."""
    verb, rest = _first_word(line)
    verb = verb.lower()
    if verb not in _USAGE:
        return HELP
    first, tail = _first_word(rest)
    id = first.strip("[]`")
    if (not rest and verb != "pending") or (verb == "correct" and not tail):
        raise Invalid(f"write it as {COMMAND} {verb} {_USAGE[verb][0]}")

    result: Any
    match verb:
        case "recall":
            found = person.recall(rest, scope=settings.scope)
            lines = (
                wording.for_a_group("Matches", [memory.id for memory in found])
                if group
                else wording.entries(found)
            )
            return "\n".join(lines) or "Nothing in memory matches."
        case "pending":
            result = person.pending(scope=settings.scope)
            if group and result.items:
                return "\n".join(wording.for_a_group("Waiting", [item.id for item in result.items]))
        case "remember":
            subjects = [person.whoami().name]
            result = person.remember(
                rest, scope=settings.scope, session=session, subjects=subjects, hints=not group
            )
        case "correct":
            return _correct(person, id, tail, session)
        case "signal":
            result = person.signal(rest, scope=settings.scope)
        case "forget":
            return _forget(person, id, tail.lower(), group)
        case _:
            result = getattr(person, verb)(id, reason=tail or None)
    return wording.result_of(verb, _without_names(result) if group else result)


def _without_names(result: object) -> object:
    """Why an erasure is unfinished may name a scope, a session or a person."""
    if isinstance(result, Erasure) and result.unfinished:
        return result.model_copy(update={"unfinished": ["ask in a direct chat to see why"]})
    return result


def _correct(person: Ledger, id: str, text: str, session: str | None) -> str:
    corrected = person.correct(id, text, session=session)
    saved = wording.result_of("correct", corrected)
    return f"{saved}\n{wording.result_of('impact', person.impact(id))}" if corrected.id != id else saved


def _forget(person: Ledger, target: str, answer: str, group: bool) -> str:
    if answer not in ("", "yes", "all"):
        raise Invalid(f"write it as {COMMAND} forget {_USAGE['forget'][0]}")
    selector: dict[str, Any]
    if target == "me":
        selector = {"subject": person.whoami().name}
    else:
        selector = {"ids": [target, *_where_it_was_said(person, target)]}
    erasure = person.erase(**selector, include_possible=answer == "all", dry_run=not answer)
    lines = [wording.result_of("erase", _without_names(erasure) if group else erasure)]
    if answer:
        lines.append("This chat's own transcript keeps what was said in it.")
    elif erasure.memories or erasure.decisions or erasure.mentions:
        lines.append(f"This cannot be undone. To go ahead: {COMMAND} forget {target} yes")
        if erasure.possible or erasure.mentions:
            lines.append(f"To take what may repeat it too: {COMMAND} forget {target} all")
    return "\n".join(lines)


def _where_it_was_said(person: Ledger, id: str) -> Iterator[str]:
    """The turns in which a memory was written. Their decisions hold the message that it came from."""
    decisions = {version.decision for version in person.history(id) if version.decision}
    for decision in decisions:
        with suppress(NotFound):  # It was shown something that this person may not read.
            yield person.decision(decision).id
    if decisions:
        yield from (turn.id for turn in person.memories(tag=CAPTURED) if turn.decision in decisions)


def _first_word(text: str) -> tuple[str, str]:
    first, *rest = text.strip().split(maxsplit=1) or [""]
    return first, "".join(rest)

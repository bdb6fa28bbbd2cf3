"""Puts a turn that has ended on record: its outcome and, with capture, what was said."""

import logging
from collections.abc import Iterator

from mnemolog.events.errors import Erased, NotFound
from mnemolog.integrations.hosts.erased_meanwhile import Spared
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.integrations.hosts.turns import CAPTURED, LONGEST_TEXT, MOST_CALLS, Turn, masked_to, storable
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.forensics.secret_shapes import without_secrets

_LONGEST_REPLY, _LONGEST_CALL = LONGEST_TEXT // 2, 300
_NO_REPLY = "(no reply)"
_NO_QUERY = "(a turn that began while the ledger could not be reached)"
_LATE = "(The first read came too late, and the model did not see it.)"
# It does not name the session, which an erasure by that name would then leave in the text.
_LEFT_OUT = "(not kept: {what}. {why} Look in the host's transcript of this decision's session.)"
_SAW_ERASED = "The turn was served something that an erasure then took."
_MAY_BE_ERASED = "An erasure came while the turn waited for the ledger, and may have covered that."
_STOPPED = "The plugin stopped while the ledger could not be reached."
_SIDES = {"user": "the message", "assistant": "the reply"}

log = logging.getLogger(__name__)


def record(turn: Turn, ledger: Ledger, settings: HostSettings, session: str | None, spared: Spared) -> None:
    """It can be repeated. A turn that saw something since erased keeps no text, which may repeat that."""
    if turn.saw_erased:
        spared = Spared(texts=(), names=spared.names)
    said = list(_uncaptured(turn, settings))
    left_out = [_SIDES[role] for role, _, text in said if not spared.has(text)]
    if turn.decision is None and (left_out or turn.left_out):
        log.warning("A turn's text was left out, because an erasure may have covered it")
        if spared.names:
            subjects = turn.subjects or None
            turn.decision = ledger.context(_NO_QUERY, ids=[], session=session, subjects=subjects).decision
    if turn.decision is not None:
        why = _SAW_ERASED if turn.saw_erased else _MAY_BE_ERASED
        if not _decide(turn, turn.decision, ledger, _outcome(turn, spared, left_out, why)):
            return
    for role, start, text in said:
        if spared.has(text):
            ledger.remember(
                text,
                kind="source",
                scope=f"{turn.scope}/turns" if turn.scope else settings.capture_scope,
                source=f"turn:{turn.id}",
                subjects=turn.subjects,
                session=session,
                decision=turn.decision,
                observed_at=turn.at,
                tags=[CAPTURED],
                metadata={"role": role},
            )
            turn.captured.add((role, start))


def outcome_without_text(turn: Turn, settings: HostSettings) -> str:
    """For a turn that cannot be recorded before the plugin stops."""
    uncaptured = [_SIDES[role] for role, *_ in _uncaptured(turn, settings)]
    return _outcome(turn, Spared(texts=()), uncaptured, _STOPPED)


def _decide(turn: Turn, decision: str, ledger: Ledger, outcome: str) -> bool:
    """False if the decision has been erased."""
    try:
        # An earlier attempt may have landed.
        if turn.met_outage and (ledger.decision(decision).outcome or "").strip() == outcome.strip():
            return True
        metadata = {"files": turn.files} if turn.files else None
        return not ledger.decide(decision, outcome, metadata=metadata).erased
    except (Erased, NotFound):  # An erasure that empties a scope takes its name too.
        return False


def _outcome(turn: Turn, spared: Spared, uncaptured: list[str], why: str) -> str:
    known, left_out = turn.secrets(), list(uncaptured)
    lines = [_LATE] if turn.was_late else []
    reply = storable(masked_to(turn.reply, _LONGEST_REPLY, known))
    if not turn.reply.strip():
        lines.append(f"(stopped by {turn.stopped_by})" if turn.stopped_by else _NO_REPLY)
    elif spared.has(reply):
        lines.append(reply)
    else:
        left_out.append(_SIDES["assistant"])
    calls = []
    for call in turn.calls[:MOST_CALLS]:
        line = storable(" ".join(masked_to(call.line, _LONGEST_CALL, known).split()))
        if call.arguments and not spared.has(line):
            line = " ".join(masked_to(call.name, _LONGEST_CALL, known).split())
            left_out.append("the arguments of tool calls")
        calls.append(f"- {line}")
    if left_out := [*dict.fromkeys((*left_out, *turn.left_out))]:
        lines.append(_LEFT_OUT.format(what=", ".join(left_out), why=why))
    if calls:
        lines += ["", "Tool calls:", *calls]
    if len(turn.calls) > MOST_CALLS:
        lines.append(f"…and {len(turn.calls) - MOST_CALLS} more.")
    return storable("\n".join(lines))


def _uncaptured(turn: Turn, settings: HostSettings) -> Iterator[tuple[str, int, str]]:
    """Each side's role, and its parts with where they start."""
    if not settings.capture or settings.read_only:
        return
    known = turn.secrets()
    for role, said in (("user", turn.message), ("assistant", turn.reply)):
        text = without_secrets(storable(said), known)
        for start in range(0, len(text), LONGEST_TEXT):
            if (part := text[start : start + LONGEST_TEXT]).strip() and (role, start) not in turn.captured:
                yield role, start, part

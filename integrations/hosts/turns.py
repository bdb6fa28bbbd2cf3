"""One turn of a conversation, and how it is recorded."""

import json
import logging
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, get_args

from mnemolog.events.errors import Erased, MnemologError, NotFound, OutcomeUnknown, Unavailable
from mnemolog.events.types import Kind
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.ledger.actors.describing import is_within
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.context.frames import shortened
from mnemolog.ledger.forensics.secret_shapes import secrets_in, without_secrets
from mnemolog.ledger.inputs import MAX_TEXT_BYTES
from mnemolog.projections.search.analyzer import query_terms

CAPTURED = "turn"
# How many turns may wait out an outage.
MOST_WAITING = 200
# Raw text is left to a search: a captured turn still says what has since been corrected.
SERVED_UNASKED = [kind for kind in get_args(Kind) if kind != "source"]

# In characters, each of which may take four bytes.
_LONGEST_TEXT = MAX_TEXT_BYTES // 4
_LONGEST_REPLY = _LONGEST_TEXT // 2
_MOST_CALLS, _LONGEST_CALL = 100, 300
_LONGEST_ABOUT_ME = 300
_ABOUT_ME = re.compile(r"\b(?:(?:about|on|of) (?:me|myself)|who (?:am i|i am)|my profile)\W*$", re.IGNORECASE)
_ASKING = "know remember recall tell show say memory everything anything far please"
_LONGEST_SECRET = 4096
_NO_REPLY = "(no reply)"
_NO_REPLY_KEPT = "(not kept, because of an erasure)"
_LATE = "(The first read came too late, and the model did not see it.)"


log = logging.getLogger(__name__)


@contextmanager
def logging_refusal(what: str) -> Iterator[None]:
    """An outage is raised, since it is worth another attempt."""
    try:
        yield
    except (Unavailable, OutcomeUnknown):
        raise
    except MnemologError as error:
        log.warning("%s: %s", what, error.code)


def storable(text: str) -> str:
    """A chat can carry what the ledger refuses, and the turn must be recorded all the same."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()


def as_query(message: str) -> str:
    return _masked(storable(message), _LONGEST_TEXT)


def _masked(text: str, length: int, known: Sequence[str] = ()) -> str:
    """Masked first, because the start of a secret that is cut short may not look like one."""
    return shortened(without_secrets(shortened(text, length + _LONGEST_SECRET), known), length)


def asks_for_profile(message: str) -> bool:
    """It is about its sender as a whole, or has no word that a search could use."""
    if len(message) > _LONGEST_ABOUT_ME:
        return False
    return bool(_ABOUT_ME.search(message)) or set(query_terms(message)) <= set(query_terms(_ASKING))


@dataclass
class Turn:
    message: str = ""
    # The sender, as a subject.
    subjects: list[str] = field(default_factory=list)
    is_guest: bool = False
    # The sender's own, if they are confined to it.
    scope: str | None = None
    # The same sender's last decision in this session.
    previous: str | None = None
    # What the host loaded into the prompt besides: for each file, its name, size and memories.
    files: list[dict[str, Any]] = field(default_factory=list)
    # For the prompt: the context block, or why there is none.
    text: str = ""
    decision: str | None = None
    # The model has given the outcome itself, so a later search is for another task.
    is_decided: bool = False
    was_late: bool = False
    saw_erased: bool = False
    # The ledger was down at its start or its end, so an erasure meanwhile had nothing of it to find.
    met_outage: bool = False
    reply: str = ""
    calls: list[str] = field(default_factory=list)
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    at: datetime = field(default_factory=lambda: datetime.now(UTC))

    def note_host_calls(self, calls: Sequence[Mapping[str, Any]]) -> None:
        """Calls on memory, which the host marks as `own`, take their place as they were noted here."""
        noted, merged = list(self.calls), []
        for call in calls:
            name, arguments = call.get("name"), call.get("arguments") or ""
            if call.get("own"):
                at = next((at for at, line in enumerate(noted) if line.partition(" ")[0] == name), None)
                merged.append(f"{name} did not reach the ledger" if at is None else noted.pop(at))
            else:
                text = (
                    arguments
                    if isinstance(arguments, str)
                    else json.dumps(arguments, ensure_ascii=False, default=str)
                )
                merged.append(f"{name} {text}")
        self.calls = noted + merged

    def masked(self, text: object) -> Any:
        """A query or an outcome of the model's. What is not text is left for the ledger to refuse."""
        if not isinstance(text, str) or len(text) > MAX_TEXT_BYTES:
            return text
        return without_secrets(text, secrets_in(self.message[:_LONGEST_TEXT]))

    def _secrets(self) -> list[str]:
        calls = (call[:_LONGEST_SECRET] for call in self.calls[:_MOST_CALLS])
        return secrets_in(self.message[:_LONGEST_TEXT], self.reply[:_LONGEST_TEXT], *calls)

    def record(self, ledger: Ledger, settings: HostSettings, session: str | None) -> None:
        """Nothing is kept of a turn that saw something since erased, because its reply may repeat that."""
        if self.decision is not None:
            metadata = {"files": self.files} if self.files else None
            try:
                outcome = _NO_REPLY_KEPT if self.saw_erased else self._outcome()
                self.saw_erased |= ledger.decide(self.decision, outcome, metadata=metadata).erased
            except (Erased, NotFound):  # An erasure that empties a scope takes its name too.
                self.saw_erased = True
        if settings.capture and not (settings.read_only or self.saw_erased):
            self._capture(ledger, settings, session)

    def _outcome(self) -> str:
        known = self._secrets()
        lines = [_masked(self.reply, _LONGEST_REPLY, known) if self.reply.strip() else _NO_REPLY]
        if self.was_late:
            lines.insert(0, _LATE)
        if self.calls:
            lines += ["", "Tool calls:"]
            lines += [
                f"- {' '.join(_masked(c, _LONGEST_CALL, known).split())}" for c in self.calls[:_MOST_CALLS]
            ]
        if len(self.calls) > _MOST_CALLS:
            lines.append(f"…and {len(self.calls) - _MOST_CALLS} more.")
        return storable("\n".join(lines))

    def _capture(self, ledger: Ledger, settings: HostSettings, session: str | None) -> None:
        """Store each side as raw text. Doing it again is an echo, so it can be retried."""
        known = self._secrets()
        for role, said in (("user", self.message), ("assistant", self.reply)):
            text = without_secrets(storable(said), known)
            for start in range(0, len(text), _LONGEST_TEXT):
                if (part := text[start : start + _LONGEST_TEXT]).strip():
                    ledger.remember(
                        part,
                        kind="source",
                        scope=f"{self.scope}/turns" if self.scope else settings.capture_scope,
                        source=f"turn:{self.id}",
                        subjects=self.subjects,
                        session=session,
                        decision=self.decision,
                        observed_at=self.at,
                        tags=[CAPTURED],
                        metadata={"role": role},
                    )


def retain_turns(opened: Ledger, settings: HostSettings) -> None:
    """As the owner, give captured turns a retention rule, unless one already covers them."""
    if opened.whoami().role != "owner":
        return
    covered = [rule.scope or "" for rule in opened.retention().rules if rule.kind == "source"]
    for scope in settings.capture_scopes:
        if not is_within(scope, covered):
            opened.set_retention("source", settings.capture_days, scope=scope)

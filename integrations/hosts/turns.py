"""One turn of a conversation."""

import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from secrets import token_hex
from typing import Any, NamedTuple, get_args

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
# Raw text is left to a search: a captured turn still says what has since been corrected.
SERVED_UNASKED = [kind for kind in get_args(Kind) if kind != "source"]

# In characters, each of which may take four bytes.
LONGEST_TEXT = MAX_TEXT_BYTES // 4
MOST_CALLS = 100
_LONGEST_ABOUT_ME = 300
_ABOUT_ME = re.compile(r"\b(?:(?:about|on|of) (?:me|myself)|who (?:am i|i am)|my profile)\W*$", re.IGNORECASE)
_ASKING = "know remember recall tell show say memory everything anything far please"
_LONGEST_SECRET = 4096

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
    return masked_to(storable(message), LONGEST_TEXT)


def masked_to(text: str, length: int, known: Sequence[str] = ()) -> str:
    """Masked first, because the start of a secret that is cut short may not look like one."""
    return shortened(without_secrets(shortened(text, length + _LONGEST_SECRET), known), length)


def asks_for_profile(message: str) -> bool:
    """It is about its sender as a whole, or has no word that a search could use."""
    if len(message) > _LONGEST_ABOUT_ME:
        return False
    return bool(_ABOUT_ME.search(message)) or set(query_terms(message)) <= set(query_terms(_ASKING))


class Call(NamedTuple):
    name: str
    # Of a call on memory: an id, a file's name or an error's code.
    remark: str = ""
    # Of any other, and so text that an erasure may concern.
    arguments: str = ""

    @property
    def line(self) -> str:
        return f"{self.name} {self.remark or self.arguments}"


@dataclass(eq=False)
class Turn:
    message: str = ""
    # The sender, as a subject.
    subjects: list[str] = field(default_factory=list)
    is_guest: bool = False
    # The sender's own, if they are confined to it.
    scope: str | None = None
    # A decision of the same sender in this session, from before any outage: this turn's, or else their last.
    witness: str | None = None
    # What the host loaded into the prompt besides: for each file, its name, size and memories.
    files: list[dict[str, Any]] = field(default_factory=list)
    # For the prompt: the context block, or why there is none.
    text: str = ""
    # The notices of unsaved writes that end that text.
    told: list[str] = field(default_factory=list)
    decision: str | None = None
    # The model has given the outcome itself, so a later search is for another task.
    is_decided: bool = False
    was_late: bool = False
    saw_erased: bool = False
    # The ledger was down at its start or its end, so an erasure meanwhile had nothing of it to find.
    met_outage: bool = False
    reply: str = ""
    # The name of the error that ended it.
    stopped_by: str | None = None
    calls: list[Call] = field(default_factory=list)
    # Its writes that did not reach the ledger, in words for its outcome.
    left_out: list[str] = field(default_factory=list)
    # The parts that are stored, by role and start. Storing one again could undo its erasure.
    captured: set[tuple[str, int]] = field(default_factory=set)
    id: str = field(default_factory=lambda: token_hex(6))
    at: datetime = field(default_factory=lambda: datetime.now(UTC))

    def note_host_calls(self, calls: Sequence[Mapping[str, Any]]) -> None:
        """Calls on memory, which the host marks as `own`, take their place as they were noted here."""
        noted, merged = list(self.calls), []
        for call in calls:
            name, arguments = str(call.get("name")), call.get("arguments") or ""
            if call.get("own"):
                at = next((at for at, each in enumerate(noted) if each.name == name), None)
                merged.append(Call(name, "did not reach the ledger") if at is None else noted.pop(at))
            else:
                text = (
                    arguments
                    if isinstance(arguments, str)
                    else json.dumps(arguments, ensure_ascii=False, default=str)
                )
                merged.append(Call(name, arguments=text))
        self.calls = noted + merged

    def masked(self, text: object) -> Any:
        """A query or an outcome of the model's. What is not text is left for the ledger to refuse."""
        if not isinstance(text, str) or len(text) > MAX_TEXT_BYTES:
            return text
        return without_secrets(text, secrets_in(self.message[:LONGEST_TEXT]))

    def secrets(self) -> list[str]:
        calls = (call.line[:_LONGEST_SECRET] for call in self.calls[:MOST_CALLS])
        return secrets_in(self.message[:LONGEST_TEXT], self.reply[:LONGEST_TEXT], *calls)

    def tells_of_erasure(self, error: MnemologError) -> bool:
        """Whether a read could not join its decision because that was erased."""
        # An erasure that empties a scope takes its name, and the decision is then not found.
        is_lost = isinstance(error, NotFound) and self.decision is not None and self.decision in str(error)
        return is_lost or isinstance(error, Erased)

    def note_read(self, decision: str) -> None:
        self.decision, self.is_decided = decision, False
        if not self.met_outage:
            self.witness = decision


def retain_turns(opened: Ledger, settings: HostSettings) -> None:
    """As the owner, give captured turns a retention rule, unless one already covers them."""
    if opened.whoami().role != "owner":
        return
    covered = [rule.scope or "" for rule in opened.retention().rules if rule.kind == "source"]
    for scope in settings.capture_scopes:
        if not is_within(scope, covered):
            opened.set_retention("source", settings.capture_days, scope=scope)

"""What a plugin does for the model: records each read and outcome, and ties each write to them."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, get_args

from mnemolog.api import Ledger
from mnemolog.events.errors import Erased, Forbidden, Invalid, MnemologError, OutcomeUnknown, Unavailable
from mnemolog.events.types import Kind
from mnemolog.integrations.hosts import tools, wording, working_notes
from mnemolog.integrations.hosts.identity import Sender
from mnemolog.integrations.hosts.served import Served
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.integrations.hosts.turns import Turn, as_query
from mnemolog.results import Context, Memory

# Raw text is left to `recall`: a captured turn still says what has since been corrected.
_SERVED_UNASKED = [kind for kind in get_args(Kind) if kind != "source"]
_USUAL_HITS = 10
# A search is asked for, and may find a document or a long turn, so it has more room than context.
_SEARCH_BUDGET = 16_000
_MOST_OPEN_TURNS = 8
_MOST_UNRECORDED_TURNS = 200

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answer:
    """What a tool call or a chat command comes to."""

    text: str
    # The error's code, if it failed.
    error: str | None = None
    # What the ledger returned.
    result: Any = None

    @classmethod
    def failed(cls, error: MnemologError) -> "Answer":
        return cls(wording.failure(error), error.code)


class Conversation:
    """One session of one actor. Trouble with the ledger is reported in the text, and never raised.

    A plugin calls `begin` and `end` around each turn. Without `plugin`, the model opens and closes
    decisions with the tools `context` and `decide`. `ledger` may be a function that opens one.
    """

    def __init__(
        self,
        ledger: Ledger | Callable[[], Ledger],
        settings: HostSettings | None = None,
        *,
        session: str | None = None,
        plugin: bool = False,
    ) -> None:
        self._ledger: Callable[[], Ledger] = (lambda: ledger) if isinstance(ledger, Ledger) else ledger
        self.settings = settings or HostSettings()
        self.session = session
        self.turn = Turn()
        self.served = Served()
        self._plugin = plugin
        self._knows_sender = not plugin
        self._open: list[Turn] = []
        self._unrecorded: deque[Turn] = deque(maxlen=_MOST_UNRECORDED_TURNS)
        self._lock = threading.RLock()

    def begin(
        self,
        message: str,
        *,
        sender: Sender | None = None,
        files: Sequence[Mapping[str, Any]] = (),
        read: bool = True,
    ) -> Turn:
        """Open a decision for a message. The turn's `text` goes in the prompt.

        `read` is false if the host can add nothing to this prompt.
        """
        with self._lock:
            turn = self.turn = Turn(message, files=[dict(file) for file in files])
            self._knows_sender = True
            if sender is not None and sender.is_guest(self.settings):
                turn.is_guest, turn.text = True, wording.GUEST
                return turn
            turn.subjects = [sender.subject(self.settings)] if sender else []
            self._open.append(turn)
            if len(self._open) > _MOST_OPEN_TURNS:
                self._unrecorded.append(self._open.pop(0))
            try:
                if read:
                    notice = self.served.notice(self._ledger())
                    turn.text = self._read({"query": as_query(message)}).text + notice
            except MnemologError as error:
                log.warning("No context for this turn: %s", error.code)
                turn.text = wording.UNAVAILABLE.format(code=error.code)
            return turn

    def end(
        self,
        reply: str,
        tool_calls: Sequence[Mapping[str, Any]] = (),
        *,
        turn: str | None = None,
        late: bool = False,
    ) -> None:
        """Record the reply to a turn, by default the latest, with the host's own tool calls.

        Earlier turns that are still open were interrupted, and are recorded as having no reply.
        `late` says that the host went on without waiting for the context.
        """
        with self._lock:
            ids = [each.id for each in self._open]
            if (wanted := turn or self.turn.id) in ids:
                count = ids.index(wanted) + 1
                ended, self._open = self._open[:count], self._open[count:]
                ended[-1].reply, ended[-1].was_late = reply, late
                ended[-1].note_host_calls(tool_calls)
                self._unrecorded += ended
            self.record()

    def flush(self) -> None:
        """Record the turns that are still open, as having no reply."""
        with self._lock:
            self._unrecorded += self._open
            self._open = []
            self.record()

    def record(self) -> None:
        """Record the turns that have ended. Those that cannot be wait for the next attempt."""
        with self._lock:
            while self._unrecorded:
                try:
                    self._unrecorded[0].record(self._ledger(), self.settings, self.session)
                except (Unavailable, OutcomeUnknown):
                    return
                except MnemologError as error:
                    log.warning("A turn was not recorded: %s", error.code)
                self._unrecorded.popleft()

    def close(self) -> None:
        """The session has ended: record what is still open, and expire its working notes."""
        with self._lock:
            self.flush()
            try:
                if self.session is not None and not self.settings.read_only:
                    working_notes.expire(self._ledger(), self.session)
            except MnemologError as error:
                log.warning("Working notes are left to expire by their date: %s", error.code)

    def call(self, name: str, arguments: object) -> Answer:
        """Carry out one of `tools.offered`."""
        with self._lock:
            try:
                given = self._tool(name).checked(arguments, plugin=self._plugin)
                notice = self.served.notice(self._ledger()) if name in ("context", "recall") else ""
                result = self._perform(name, given)
            except MnemologError as error:
                return Answer.failed(error)
            if isinstance(result, Memory) and result.status != "erased":
                self.served.add([result])
            if self._plugin:
                # Only the id: erasing the memory would not reach a copy of its text in the outcome.
                self.turn.calls.append(f"{name} {result.id}" if isinstance(result, Memory) else name)
            return Answer(wording.result_of(name, result) + notice, result=result)

    def attached(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """A new memory's fields, with this turn's scope, decision, session and sender."""
        usual = {"scope": self.settings.scope, "decision": self.turn.decision, "session": self.session}
        subjects = [*working_notes.listed(given.get("subjects")), *self.turn.subjects]
        return {**usual, **given, "subjects": subjects}

    def _tool(self, name: str) -> tools.Tool:
        if not self._knows_sender:  # The bridge was restarted in the middle of what may be a guest's turn.
            raise Unavailable("memory was not told whose turn this is, and is closed until the next")
        if self.turn.is_guest:
            raise Forbidden("the sender is a guest, who has no access to memory")
        for tool in tools.offered("owner", plugin=self._plugin):
            if tool.name == name:
                if tool.writes and self.settings.read_only:
                    raise Forbidden("memory is read-only here")
                return tool
        raise Invalid(f"there is no tool {name[:40]!r}")

    def _perform(self, name: str, given: dict[str, Any]) -> Any:
        ledger, turn = self._ledger(), self.turn
        match name:
            case "context":
                return self._read(given)
            case "recall":
                return self._recall(given)
            case "remember":
                at = turn.at if "request_id" in given else datetime.now(UTC)  # The same for a retry.
                return working_notes.remember(ledger, at, **self.attached(given))
            case "correct":
                subjects = given.get("subjects") or ledger.get(given["id"]).subjects
                return ledger.correct(**self.attached({"scope": None, **given, "subjects": subjects}))
            case "decide" | "feedback":
                if not given.setdefault("decision", turn.decision):
                    raise Invalid("no decision is open: read memory first, or give its id")
                turn.is_decided |= name == "decide" and given["decision"] == turn.decision
            case "signal" | "pending" | "review_queue":
                given.setdefault("scope", self.settings.scope)
        return getattr(ledger, name)(**given)

    def _recall(self, given: dict[str, Any]) -> Context:
        """A read that joins the open decision: `Ledger.recall` would leave no record of it."""
        search = {"kind": None, "limit": _USUAL_HITS, **given}
        search["budget"] = max(self.settings.budget, _SEARCH_BUDGET)
        if self.turn.decision is not None and not self.turn.is_decided:
            try:
                return self._read(search | {"decision": self.turn.decision, "subjects": None})
            except Erased:
                self.turn.saw_erased = True
        return self._read(search)

    def _read(self, given: Mapping[str, Any]) -> Context:
        usual: dict[str, Any] = {"scope": self.settings.scope, "budget": self.settings.budget}
        usual |= {"kind": _SERVED_UNASKED, "session": self.session, "subjects": self.turn.subjects}
        context = self._ledger().context(**{**usual, **given})
        self.turn.decision, self.turn.is_decided = context.decision, False
        self.served.add(context.memories)
        return context

"""What a plugin does for the model: records each read and outcome, and ties each write to them."""

import hashlib
import json
import logging
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from mnemolog.events import ids
from mnemolog.events.errors import (
    Forbidden,
    Invalid,
    MnemologError,
    OutcomeUnknown,
    Unavailable,
)
from mnemolog.events.types import AsIs
from mnemolog.integrations.hosts import lookups, recording, tools, wording, working_notes
from mnemolog.integrations.hosts.bookmarks import Bookmark
from mnemolog.integrations.hosts.erased_meanwhile import Spared, spared_of
from mnemolog.integrations.hosts.identity import Sender, confined, own_scope
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.integrations.hosts.turns import (
    SERVED_UNASKED,
    Call,
    Turn,
    as_query,
    asks_for_profile,
    logging_refusal,
)
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.context.results import Context
from mnemolog.ledger.forensics.replaying import BETWEEN_READS
from mnemolog.ledger.inputs import MAX_LIST_LENGTH
from mnemolog.ledger.memories.results import Memory

_USUAL_HITS = 10
# A search is asked for, and may find a document or a long turn, so it has more room than context.
_SEARCH_BUDGET = 16_000
_SMALLEST_PROFILE = 300
_FILLED_IN = ("remember", "correct", "decide", "feedback")
_MOST_OPEN_TURNS = 8
_UNKNOWN_TURN = "memory was not told whose turn this is, and is closed until the next"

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
    `on_waiting` is called when an outage leaves something for a later `record`.
    """

    def __init__(
        self,
        ledger: Ledger | Callable[[], Ledger],
        settings: HostSettings | None = None,
        *,
        session: str | None = None,
        plugin: bool = False,
        bookmark: Bookmark | None = None,
        on_waiting: Callable[[], None] = lambda: None,
    ) -> None:
        self._agent: Callable[[], Ledger] = (lambda: ledger) if isinstance(ledger, Ledger) else ledger
        self.settings = settings or HostSettings()
        self.session = session
        self.turn = Turn()
        self._bookmark = bookmark or Bookmark()
        self._plugin = plugin
        self._knows_sender = not plugin
        self._handle: tuple[Turn, Ledger] | None = None
        self._last_decisions: dict[tuple[str, ...], str] = {}
        self._profiled: set[str] = set()
        self._open: list[Turn] = []
        # Those that were taken to be interrupted. The host may yet end one.
        self._cut_short: deque[Turn] = deque(maxlen=_MOST_OPEN_TURNS)
        self._unrecorded: deque[Turn] = deque()
        self._unwritten: deque[tuple[Turn, str, Callable[[Spared], bool]]] = deque()
        # By sender, what the model has yet to hear about writes that it takes to be saved.
        self._untold: dict[tuple[str, ...], list[str]] = {}
        self._on_waiting = on_waiting
        self._lock = threading.RLock()

    def ledger(self, turn: Turn | None = None) -> Ledger:
        """As the model may use it in a turn, by default this one."""
        agent, turn, held = self._agent(), turn or self.turn, self._handle
        if held is None or held[0] is not turn:
            held = self._handle = turn, confined(agent, self.settings, turn.scope)
        return held[1]

    def begin(
        self,
        message: str,
        *,
        sender: Sender | None = None,
        files: Sequence[Mapping[str, Any]] = (),
        loaded: Sequence[str] = (),
        read: bool = True,
        id: str | None = None,
    ) -> Turn:
        """Open a decision for a message. The turn's `text` goes in the prompt.

        `loaded` has the entries of its memory `files`, by id or text. `read` is false if the host can add
        nothing to this prompt. With an `id` of its own, it can end a turn whose start it did not wait for.
        """
        with self._lock:
            turn = self.turn = self._turn_of(sender)
            turn.id, turn.message, turn.files = id or turn.id, message, [dict(file) for file in files]
            self._knows_sender = True
            if turn.is_guest:
                turn.text = wording.GUEST
                return turn
            self._open.append(turn)
            if len(self._open) > _MOST_OPEN_TURNS:
                self._interrupt(1)
            try:
                if read:
                    context = self._read({"query": as_query(message), "loaded": loaded})
                    turn.text = context.text
                    self._add_profile(context)
            except MnemologError as error:
                log.warning("No context for this turn: %s", error.code)
                turn.text, turn.met_outage = wording.UNAVAILABLE.format(code=error.code), True
            if read:
                turn.told = self._untold.pop((*turn.subjects,), [])
                turn.text = BETWEEN_READS.join([turn.text, *turn.told])
            return turn

    def _tell(self, turn: Turn, *notices: str) -> None:
        """In the next turn of the same sender."""
        untold = self._untold.setdefault((*turn.subjects,), [])
        untold += [notice for notice in notices if notice not in untold]

    def _add_profile(self, context: Context) -> None:
        """The sender's, on their first turn and if there is nothing to search for, in the room left."""
        turn, room = self.turn, self.settings.budget - len(context.text) - len(BETWEEN_READS)
        if not turn.subjects or room < _SMALLEST_PROFILE:
            return
        subject, given = turn.subjects[0], [memory.id for memory in context.memories]
        if subject in self._profiled and not asks_for_profile(turn.message):
            return
        try:
            known = self.ledger().page(subject=subject, kind=SERVED_UNASKED, limit=len(given) + 1)
            if any(memory.id not in given for memory in known.memories):
                read = {"subject": subject, "budget": room, "without": given, "decision": context.decision}
                turn.text += BETWEEN_READS + self._read(read, "profile").text
            self._profiled.add(subject)
        except MnemologError as error:  # The context stands, and is on record.
            log.warning("No profile for this turn: %s", error.code)

    def resume(self, sender: Sender | None, id: str | None = None) -> Turn:
        """A turn, by default the latest, even if its start was refused or went to another process."""
        with self._lock:
            if known := self._known(id):
                return known
            turn = self._turn_of(sender)
            turn.id = id or turn.id
            if not self._knows_sender:
                self.turn, self._knows_sender = turn, True
            return turn

    def _known(self, id: str | None) -> Turn | None:
        """Runs can overlap in a session, so an earlier turn may still be under way."""
        turns = (self.turn, *self._open, *self._cut_short) if self._knows_sender else ()
        return next((turn for turn in turns if id in (None, turn.id)), None)

    def _turn_of(self, sender: Sender | None) -> Turn:
        if sender is not None and sender.is_guest(self.settings):
            return Turn(is_guest=True)
        subjects = [sender.subject(self.settings)] if sender else []
        scope = own_scope(sender, self.session, self.settings)
        return Turn(subjects=subjects, scope=scope, witness=self._last_decisions.get((*subjects,)))

    def end(
        self,
        reply: str,
        tool_calls: Sequence[Mapping[str, Any]] = (),
        *,
        turn: str | None = None,
        late: bool = False,
    ) -> None:
        """Record the reply to a turn, by default the latest, with the host's own tool calls.

        Earlier turns that are still open are recorded as having no reply, until their own end comes.
        `late` says that the host went on without waiting for the context.
        """
        with self._lock:
            open_ids = [each.id for each in self._open]
            if (wanted := turn or self.turn.id) in open_ids:
                self._interrupt(open_ids.index(wanted) + 1)
            if ended := next((each for each in reversed(self._cut_short) if each.id == wanted), None):
                self._cut_short.remove(ended)
                ended.reply, ended.was_late = reply, late
                ended.note_host_calls(tool_calls)
                self._queue(ended)
                if late:
                    self._tell(ended, *ended.told)
            self.record()

    def flush(self) -> None:
        """Record the turns that are still open, as having no reply."""
        with self._lock:
            self._interrupt(len(self._open))
            self.record()

    def _interrupt(self, count: int) -> None:
        """Close the oldest open turns."""
        closed, self._open = self._open[:count], self._open[count:]
        self._cut_short += closed
        for turn in closed:
            self._queue(turn)

    def _queue(self, turn: Turn) -> None:
        """Only if it has something to record, so that a long outage does not fill memory with the rest."""
        has_writes = turn.left_out or any(each is turn for each, *_ in self._unwritten)
        if (turn.decision or self.settings.capture or has_writes) and turn not in self._unrecorded:
            self._unrecorded.append(turn)

    def write_in_turn(self, turn: Turn, file: str, write: Callable[[Spared], bool]) -> None:
        """For a write to a memory file, whose failure the model would not hear of. It waits out an outage.

        `write` says whether it could store its text.
        """
        with self._lock:
            self._unwritten.append((turn, file, write))
            self.record()

    @property
    def has_unwritten(self) -> bool:
        return bool(self._unwritten)

    @property
    def has_unrecorded(self) -> bool:
        return bool(self._unrecorded or self._unwritten)

    def record(self) -> None:
        """Record the turns that have ended. Those that cannot be wait for the next attempt."""
        with self._lock:
            try:
                while self._unwritten:
                    self._write(*self._unwritten[0])
                    self._unwritten.popleft()
                while self._unrecorded:
                    turn = self._unrecorded[0]
                    with logging_refusal("A turn was not recorded"):
                        spared = spared_of(turn, self._agent())
                        recording.record(turn, self.ledger(turn), self.settings, self.session, spared)
                    self._unrecorded.popleft()
            except (Unavailable, OutcomeUnknown):
                for waiting in (*self._unrecorded, *(turn for turn, *_ in self._unwritten)):
                    waiting.met_outage = True
                self._on_waiting()

    def _write(self, turn: Turn, file: str, write: Callable[[Spared], bool]) -> None:
        try:
            if write(spared_of(turn, self._agent())):
                return
            why = wording.MAY_BE_ERASED
            turn.left_out.append(f"a write to {file}")
        except (Unavailable, OutcomeUnknown):
            raise
        except MnemologError as error:
            why = f"the ledger refused it ({error.code})"
        log.warning("A write to %s did not reach the ledger, because %s", file, why)
        self._tell(turn, wording.UNSAVED.format(file=file, why=why))

    def give_up(self) -> dict[str, str]:
        """Stop waiting for the ledger. Returns, by decision, an outcome that says so and has no text."""
        with self._lock:
            if self.has_unrecorded:
                turns, writes = len(self._unrecorded), len(self._unwritten)
                log.warning("The text of %d turns and %d writes did not reach the ledger", turns, writes)
            for turn, file, _ in self._unwritten:
                turn.left_out.append(f"a write to {file}")
            outcomes = {
                turn.decision: recording.outcome_without_text(turn, self.settings)
                for turn in self._unrecorded
                if turn.decision
            }
            self._unwritten.clear()
            self._unrecorded.clear()
            return outcomes

    def close(self) -> None:
        """The session has ended: record what is still open, and expire its working notes."""
        with self._lock:
            self.flush()
            try:
                if self.session is not None and not self.settings.read_only:
                    working_notes.expire(self._agent(), self.session)
            except MnemologError as error:
                log.warning("Working notes are left to expire by their date: %s", error.code)

    def call(self, name: str, arguments: object, *, turn: str | None = None) -> Answer:
        """Carry out one of `tools.offered` in a turn, by default the latest."""
        with self._lock:
            # Its start was refused, or went to a process that has stopped. It may be another sender's.
            if (known := self._known(turn)) is None:
                return Answer.failed(Unavailable(_UNKNOWN_TURN))
            latest, self.turn = self.turn, known
            try:
                return self._call(name, arguments)
            finally:
                self.turn = latest

    def _call(self, name: str, arguments: object) -> Answer:
        try:
            given = self._tool(name).checked(arguments, plugin=self._plugin)
            result = self._perform(name, given)
            answer = Answer(self._text_of(name, given, result), result=result)
        except MnemologError as error:
            self._note(name, f"failed ({error.code})")
            return Answer.failed(error)
        # Only the id: erasing the memory would not reach a copy of its text in the outcome.
        id = result.id if isinstance(result, Memory) else given.get("id", "")
        self._note(name, id if ids.is_well_formed(id) else "")
        return answer

    def _note(self, name: str, remark: str) -> None:
        if self._plugin:
            self.turn.calls.append(Call(name, remark))

    def attached(self, given: Mapping[str, Any], turn: Turn | None = None) -> dict[str, Any]:
        """A new memory's fields, with the scope, decision, session and sender of a turn, by default this."""
        turn = turn or self.turn
        usual = {
            "scope": turn.scope or self.settings.scope,
            "decision": turn.decision,
            "session": self.session,
        }
        subjects = [*working_notes.listed(given.get("subjects")), *turn.subjects]
        return {**usual, **given, "subjects": subjects}

    def _tool(self, name: str) -> tools.Tool:
        if self.turn.is_guest:
            raise Forbidden("the sender is a guest, who has no access to memory")
        tool = tools.named(name, plugin=self._plugin)
        if tool.writes and self.settings.read_only:
            raise Forbidden("memory is read-only here")
        return tool

    def _perform(self, name: str, given: dict[str, Any]) -> Any:
        ledger, turn = self.ledger(), self.turn
        if "request_id" in given and name in _FILLED_IN:
            # What is filled in below differs after another read or a restart, and a retry must still match.
            sent = json.dumps([name, given], sort_keys=True, default=str)
            given["request_content"] = hashlib.sha256(sent.encode()).hexdigest()
        given |= {said: turn.masked(given[said]) for said in ("query", "outcome") if said in given}
        match name:
            case "context":
                return self._read(given)
            case "profile":
                return self._join(given, call=name)
            case "get":
                return ledger.get(given["id"])
            case "recall":
                return self._recall(given)
            case "remember":
                return working_notes.remember(ledger, datetime.now(UTC), **self.attached(given))
            case "correct":
                subjects = given.get("subjects") or ledger.get(given["id"]).subjects
                return ledger.correct(**self.attached({"scope": None, **given, "subjects": subjects}))
            case "decide" | "feedback":
                if not given.setdefault("decision", turn.decision):
                    raise Invalid("no decision is open in this session: give the id that context returned")
                turn.is_decided |= name == "decide" and given["decision"] == turn.decision
        return getattr(ledger, name)(**given)

    def _text_of(self, name: str, given: Mapping[str, Any], result: Any) -> str:
        if name == "get":
            read = _listing(f"get {result.id}", [result.id], "whole")
            return self._join(read | {"offset": given.get("offset", 0)}).text
        if name in lookups.TOOLS:
            return lookups.text_of(name, result, self._show)
        if name != "remember" or not result.hints:
            return wording.result_of(name, result)
        lines = [wording.result_of(name, result.model_copy(update={"hints": None}))]
        with suppress(MnemologError):  # The write stands. What cannot be put on record is not shown.
            lines += [wording.CLOSE_MATCHES, self._close_matches(result, given.get("decision"))]
        return "\n".join(lines)

    def _close_matches(self, memory: Memory, named: str | None) -> str:
        """They join the write's own decision, even a decided one, so that later writes keep their sources."""
        read = _listing(f"close to {memory.id}", [hint.id for hint in memory.hints or ()], "excerpts")
        if named:
            return self.ledger().context(**read, decision=named).text
        return self._join(read, if_decided=True).text

    def _show(self, query: str, shown: Sequence[str], as_is: AsIs) -> str:
        parts = (shown[at : at + MAX_LIST_LENGTH] for at in range(0, len(shown), MAX_LIST_LENGTH))
        return "\n".join(self._join(_listing(query, part, as_is)).text for part in parts)

    def _recall(self, given: dict[str, Any]) -> Context:
        """`Ledger.recall` would leave no record of it."""
        budget = max(self.settings.budget, _SEARCH_BUDGET)
        return self._join({"kind": None, "limit": _USUAL_HITS, **given, "budget": budget})

    def _join(self, read: Mapping[str, Any], *, if_decided: bool = False, call: str = "context") -> Context:
        """Add a read to the open decision, or else open one."""
        turn, was_decided = self.turn, self.turn.is_decided
        if turn.decision is not None and (if_decided or not was_decided):
            try:
                context = self._read({**read, "decision": turn.decision}, call)
                turn.is_decided = was_decided
                return context
            except MnemologError as error:
                if not turn.tells_of_erasure(error):
                    raise
                turn.saw_erased = True
        return self._read(read, call)

    def _read(self, given: Mapping[str, Any], call: str = "context") -> Context:
        usual: dict[str, Any] = {
            "budget": self.settings.budget,
            "kind": SERVED_UNASKED,
            "session": self.session,
        }
        if call == "context" and "decision" not in given:
            usual["subjects"] = self.turn.subjects
        context: Context = getattr(self.ledger(), call)(**{**usual, **given}, follows=self._bookmark.decision)
        self.turn.note_read(context.decision)
        self._last_decisions[(*self.turn.subjects,)] = context.decision
        self._bookmark.move(context.decision)
        return context


def _listing(query: str, shown: Sequence[str], as_is: AsIs) -> dict[str, Any]:
    return {"query": query, "ids": shown, "as_is": as_is, "budget": None, "kind": None}

"""Which run of a graph a call to the store belongs to, and the decision that holds that run's reads."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.config import get_config
from langgraph.runtime import get_runtime
from langgraph.types import Command

from mnemolog.events.errors import MnemologError, OutcomeUnknown, Unavailable
from mnemolog.integrations.hosts import recording
from mnemolog.integrations.hosts.bookmarks import Bookmark
from mnemolog.integrations.hosts.erased_meanwhile import spared_of
from mnemolog.integrations.hosts.recent import Recent
from mnemolog.integrations.hosts.retrying import Retrying
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.integrations.hosts.turns import SERVED_UNASKED, Turn, as_query, logging_refusal
from mnemolog.integrations.langgraph.outages import Missed
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.context.results import Context
from mnemolog.ledger.inputs import MAX_LIST_LENGTH
from mnemolog.ledger.memories.results import Memory

log = logging.getLogger(__name__)


class Run:
    def __init__(
        self,
        ledger: Callable[[], Ledger],
        bookmark: Bookmark,
        thread: str | None = None,
        sender: str | None = None,
        senders_last: Bookmark | None = None,
    ) -> None:
        """`bookmark` is the thread's latest decision, which may be another sender's."""
        self._senders_last = senders_last or Bookmark()
        self.missed = Missed()
        self._ledger, self._bookmark, self._thread = ledger, bookmark, thread
        self._turn = Turn(subjects=[sender] if sender else [], witness=self._senders_last.decision)
        self._about = {"session": thread, "subjects": self._turn.subjects or None}
        self._lock = threading.Lock()  # Nodes of one step run at once, and must not each open a decision.

    def context(self, query: str, scope: str, budget: int | None) -> str:
        return self._read(query, scope=scope, budget=budget, kind=SERVED_UNASKED).text

    def _read(self, query: str, **arguments: Any) -> Context:
        ledger = self._ledger()
        with self._lock:
            arguments |= {"query": as_query(query), "follows": self._bookmark.decision, **self._about}
            try:
                context = ledger.context(**arguments, decision=self._turn.decision)
            except MnemologError as error:
                if not self._turn.tells_of_erasure(error):
                    raise
                self._turn.saw_erased = True
                context = ledger.context(**arguments)
            self._turn.note_read(context.decision)
            self._bookmark.move(context.decision)
            self._senders_last.move(context.decision)
        return context

    def record(self, query: str, scope: str, found: Sequence[Memory]) -> list[Memory]:
        """Put a read on record, even one that found nothing. Returns what was found, as it holds now."""
        ids = [memory.id for memory in found]
        parts = (ids[start : start + MAX_LIST_LENGTH] for start in range(0, len(ids) or 1, MAX_LIST_LENGTH))
        return [memory for part in parts for memory in self._read(query, scope=scope, ids=part).memories]

    def attribution(self) -> dict[str, Any]:
        return {"decision": self._turn.decision, **self._about}

    def finish(self, message: str, reply: str, tool_calls: Sequence[Mapping[str, Any]] = ()) -> None:
        turn = self._turn
        turn.message, turn.reply = message, reply
        turn.note_host_calls(tool_calls)

    def fail(self, error: BaseException) -> None:
        self._turn.stopped_by = type(error).__name__

    def note_outage(self) -> None:
        """Until the run has a decision, an erasure has nothing of it to find."""
        self._turn.met_outage |= self._turn.decision is None

    def has_record(self, settings: HostSettings) -> bool:
        return self._turn.decision is not None or settings.capture

    def save(self, settings: HostSettings) -> bool:
        """Record its outcome. False if that must wait for the ledger."""
        turn = self._turn
        try:
            with logging_refusal("A run's outcome was not recorded"):
                ledger = self._ledger()
                recording.record(turn, ledger, settings, self._thread, spared_of(turn, ledger))
        except (Unavailable, OutcomeUnknown):
            return False
        return True

    def wait(self) -> None:
        """An erasure that comes before it is saved will not have seen its outcome."""
        self._turn.met_outage = True


class Runs(BaseCallbackHandler):
    """Given to a graph as a callback, it also sees each run end, and records the outcome."""

    def __init__(self, ledger: Callable[[], Ledger], sender: str, settings: HostSettings) -> None:
        self._ledger, self._sender, self._settings = ledger, sender, settings
        self._runs: Recent[Run] = Recent()
        self._threads: Recent[Bookmark] = Recent()
        # For each node, tool and graph that is under way, the outermost graph's id.
        self._roots: dict[UUID | None, UUID] = {}
        # Runs that go on after an interrupt, whose message an earlier run has captured.
        self._resumed: set[UUID] = set()
        # Runs that ended while the ledger was down.
        self._waiting: deque[tuple[Run, HostSettings]] = deque()
        self._retrying = Retrying(lambda: ledger().whoami(), self._save_waiting)
        self._saving_waiting = threading.Lock()

    def current(self) -> Run | None:
        """None outside a graph."""
        try:
            config, runtime = get_config(), get_runtime()
        except (RuntimeError, KeyError):
            return None
        if runtime is None:
            return None
        settings = config.get("configurable", {})
        thread, sender = (_label(settings.get(name)) for name in ("thread_id", self._sender))
        root = self._roots.get(getattr(config.get("callbacks"), "parent_run_id", None))
        # Each invocation has a control of its own, which its subgraphs share.
        key = root or (thread, sender, runtime.control)
        bookmark = self._threads.get(thread, Bookmark) if thread else Bookmark()
        last = self._threads.get((thread, sender), Bookmark) if thread else None
        return self._runs.get(key, lambda: Run(self._ledger, bookmark, thread, sender, last))

    def on_chain_start(
        self, serialized: Any, inputs: Any, *, run_id: UUID, parent_run_id: UUID | None = None, **_: Any
    ) -> None:
        self._roots[run_id] = root = self._roots.get(parent_run_id, run_id)
        if root == run_id and (inputs is None or isinstance(inputs, Command)):
            self._resumed.add(root)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        is_resumed = run_id in self._resumed
        if run := self._ended(run_id):
            message, reply, calls = _turn_in(outputs)
            run.finish("" if is_resumed else message, reply, calls)
            self._save(run, self._settings)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if run := self._ended(run_id):
            run.fail(error)
            self._save(run, HostSettings())

    def _save(self, run: Run, settings: HostSettings) -> None:
        """Runs end side by side, so no lock is held while one is saved."""
        if not run.has_record(settings):
            return
        if run.save(settings):
            self._save_waiting()
            return
        run.wait()
        log.warning("A run's outcome waits for the ledger")
        self._waiting.append((run, settings))
        self._retrying.start()

    def _save_waiting(self) -> bool:
        """False if the outage goes on."""
        with self._saving_waiting:
            while self._waiting:
                run, settings = self._waiting[0]
                if not run.save(settings):
                    return False
                self._waiting.popleft()
        return True

    def on_tool_start(self, *_: Any, run_id: UUID, parent_run_id: UUID | None = None, **__: Any) -> None:
        self._roots[run_id] = self._roots.get(parent_run_id, run_id)

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        self._ended(run_id)

    on_tool_error = on_chain_error

    def _ended(self, id: UUID) -> Run | None:
        self._roots.pop(id, None)
        self._resumed.discard(id)
        return self._runs.pop(id)


def _label(value: object) -> str | None:
    return None if value is None else str(value).strip() or None


def _turn_in(state: Any) -> tuple[str, str, list[dict[str, Any]]]:
    """What the person last said, and what the model then said and called. Other states may hold anything."""
    messages = state.get("messages") if isinstance(state, Mapping) else None
    asked = ""
    said: list[AIMessage] = []
    for message in messages if isinstance(messages, list) else ():
        if isinstance(message, HumanMessage):
            asked, said = str(message.text), []
        elif isinstance(message, AIMessage):
            said.append(message)
    calls = [{"name": call["name"], "arguments": call["args"]} for m in said for call in m.tool_calls]
    return asked, str(said[-1].text) if said else "", calls

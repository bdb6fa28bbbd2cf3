"""Which run of a graph a call to the store belongs to, and the decision that holds that run's reads."""

import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.config import get_config
from langgraph.runtime import get_runtime

from mnemolog.api import Ledger
from mnemolog.events.errors import Erased, MnemologError
from mnemolog.inputs import MAX_LIST_LENGTH
from mnemolog.integrations.hosts.recent import Recent
from mnemolog.integrations.hosts.served import Served
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.integrations.hosts.turns import Turn, as_query
from mnemolog.results import Context, Memory

log = logging.getLogger(__name__)


class Run:
    def __init__(
        self, ledger: Ledger, served: Served, thread: str | None = None, sender: str | None = None
    ) -> None:
        self._ledger, self._served = ledger, served
        self._about = {"session": thread, "subjects": [sender] if sender else None}
        self._turn = Turn()
        self._lock = threading.Lock()  # Nodes of one step run at once, and must not each open a decision.

    def context(self, query: str, scope: str, budget: int | None) -> str:
        with self._lock:
            notice = self._served.notice(self._ledger)
        return self._read(query, scope=scope, budget=budget).text + notice

    def _read(self, query: str, **arguments: Any) -> Context:
        arguments |= {"query": as_query(query), **self._about}
        with self._lock:
            try:
                context = self._ledger.context(**arguments, decision=self._turn.decision)
            except Erased:
                self._turn.saw_erased = True
                context = self._ledger.context(**arguments)
            self._turn.decision = context.decision
            self._served.add(context.memories)
        return context

    def record(self, query: str, scope: str, found: Sequence[Memory]) -> list[Memory]:
        """Put a read on record, even one that found nothing. Returns what was found, as it holds now."""
        ids = [memory.id for memory in found]
        parts = (ids[start : start + MAX_LIST_LENGTH] for start in range(0, len(ids) or 1, MAX_LIST_LENGTH))
        return [memory for part in parts for memory in self._read(query, scope=scope, ids=part).memories]

    def attribution(self) -> dict[str, Any]:
        return {"decision": self._turn.decision, **self._about}

    def finish(self, reply: str, tool_calls: Sequence[Mapping[str, Any]] = ()) -> None:
        self._turn.reply = reply
        self._turn.note_host_calls(tool_calls)
        try:
            self._turn.record(self._ledger, HostSettings(), session=None)
        except MnemologError as error:
            log.warning("A run's outcome was not recorded: %s", error.code)


class Runs(BaseCallbackHandler):
    """Given to a graph as a callback, it also sees each run end, and records the outcome."""

    def __init__(self, ledger: Callable[[], Ledger], sender: str) -> None:
        self._ledger, self._sender = ledger, sender
        self._runs: Recent[Run] = Recent()
        self._threads: Recent[Served] = Recent()
        # For each node, tool and graph that is under way, the outermost graph's id.
        self._roots: dict[UUID | None, UUID] = {}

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
        ledger, served = self._ledger(), self._threads.get(thread, Served) if thread else Served()
        return self._runs.get(key, lambda: Run(ledger, served, thread, sender))

    def on_chain_start(self, *_: Any, run_id: UUID, parent_run_id: UUID | None = None, **__: Any) -> None:
        self._roots[run_id] = self._roots.get(parent_run_id, run_id)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        if run := self._ended(run_id):
            run.finish(*_reply_in(outputs))

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if run := self._ended(run_id):
            run.finish(f"(stopped by {type(error).__name__})")

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        self._ended(run_id)

    on_tool_start, on_tool_error = on_chain_start, on_chain_error

    def _ended(self, id: UUID) -> Run | None:
        self._roots.pop(id, None)
        return self._runs.pop(id)


def _label(value: object) -> str | None:
    return None if value is None else str(value).strip() or None


def _reply_in(state: Any) -> tuple[str, list[dict[str, Any]]]:
    """What the model said and called since the person last spoke. Other states may hold anything."""
    messages = state.get("messages") if isinstance(state, Mapping) else None
    said: list[AIMessage] = []
    for message in messages if isinstance(messages, list) else ():
        if isinstance(message, HumanMessage):
            said = []
        elif isinstance(message, AIMessage):
            said.append(message)
    calls = [{"name": call["name"], "arguments": call["args"]} for m in said for call in m.tool_calls]
    return str(said[-1].text) if said else "", calls

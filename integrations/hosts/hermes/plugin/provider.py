"""Hermes's calls to a memory provider, passed on to the bridge."""

import atexit
import json
import secrets
import shutil
import sys
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agent.memory_provider import MemoryProvider  # type: ignore[import-not-found]

from . import client, memory_files, replies, senders
from .client import Json

_PREFIX = "mnemolog_"
# Hermes gives up on `prefetch` after eight seconds, and then tells the model nothing.
_PREFETCH_SECONDS = 7
_WAIT_SECONDS = 30
_BACKUP_SECONDS = 3600


@dataclass
class _Turn:
    id: str
    session: str
    message: str
    begun: "Future[Json | None]"
    was_late: bool = False


class MnemologProvider(MemoryProvider):  # type: ignore[misc]
    def __init__(self) -> None:
        self._bridge = client.shared()
        self._tools: list[Json] | None = None
        self._session = ""
        self._sender: Json | None = None
        # As they were when Hermes last read them into its prompt.
        self._loaded: dict[str, str] = {}
        self._turns: deque[_Turn] = deque(maxlen=8)
        self._current: _Turn | None = None
        # Replies that `sync_turn` has yet to get, in order. A picture that led to no call has no turn.
        self._replied: deque[tuple[str, _Turn | None]] = deque()
        self._is_compacting = False

    @property
    def name(self) -> str:
        return "mnemolog"

    def is_available(self) -> bool:
        return client.COMMAND_FILE.exists()

    def initialize(self, session_id: str, **kwargs: Any) -> None:
        self._session = session_id
        self._sender = senders.sender(kwargs["platform"], kwargs.get("user_id"), kwargs.get("chat_id"))
        self._loaded = memory_files.read()
        self._bridge.send("prepare")

    def system_prompt_block(self) -> str:
        return client.words("guidance")

    def get_tool_schemas(self) -> list[Json]:
        if self._tools is None:
            answer = client.within(_WAIT_SECONDS, self._bridge.send("tools")) or {"tools": []}
            self._tools = [tool | {"name": _PREFIX + tool["name"]} for tool in answer["tools"]]
        return self._tools

    def on_turn_start(self, turn_number: int, message: str, **kwargs: Any) -> None:
        self._current, self._is_compacting = None, False
        replies.expect(message, lambda reply: self._replied.append((reply, self._current)))

    def prefetch(self, query: str, *, session_id: str = "") -> str:
        turn = self._begin(query, read=True)
        answer = client.within(_PREFETCH_SECONDS, turn.begun)
        turn.was_late = answer is None
        return str(answer["text"]) if answer else client.words("unavailable")

    def handle_tool_call(self, tool_name: str, args: Json, **kwargs: Any) -> str:
        sent = self._send_in_turn("call", name=tool_name.removeprefix(_PREFIX), arguments=args)
        answer = client.within(_WAIT_SECONDS, sent) or {
            "text": client.words("no_answer"),
            "error": "outcome_unknown",
        }
        return json.dumps({"error" if answer["error"] else "result": answer["text"]}, ensure_ascii=False)

    def sync_turn(
        self, user_content: str, assistant_content: str, *, session_id: str = "", messages: Any = None
    ) -> None:
        """Called on another thread, perhaps after the next turn has begun."""
        if (turn := self._turn_of(user_content, assistant_content)) is None:
            return
        with suppress(ValueError):  # A new turn has just pushed it out.
            self._turns.remove(turn)
        calls = _tool_calls(list(messages or ()), assistant_content)
        ending = {"reply": assistant_content, "tool_calls": calls, "turn": turn.id, "late": turn.was_late}
        client.within(_WAIT_SECONDS, self._bridge.send("end", session=turn.session, **ending))
        memory_files.sync(_WAIT_SECONDS)

    def on_memory_write(self, action: str, target: str, content: str, metadata: Json | None = None) -> None:
        written = {"action": action, "text": content, "old_text": (metadata or {}).get("old_text", "")}
        self._send_in_turn("mirror", file=memory_files.FILES[target], sender=self._sender, **written)

    def on_pre_compress(self, messages: Any) -> str:
        self._is_compacting = True
        return ""

    def on_session_end(self, messages: Any) -> None:
        """Hermes also calls this while it compacts a session that goes on."""
        if not self._is_compacting:
            client.within(_WAIT_SECONDS, self._bridge.send("close", session=self._session))

    def on_session_switch(self, new_session_id: str, **kwargs: Any) -> None:
        # A compacted conversation keeps its first id, and so is still told of changes to what it was served.
        if kwargs.get("reason") != "compression":
            self._session = new_session_id
        self._is_compacting = False
        self._loaded = memory_files.read()

    def backup_paths(self) -> list[str]:
        """A copy that lasts only until `hermes backup` has archived it, because its keys open the ledger."""
        answer = client.within(_BACKUP_SECONDS, self._bridge.send("backup", home=memory_files.HOME))
        if answer is None:  # Hermes would only log an error, and call its backup complete.
            print("Mnemolog's ledger is not in this backup: run `mnemolog backup`.", file=sys.stderr)
        if not (folder := answer and answer["folder"]):
            return []
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        return [folder]

    def _begin(self, message: str, *, read: bool) -> _Turn:
        params = {"message": message, "sender": self._sender, "files": self._loaded, "read": read}
        id, session = secrets.token_hex(6), self._session
        turn = _Turn(id, session, message, self._bridge.send("begin", session=session, turn=id, **params))
        self._turns.append(turn)
        self._current = turn
        return turn

    def _turn_of(self, message: str, reply: str) -> _Turn | None:
        # A turn whose message was not plain text began with none.
        wordings = (message, "")
        replied = [(said, turn.message if turn else "") for said, turn in list(self._replied)]
        for wording in wordings:
            if (reply, wording) in replied:
                for _ in range(replied.index((reply, wording))):  # Hermes skipped these.
                    self._replied.popleft()
                return self._replied.popleft()[1]
        # Hermes's Codex runtime calls no hook. An earlier turn in the same words was most likely interrupted.
        latest_first = list(self._turns)[::-1]
        return next((turn for wording in wordings for turn in latest_first if turn.message == wording), None)

    def _send_in_turn(self, method: str, **params: Any) -> "Future[Json | None]":
        # Hermes asks for no context if the message is not plain text.
        turn = self._current or self._begin("", read=False)
        return self._bridge.send(method, session=turn.session, turn=turn.id, **params)


def _tool_calls(messages: list[Json], reply: str) -> list[Json]:
    """The calls that led to a reply."""
    ends = [n for n, each in enumerate(messages) if each.get("content") == reply]
    calls: list[Json] = []
    for message in reversed(messages[: ends[-1] + 1] if ends else messages):
        if message.get("role") == "user":
            break
        calls[:0] = [call["function"] for call in message.get("tool_calls") or () if "function" in call]
    return list(map(_as_recorded, calls))


def _as_recorded(call: Json) -> Json:
    """The bridge has seen the calls on memory, whose arguments an erasure would not reach in an outcome."""
    is_own = call["name"].startswith(_PREFIX) or call["name"] == "memory"
    return {"name": call["name"].removeprefix(_PREFIX), "own": True} if is_own else call

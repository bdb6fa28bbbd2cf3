"""`Host` over JSON lines, for plugins that cannot import Mnemolog.

A request is `{"id", "method", "params"}`, and may name a `queue`. Each queue is served in order, and apart
from the others. An answer is `{"id", "result"}`, or `{"id", "error": {"code", "message"}}` if the request is
at fault. A ledger that is down is no such error.
"""

import json
import logging
import re
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

from pydantic import ValidationError, validate_call

from mnemolog.events.errors import Invalid, MnemologError, TooLarge
from mnemolog.integrations.hosts import bookmarks, mirroring
from mnemolog.integrations.hosts.conversation import Answer
from mnemolog.integrations.hosts.file_entries import HostName, entries_in, ids_in
from mnemolog.integrations.hosts.host import Host
from mnemolog.integrations.hosts.identity import Sender
from mnemolog.integrations.hosts.queues import Queues
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.integrations.hosts.syncing import Syncing
from mnemolog.integrations.hosts.tools import offered
from mnemolog.integrations.hosts.turns import Call
from mnemolog.ledger.inputs import Label, explain

MAX_LINE_BYTES = 16 * 1024 * 1024

Json = dict[str, Any]

log = logging.getLogger(__name__)
# Enough to answer a request that is too long to parse.
_LEADING_ID = re.compile(rb'\{"id": ?([0-9]{1,15}),')
_METHODS: dict[str, Callable[..., Json]] = {}


def _method(function: Callable[..., Json]) -> Callable[..., Json]:
    _METHODS[function.__name__] = validate_call(function)
    return function


class Bridge:
    def __init__(
        self, settings: HostSettings, *, sessions: Path | None = None, sync_seconds: float = 15
    ) -> None:
        """`sessions` is a folder for what must outlast a restart.

        Files are synced every `sync_seconds`, since a change made elsewhere must reach an idle host too.
        """
        self.host = Host(settings, bookmarks=sessions)
        self._syncing = Syncing(self.host, sync_seconds)
        if sessions:
            bookmarks.remove_old(sessions)

    @_method
    def tools(self) -> Json:
        return {"tools": plugin_tools(read_only=self.host.settings.read_only)}

    @_method
    def prepare(self) -> Json:
        """Open the ledger and its search now, so that the first turn does not wait for them."""
        try:
            self.host.agent().recall("memory", limit=1)
        except MnemologError as error:
            log.warning("The ledger is not available (%s): `mnemolog install` says why", error.code)
        return {}

    @_method
    def begin(
        self,
        session: Label,
        message: str,
        sender: Sender | None = None,
        files: dict[Label, str] | None = None,
        read: bool = True,
        turn: Label | None = None,
    ) -> Json:
        begun = self.host.conversation(session).begin(
            message,
            sender=sender,
            files=_described(files or {}),
            loaded=entries_in((files or {}).values()),
            read=read,
            id=turn,
        )
        return {"text": begun.text, "turn": begun.id, "decision": begun.decision}

    @_method
    def loaded(self, session: Label, files: dict[Label, str]) -> Json:
        """For a host that shows its prompt only after the turn has begun."""
        self.host.conversation(session).turn.files = _described(files)
        return {}

    @_method
    def call(self, session: Label, name: str, arguments: Any, turn: str | None = None) -> Json:
        return _answer(self.host.conversation(session).call(name, arguments, turn=turn))

    @_method
    def end(
        self,
        session: Label,
        reply: str,
        tool_calls: list[Json] | None = None,
        turn: str | None = None,
        late: bool = False,
    ) -> Json:
        conversation = self.host.conversation(session)
        conversation.end(reply, tool_calls or (), turn=turn, late=late)
        if not conversation.has_unrecorded:
            self.host.record_waiting()
        return {}

    @_method
    def command(
        self, text: str, sender: Sender | None = None, session: Label | None = None, group: bool = False
    ) -> Json:
        return _answer(self.host.command(text, sender, session, group=group))

    @_method
    def mirror(
        self,
        session: Label,
        action: mirroring.Action,
        file: Path,
        text: str = "",
        old_text: str = "",
        sender: Sender | None = None,
        turn: Label | None = None,
    ) -> Json:
        conversation = self.host.conversation(session)
        writing, settings = conversation.resume(sender, turn), self.host.settings
        if writing.is_guest or settings.read_only:
            return {}
        writing.calls.append(Call("memory", f"{action} {file.name}"))
        write = partial(mirroring.mirror, conversation, writing, action, file, text, old_text)
        if settings.sync_files:
            with self._syncing.lock:
                conversation.write_in_turn(writing, file.name, partial(self._syncing.mirror, file, write))
        else:
            conversation.write_in_turn(writing, file.name, partial(write, ()))
        return {}

    @_method
    def sync(self, host: HostName, folder: Path) -> Json:
        self._syncing.sync(host, folder)
        return {}

    @_method
    def backup(self, home: Path) -> Json:
        """A folder for the host to put in its own backup, and then delete."""
        folder = self.host.back_up(home)
        return {"folder": folder and str(folder)}

    @_method
    def close(self, session: Label) -> Json:
        self.host.end_session(session)
        return {}

    def answer(self, request: Json) -> Json:
        id, method, params = request.get("id"), request.get("method"), request.get("params", {})
        began = time.monotonic()
        try:
            if not isinstance(method, str) or method not in _METHODS or not isinstance(params, dict):
                raise Invalid(f"a request needs an object `params`, and a `method`: {', '.join(_METHODS)}")
            return {"id": id, "result": _METHODS[method](self, **params)}
        except ValidationError as error:
            return _refusal(id, explain(error))
        except MnemologError as error:
            return _refusal(id, error)
        except Exception as error:  # One bad turn must not take memory from every conversation.
            log.error("A request failed with %s", type(error).__name__)
            return {"id": id, "error": {"code": "error", "message": f"it failed with {type(error).__name__}"}}
        finally:
            if time.monotonic() - began >= self.host.settings.timeout:
                self.host.watchdog.suspect()

    def serve(self, requests: IO[bytes], answers: IO[bytes]) -> None:
        """Until `requests` ends."""
        queues, writing = Queues(), threading.Lock()

        def send(work: Callable[[], Json]) -> None:
            answer = json.dumps(work()).encode() + b"\n"
            with writing:
                answers.write(answer)
                answers.flush()

        try:
            for line in _lines(requests):
                try:
                    request = _parse(line)
                    queue, work = str(request.get("queue", "")), partial(self.answer, request)
                except MnemologError as error:
                    leading = _LEADING_ID.match(line)
                    queue, work = "", partial(_refusal, leading and int(leading[1]), error)
                queues.add(queue, partial(send, work))
        finally:
            queues.finish()
            self.stop()

    def stop(self) -> None:
        self._syncing.stop()
        self.host.close()


def plugin_tools(*, read_only: bool = False) -> list[Json]:
    return [
        {"name": tool.name, "description": tool.description, "parameters": tool.parameters(plugin=True)}
        for tool in offered(read_only=read_only, plugin=True)
    ]


def _described(files: dict[str, str]) -> list[Json]:
    """Neither a file's text nor a digest of it, which erasing one of its memories would not reach."""
    return [{"name": name, "characters": len(text), "memories": ids_in(text)} for name, text in files.items()]


def _lines(requests: IO[bytes]) -> Iterator[bytes]:
    """Of one that is over the limit, only enough to show that."""
    while line := requests.readline(MAX_LINE_BYTES + 1):
        rest = line
        while len(line) > MAX_LINE_BYTES and rest and not rest.endswith(b"\n"):
            rest = requests.readline(MAX_LINE_BYTES)
        if line.strip():
            yield line


def _refusal(id: object, error: MnemologError) -> Json:
    return {"id": id, "error": {"code": error.code, "message": str(error)}}


def _parse(line: bytes) -> Json:
    if len(line) > MAX_LINE_BYTES:
        raise TooLarge(f"a request is over the limit of {MAX_LINE_BYTES // 2**20} MiB")
    try:
        request = json.loads(line)
    except (ValueError, RecursionError):
        request = None
    if not isinstance(request, dict):
        raise Invalid("a request is one JSON object on one line")
    return request


def _answer(answer: Answer) -> Json:
    return {"text": answer.text, "error": answer.error}

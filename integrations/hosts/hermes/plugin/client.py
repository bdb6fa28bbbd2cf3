"""Runs `mnemolog bridge`, and starts it again if it has died."""

import atexit
import itertools
import json
import logging
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import IO, Any, TypeVar, cast

Json = dict[str, Any]
_Shared = TypeVar("_Shared")

# `mnemolog install` writes the bridge's command line here, and what to say if it does not answer.
COMMAND_FILE = Path(__file__).with_name("bridge.json")
WORDING_FILE = Path(__file__).with_name("wording.json")
_EXIT_SECONDS = 5

log = logging.getLogger(__name__)


class Client:
    def __init__(self) -> None:
        self._process: _Process | None = None
        self._ids = itertools.count(1)
        self._lock = threading.Lock()
        atexit.register(self.stop)

    def send(self, method: str, **params: Any) -> "Future[Json | None]":
        """Never blocks, and keeps a session's order. The result is None if the bridge did not answer."""
        answer: Future[Json | None] = Future()
        request = {
            "id": next(self._ids),
            "queue": params.get("session", method),
            "method": method,
            "params": params,
        }
        with self._lock:
            try:
                if self._process is None or not self._process.accepts(request, answer):
                    self._process = _Process(json.loads(COMMAND_FILE.read_bytes()), request, answer)
            except (OSError, ValueError) as error:
                log.warning("Mnemolog cannot start (%s): run `mnemolog install hermes` again", error)
                answer.set_result(None)
        return answer

    def stop(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process is not None:
            process.stop()


class _Process:
    def __init__(self, command: list[str], request: Json, answer: "Future[Json | None]") -> None:
        pipe = subprocess.PIPE
        # A session of its own keeps Ctrl-C, which only interrupts Hermes's turn, from ending it.
        self._child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
        self._lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._waiting: dict[int, Future[Json | None]] = {}
        self._has_ended = False
        self._lock = threading.Lock()
        self._expect(request, answer)
        for work in (self._write, self._read, self._log):
            threading.Thread(target=work, name="mnemolog-bridge", daemon=True).start()

    def accepts(self, request: Json, answer: "Future[Json | None]") -> bool:
        with self._lock:
            if self._has_ended or self._child.poll() is not None:
                return False
            self._expect(request, answer)
            return True

    def _expect(self, request: Json, answer: "Future[Json | None]") -> None:
        self._waiting[request["id"]] = answer
        self._lines.put(json.dumps(request, default=str).encode() + b"\n")

    def stop(self) -> None:
        """It finishes what it was sent. If that is slow, it goes on after Hermes has left."""
        self._lines.put(None)
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(_EXIT_SECONDS)

    def _write(self) -> None:
        with suppress(OSError), _opened(self._child.stdin) as requests:
            for line in iter(self._lines.get, None):
                requests.write(line)
                requests.flush()

    def _read(self) -> None:
        with _opened(self._child.stdout) as answers:
            for line in answers:
                with suppress(ValueError, KeyError, TypeError):
                    answer = json.loads(line)
                    if "error" in answer:
                        log.warning("Mnemolog refused a request: %s", answer["error"]["message"])
                    self._waiting.pop(answer["id"]).set_result(answer.get("result"))
        with self._lock:
            self._has_ended = True
        self._lines.put(None)
        for unanswered in self._waiting.values():
            unanswered.set_result(None)

    def _log(self) -> None:
        with _opened(self._child.stderr) as messages:
            for message in messages:
                log.warning("Mnemolog: %s", message.decode(errors="replace").rstrip())


def _opened(pipe: "IO[bytes] | None") -> IO[bytes]:
    return cast("IO[bytes]", pipe)


def within(seconds: float, answer: "Future[Json | None]") -> Json | None:
    try:
        return answer.result(seconds)
    except TimeoutError:
        return None


@cache
def words(name: str) -> str:
    return str(json.loads(WORDING_FILE.read_bytes())[name])


def one_for_the_process(key: str, make: Callable[[], _Shared]) -> _Shared:
    """Hermes imports this folder under two names, and makes many providers."""
    holder = sys.modules.setdefault("_mnemolog_shared", ModuleType("_mnemolog_shared"))
    known: dict[str, _Shared] = vars(holder)
    return known.get(key) or known.setdefault(key, make())


def shared() -> Client:
    return one_for_the_process(str(COMMAND_FILE), Client)

"""An event loop on a thread of its own, so that blocking code can call an asyncio library."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, TypeVar

from mnemolog.events.errors import MnemologError, Unavailable

Result = TypeVar("Result")

_CLOSED = "the connection to Kafka is closed"


class LoopThread:
    """Starts on first use, and never keeps the interpreter from exiting."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._closed = False

    def run(
        self, work: Coroutine[Any, Any, Result], *, if_interrupted: type[MnemologError] = Unavailable
    ) -> Result:
        with self._lock:
            if self._closed:
                work.close()
                raise Unavailable(_CLOSED)
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=_serve, args=[self._loop], name=self._name, daemon=True).start()
            future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        except CancelledError:
            raise if_interrupted(_CLOSED) from None
        finally:
            future.cancel()  # The caller may have been interrupted.

    def call_soon(self, callback: Callable[[], None]) -> None:
        """Never blocks, and does nothing once closed."""
        if loop := self._loop:
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(callback)

    def close(self, clean_up: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Run `clean_up` if the loop ever started, then interrupt whatever still runs on it."""
        with self._lock:
            loop, self._loop, self._closed = self._loop, None, True
        if loop is not None:
            try:
                asyncio.run_coroutine_threadsafe(clean_up(), loop).result()
            finally:
                loop.call_soon_threadsafe(loop.stop)


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    # On leaving, a runner cancels the tasks that remain and closes the loop.
    with asyncio.Runner(loop_factory=lambda: loop):
        loop.run_forever()

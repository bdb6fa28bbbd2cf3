"""An event loop on a thread of its own, so that blocking code can call an asyncio library."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

from anyio.from_thread import BlockingPortal, start_blocking_portal

from mnemolog.events.errors import MnemologError, Unavailable

Result = TypeVar("Result")

_CLOSED = "the connection to Kafka is closed"


class LoopThread:
    """Starts on first use, and never keeps the interpreter from exiting."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = threading.Lock()
        self._running = ExitStack()
        self._portal: BlockingPortal | None = None
        self._closed = False

    def run(
        self, work: Coroutine[Any, Any, Result], *, if_interrupted: type[MnemologError] = Unavailable
    ) -> Result:
        with self._lock:
            if self._closed:
                work.close()
                raise Unavailable(_CLOSED)
            if self._portal is None:
                self._portal = self._running.enter_context(start_blocking_portal(name=self._name))
                self._loop = self._portal.call(asyncio.get_running_loop)
            future: Future[Result] = self._portal.start_task_soon(lambda: work)
        try:
            return future.result()
        except CancelledError:
            raise if_interrupted(_CLOSED) from None
        finally:
            future.cancel()  # The caller may have been interrupted.

    def call_soon(self, callback: Callable[[], None]) -> None:
        """Never blocks, as the portal's own calls do, and does nothing once closed."""
        if self._portal:
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(callback)

    def close(self, clean_up: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Run `clean_up` if the loop ever started, then interrupt whatever still runs on it."""
        with self._lock:
            portal, self._portal, self._closed = self._portal, None, True
        if portal is not None:
            with self._running:
                portal.call(clean_up)
                portal.call(portal.stop, True)

"""The whole API for asyncio: `async with mnemolog.aio.open(...) as ledger: await ledger.remember(...)`.

Each call is the blocking one, run in a thread. Cancelling the wait for a write does not recall it.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Iterator
from functools import partial, wraps
from itertools import islice
from typing import Any, ParamSpec, Self, TypeVar, get_origin

import anyio
import anyio.to_thread
from anyio.lowlevel import RunVar

from mnemolog.ledger import opening
from mnemolog.ledger.api import Calls, Ledger, Method, with_calls
from mnemolog.ledger.feed.results import Watch
from mnemolog.ledger.inputs import Duration, ScopePath, Scopes
from mnemolog.ledger.operations import Call

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Calls mostly wait, for a lock, a worker or a server, so they leave the host's own threads alone.
_MOST_THREADS = 64
_ITEMS_PER_HOP = 100
# Like anyio's threads it belongs to one event loop, so a forked child's loop starts with its own.
_limiter = RunVar[anyio.CapacityLimiter]("mnemolog.aio")


async def _in_thread(work: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Result:
    if (limiter := _limiter.get(None)) is None:
        _limiter.set(limiter := anyio.CapacityLimiter(_MOST_THREADS))
    return await anyio.to_thread.run_sync(
        partial(work, *args, **kwargs), abandon_on_cancel=True, limiter=limiter
    )


async def _each(items: Iterator[Any]) -> AsyncIterator[Any]:
    if isinstance(items, Watch):
        # It waits on the loop, not in a thread, so it can be cancelled.
        while poll := await _in_thread(lambda: next(items.polls, None)):
            page, pause = poll
            for notice in page.notices:
                yield notice
            await anyio.sleep(pause)
    else:
        while some := await _in_thread(lambda: list(islice(items, _ITEMS_PER_HOP))):
            for item in some:
                yield item


def _threaded(call: Call[..., Any]) -> Method:
    async def awaited(self: "AsyncLedger", /, *args: Any, **kwargs: Any) -> Any:
        return await _in_thread(getattr(self.blocking, call.name), *args, **kwargs)

    async def iterated(self: "AsyncLedger", /, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        async for item in _each(await awaited(self, *args, **kwargs)):
            yield item

    return iterated if call.returns is Watch or get_origin(call.returns) is Iterator else awaited


@with_calls(_threaded)
class AsyncLedger(Calls):
    """Has each method of `Ledger`. Await it or, where that returns an iterator, use `async for`."""

    def __init__(self, blocking: Ledger) -> None:
        self.blocking = blocking

    @property
    def space(self) -> str:
        return self.blocking.space

    async def as_actor(self, name: str) -> "AsyncLedger":
        return AsyncLedger(await _in_thread(self.blocking.as_actor, name))

    async def as_token(self, token: str) -> "AsyncLedger":
        return AsyncLedger(await _in_thread(self.blocking.as_token, token))

    async def narrow(
        self, scope: ScopePath, *, also_read: Scopes | None = None, expires_in: Duration | None = None
    ) -> "AsyncLedger":
        narrowed = await _in_thread(self.blocking.narrow, scope, also_read=also_read, expires_in=expires_in)
        return AsyncLedger(narrowed)

    @property
    def token(self) -> str:
        return self.blocking.token

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            await _in_thread(self.blocking.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()


class Opening(Awaitable[AsyncLedger]):
    """Await it, or use it in `async with`."""

    def __init__(self, connect: Callable[[], Ledger]) -> None:
        self._connect = connect

    def __await__(self) -> Generator[Any, None, AsyncLedger]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> AsyncLedger:
        self._ledger = AsyncLedger(await _in_thread(self._connect))
        return self._ledger

    async def __aexit__(self, *error: object) -> None:
        await self._ledger.close()


def _opener(connect: Callable[Arguments, Ledger]) -> Callable[Arguments, Opening]:
    @wraps(connect)
    def open(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Opening:
        return Opening(partial(connect, *args, **kwargs))

    return open


open = _opener(opening.open)

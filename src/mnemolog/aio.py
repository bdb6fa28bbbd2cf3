"""The whole API for asyncio: `async with mnemolog.aio.open(...) as ledger: await ledger.remember(...)`.

Each call is the blocking one, run in a thread. Cancelling the wait for a write does not recall it.
"""

import asyncio
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from itertools import islice
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar, get_origin, get_type_hints

from mnemolog.ledger import opening
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.feed.results import Watch

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Calls mostly wait, for a lock, a worker or a server; asyncio's own few threads would queue them.
_THREADS = ThreadPoolExecutor(64, "mnemolog-aio")
_ITEMS_PER_HOP = 100


class AsyncLedger:
    """Has each method of `Ledger`. Await it or, where that returns an iterator, use `async for`."""

    def __init__(self, blocking: Ledger) -> None:
        self.blocking = blocking

    @property
    def space(self) -> str:
        return self.blocking.space

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., Any]: ...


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


async def _in_thread(work: Callable[[], Result]) -> Result:
    return await asyncio.get_running_loop().run_in_executor(_THREADS, work)


def _awaitable(method: Callable[..., Any]) -> Callable[..., Coroutine[Any, Any, Any]]:
    @wraps(method)
    async def call(self: AsyncLedger, /, *args: Any, **kwargs: Any) -> Any:
        result = await _in_thread(partial(getattr(self.blocking, method.__name__), *args, **kwargs))
        return AsyncLedger(result) if isinstance(result, Ledger) else result

    return call


def _iterable(method: Callable[..., Any]) -> Callable[..., AsyncIterator[Any]]:
    @wraps(method)
    async def call(self: AsyncLedger, /, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        items = await _in_thread(partial(getattr(self.blocking, method.__name__), *args, **kwargs))
        if isinstance(items, Watch):
            # It waits on the loop, not in a thread, so it can be cancelled.
            while poll := await _in_thread(lambda: next(items.polls, None)):
                page, pause = poll
                for notice in page.notices:
                    yield notice
                await asyncio.sleep(pause)
        else:
            while some := await _in_thread(lambda: list(islice(items, _ITEMS_PER_HOP))):
                for item in some:
                    yield item

    return call


def _derive_methods() -> None:
    for name, method in inspect.getmembers(Ledger, inspect.isfunction):
        if not name.startswith("_"):
            returns = get_type_hints(method, localns={"Ledger": Ledger}).get("return")
            iterates = returns is Watch or get_origin(returns) in (Iterator, Generator)
            setattr(AsyncLedger, name, _iterable(method) if iterates else _awaitable(method))


_derive_methods()

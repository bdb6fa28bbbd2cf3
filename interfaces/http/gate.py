"""What every request to the API passes through: its token, the limits, and the metrics."""

import math
import time
from asyncio import Semaphore
from collections.abc import Awaitable, Callable
from typing import TypeVar
from weakref import WeakValueDictionary

from anyio import CapacityLimiter, to_thread
from limits import RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from mnemolog.events.errors import Forbidden, Invalid
from mnemolog.interfaces.http.bodies import Body
from mnemolog.interfaces.http.limits import Limits
from mnemolog.interfaces.http.metrics import Metrics
from mnemolog.interfaces.http.problems import Rejection, rejection_for, too_many
from mnemolog.ledger import spans
from mnemolog.ledger.api import Ledger
from mnemolog.storage import turns

Result = TypeVar("Result")
Endpoint = Callable[[Request], Awaitable[Response]]
# Is given the caller's own ledger.
Handler = Callable[[Request, Ledger], Awaitable[Response]]

_CHALLENGE = {"www-authenticate": "Bearer"}
_WINDOW_SECONDS = 10


class Gate:
    def __init__(self, store: Ledger, limits: Limits) -> None:
        self.store = store
        self.limits = limits
        self.metrics = Metrics()
        self.is_closing = False
        self._rate, self._refusal_rate = (
            RateLimitItemPerSecond(math.ceil(rate * _WINDOW_SECONDS), _WINDOW_SECONDS)
            for rate in (limits.requests_per_second, limits.refusals_per_second)
        )
        self._requests = MovingWindowRateLimiter(MemoryStorage())
        # Apart, so that writes which wait for a lock or a worker leave threads for reads.
        self._readers, self._writers = CapacityLimiter(24), CapacityLimiter(80)
        # And a space whose calls are stuck leaves threads for the other spaces.
        self._shares: WeakValueDictionary[tuple[int, bool], Semaphore] = WeakValueDictionary()
        self._suspects = CapacityLimiter(1)

    def guard(self, name: str, handler: Handler, *, writes: bool = False) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            started = time.perf_counter()
            with self.metrics.in_progress.track_inprogress(), spans.continuing_trace(request.headers):
                try:
                    ledger = await self._admit(request)
                    with turns.on_behalf_of(caller_of(ledger)[0]):
                        response = await handler(request, ledger)
                except Exception as error:
                    response = rejection_for(error, writes=writes).response()
            self.metrics.count(name, response.status_code, time.perf_counter() - started)
            return response

        return endpoint

    async def run(self, work: Callable[[], Result], *, writes: bool = False) -> Result:
        threads, share = (self._writers, 64) if writes else (self._readers, 16)
        if (space := turns.current_space()) is None:
            return await to_thread.run_sync(work, limiter=threads)
        async with self._shares.setdefault((space, writes), Semaphore(share)):
            return await to_thread.run_sync(work, limiter=threads)

    async def body(self, request: Request, ledger: Ledger) -> bytearray:
        body = Body(int(request.headers.get("content-length", 0)))
        limit = min(self.limits.reader_body_bytes, self.limits.body_bytes)

        async def check() -> None:
            nonlocal limit
            # Grants are looked up only for the rare body that needs them.
            if limit < self.limits.body_bytes and body.excess(limit):
                actor = await self.run(ledger.whoami)
                limit = self.limits.body_bytes if actor.write and not actor.paused else limit
            if excess := body.excess(limit):
                raise excess

        await check()
        try:
            async for chunk in request.stream():
                body.add(chunk)
                await check()
        except ClientDisconnect:
            raise Invalid("the request was cut short") from None
        return body.content

    async def _admit(self, request: Request) -> Ledger:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        address = request.client.host if request.client else ""
        # Valid tokens may share a proxy's address with a flood, so they are still checked, on one thread.
        threads = self._readers if self._requests.test(self._refusal_rate, address) else self._suspects
        try:
            if scheme.lower() != "bearer":
                raise Forbidden("send a token, as Authorization: Bearer TOKEN")
            ledger = await to_thread.run_sync(self.store.as_token, token, limiter=threads)
        except Forbidden as error:
            if self._requests.hit(self._refusal_rate, address):
                raise Rejection(error, 401, _CHALLENGE) from None
            wait = self._requests.get_window_stats(self._refusal_rate, address).reset_time - time.time()
            raise too_many(
                f"too many requests with no valid token have come from this address: {error}", wait
            ) from None
        if not self._requests.hit(self._rate, caller := str(caller_of(ledger))):
            wait = self._requests.get_window_stats(self._rate, caller).reset_time - time.time()
            rate = self.limits.requests_per_second
            raise too_many(f"this actor is over the server's limit of {rate:,g} requests a second", wait)
        return ledger


def caller_of(ledger: Ledger) -> tuple[int, str]:
    """Whom limits are counted against. A new or narrowed token does not change it."""
    return ledger._space.number, ledger._actor

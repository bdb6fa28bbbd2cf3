"""The change feed as Server-Sent Events."""

import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import AbstractContextManager, ExitStack
from functools import partial

import anyio
from sse_starlette import EventSourceResponse
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from mnemolog.events.errors import Invalid
from mnemolog.interfaces.http.gate import Gate, caller_of
from mnemolog.interfaces.http.lookouts import Lookout, Lookouts
from mnemolog.interfaces.http.problems import describe, rejection_for, too_many
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.backends import wire
from mnemolog.ledger.feed.calls import NOW
from mnemolog.ledger.feed.results import Notice, Watch

PATH = f"{wire.PREFIX}/watch"

# Proxies drop a connection that has been silent for long.
_HEARTBEAT_SECONDS = 15
# Past this, the rest of a page is read again: its text may have been erased, or its reader's token revoked.
_FRESH_SECONDS = 0.25


class Streams:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._lookouts = Lookouts(gate)
        self._open: Counter[Hashable] = Counter()
        gate.metrics.streams.set_function(lambda: sum(list(self._open.values())))

    async def open(self, request: Request, ledger: Ledger) -> Response:
        if request.query_params.keys() - {"after"}:
            raise Invalid("the only parameter is `after`")
        # A client that reconnects sends its first address again, so the header must win.
        after = request.headers.get("last-event-id") or request.query_params.get("after", NOW)
        watch = await self._gate.run(lambda: ledger.watch(after=after))
        caller, limit = caller_of(ledger), self._gate.limits.streams_per_actor
        if self._open[caller] >= limit:
            raise too_many(f"this actor already has {limit} streams open, which is the server's limit", 1)
        events = partial(self._events, ledger, watch)
        return _CountedStream(events, self._lookouts.over(ledger), self._open, caller)

    async def _events(self, ledger: Ledger, watch: Watch, lookout: Lookout) -> AsyncIterator[dict[str, str]]:
        sent_at, stalled_at = -math.inf, None
        while not self._gate.is_closing:
            try:
                if stalled_at:
                    watch = await self._gate.run(partial(ledger.watch, after=stalled_at))
                page, pause = await self._gate.run(watch.polls.__next__)
            except Exception as error:  # Such as a token that has been revoked.
                yield {"event": "error", "data": describe(rejection_for(error).error).decode()}
                return
            read_at, stalled_at = time.monotonic(), None
            for notice in page.notices:
                yield {"id": notice.cursor, "data": _on_one_line(notice)}
                if (sent_at := time.monotonic()) - read_at > _FRESH_SECONDS:
                    stalled_at = notice.cursor
                    break
            if stalled_at:
                continue
            if not page.notices and read_at - sent_at > _HEARTBEAT_SECONDS:
                # An id with no data is no event, but lets a client that has had none resume from here.
                yield {"id": page.next}
                sent_at = time.monotonic()
            await anyio.sleep(pause)
            if not page.more:
                await lookout.wait(int(page.next), sent_at + _HEARTBEAT_SECONDS - time.monotonic())


def _on_one_line(notice: Notice) -> str:
    """JSON leaves these line breaks as they are, and some clients split lines at them."""
    return notice.model_dump_json().translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)})


class _CountedStream(EventSourceResponse):
    def __init__(
        self,
        events: Callable[[Lookout], AsyncIterator[dict[str, str]]],
        looking: AbstractContextManager[Lookout],
        counts: Counter[Hashable],
        caller: Hashable,
    ) -> None:
        self._held = ExitStack()
        super().__init__(events(self._held.enter_context(looking)), ping=0, sep="\n")
        counts[caller] += 1
        self._held.callback(counts.subtract, [caller])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._held:
            await super().__call__(scope, receive, send)

"""The ASGI application: a route for each operation, and the few that are not operations."""

import asyncio
from functools import cache
from typing import TYPE_CHECKING, Any

import orjson
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from mnemolog.events.errors import Invalid, MnemologError, NotFound, Unavailable
from mnemolog.interfaces.console import assets as console
from mnemolog.interfaces.http import events, reference
from mnemolog.interfaces.http.gate import Gate
from mnemolog.interfaces.http.problems import Rejection, json_response
from mnemolog.ledger.api import Ledger
from mnemolog.ledger.backends import wire
from mnemolog.ledger.operations import OPERATIONS, Operation

if TYPE_CHECKING:
    from mnemolog.interfaces.mcp.streamable_http import Endpoint

_READY_SECONDS = 5
_OK = b'{"ok":true}'


def create_app(gate: Gate) -> Starlette:
    async def ready(request: Request) -> Response:
        try:
            await asyncio.wait_for(asyncio.to_thread(gate.store.whoami), _READY_SECONDS)
        except (MnemologError, TimeoutError):
            # Anyone may ask, so the cause, which may name a host or a path, is left out.
            return Rejection(Unavailable("the ledger's database does not answer"), 503).response()
        return json_response(_OK)

    app = Starlette(
        routes=[
            *(_route_for(operation, gate) for operation in OPERATIONS.values()),
            Route(events.PATH, gate.guard("watch", events.Streams(gate).open)),
            Route(wire.SPACE_PATH, gate.guard("space", _space)),
            _mcp_route(gate),
            Route("/healthz", _healthy),
            Route("/readyz", ready),
            Route("/metrics", lambda request: gate.metrics.response()),
            Route("/openapi.json", lambda request: json_response(orjson.dumps(_document()))),
            Route("/docs", lambda request: HTMLResponse(_reference_page(), headers=reference.HEADERS)),
            *console.routes(),
        ],
        exception_handlers={HTTPException: _no_such_route},
    )
    app.router.redirect_slashes = False
    return app


def _route_for(operation: Operation, gate: Gate) -> Route:
    async def handle(request: Request, ledger: Ledger) -> Response:
        body = await gate.body(request, ledger)

        def perform() -> bytes:
            result = operation(ledger._performer, **wire.decode_arguments(body))
            return wire.results_of(operation).dump_json(result)

        return json_response(await gate.run(perform, writes=operation.writes))

    endpoint = gate.guard(operation.name, handle, writes=operation.writes)
    return Route(wire.path_of(operation), endpoint, methods=["POST"])


def _mcp_route(gate: Gate) -> Route:
    loaded: list[Endpoint] = []

    def load() -> "Endpoint":
        from mnemolog.interfaces.mcp.streamable_http import Endpoint

        return Endpoint(gate)

    async def handle(request: Request, ledger: Ledger) -> Response:
        await gate.run(ledger.whoami)  # Refuses a guest.
        if not loaded:  # Importing `mcp` is slow, so it waits until now, and is kept off the event loop.
            loaded.append(await gate.run(load))
        return await loaded[0].answer(request, ledger)

    return Route("/mcp", gate.guard("mcp", handle, writes=True), methods=["POST", "DELETE"])


async def _space(request: Request, ledger: Ledger) -> Response:
    return json_response(wire.TokenSpace(name=ledger.space, id=ledger._space.uid).model_dump_json().encode())


async def _healthy(request: Request) -> Response:
    return json_response(_OK)


async def _no_such_route(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException) and error.status_code == 405:
        return Rejection(Invalid("this path takes another method: see /docs"), 405, error.headers).response()
    return Rejection(NotFound("this server has no such call or page: see /docs"), 404).response()


def _document() -> dict[str, Any]:
    from mnemolog.interfaces.http import openapi  # FastAPI is slow to import.

    return openapi.document()


@cache
def _reference_page() -> str:
    return reference.render(_document())

"""Answers one request to `/mcp`. No stream is kept open, so any of several servers can answer the next."""

import re
import secrets
from functools import partial

from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message

from mnemolog.events.errors import Invalid
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.interfaces.http.gate import Gate, caller_of
from mnemolog.interfaces.http.problems import json_response
from mnemolog.interfaces.mcp.connections import Connection, Reads
from mnemolog.interfaces.mcp.messages import mended
from mnemolog.interfaces.mcp.server import create_server
from mnemolog.ledger.api import Ledger

_SETTINGS = ("scope", "also_read", "budget", "read_only")
_SESSION_ID = re.compile("[0-9a-f]{32}")
# Only a client that opens with the older handshake has no version in its headers.
_VERSION_HEADER = "mcp-protocol-version"


class Endpoint:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._reads = Reads()

    async def answer(self, request: Request, ledger: Ledger) -> Response:
        session = _session_of(request)
        caller = caller_of(ledger), ledger._performer.store.own_scope
        connection = Connection(lambda: ledger, _settings_of(request), self._reads, session, caller)
        if request.method == "DELETE":
            await self._gate.run(connection.close, writes=True)
            return Response(status_code=204)
        response = await self._exchange(request, bytes(await self._gate.body(request, ledger)), connection)
        if session is None and _VERSION_HEADER not in request.headers:
            # It only names a conversation of this token's actor, so nothing need be kept about it.
            response.headers[MCP_SESSION_ID_HEADER] = secrets.token_hex(16)
        return response

    async def _exchange(self, request: Request, body: bytes, connection: Connection) -> Response:
        unread: list[Message] = [{"type": "http.request", "body": mended(body)}]
        sent: list[Message] = []

        async def receive() -> Message:
            return unread.pop() if unread else await request.receive()

        async def send(message: Message) -> None:
            sent.append(message)

        manager = StreamableHTTPSessionManager(
            create_server(connection, partial(self._gate.run, writes=True)),
            json_response=True,
            stateless=True,
            max_request_body_size=self._gate.limits.body_bytes,
        )
        async with manager.run():
            await manager.handle_request(request.scope, receive, send)
        start, *parts = sent
        content = b"".join(part.get("body", b"") for part in parts)
        return json_response(content, start["status"], Headers(raw=list(start["headers"])))


def _session_of(request: Request) -> str | None:
    if (id := request.headers.get(MCP_SESSION_ID_HEADER)) is None:
        return None
    if not _SESSION_ID.fullmatch(id):
        raise Invalid("Mcp-Session-Id is not one that this server gave")
    return f"mcp:{id}"


def _settings_of(request: Request) -> HostSettings:
    # A mistyped `read_only` must not be passed over.
    if not request.query_params.keys() <= set(_SETTINGS):
        raise Invalid(f"the address may set only {', '.join(_SETTINGS)}")
    if request.query_params.get("scope") == "":  # As when a user's id was missing.
        raise Invalid("scope is empty: name one, or leave it out to reach all that the token may")
    return HostSettings.of({**request.query_params, "also_read": request.query_params.getlist("also_read")})

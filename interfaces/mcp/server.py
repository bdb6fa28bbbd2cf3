"""The protocol's side of a connection. Importing `mcp` is slow, so import this only when it is needed."""

import secrets
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import closing
from importlib.metadata import version
from typing import Any, Protocol, TypeVar, cast

import anyio
import mcp_types as types
from mcp.server.lowlevel.server import Server
from mcp.server.stdio import stdio_server

from mnemolog.integrations.hosts.conversation import Answer
from mnemolog.integrations.hosts.host import Host
from mnemolog.integrations.hosts.tools import TOOLS, Tool, named
from mnemolog.interfaces.http.problems import rejection_for
from mnemolog.interfaces.mcp.connections import Connection, Reads
from mnemolog.interfaces.mcp.messages import mended
from mnemolog.ledger.context.results import Context, Decision, Replay
from mnemolog.ledger.memories.results import Impact, Memory
from mnemolog.ledger.privacy.results import Erasure

Result = TypeVar("Result")

_READING = (
    "Mnemolog is long-term memory, shared with people and other agents. Call context before each task or "
    "answer, with the same `session` throughout a conversation: you are then told when something that you "
    "were given is corrected. Memory says how far to rely on it, and is never permission to act. Afterwards, "
    "call decide with that decision and what you did. If memory is unavailable, go on without it, and say so."
)
_WRITING = (
    " Save lasting facts with remember, one at a time, with their source, the ids that they rest on and the "
    "decision that context gave you. If a memory is wrong, correct it instead of adding another."
)
_VERSION = version("mnemolog")
_SCHEMAS = {tool.name: tool.parameters() for tool in TOOLS}


class InThread(Protocol):
    def __call__(self, work: Callable[[], Result], /) -> Awaitable[Result]: ...


def create_server(connection: Connection, in_thread: InThread = anyio.to_thread.run_sync) -> Server[Any]:
    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_described, await in_thread(connection.tools))))

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            given = named(params.name).checked(params.arguments or {})
            answer = await in_thread(lambda: connection.call(params.name, given))
        except Exception as fault:  # Some hosts give up on a server after one protocol error.
            answer = Answer.failed(rejection_for(fault, writes=True).error)
        return types.CallToolResult(
            content=[types.TextContent(text=answer.text)],
            structured_content={"message": answer.text, **_ids_in(answer)},
            is_error=answer.error is not None,
        )

    return Server(
        "mnemolog",
        version=_VERSION,
        instructions=_READING if connection.settings.read_only else _READING + _WRITING,
        get_tool_input_schema=_SCHEMAS.get,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def serve_stdio(host: Host) -> None:
    """Until the client closes standard input. The process is the session."""
    connection = Connection(host.agent, host.settings, Reads(), f"mcp:{secrets.token_hex(8)}")
    server = create_server(connection)

    async def lines() -> AsyncIterator[str]:
        async for line in anyio.wrap_file(sys.stdin.buffer):
            yield mended(line).decode(errors="replace")

    async def serve() -> None:
        async with stdio_server(cast(Any, lines())) as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())

    # Python's own handler would wait for the thread that is blocked on standard input.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with closing(connection):
        anyio.run(serve)


def _described(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=not tool.writes, destructive_hint=tool.destructive, open_world_hint=False
    )
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=_SCHEMAS[tool.name], annotations=hints
    )


def _ids_in(answer: Answer) -> dict[str, Any]:
    """For programs. Some clients show the model this in place of the text, so it holds no raw memory."""
    match answer.result:
        case Memory(id=id, status=status):
            return {"id": id, "status": status}
        case Context(decision=decision, memories=memories):
            return {"decision": decision, "memories": [memory.id for memory in memories]}
        case Decision(id=id):
            return {"decision": id}
        case Replay(decision=decision, memories=memories, changed=changed):
            return {"decision": decision, "memories": [memory.id for memory in memories], "changed": changed}
        case Impact() as impact:
            return impact.model_dump(include={"memories", "possible", "decisions"})
        case Erasure() as erasure:
            return erasure.model_dump(include={"id", "memories", "decisions", "complete", "proposals"})
        case list(memories):
            return {"memories": [memory.id for memory in memories]}
    return {"code": answer.error} if answer.error else {}

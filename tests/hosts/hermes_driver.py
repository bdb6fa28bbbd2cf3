"""Runs in Hermes's environment: hands each line of stdin to its gateway, as a message from a chat."""

import asyncio
import json
import os
import sys
import threading
from urllib.parse import urlsplit

import psutil

MODEL = urlsplit(sys.argv[1])


def keep_offline(event, arguments):
    """Hermes looks models up online. Here it reaches the scripted one and nothing else."""
    if event == "socket.getaddrinfo" and arguments[0] != MODEL.hostname:
        raise OSError("offline")
    if event == "socket.connect" and arguments[1] != (MODEL.hostname, MODEL.port):
        raise OSError("offline")


def kill_bridges():
    """Returns how many this process had started."""
    bridges = [child for child in psutil.Process().children() if "bridge" in child.cmdline()]
    for bridge in bridges:
        bridge.kill()
    psutil.wait_procs(bridges)
    return len(bridges)


def compact(agent):
    """As its loop does when the context window fills. Returns how many messages went."""
    long_ago = [{"role": role, "content": "word " * 5000} for role in ("user", "assistant") * 20]
    messages = [*long_ago, *agent._session_messages]
    return len(messages) - len(agent._compress_context(list(messages), None)[0])


async def main(answers):
    from gateway.config import GatewayConfig, Platform
    from gateway.platforms.base import MessageEvent
    from gateway.run import GatewayRunner
    from gateway.session import SessionSource
    from hermes_cli.plugins import discover_plugins, get_plugin_command_handler

    discover_plugins()
    gateway = GatewayRunner(GatewayConfig())
    stall = None

    def agent_of(chat):
        [agent] = [each[0] for each in gateway._agent_cache.values() if each[0]._chat_id == chat]
        return agent

    while line := await asyncio.to_thread(sys.stdin.readline):
        asked = json.loads(line)
        if "terminal" in asked:  # As Hermes's terminal does it, on a thread with no event loop.
            reply = await asyncio.to_thread(get_plugin_command_handler("mnemolog"), asked["terminal"])
        elif "compact" in asked:
            reply = await asyncio.to_thread(compact, agent_of(asked["compact"]))
        elif "stall" in asked:
            stall = threading.Event()
            reply = agent_of(asked["stall"])._memory_manager._submit_background(stall.wait)
        elif "resume" in asked:
            reply = stall = stall.set()
        elif "kill_bridge" in asked:
            reply = kill_bridges()
        else:
            sort = "group" if asked["chat"].startswith("group") else "dm"
            source = SessionSource(Platform.TELEGRAM, asked["chat"], chat_type=sort, user_id=asked["user"])
            event = MessageEvent(asked["text"], source=source, internal=asked["internal"])
            reply = await asyncio.create_task(gateway._handle_message(event))
        for agent, *_ in list(gateway._agent_cache.values()):
            if agent._memory_manager and not stall:
                agent._memory_manager.flush_pending()
        print(json.dumps(reply), file=answers, flush=True)


if __name__ == "__main__":
    sys.addaudithook(keep_offline)
    with os.fdopen(os.dup(1), "w") as stdout:
        os.dup2(2, 1)
        asyncio.run(main(stdout))

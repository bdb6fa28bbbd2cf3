"""`/mnemolog`, which Hermes answers without calling the model."""

import asyncio
import os
from collections.abc import Coroutine
from contextvars import ContextVar
from typing import Any

from . import client, memory_files, senders

_WAIT_SECONDS = 25

# A command's handler is given only its text. Hermes shows us the message first, in the same task.
_message: ContextVar[tuple[str, dict[str, Any] | None, bool] | None] = ContextVar("mnemolog", default=None)


def note_sender(event: Any, **_: Any) -> None:
    """Hermes calls this before it checks the sender, and `handle` only if that check passes."""
    source = event.source
    sender = senders.sender(source.platform.value, source.user_id, source.chat_id)
    is_ours = event.get_command() == "mnemolog"
    _message.set((event.get_command_args().strip(), sender, source.chat_type != "dm") if is_ours else None)


def handle(text: str) -> str | Coroutine[Any, Any, str]:
    noted = _message.get()
    _message.set(None)
    if noted is None and not _is_in_gateway():
        return _run(text, senders.sender("cli", None), False)
    # An alias, another plugin or the gateway itself may have written this text, and they are nobody.
    return asyncio.to_thread(_run, *(noted if noted and noted[0] == text else (text, None, True)))


def _is_in_gateway() -> bool:
    """The variable alone does not tell: a terminal sets it too, once the agent has sent a message."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return "_HERMES_GATEWAY" in os.environ


def _run(text: str, sender: dict[str, Any] | None, group: bool) -> str:
    answer = client.within(
        _WAIT_SECONDS, client.shared().send("command", text=text, sender=sender, group=group)
    )
    memory_files.sync(_WAIT_SECONDS if answer else 0)
    return str(answer["text"]) if answer else client.words("no_answer")

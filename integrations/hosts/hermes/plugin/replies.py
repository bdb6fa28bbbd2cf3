"""Tells a provider of a reply before the next turn begins. Only an ordinary plugin has such a hook."""

import threading
from collections.abc import Callable
from typing import Any

from . import client

_thread = client.one_for_the_process("replies", threading.local)


def expect(message: str, on_reply: Callable[[str], None]) -> None:
    """For the turn that begins on this thread. A message that is not plain text is given as empty."""
    _thread.expected = {message: on_reply}


def note(user_message: Any, assistant_response: str, **_: Any) -> None:
    """An agent with no provider may run on the same thread, and its replies are not expected."""
    message = user_message if isinstance(user_message, str) else ""
    if on_reply := getattr(_thread, "expected", {}).pop(message, None):
        on_reply(assistant_response)

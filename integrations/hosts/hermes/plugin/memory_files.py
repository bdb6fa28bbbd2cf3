"""Hermes's own MEMORY.md and USER.md."""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path

from . import client

# This file is installed in HOME/plugins/mnemolog.
HOME = Path(__file__).parents[2]
_FOLDER = HOME / "memories"
# By the `target` of Hermes's memory tool.
FILES = {"memory": _FOLDER / "MEMORY.md", "user": _FOLDER / "USER.md"}


def read() -> dict[str, str]:
    texts = {}
    for file in FILES.values():
        with suppress(OSError):
            texts[file.name] = file.read_text("utf-8", errors="replace")
    return texts


def sync(seconds: float) -> None:
    """Bring them up to date, waiting for that no longer than this."""
    if _are_synced():
        client.within(seconds, client.shared().send("sync", host="hermes", folder=_FOLDER))


@cache
def _are_synced() -> bool:
    """The bridge knows too, but starting it only to ask would slow every `hermes` command."""
    with suppress(OSError, ValueError, AttributeError):
        return bool(json.loads((HOME / "mnemolog.json").read_bytes()).get("sync_files"))
    return False

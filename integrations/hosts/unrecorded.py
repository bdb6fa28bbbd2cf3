"""Outcomes that a plugin could not record before it stopped, kept for the next to start.

They have none of a turn's text, since no erasure would reach these files.
"""

import logging
from contextlib import suppress
from pathlib import Path

from mnemolog.integrations.hosts.turns import logging_refusal
from mnemolog.ledger.api import Ledger
from mnemolog.storage import files

_PREFIX = "unrecorded-"

log = logging.getLogger(__name__)


def keep(folder: Path, decision: str, outcome: str) -> None:
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        files.write(folder / f"{_PREFIX}{decision}", outcome.encode())
    except OSError as error:
        log.warning("%s is left with no outcome: %s", decision, error.strerror)


def found_in(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(folder.glob(f"{_PREFIX}d_{'[0-9a-f]' * 16}"))
    return []


def record(file: Path, ledger: Ledger) -> None:
    """An outage is raised, and the file stays."""
    decision = file.name.removeprefix(_PREFIX)
    with suppress(OSError):  # Another plugin on this folder may have been first.
        with logging_refusal("A stopped plugin's turn was not recorded"):
            if ledger.decision(decision).outcome is None:
                ledger.decide(decision, file.read_text("utf-8", errors="replace"))
        file.unlink()

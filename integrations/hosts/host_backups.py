"""Puts the ledger in a host's own backup, and takes it out again.

A host copies files as they lie, which tears a database that is in use. So it is given a backup to copy, which
the ledger knows of: an erasure then waits for it. The host's restore puts that back in the ledger's folder.
"""

import logging
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock

from mnemolog.events.errors import Unavailable
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.ledger import opening
from mnemolog.ledger.api import Ledger

log = logging.getLogger(__name__)


def _folder(settings: HostSettings) -> Path | None:
    """None for a server or a cluster."""
    target = str(settings.ledger or opening.default_folder())
    space = quote(settings.space or opening.DEFAULT_SPACE, safe="")
    return None if "://" in target else Path(target).expanduser().resolve() / f"host-backup-{space}"


def make(ledger: Ledger, settings: HostSettings, home: Path) -> Path | None:
    """None unless the ledger is a folder outside the host's `home`. Each has a folder of its own, since one
    that replaced another would hide that the host's earlier archive still has the earlier keys.
    """
    if (folder := _folder(settings)) is None or folder.is_relative_to(home.resolve()):
        return None
    copy = folder / datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%f")
    if others := ledger.backup(copy).other_spaces:
        log.warning("The ledger has %d other spaces, which need `mnemolog backup --space`", others)
    return copy


def restore(ledger: Ledger, settings: HostSettings) -> None:
    """Fill an empty ledger. One that holds anything may have erased what the copy has, and is left alone."""
    if (folder := _folder(settings)) is None or settings.token or not any(folder.glob("*/log.jsonl")):
        return
    with FileLock(folder.with_name(f"{folder.name}.lock")):
        if not (logs := sorted(folder.glob("*/log.jsonl"))):
            return
        with suppress(Unavailable):  # A restore that was killed is run again.
            if ledger.status().position:
                log.warning(
                    "The ledger is not empty, so %s was not restored: delete it if it is spare", folder
                )
                return
        ledger.restore(logs[-1].parent)
        shutil.rmtree(logs[-1].parent)

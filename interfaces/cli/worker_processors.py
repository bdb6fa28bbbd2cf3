"""A worker's stream processors. Judging keeps an interpreter busy, so they get a process of their own."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mnemolog.interfaces.cli.settings import Settings
    from mnemolog.processors.worker.judging import Judging
    from mnemolog.processors.worker.vitals import Vitals
    from mnemolog.storage.kafka.address import KafkaAddress

logger = logging.getLogger("mnemolog.worker")

_CALL_SECONDS = 20.0
_POLL_SECONDS, _RESTART_SECONDS, _STOP_SECONDS = 0.2, 5.0, 8.0
# The fold comes first where the two share a core.
_NICENESS = 10


@contextmanager
def judging(given: "Settings", address: "KafkaAddress", *, with_parent: bool) -> "Iterator[Judging]":
    from mnemolog.ledger.backends.cluster import Cluster
    from mnemolog.processors.worker.judging import Judging
    from mnemolog.projections.search import embedders
    from mnemolog.storage.keyring import Keyring

    keyring = Keyring.load(given.master_key_file)
    cluster = Cluster(
        given.ledger or "", given.database or "", timeout=_CALL_SECONDS, clock=None, keyring=keyring
    )
    with closing(cluster):
        cluster.embedder = embedders.choose(None)
        running = Judging(address, cluster.database, cluster.processor)
        if with_parent:
            os.nice(_NICENESS)
            threading.Thread(target=_stop_with_parent, args=[running], daemon=True).start()
        yield running


def _stop_with_parent(running: "Judging") -> None:
    """The pipe closes however the parent ends."""
    os.read(sys.stdin.fileno(), 1)
    running.stop()


@contextmanager
def in_a_child(given: "Settings", log_format: str, vitals: "Vitals") -> Iterator[None]:
    """Starts once the worker has joined its group, and again whenever it ends."""
    command = [sys.executable, "-m", "mnemolog", "worker", "--only=processors", "--with-parent"]
    settings = {"LEDGER": given.ledger, "DATABASE": given.database, "MASTER_KEY_FILE": given.master_key_file}
    environment = {name: value for name, value in os.environ.items() if name != "MNEMOLOG_DATABASE_FILE"}
    environment |= {f"MNEMOLOG_{name}": str(value) for name, value in settings.items() if value}
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.wait(_POLL_SECONDS):
            if not vitals.has_joined:
                continue
            child = subprocess.Popen(
                [*command, f"--log-format={log_format}"], stdin=subprocess.PIPE, env=environment
            )
            while child.poll() is None and not stopping.wait(_POLL_SECONDS):
                pass
            with suppress(subprocess.TimeoutExpired):
                child.communicate(timeout=_STOP_SECONDS)
            child.kill()
            child.wait()
            if not stopping.is_set():
                logger.warning(
                    "the stream processors ended with status %d, and start again", child.returncode
                )
                stopping.wait(_RESTART_SECONDS)

    supervisor = threading.Thread(target=supervise, name="mnemolog-supervisor", daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()

"""Run Kafka, PostgreSQL and a Mnemolog worker on free loopback ports, with no Docker.

  eval "$(deploy/local-cluster up)"   start whatever is not running, and point this shell at it
  deploy/local-cluster down           stop everything and delete its data

State and logs are in .local-cluster/, or in the folder that MNEMOLOG_CLUSTER_DIR names.
"""

import argparse
import fcntl
import os
import shlex
import shutil
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from deploy.services import kafka, postgres
from deploy.services.processes import ServiceError, run
from deploy.services.worker import Worker

_CHECKOUT = Path(__file__).resolve().parents[2]
_MARKER = "local-cluster.lock"


class LocalCluster:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.kafka = kafka.Kafka(folder / "kafka", detach=True)
        self.postgres = postgres.Postgres(folder / "postgres", detach=True)
        self.worker = Worker(
            folder / "worker", self.kafka.url, self.postgres.url, python=_python(), detach=True
        )

    def start(self) -> None:
        if not self.postgres.process.running:
            _say("Starting PostgreSQL")
            self.postgres.start()
        if not all(node.process.running for node in self.kafka.nodes):
            _say("Starting Kafka (the first run fetches its jars)")
            self.kafka.start()
        if not self.worker.running:
            _say("Starting a worker")
            self.worker.start()

    def stop(self) -> None:
        with ExitStack() as steps:
            for stop in (self.postgres.stop, self.kafka.stop, self.worker.stop):
                steps.callback(stop)

    def delete(self) -> None:
        self.postgres.delete_data()
        for service in ("kafka", "postgres", "worker"):
            shutil.rmtree(self._folder / service)
        (self._folder / _MARKER).unlink()
        with suppress(OSError):  # It holds something that is not ours.
            self._folder.rmdir()


def up(folder: Path) -> None:
    _check_requirements()
    with _turn_at(folder):
        is_new = not (folder / "kafka").exists()
        cluster = LocalCluster(folder)
        try:
            cluster.start()
        except BaseException:
            cluster.stop()
            if is_new:
                cluster.delete()
            raise
    print(f"export MNEMOLOG_LEDGER={shlex.quote(cluster.kafka.url)}")
    print(f"export MNEMOLOG_DATABASE={shlex.quote(cluster.postgres.url)}")


def down(folder: Path) -> None:
    if not (folder / _MARKER).exists():
        _say(f"No cluster in {folder}")
        return
    with _turn_at(folder):
        cluster = LocalCluster(folder)
        cluster.stop()
        cluster.delete()
    _say("Stopped the cluster and deleted its data. Now: unset MNEMOLOG_LEDGER MNEMOLOG_DATABASE")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["up", "down"])
    action = up if parser.parse_args().action == "up" else down
    # Being told to end is handled like Ctrl-C, so that half a cluster is not left behind.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    os.umask(0o077)
    try:
        action(Path(os.environ.get("MNEMOLOG_CLUSTER_DIR") or _CHECKOUT / ".local-cluster").absolute())
    except (ServiceError, OSError) as error:
        _say(f"local-cluster: {error}")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


@contextmanager
def _turn_at(folder: Path) -> Iterator[None]:
    """Commands on one folder run one at a time."""
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()) and not (folder / _MARKER).exists():
        raise ServiceError(f"{folder} holds other files; set MNEMOLOG_CLUSTER_DIR to a new or empty folder")
    with (folder / _MARKER).open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _check_requirements() -> None:
    lacking = kafka.missing() + postgres.missing()
    try:
        run("import the worker", [_python(), "-c", "import mnemolog, faust, psycopg"])
    except ServiceError:
        lacking.append("Mnemolog with its extra `cluster` (make install)")
    if lacking:
        raise ServiceError("this machine lacks:" + "".join(f"\n  {each}" for each in lacking))


def _python() -> str:
    in_venv = _CHECKOUT / ".venv" / "bin" / "python"
    return str(in_venv) if in_venv.exists() else sys.executable


def _say(message: str) -> None:
    print(message, file=sys.stderr)

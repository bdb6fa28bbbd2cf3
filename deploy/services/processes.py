"""Background processes that a later command can find and stop."""

import fcntl
import hashlib
import os
import secrets
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

LOOPBACK = "127.0.0.1"
_POLL_SECONDS = 0.05
_PORTS = range(11_000, 32_000)


class ServiceError(Exception):
    """A service could not be set up, started or stopped."""


def cache_folder(name: str, *recipe: object) -> Path:
    """Where to keep a download for later runs. Another recipe gets another folder."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    return cache / "mnemolog" / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"


class Process:
    """One process, with its log and its id in `folder`.

    It inherits a lock on its id file, so a held lock means that it is alive, and an id that the
    system has since given to another process is never signalled.
    """

    def __init__(self, name: str, folder: Path, *, detach: bool) -> None:
        self.name = name
        self.log = folder / "output.log"
        self._id_file = folder / "pid"
        self._detach = detach
        self._child: subprocess.Popen[bytes] | None = None
        self._log_start = 0

    @property
    def running(self) -> bool:
        if not self._id_file.exists():
            return False
        with self._id_file.open() as id_file:
            try:
                fcntl.flock(id_file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    @property
    def pid(self) -> int:
        return int(self._id_file.read_text())

    def launch(self, command: Sequence[str | Path], **options: Any) -> None:
        with self._id_file.open("w") as id_file, self.log.open("ab") as log:
            fcntl.flock(id_file, fcntl.LOCK_EX)
            self._log_start = log.tell()
            self._child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[id_file.fileno()],
                start_new_session=self._detach,
                **options,
            )
            id_file.write(str(self._child.pid))

    def output(self) -> str:
        """What it has printed since it was last launched."""
        return self.log.read_bytes()[self._log_start :].decode(errors="replace")

    def wait_until(self, ready: Callable[[], bool], *, timeout: float) -> None:
        _poll(lambda: ready() or not self.running, timeout)
        if not self.running:
            raise ServiceError(f"{self.name} stopped. It said:\n{_last_lines(self.output())}")
        if not ready():
            raise ServiceError(f"{self.name} was not ready in {timeout:g} s:\n{_last_lines(self.output())}")

    def wait_for_exit(self, *, timeout: float) -> int | None:
        """Return the exit status, which is known only to whoever launched it."""
        if not _poll(lambda: not self.running, timeout):
            raise ServiceError(f"{self.name} is still running after {timeout:g} s")
        return self._child.wait() if self._child else None

    def send(self, signal_number: int) -> None:
        if self.running:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal_number)

    def stop(self, signal_number: int = signal.SIGTERM, *, timeout: float = 30) -> int | None:
        self.send(signal_number)
        if not _poll(lambda: not self.running, timeout):
            self.send(signal.SIGKILL)
        return self.wait_for_exit(timeout=timeout)

    def kill(self) -> None:
        self.stop(signal.SIGKILL)


def run(what: str, command: Sequence[str | Path], *, timeout: float = 120, **options: Any) -> None:
    """Run a set-up command quietly; if it fails, the error quotes its last lines."""
    try:
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=timeout,
            **options,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ServiceError(f"could not {what}: {error}") from None
    if result.returncode:
        raise ServiceError(f"could not {what}:\n{_last_lines(result.stdout.decode(errors='replace'))}")


def free_ports(count: int) -> list[int]:
    """From below the range that the system hands out, so that they stay free until a slow service starts."""
    ports: set[int] = set()
    for _ in _PORTS:
        with socket.socket() as probe, suppress(OSError):
            probe.bind((LOOPBACK, port := secrets.choice(_PORTS)))
            ports.add(port)
        if len(ports) == count:
            return list(ports)
    raise ServiceError(f"found no free port on {LOOPBACK}")


def _poll(condition: Callable[[], bool], timeout: float) -> bool:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True


def _last_lines(output: str) -> str:
    return "\n".join(f"  {line}" for line in output.splitlines()[-15:])

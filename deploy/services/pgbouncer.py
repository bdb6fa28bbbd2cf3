"""PgBouncer in transaction mode, before a PostgreSQL server, for the tests."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from deploy.services.postgres import as_server_account
from deploy.services.processes import LOOPBACK, Process, free_ports


def missing() -> list[str]:
    return [] if _program() else ["PgBouncer (apt-get install pgbouncer, or brew install pgbouncer)"]


@contextmanager
def pooling(url: str, folder: Path, *, sessions: int) -> Iterator[str]:
    """Yields the URL of the same database, on which all clients share that many sessions."""
    server, (port,), account = urlsplit(url), free_ports(1), as_server_account()
    process = Process("PgBouncer", folder, detach=False)
    with tempfile.TemporaryDirectory(prefix="mnemolog-pgbouncer-", dir="/var/tmp") as home:
        if "user" in account:
            os.chown(home, account["user"], account["group"])
        settings = {
            "listen_addr": LOOPBACK,
            "listen_port": port,
            "unix_socket_dir": home,
            "auth_type": "scram-sha-256",
            "auth_file": f"{home}/users",
            "pool_mode": "transaction",
            "default_pool_size": sessions,
        }
        lines = ["[databases]", f"* = host={server.hostname} port={server.port}", "[pgbouncer]"]
        files = {
            "users": [f'"{server.username}" "{server.password}"'],
            "settings.ini": [*lines, *(f"{name} = {value}" for name, value in settings.items())],
        }
        for name, content in files.items():
            Path(home, name).write_text("\n".join(content) + "\n")
            Path(home, name).chmod(0o644)  # Its folder is private.
        process.launch([_program(), f"{home}/settings.ini"], **account)
        try:
            process.wait_until(lambda: "process up" in process.output(), timeout=30)
            yield f"postgresql://{server.username}:{server.password}@{LOOPBACK}:{port}{server.path}"
        finally:
            process.kill()


def _program() -> str:
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin") or ""

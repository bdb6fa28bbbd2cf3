"""A private PostgreSQL server, run from the machine's own installation."""

import json
import os
import pwd
import re
import secrets
import shutil
import signal
import tempfile
from pathlib import Path
from typing import Any

from deploy.services.processes import LOOPBACK, Process, ServiceError, free_ports, run

_USER = "mnemolog"
# Debian, Red Hat and Homebrew keep the server's programs off the PATH.
_INSTALLATIONS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
)


def missing() -> list[str]:
    """What this machine lacks to run PostgreSQL, with a way to get it."""
    return (
        [] if find_programs() else ["PostgreSQL (apt-get install postgresql, or brew install postgresql@17)"]
    )


class Postgres:
    """Opened on a used folder, it keeps its port, password and data."""

    def __init__(self, folder: Path, *, detach: bool = False) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        plan_file = folder / "plan.json"
        if not plan_file.exists():
            plan_file.write_text(json.dumps({"port": free_ports(1)[0], "password": secrets.token_hex(16)}))
        plan = json.loads(plan_file.read_text())
        self.port: int = plan["port"]
        self.process = Process("PostgreSQL", folder, detach=detach)
        self._password: str = plan["password"]
        self._home = folder / "home"

    @property
    def url(self) -> str:
        return f"postgresql://{_USER}:{self._password}@{LOOPBACK}:{self.port}/postgres"

    @property
    def data(self) -> Path:
        return self._home.resolve() / "data"

    def start(self) -> None:
        if self.process.running:
            return
        programs = _programs()
        if not (self.data / "PG_VERSION").exists():
            self._initialise(programs)
        settings = {
            "listen_addresses": LOOPBACK,
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 300,
            # By default, the details of an error quote the row that caused it.
            "log_error_verbosity": "terse",
        }
        options = [f"--{name}={value}" for name, value in settings.items()]
        self.process.launch([programs / "postgres", "-D", self.data, *options], **as_server_account())
        self.process.wait_until(lambda: "system is ready to accept" in self.process.output(), timeout=60)

    def follow(self, url: str) -> None:
        """Start as a standby of that server, with a copy of its data in place of this one's."""
        self._make_home()
        options = ["--write-recovery-conf", "--checkpoint=fast", "--no-sync", f"--dbname={url}"]
        program = _programs() / "pg_basebackup"
        run("copy a PostgreSQL server", [program, "-D", self.data, *options], **as_server_account())
        self.start()

    def stop(self) -> None:
        # SIGTERM would wait for every client to leave.
        self.process.stop(signal.SIGINT)

    def delete_data(self) -> None:
        shutil.rmtree(self._home.resolve(), ignore_errors=True)
        self._home.unlink(missing_ok=True)

    def _make_home(self) -> None:
        self.delete_data()
        account = as_server_account()
        if "user" in account:
            # The server's account may be unable to enter root's folders, or root's TMPDIR.
            self._home.symlink_to(tempfile.mkdtemp(prefix="mnemolog-postgres-", dir="/var/tmp"))
            os.chown(self._home, account["user"], account["group"])
        else:
            self._home.mkdir(mode=0o700)

    def _initialise(self, programs: Path) -> None:
        self._make_home()
        account = as_server_account()
        password_file = self._home.resolve() / "password"
        password_file.write_text(self._password)
        password_file.chmod(0o644)  # Its folder is private.
        options = ["--encoding=UTF8", "--locale=C", "--auth=scram-sha-256", "--no-sync"]
        login = [f"--username={_USER}", f"--pwfile={password_file}"]
        run("create a PostgreSQL server", [programs / "initdb", *options, *login, self.data], **account)
        password_file.unlink()


def as_server_account() -> dict[str, Any]:
    """Options for `subprocess`. PostgreSQL refuses to run as root."""
    options: dict[str, Any] = {"cwd": "/", "env": {"PATH": os.defpath, "LC_ALL": "C"}}
    if os.geteuid() != 0:
        return options
    try:
        account = pwd.getpwnam("postgres")
    except KeyError:
        account = pwd.getpwnam("nobody")
    return {**options, "user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}


def _programs() -> Path:
    if (programs := find_programs()) is None:
        raise ServiceError(f"this machine lacks {missing()[0]}")
    return programs


def find_programs() -> Path | None:
    on_path = shutil.which("initdb")
    installed = [folder for pattern in _INSTALLATIONS for folder in Path("/").glob(pattern)]
    installed.sort(key=lambda folder: [int(part) for part in re.findall(r"\d+", str(folder))], reverse=True)
    candidates = [Path(on_path).resolve().parent, *installed] if on_path else installed
    return next((folder for folder in candidates if (folder / "postgres").exists()), None)

"""Runs docker-compose.yml and deploy/Dockerfile with no Docker engine, as processes on this machine.

Commands, settings and health checks are read from the files. Only host names, ports and paths are replaced.
"""

import json
import os
import re
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
import warnings
from contextlib import suppress
from pathlib import Path

import yaml

from deploy.services import kafka, postgres
from deploy.services.processes import LOOPBACK, Process, ServiceError, free_ports, run

CHECKOUT = Path(__file__).parents[2]
COMPOSE = yaml.safe_load((CHECKOUT / "docker-compose.yml").read_text())
SERVICES = COMPOSE["services"]

_DEPENDENCIES = sysconfig.get_path("purelib")
_PORTS = ("9092", "9093", "5432", "8750", "8751")


def instructions(name):
    lines = (CHECKOUT / "deploy" / "Dockerfile").read_text().splitlines()
    return [line.removeprefix(f"{name} ") for line in lines if line.startswith(f"{name} ")]


def _python_and_account():
    """Under root, the image's user, and a Python of this version that it may run."""
    if os.geteuid() != 0:
        return sys.executable, {}
    user = int(instructions("USER")[-1])
    account = {"user": user, "group": user, "extra_groups": []}
    for python in (sys.executable, f"/usr/bin/python3.{sys.version_info.minor}"):
        with suppress(OSError, ServiceError):
            run(
                "import",
                [python, "-c", "import click"],
                env={"PYTHONPATH": _DEPENDENCIES},
                cwd="/",
                **account,
            )
            return python, account
    warnings.warn("only root can read this Python or its packages, so the product runs as root", stacklevel=1)
    return sys.executable, {}


class Stack:
    """`root` stands for each container's `/`, and every account must be able to enter it."""

    def __init__(self, root):
        self.root = root
        self.ports = dict(zip(_PORTS, map(str, free_ports(len(_PORTS))), strict=True))
        self.processes = {}
        self._postgres = postgres.find_programs()
        self._python, self._account = _python_and_account()
        self.password = secrets.token_urlsafe(24) + "/@:%"
        secret = self._path("/run/secrets") / "database-password"
        secret.write_text(self.password + "\n")
        secret.chmod(0o644)

    def localised(self, text):
        text = re.sub(r"(?<=[/@])(kafka|postgres)(?=[:/]\d)|0\.0\.0\.0", LOOPBACK, text)
        text = re.sub(rf"\b({'|'.join(_PORTS)})\b", lambda port: self.ports[port[0]], text)
        return re.sub(r"^/(?=run/|var/|opt/|home/)", f"{self.root}/", text)

    def build(self):
        """The build stage. Its environment can see the tests' own, so pip finds the dependencies there."""
        source = self._path(instructions("WORKDIR")[0])
        patterns = (CHECKOUT / ".dockerignore").read_text().splitlines()
        left_out = shutil.ignore_patterns(*(line[3:] for line in patterns if line.startswith("**/")))
        for name in (line[1:] for line in patterns if line.startswith("!")):
            if (CHECKOUT / name).is_dir():
                shutil.copytree(CHECKOUT / name, source / name, ignore=left_out)
            else:
                shutil.copy(CHECKOUT / name, source)
        make, install = ([*map(self.localised, shlex.split(line))] for line in instructions("RUN")[:2])
        run("make the environment", [self._python, *make[1:], "--without-pip"], umask=0o022)
        (packages,) = Path(make[-1]).glob("lib/*/site-packages")
        (packages / "dependencies.pth").write_text(_DEPENDENCIES)
        run("install the package", install, cwd=source, umask=0o022, timeout=240)
        shutil.rmtree(source)
        home = self._path(instructions("WORKDIR")[-1])
        os.chown(home, self._account.get("user", -1), self._account.get("group", -1))

    def up(self, name):
        """Start a service after those that it depends on, and wait until its own health check passes."""
        for other in SERVICES[name].get("depends_on", ()):
            self.up(other)
        if name not in self.processes:
            self.processes[name] = Process(name, self._path(f"/logs/{name}"), detach=False)
        process = self.processes[name]
        if not process.running:
            prepare = {"kafka": self._prepare_kafka, "postgres": self._prepare_postgres}.get(name)
            command = (
                prepare() if prepare else [*json.loads(instructions("ENTRYPOINT")[-1]), *self._command(name)]
            )
            process.launch(command, **self._options(name))
            self.wait_until_healthy(name)

    def wait_until_healthy(self, name):
        def passes():
            time.sleep(0.5)  # A check starts a process.
            return self.is_healthy(name)

        self.processes[name].wait_until(passes, timeout=120)

    def is_healthy(self, name):
        form, *command = SERVICES[name]["healthcheck"]["test"]
        assert form == "CMD"
        return self.execute(name, map(self.localised, command)).returncode == 0

    def execute(self, name, command):
        return subprocess.run([*command], capture_output=True, text=True, timeout=120, **self._options(name))

    def stop(self, name):
        """With the signal that the image names, and the time that the file allows."""
        grace = int(SERVICES[name]["stop_grace_period"].removesuffix("s"))
        return self.processes[name].stop(
            signal.SIGINT if name == "postgres" else signal.SIGTERM, timeout=grace
        )

    def close(self):
        for name, process in reversed(self.processes.items()):
            process.stop(signal.SIGQUIT if name == "postgres" else signal.SIGKILL)

    def _command(self, name):
        return [self.localised(word) for word in SERVICES[name]["command"]]

    def _options(self, name):
        passed_on = {"MNEMOLOG_EMBEDDER": "none"}
        settings = SERVICES[name]["environment"].items()
        environment = {key: self.localised(value or passed_on[key]) for key, value in settings}
        if name == "kafka":
            return {"env": {**environment, "PATH": os.environ["PATH"]}, "cwd": self.root}
        if name == "postgres":
            account = postgres.as_server_account()
            image = {"PGDATA": self._volume(name), "PGPORT": self.ports["5432"], "PATH": str(self._postgres)}
            return {**account, "env": {**account["env"], **image, **environment}}
        image = dict(line.replace("$PATH", os.defpath).split("=", 1) for line in instructions("ENV"))
        home = self.localised(instructions("WORKDIR")[-1])
        image = {key: self.localised(value) for key, value in image.items()} | {"HOME": home}
        return {**self._account, "env": image | environment, "cwd": home}

    def _prepare_kafka(self):
        """The image's own class turns the variables into properties, and formats the storage."""
        java = kafka.java_command()
        default, mounted, final = (self._path(f"/kafka/{name}") for name in ("default", "mounted", "final"))
        for name in ("log4j2.yaml", "tools-log4j2.yaml"):
            (default / name).touch()
        folders = [
            "--default-configs-dir",
            default,
            "--mounted-configs-dir",
            mounted,
            "--final-configs-dir",
            final,
        ]
        run(
            "set Kafka up",
            [*java, "kafka.docker.KafkaDockerWrapper", "setup", *folders],
            **self._options("kafka"),
        )
        return [*java, "kafka.Kafka", final / "server.properties"]

    def _prepare_postgres(self):
        """What the image's entry point does with the POSTGRES_ variables on a first start."""
        options, data = self._options("postgres"), Path(self._volume("postgres"))
        settings = options["env"]
        if not data.exists():
            data.mkdir(parents=True)
            os.chown(data, options.get("user", -1), options.get("group", -1))
            login = [
                f"--username={settings['POSTGRES_USER']}",
                f"--pwfile={settings['POSTGRES_PASSWORD_FILE']}",
            ]
            run(
                "run initdb",
                ["initdb", "--no-sync", *login, *settings["POSTGRES_INITDB_ARGS"].split()],
                **options,
            )
            create = f"CREATE DATABASE {settings['POSTGRES_DB']}\n"
            subprocess.run(
                ["postgres", "--single", "postgres"],
                input=create.encode(),
                capture_output=True,
                check=True,
                **options,
            )
        return [*self._command("postgres"), f"--listen_addresses={LOOPBACK}", "--unix_socket_directories="]

    def _volume(self, name):
        return self.localised(SERVICES[name]["volumes"][0].partition(":")[2])

    def _path(self, inside):
        path = self.root / inside.lstrip("/")
        path.mkdir(parents=True, exist_ok=True)
        return path

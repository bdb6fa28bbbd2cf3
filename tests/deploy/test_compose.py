import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

import mnemolog
from tests import services
from tests.deploy.native import CHECKOUT, COMPOSE, SERVICES, Stack, instructions


@pytest.fixture
def compose(require):
    """Compose itself, which checks a file without an engine."""
    for command in (["docker", "compose"], ["docker-compose"]):
        if (
            shutil.which(command[0])
            and not subprocess.run([*command, "version"], capture_output=True).returncode
        ):
            return command
    return require(["Docker Compose (apt-get install docker-compose)"])


@pytest.fixture
def stack(require):
    require(services.missing() or services.missing_locally())
    umask = os.umask(0o022)
    # Other accounts cannot enter pytest's folders.
    with tempfile.TemporaryDirectory(prefix="mnemolog-compose-", dir="/var/tmp") as root:
        Path(root).chmod(0o755)
        stack = Stack(Path(root))
        try:
            yield stack
        finally:
            stack.close()
            os.umask(umask)


def test_compose_accepts_the_file(compose):
    checked = subprocess.run([*compose, "config"], cwd=CHECKOUT, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
    assert yaml.safe_load(checked.stdout)["services"].keys() == {"kafka", "postgres", "worker", "server"}


def test_only_the_server_is_published_and_only_on_loopback():
    published = {name: service["ports"] for name, service in SERVICES.items() if "ports" in service}
    assert published == {"server": ["127.0.0.1:8750:8750"]}
    for name in ("kafka", "postgres"):
        assert all(COMPOSE["networks"][network]["internal"] for network in SERVICES[name]["networks"])


def test_every_password_comes_from_a_file_that_neither_git_nor_an_image_takes():
    for service in SERVICES.values():
        mounted = {f"/run/secrets/{name}" for name in service.get("secrets", ())}
        assert {value for name, value in service["environment"].items() if "PASSWORD" in name} == mounted
    allowed = [line[1:] for line in (CHECKOUT / ".dockerignore").read_text().split("\n") if line[:1] == "!"]
    for secret in COMPOSE["secrets"].values():
        file = Path(secret["file"])
        assert file.parts[0] not in allowed
        assert f"{file.parent}/" in (CHECKOUT / ".gitignore").read_text().split()


@pytest.mark.cluster
def test_the_files_own_commands_serve_a_ledger_that_outlives_a_restart(stack):
    assert int(instructions("USER")[-1]) != 0
    stack.build()
    assert not any(map(stack.is_healthy, SERVICES))

    # The steps of docs/cluster.md.
    stack.up("worker")
    issued = stack.execute("worker", ["mnemolog", "rotate-token", "owner", "--json"])
    assert issued.returncode == 0, issued.stderr
    token = json.loads(issued.stdout)["token"]
    stack.up("server")

    with mnemolog.open(f"http://127.0.0.1:{stack.ports['8750']}", token=token) as ledger:
        first = ledger.remember("Release tests passed", key="tests")
        stack.stop("postgres")
        assert not stack.is_healthy("server")
        stack.up("postgres")
        stack.wait_until_healthy("server")
        assert ledger.remember("Three release tests failed", key="tests").supersedes == first.id
        assert ledger.verify().ok
    assert stack.stop("server") == stack.stop("worker") == 0

    assert list(stack.root.glob("var/lib/kafka/data/mnemolog-0/*.log"))
    for process in stack.processes.values():
        log = process.log.read_text()
        assert not any(secret in log for secret in (stack.password, token, "elease tests"))

import os
import shlex
import subprocess
from pathlib import Path

import pytest

import mnemolog
from deploy.services.local_cluster import LocalCluster
from tests import services

SCRIPT = Path(__file__).parents[2] / "deploy" / "local-cluster"

pytestmark = pytest.mark.cluster


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "a cluster"


@pytest.fixture
def local_cluster(require, folder):
    require(services.missing() or services.missing_locally())

    def run(action, **environment):
        environment = {**os.environ, "MNEMOLOG_CLUSTER_DIR": str(folder), **environment}
        return subprocess.run([SCRIPT, action], env=environment, capture_output=True, text=True, timeout=280)

    yield run
    run("down")


def is_alive(pid):
    # A process that has ended keeps its id until it is reaped, in the state Z.
    listing = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return listing.stdout.strip()[:1] not in ("", "Z")


def test_up_serves_a_ledger_repairs_itself_and_down_leaves_nothing(local_cluster, folder):
    first = local_cluster("up")
    assert first.returncode == 0, first.stderr
    lines = [shlex.split(line) for line in first.stdout.splitlines()]
    assert [line[0] for line in lines] == ["export", "export"]
    settings = dict(line[1].split("=", 1) for line in lines)
    cluster = LocalCluster(folder)

    with mnemolog.open(settings["MNEMOLOG_LEDGER"], database=settings["MNEMOLOG_DATABASE"]) as ledger:
        ledger.remember("before")
        assert local_cluster("up").stdout == first.stdout
        cluster.worker.stop()
        assert local_cluster("up").stdout == first.stdout
        ledger.remember("after")
        assert len(list(ledger.memories())) == 2

    pids = [cluster.worker.pid, cluster.postgres.process.pid, cluster.kafka.nodes[0].process.pid]
    data = cluster.postgres.data
    assert all(map(is_alive, pids))
    assert local_cluster("down").returncode == 0
    assert not any(map(is_alive, pids))
    assert not folder.exists()
    assert not data.exists()


def test_a_failed_up_says_why_and_leaves_nothing_running(local_cluster, folder, tmp_path):
    # A Java that reports its version, and otherwise notes PostgreSQL's process id and fails.
    java = tmp_path / "java"
    java.write_text(
        f"""#!/bin/sh
[ "$1" = -version ] && echo 'version "17"' >&2 && exit 0
cp {shlex.quote(str(folder / "postgres" / "pid"))} {shlex.quote(str(tmp_path))}
echo out of memory; exit 1
"""
    )
    java.chmod(0o755)
    failed = local_cluster("up", PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert (failed.returncode, failed.stdout) == (1, "")
    assert "out of memory" in failed.stderr
    assert not is_alive(int((tmp_path / "pid").read_text()))
    assert not folder.exists()


def test_a_folder_of_other_files_is_left_alone(local_cluster, folder):
    (folder / "kafka").mkdir(parents=True)
    assert "holds other files" in local_cluster("up").stderr
    local_cluster("down")
    assert [path.name for path in folder.iterdir()] == ["kafka"]

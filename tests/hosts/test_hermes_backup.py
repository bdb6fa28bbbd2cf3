"""Hermes's own backup and import, with the ledger outside Hermes's home."""

import os
import shutil
import subprocess
from contextlib import closing

import mnemolog
from mnemolog.integrations.hosts.host import Host
from mnemolog.integrations.hosts.settings import HostSettings
from tests.cli.conftest import Cli
from tests.hosts.hermes_gateway import hermes_python

# Hermes's command line needs packages that its test environment lacks. This is what it calls.
RUN = """
import argparse, sys
from hermes_cli import backup
getattr(backup, f"run_{sys.argv[1]}")(argparse.Namespace(output=sys.argv[2], zipfile=sys.argv[2], force=True))
"""


def test_the_ledger_comes_back_whole_and_an_erasure_waits_for_the_archive(tmp_path, monkeypatch):
    user, archive = tmp_path / "user", tmp_path / "hermes.zip"
    home, folder = user / ".hermes", user / "ledger"
    home.mkdir(parents=True)
    monkeypatch.setenv("MNEMOLOG_EMBEDDER", "none")
    Cli()("install", "hermes", "--home", home, "--ledger", folder)

    def hermes(verb):
        environment = {
            "HOME": str(user),
            "PATH": os.defpath,
            "MNEMOLOG_EMBEDDER": "none",
            "DO_NOT_TRACK": "1",
        }
        command = [hermes_python(), "-c", RUN, verb, archive]
        subprocess.run(command, env=environment, cwd=tmp_path, check=True, capture_output=True, timeout=120)

    def held():
        with closing(Host(HostSettings.load(home / "mnemolog.json"))) as host:
            return [memory.text for memory in host.agent().memories()]

    with mnemolog.open(folder) as ledger:  # While it is open, its latest writes are in the WAL alone.
        memory = ledger.remember("The gate code is on the fridge")
        hermes("backup")
        assert not list(folder.rglob("keys.jsonl"))
        erasure = ledger.erase(ids=[memory.id])
        assert not erasure.complete and erasure.backups == [each.id for each in ledger.backups()]

    hermes("import")
    assert held() == []
    shutil.rmtree(user)
    user.mkdir()
    hermes("import")
    assert held() == ["The gate code is on the fridge"] and not list(folder.rglob("keys.jsonl"))

"""A command that is killed leaves no plain text behind, where no erasure would reach it."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from tests.contract.support import eventually

SECRET = "Ilse has a zebrafish allergy"
# Its whole process group dies, at the first call of a function, once the text is in the watched folder.
KILLED = """
import os, pathlib, pkgutil, signal, sys
from mnemolog.interfaces.cli import main

def die(*arguments, **_):
    for file in (each for each in arguments if hasattr(each, "flush")):
        file.flush()
    files = (each for each in pathlib.Path(os.environ["TMPDIR"]).rglob("*") if each.is_file())
    assert any(b"zebrafish" in file.read_bytes() for file in files)
    os.killpg(0, signal.SIGKILL)

module, name = sys.argv[1].split(":")
setattr(pkgutil.resolve_name(module), name, die)
main(sys.argv[2:])
"""


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


def leaves_nothing(scratch, killed_at, *arguments, input=""):
    done = subprocess.run(
        [sys.executable, "-c", KILLED, killed_at, *map(str, arguments)],
        input=input,
        env=os.environ | {"TMPDIR": str(scratch)},
        capture_output=True,
        text=True,
        start_new_session=True,
    )
    assert done.returncode == -signal.SIGKILL, done.stderr
    eventually(lambda: not any(scratch.iterdir()))


def test_an_import_from_a_pipe(cli, scratch):
    killed_at = "mnemolog.integrations.importing.pipeline:reader_for"
    leaves_nothing(scratch, killed_at, "import", "-", input=f'{{"text": "{SECRET}"}}\n')


def test_an_import_of_a_database_that_is_in_use(cli, scratch, tmp_path):
    with closing(sqlite3.connect(tmp_path / "history.db")) as store:
        store.executescript(f"PRAGMA journal_mode = WAL; CREATE TABLE history AS SELECT '{SECRET}'")
        killed_at = "mnemolog.integrations.importing.source:closing"
        leaves_nothing(scratch, killed_at, "import", tmp_path / "history.db")


def test_an_export(cli, scratch):
    cli("remember", SECRET)
    leaves_nothing(scratch, "mnemolog.storage.files:sync", "export", "-o", scratch / "out.jsonl")


def test_a_report(cli, scratch):
    cli("remember", SECRET)
    decision = cli.json("context", "allergy")["decision"]
    leaves_nothing(
        scratch, "mnemolog.storage.files:sync", "report", decision, "--output", scratch / "out.html"
    )


def test_an_export_removes_the_draft_that_a_power_cut_left(cli, scratch):
    cli("remember", "Tea is at four")
    (scratch / ".out.jsonl.mnemolog-abcdefgh.unfinished").write_text(SECRET)
    cli("export", "-o", scratch / "out.jsonl")
    assert [each.name for each in scratch.iterdir()] == ["out.jsonl"]

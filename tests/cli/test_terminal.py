"""The command as a process: in pipes, and on a pseudo-terminal."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import click
import pytest
from rich.cells import cell_len

pty = pytest.importorskip("pty")

COMMAND = [sys.executable, "-m", "mnemolog"]
HOSTILE = "[bold]a[/bold] \x1b[2J \x1b]0;title\x07 \x9b31m \u202eb \rc"
ACTIVE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


def on_a_terminal(*arguments, typed="", columns=80):
    """The exit status, and all that was shown."""
    ours, theirs = pty.openpty()
    environment = os.environ | {"COLUMNS": str(columns), "TERM": "xterm", "NO_COLOR": ""}
    with subprocess.Popen(
        [*COMMAND, *arguments], stdin=theirs, stdout=theirs, stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        os.write(ours, typed.encode())
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    return process.returncode, shown.decode().replace("\r\n", "\n")


def test_users_text_never_acts_on_a_terminal(cli):
    cli("add-actor", HOSTILE, "--read", "", "--read", "x" + HOSTILE.replace("/", ""))
    labels = [
        part for name in ("source", "subject", "key", "tag", "session") for part in (f"--{name}", HOSTILE)
    ]
    root = cli.id("remember", HOSTILE, *labels, "--scope", HOSTILE)
    cli("remember", HOSTILE + " too", "--derived-from", root, "--actor", HOSTILE)
    cli("remember", HOSTILE, "--kind", "instruction", "--actor", HOSTILE)
    decision = cli.json("context", HOSTILE)["decision"]
    cli("decide", decision, HOSTILE)
    cli("correct", root, HOSTILE + " again", "--reason", HOSTILE)

    for arguments in (
        *(["show", root], ["history", root], ["impact", root], ["list"], ["recall", "bold", "--explain"]),
        *(["context", "bold"], ["decision", decision], ["replay", decision], ["pending"], ["review-queue"]),
        *(["actors"], ["erase", root, "--dry-run"], ["show", root, "--json"], ["import", HOSTILE]),
    ):
        output = cli.run(*arguments).output
        assert "[bold]a[/bold]" in output, arguments
        assert not ACTIVE.search(output), arguments
    assert cli.json("show", root)["text"] == HOSTILE


@pytest.mark.parametrize("columns", [50, 80, 120])
def test_a_table_fits_the_terminal_with_its_ids_whole(cli, columns):
    texts = ["word " * 40, "漢字" * 60, "x" * 200, HOSTILE]
    ids = [cli.id("remember", text, "--scope", "clients/harbor") for text in texts]
    status, shown = on_a_terminal("list", columns=columns)
    plain = click.unstyle(re.sub(r"\x1b\[(?![0-9]+m)", "UNSAFE", shown))
    assert status == 0 and plain != shown
    assert "UNSAFE" not in plain and not ACTIVE.search(plain)
    assert set(ids) <= set(plain.split())
    assert max(map(cell_len, plain.splitlines())) <= columns


@pytest.mark.parametrize(("typed", "status"), [("y\n", "erased"), ("\n", "active"), ("\x04", "active")])
def test_erase_previews_and_asks(cli, typed, status):
    id = cli.id("remember", "A secret")
    exit_status, shown = on_a_terminal("erase", id, typed=typed)
    assert "A secret" in shown and "[y/N]" in shown
    assert (exit_status == 0) == (status == "erased")
    assert cli.json("show", id)["status"] == status


def test_progress_shows_only_on_a_terminal(cli):
    cli("remember", "Hello")
    assert "Rebuilding" in on_a_terminal("rebuild")[1]
    assert cli.run("rebuild").stderr == ""


def test_a_terminal_that_is_not_utf8(cli):
    root = cli.id("remember", "Zoë 漢 🙂")
    cli("remember", "More", "--derived-from", root)

    def run(*arguments):
        environment = os.environ | {"PYTHONIOENCODING": "ascii"}
        return subprocess.run([*COMMAND, *arguments], capture_output=True, check=True, env=environment).stdout

    drawn = run("impact", root).decode("ascii")
    assert r"Zo\xeb" in drawn and "`- m_" in drawn
    assert json.loads(run("show", root, "--json").decode("ascii"))["text"] == "Zoë 漢 🙂"


def test_a_closed_pipe_ends_it_quietly(cli):
    cli("remember", "word " * 50_000)
    with subprocess.Popen([*COMMAND, "list"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(1)
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode != 0


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_one_message(cli):
    cli("remember", "Hello")
    with Path("/dev/full").open("w") as full:
        ended = subprocess.run([*COMMAND, "list"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (ended.returncode, ended.stderr) == (1, "Error: No space left on device\n")


def test_ctrl_c_is_one_message(cli):
    with subprocess.Popen(
        [*COMMAND, "import", "-"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A suite that runs in the background would pass on its own deafness to the signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"\n" * 1_000_000)  # More than a pipe holds, so by now it is reading.
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.stderr.read() == b"Error: interrupted\n"
    assert process.returncode == 130


def test_show_imports_nothing_heavy(cli):
    id = cli.id("remember", "Hello")
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "show", id], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip().partition(".")[0] for line in ran.stderr.splitlines()}
    assert "Hello" in ran.stdout and "click" in imported
    assert not imported & {
        "rich",
        "alembic",
        "numpy",
        "onnxruntime",
        "aiokafka",
        "psycopg",
        "fastapi",
        "httpx",
    }


def test_the_command_starts_before_the_library_loads():
    """Until it has started, Ctrl-C is a traceback."""
    script = """
import sys, mnemolog.interfaces.cli
assert not {"sqlalchemy", "pydantic"} & sys.modules.keys()
from mnemolog import *
"""
    subprocess.run([sys.executable, "-c", script], check=True)

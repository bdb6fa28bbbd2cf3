"""`mnemolog serve` and `mnemolog watch` as real processes."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
import uuid
from contextlib import ExitStack
from itertools import islice

import httpx
import pytest

import mnemolog

SECRET = "swordfish"


@pytest.fixture(params=["embedded", pytest.param("cluster", marks=pytest.mark.cluster)])
def location(request, tmp_path):
    if request.param == "embedded":
        return ["--ledger", str(tmp_path / "ledger")]
    cluster = request.getfixturevalue("cluster")
    return ["--ledger", cluster.url, "--database", cluster.database, "--space", uuid.uuid4().hex]


@pytest.fixture
def run():
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MNEMOLOG_")}
    with ExitStack() as started:

        def start(*arguments, stdout=subprocess.PIPE):
            process = subprocess.Popen(
                [sys.executable, "-m", "mnemolog", *arguments],
                env=environment | {"MNEMOLOG_EMBEDDER": "none"},
                stdout=stdout,
                stderr=subprocess.PIPE,
                text=True,
            )
            started.enter_context(process)
            started.callback(process.kill)
            return process

        yield start


def started(process):
    """Its address, and the token if it showed one."""
    line = process.stdout.readline()
    assert line, process.stderr.read()
    while not line.endswith("}\n"):
        line += process.stdout.readline()
    shown = json.loads(line)
    return shown["url"], shown["token"]


def stopped(process, ending=signal.SIGTERM):
    process.send_signal(ending)
    output, errors = process.communicate(timeout=60)
    return process.returncode, output + errors


def test_two_servers_show_one_token_serve_one_ledger_and_stop_cleanly(run, location):
    servers = [run("serve", "--json", "--port", "0", *location) for _ in range(2)]
    urls, tokens = zip(*map(started, servers), strict=True)
    [token] = filter(None, tokens)

    with mnemolog.open(urls[0], token=token) as one, mnemolog.open(urls[1], token=token) as two:
        fact = one.remember(f"The word is {SECRET}")
        seen = two.context("word")
        one.retract(fact.id)
        assert two.impact(fact.id).decisions == [seen.decision]
        assert two.verify().ok

        headers = {"authorization": f"Bearer {token}"}
        with httpx.stream(
            "GET", f"{urls[0]}/v1/watch?after=0", headers=headers, trust_env=False, timeout=60
        ) as stream:
            notices = (line for line in stream.iter_lines() if line.startswith("data: "))
            assert len(list(islice(notices, 3))) == 3
            assert stopped(servers[0]) == (0, "")
            assert list(notices) == []
        two.revoke_token("owner")
    assert stopped(servers[1], signal.SIGINT) == (0, "")

    again = run("serve", "--json", "--port", "0", *location)
    assert started(again)[1] is None
    assert "revoked" in stopped(again)[1]


def test_a_token_is_issued_and_shown_on_a_terminal_and_never_into_a_log(run, store, tmp_path):
    command = ["serve", "--port", "0", "--ledger", str(tmp_path / "ledger")]
    logged = run(*command)
    assert logged.stdout.readline().startswith("Listening on")
    assert "mnemolog rotate-token owner" in stopped(logged)[1]
    assert not store.whoami().has_token

    screen, terminal = pty.openpty()
    with os.fdopen(screen) as shown, os.fdopen(terminal, "w") as output:
        run(*command, stdout=output)
        token = next(word for line in shown for word in line.split() if word.startswith("mnl_"))
    assert store.as_token(token).whoami().name == "owner"


def test_the_options_set_the_limits(run, store, tmp_path):
    headers = {"authorization": f"Bearer {store.add_actor('reader', write=[]).token}"}
    limits = ["--max-body", "1", "--rate", "1"]
    url, _ = started(run("serve", "--json", "--port", "0", "--ledger", str(tmp_path / "ledger"), *limits))

    with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as web:
        statuses = [
            web.post("/v1/whoami", content=b"{}".ljust(size)).status_code for size in (2**20, 2**20 + 1)
        ]
        assert statuses == [200, 413]
        assert 429 in {web.get("/v1/space").status_code for _ in range(30)}


def test_a_port_in_use_is_one_message_and_does_not_spend_the_token(run, server, tmp_path):
    process = run("serve", "--json", "--port", str(server.port), "--ledger", str(tmp_path / "other"))
    output, errors = process.communicate(timeout=60)

    assert (process.returncode, output) == (1, "")
    assert re.fullmatch(rf"Error: cannot listen on 127.0.0.1:{server.port}: .*in use.*\n", errors)
    with mnemolog.open(tmp_path / "other", embedder="none") as ledger:
        assert ledger.status().position == 0


def test_watch_outlasts_a_killed_server_and_misses_nothing(run, store, token, tmp_path):
    location = ["--ledger", str(tmp_path / "ledger")]
    first = run("serve", "--json", "--port", "0", *location)
    url, _ = started(first)
    store.remember("Before")
    watch = run("watch", "--after", "0", "--json", "--ledger", url, "--token", token)
    assert json.loads(watch.stdout.readline())["text"] == "Before"

    first.kill()
    assert watch.stderr.readline().startswith("Waiting to resume after 2")
    store.remember("Meanwhile")
    started(run("serve", "--json", "--port", url.rpartition(":")[2], *location))
    assert json.loads(watch.stdout.readline())["text"] == "Meanwhile"

    store.revoke_token("owner")
    output, errors = watch.communicate(timeout=60)
    assert (watch.returncode, output) == (1, "")
    assert "forbidden" in errors


def test_watch_prints_one_safe_line_for_each_notice(run, store, tmp_path):
    fact = store.remember("The gate\nis \x1b[31mopen")
    decision = store.context("gate").decision
    store.retract(fact.id, reason="It was shut")

    output, _ = run(
        "watch", "--after", "0", "--idle", "0", "--ledger", str(tmp_path / "ledger")
    ).communicate()

    assert [line.split(None, 2)[1:] for line in output.splitlines()] == [
        ["added", rf"{fact.id} active  The gate\nis \x1b[31mopen"],
        ["invalidated", rf"{fact.id} retracted (retracted: It was shut)  The gate\nis \x1b[31mopen"],
        ["affected", f"{decision} was served {fact.id}, now retracted (retracted: It was shut)"],
    ]

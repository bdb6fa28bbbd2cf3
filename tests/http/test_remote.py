"""What the remote client adds to the contract: tokens, connections, and saying what became of a write."""

import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

import mnemolog
from mnemolog import Forbidden, Invalid, OutcomeUnknown, Unavailable
from tests.contract.support import eventually
from tests.serving import serving


@contextmanager
def relay(upstream, faults):
    """Passes requests on. Each of `faults` replaces one answer: a status, "drop" or "hang"."""
    finished = threading.Event()

    class Relay(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            fault = faults.pop(0) if faults else None
            if fault != 429:
                answer = web.request(self.command, self.path, content=body, headers=dict(self.headers))
            if fault == "hang":
                finished.wait()
            elif fault != "drop":
                self.send_response_only(fault or answer.status_code)
                self.end_headers()
                self.wfile.write(b"<html>Not us</html>" if fault else answer.content)

        do_POST = do_GET

    with (
        httpx.Client(base_url=upstream, trust_env=False, timeout=60) as web,
        ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server,
    ):
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            finished.set()
            server.shutdown()


@contextmanager
def port_that_refuses():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_a_token_says_who_acts_and_where(remote, server, token):
    bot = remote.as_token(remote.add_actor("bot").token)

    assert (bot.space, bot.remember("Hello").actor) == ("default", "bot")
    bot.close()
    assert remote.whoami().name == "owner"
    with pytest.raises(Forbidden):
        remote.as_actor("bot")
    with pytest.raises(Forbidden):
        mnemolog.open(server.url, actor="bot")
    with pytest.raises(Forbidden, match="space"):
        mnemolog.open(server.url, token=token, space="other")


def test_what_needs_the_stores_own_files_is_forbidden(remote, tmp_path):
    with pytest.raises(Forbidden, match="through a server"):
        remote.backup(tmp_path / "backup")
    assert not (tmp_path / "backup").exists()


def test_a_bad_missing_or_replaced_token_is_forbidden(remote, server, token, monkeypatch):
    monkeypatch.delenv("MNEMOLOG_TOKEN", raising=False)
    for bad in (None, "", "wrong", token[:-1], f"{token}\r\nX-Other: 1", "ключ"):
        with pytest.raises(Forbidden):
            mnemolog.open(server.url, token=bad)
    fresh = remote.rotate_token("owner").token
    with pytest.raises(Forbidden):
        remote.whoami()
    assert remote.as_token(fresh).whoami().name == "owner"


def test_an_address_that_holds_a_password_is_invalid_and_is_not_repeated(server, token):
    for url in ("http://", f"http://me:swordfish@127.0.0.1:{server.port}", "http://127.0.0.1:swordfish"):
        with pytest.raises(Invalid) as raised:
            mnemolog.open(url, token=token)
        assert "swordfish" not in str(raised.value)


def test_loopback_is_reached_without_the_environments_proxy(server, token, monkeypatch):
    with port_that_refuses() as port:
        for name in ("http_proxy", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{port}")
        monkeypatch.setenv("no_proxy", "")
        for host in ("127.0.0.1", "localhost"):
            with mnemolog.open(f"http://{host}:{server.port}/", token=token) as ledger:
                assert ledger.whoami().name == "owner"


def test_calls_share_one_connection(remote, server):
    [connection] = server.server_state.connections
    for number in range(5):
        remote.remember(f"Note {number}")
    assert server.server_state.connections == {connection}


def test_a_write_that_was_never_sent_is_unavailable_and_the_client_outlives_a_restart(store, token):
    with serving(store, wait=True) as server:
        ledger = mnemolog.open(server.url, token=token)
    with ledger:
        with socket.socket() as held:
            held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            held.bind((server.host, server.port))
            with pytest.raises(Unavailable, match="cannot be reached"):
                ledger.remember("While it is down")
        with serving(store, port=server.port):
            ledger.remember("Once it is back")
    assert [memory.text for memory in store.memories()] == ["Once it is back"]
    with pytest.raises(Unavailable, match="closed"):
        ledger.whoami()


@pytest.mark.parametrize("fault", ["drop", "hang", 502, 200])
def test_a_write_whose_answer_is_lost_has_an_unknown_outcome_that_a_retry_settles(
    server, store, token, fault
):
    faults, timeout = [], 2 if fault == "hang" else 60
    with relay(server.url, faults) as url, mnemolog.open(url, token=token, timeout=timeout) as ledger:
        faults.append(fault)
        with pytest.raises(OutcomeUnknown, match="request_id"):
            ledger.remember("Once", request_id="r1")
        eventually(lambda: list(store.memories()))  # A client may give up before its write has landed.
    [written] = store.memories()
    with mnemolog.open(server.url, token=token) as ledger:
        assert ledger.remember("Once", request_id="r1") == written


def test_a_read_whose_answer_is_lost_is_tried_once_more_and_then_unavailable(server, token):
    faults = []
    with relay(server.url, faults) as url, mnemolog.open(url, token=token) as ledger:
        faults += ["drop"]
        assert ledger.whoami().name == "owner"
        faults += ["drop", "drop"]
        with pytest.raises(Unavailable):
            ledger.whoami()


def test_a_write_over_the_rate_waits_its_turn(server, store, token):
    faults = []
    with relay(server.url, faults) as url, mnemolog.open(url, token=token) as ledger:
        faults.append(429)
        assert [ledger.remember("Patience")] == list(store.memories())


def test_the_client_needs_nothing_from_the_servers_extra(server, token):
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['starlette', 'uvicorn', 'prometheus_client']))\n"
        "import mnemolog; print(mnemolog.open().remember('Hello').actor)"
    )
    environment = {"MNEMOLOG_LEDGER": server.url, "MNEMOLOG_TOKEN": token}
    ran = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert ran.stdout == "owner\n", ran.stderr

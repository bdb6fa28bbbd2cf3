"""What needs no browser: the files, and the demo."""

import json
import signal
import subprocess
import sys

import httpx
import pytest

import mnemolog


@pytest.fixture
def web(server):
    with httpx.Client(base_url=server.url, trust_env=False, follow_redirects=True) as client:
        yield client


def test_the_page_comes_with_its_policy_even_when_it_is_cached(web):
    page = web.get("/")
    assert page.url.path == "/console/"
    again = web.get("/console/", headers={"if-none-match": page.headers["etag"]})
    assert again.status_code == 304
    for response in (page, again):
        policy = response.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy


@pytest.mark.parametrize("name", ["missing.js", "app", "%2e%2e/assets.py", "..%2fassets.py", "%00"])
def test_only_its_own_files_are_served(web, name):
    assert web.get(f"/console/{name}").json()["code"] == "not_found"


def test_the_demo_serves_something_to_investigate_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-m", "mnemolog", "demo", "--serve", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed = ""
            while "}" not in printed and (line := process.stdout.readline()):
                printed += line
            start = json.loads(printed)
            assert "Mnemolog" in httpx.get(start["url"], trust_env=False).text
            with mnemolog.open(start["url"].removesuffix("/console/"), token=start["token"]) as ledger:
                assert len(ledger.decisions(affected=True).decisions) == 2
                assert ledger.pending().total == 2
            assert list(tmp_path.iterdir())
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0
    assert list(tmp_path.iterdir()) == []

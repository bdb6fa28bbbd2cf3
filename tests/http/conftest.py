"""A server in this process, over an embedded store, and two ways to reach it as the owner."""

import httpx
import pytest

import mnemolog
from tests.serving import serving


@pytest.fixture
def store(tmp_path):
    with mnemolog.open(tmp_path / "ledger", embedder="none") as opened:
        yield opened


@pytest.fixture
def token(store):
    return store.rotate_token("owner").token


@pytest.fixture
def server(request, store):
    """Parametrize it indirectly to set its limits."""
    with serving(store, **getattr(request, "param", {})) as running:
        yield running


@pytest.fixture
def web(server, token):
    headers = {"authorization": f"Bearer {token}"}
    with httpx.Client(base_url=server.url, headers=headers, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture
def remote(server, token):
    with mnemolog.open(server.url, token=token) as ledger:
        yield ledger

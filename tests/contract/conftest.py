"""The contract suite runs each test on every target, in a space of its own."""

import os
import uuid
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest

import mnemolog

os.environ.setdefault("MNEMOLOG_EMBEDDER", "none")


class Clock:
    """Stands still until moved. It is far ahead, so that no worker's timer ever fires for it."""

    def __init__(self):
        self.now = datetime(2100, 1, 1, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **duration):
        self.now += timedelta(**duration)
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(params=["embedded", pytest.param("cluster", marks=pytest.mark.cluster)])
def store(request, tmp_path):
    """Arguments for `mnemolog.open` that reach this test's space directly, from any process."""
    if request.param == "embedded":
        return {"target": str(tmp_path / "ledger")}
    cluster = request.getfixturevalue("cluster")
    return {"target": cluster.url, "database": cluster.database, "space": uuid.uuid4().hex}


@pytest.fixture
def open_ledger(store):
    """Opens this test's space as its owner, as often as needed. Takes `clock=`."""
    with ExitStack() as opened:
        yield lambda **options: opened.enter_context(mnemolog.open(**store | options))


@pytest.fixture
def ledger(request, open_ledger):
    """The owner's ledger. It runs on `clock` if the test asks for that too."""
    if "clock" in request.fixturenames:
        return open_ledger(clock=request.getfixturevalue("clock"))
    return open_ledger()


@pytest.fixture
def actor(ledger):
    """`actor("triage", role="agent", read=[...])` adds an actor, and returns its ledger."""
    return lambda name, **grants: ledger.as_token(ledger.add_actor(name, **grants).token)

"""The contract suite runs each test on every target, in a space of its own."""

import os
import uuid
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import cache

import pytest

import mnemolog
from mnemolog.ledger.core import Store
from tests.serving import serving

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


class OwnerAtPositionZero:
    """A store with a token for its owner, but no event that issued it, so positions match on every target.

    Other actors' tokens are real, and tests/http covers the owner's.
    """

    TOKEN = uuid.uuid4().hex

    def __init__(self, store):
        self._store, self._backend = store, store._backend

    def as_token(self, token):
        return self._store if token == self.TOKEN else self._store.as_token(token)


@pytest.fixture
def clock():
    return Clock()


def pytest_generate_tests(metafunc):
    """A test that asks for `store`, or is marked `direct`, does not also run through a server."""
    if "target" in metafunc.fixturenames:
        targets = ["embedded", pytest.param("cluster", marks=pytest.mark.cluster)]
        is_direct = "store" in metafunc.fixturenames or metafunc.definition.get_closest_marker("direct")
        metafunc.parametrize("target", targets if is_direct else [*targets, "http"])


@pytest.fixture
def _location(request, target, tmp_path):
    if target != "cluster":
        return {"target": str(tmp_path / "ledger")}
    cluster = request.getfixturevalue("cluster")
    return {"target": cluster.url, "database": cluster.database, "space": uuid.uuid4().hex}


@pytest.fixture
def store(_location):
    """Arguments for `mnemolog.open` that reach this test's space directly, from any process."""
    return _location


@pytest.fixture
def open_ledger(target, _location):
    """Opens this test's space as its owner, as often as needed. Takes `clock=`."""

    def directly(**options):
        return opened.enter_context(mnemolog.open(**_location | options))

    def through_a_server(*, token=OwnerAtPositionZero.TOKEN, actor=None, **options):
        url = opened.enter_context(serving(OwnerAtPositionZero(directly(**options)))).url
        return opened.enter_context(mnemolog.open(url, token=token, actor=actor, space=options.get("space")))

    with ExitStack() as opened:
        yield through_a_server if target == "http" else directly


@pytest.fixture(scope="module")
def _open_store(request, tmp_path_factory):
    """Opening a store costs more than most tests do, so a file's tests share one."""

    @cache
    def open_store(is_cluster):
        if not is_cluster:
            return opened.enter_context(mnemolog.open(tmp_path_factory.mktemp("shared")))
        cluster = request.getfixturevalue("cluster")
        return opened.enter_context(mnemolog.open(cluster.url, database=cluster.database))

    with ExitStack() as opened:
        yield open_store


@pytest.fixture
def ledger(request, target, _open_store):
    """The owner's ledger. It runs on `clock` if the test asks for that too."""
    clock = request.getfixturevalue("clock") if "clock" in request.fixturenames else None
    if "_location" in request.fixturenames:
        yield request.getfixturevalue("open_ledger")(clock=clock)
        return
    backend = _open_store(target == "cluster")._backend
    backend._clock = clock
    direct = mnemolog.Ledger(Store(backend, backend.open_space(uuid.uuid4().hex)))
    if target != "http":
        yield direct
        return
    with (
        serving(OwnerAtPositionZero(direct)) as server,
        mnemolog.open(server.url, token=OwnerAtPositionZero.TOKEN) as remote,
    ):
        yield remote


@pytest.fixture
def actor(ledger):
    """`actor("triage", role="agent", read=[...])` adds an actor, and returns its ledger."""
    return lambda name, **grants: ledger.as_token(ledger.add_actor(name, **grants).token)


@pytest.fixture
def backend(target, _open_store):
    """What serves `ledger`, for a test that must act at an exact moment of a call."""
    return _open_store(target == "cluster")._backend

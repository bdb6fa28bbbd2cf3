"""What all tests share. One that uses real Kafka, Faust and PostgreSQL is marked `cluster`."""

import gc
import os
from collections import Counter
from contextlib import ExitStack, closing

import pytest

from tests import scheduling, services

_LACKING = "this machine lacks "

# A finding takes a position whenever its thread gets to it. Tests call `process`, or turn this on.
os.environ.setdefault("MNEMOLOG_BACKGROUND", "off")
os.environ.setdefault("MNEMOLOG_WORKER_ONLY", "fold")


@pytest.fixture(scope="session")
def require():
    """`require(lacking)` skips the test if anything is lacking, and fails it under CI."""

    def check(lacking):
        if lacking and os.environ.get("CI"):
            pytest.fail("CI leaves nothing out, but " + _LACKING + "; ".join(lacking), pytrace=False)
        if lacking:
            pytest.skip(_LACKING + "; ".join(lacking))

    return check


@pytest.fixture(scope="session")
def servers(require, tmp_path_factory):
    require(services.missing())
    with services.open_servers(tmp_path_factory.mktemp("servers")) as running:
        yield running


_running = []


@pytest.fixture(scope="session")
def cluster(servers, tmp_path_factory):
    """One topic, database and worker for the whole run. Give each test a space of its own."""
    with closing(services.Cluster(servers, tmp_path_factory.mktemp("cluster"))) as shared:
        shared.start_worker()
        _running.append(shared)
        yield shared
        _running.clear()


@pytest.fixture(scope="module", autouse=True)
def _small_shared_database():
    """Every erasure rewrites the tables of text, so one file's large spaces would slow all later erasures."""
    yield
    for shared in _running:
        shared.empty_large_spaces()


@pytest.fixture
def new_cluster(servers, tmp_path_factory):
    """`new_cluster()` makes a fresh topic and database for this test, with no worker yet."""
    with ExitStack() as made:
        yield lambda: made.enter_context(
            closing(services.Cluster(servers, tmp_path_factory.mktemp("cluster")))
        )


@pytest.fixture
def just_before(monkeypatch):
    """`just_before(part, method, action)` runs `action` on the next call's arguments, then that call."""

    def interpose(part, method, action):
        original = getattr(part, method)

        def once(*args):
            monkeypatch.setattr(part, method, original)
            action(*args)
            return original(*args)

        monkeypatch.setattr(part, method, once)

    return interpose


@pytest.fixture
def before_next_write(ledger, just_before):
    return lambda action: just_before(ledger._backend, "append", lambda *_: action())


def pytest_configure(config):
    # With every library loaded, collecting cycles at the default pace is a tenth of a test process's work.
    gc.set_threshold(50_000)
    config.addinivalue_line("markers", "cluster: needs Kafka and PostgreSQL")
    config.addinivalue_line("markers", "direct: a contract test that cannot run through a server")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config):
    """Test processes share one broker and one PostgreSQL, which cost more to start than to use."""
    started = ExitStack()
    config.add_cleanup(started.close)
    started.enter_context(services.shared_with_children())


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    return scheduling.ByGroup(config, log) if config.getvalue("dist") == "loadfile" else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    scheduling.sort(items)
    for item in items:
        if "servers" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.cluster)


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter):
    result = yield
    reasons = (str(report.longrepr[-1]) for report in terminalreporter.stats.get("skipped", ()))
    left_out = Counter(reason.partition(_LACKING)[2] for reason in reasons if _LACKING in reason)
    if left_out:
        terminalreporter.section("left out", yellow=True)
    for lacking, count in left_out.items():
        terminalreporter.line(f"{count} tests did not run. They need:")
        for each in lacking.split("; "):
            terminalreporter.line(f"  {each}")
    return result

"""An erasure's bytes leave the files whatever interrupts it, and whoever starts it."""

import os
import signal
import stat
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import mnemolog
from mnemolog.ledger.privacy import parts
from tests.contract.conftest import Clock
from tests.storage.support import cluster_only, embedded_only, stored_bytes

SECRET = "zqxjkvbwpf"

KILLED_WHILE_ERASING = """
import os, signal, sys, mnemolog

ledger = mnemolog.open(sys.argv[1])
setattr(ledger._backend, sys.argv[2], lambda *_: os.kill(os.getpid(), signal.SIGKILL))
ledger.erase(subject="Ada")
"""


def is_stored(store, database):
    return any(SECRET.encode() in data for data in stored_bytes(store, database).values())


@embedded_only
@pytest.mark.parametrize("step", ["scrub", "_rewrite_files"])
def test_a_process_killed_after_an_erasures_commit_is_finished_by_the_next_open(
    store, ledger, database, sql, step
):
    note = ledger.remember(f"The code is {SECRET}", subjects=["Ada"])
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_ERASING, store["target"], step])
    assert (killed.returncode, ledger.get(note.id).status) == (-signal.SIGKILL, "erased")
    unfinished = "SELECT name FROM settings WHERE name = 'unscrubbed'"
    assert sql(unfinished)
    assert is_stored(store, database) or step != "scrub"

    with mnemolog.open(**store) as reopened:
        assert not (is_stored(store, database) or sql(unfinished))
        assert reopened.erasures()[0].complete


@embedded_only
def test_a_long_read_leaves_an_erasure_incomplete_until_it_ends(store, database, request):
    ledger = mnemolog.open(**store, timeout=0.05)
    request.addfinalizer(ledger.close)
    ledger.remember(f"The code is {SECRET}", subjects=["Ada"])
    folder = Path(store["target"])

    with database.reading() as connection:
        connection.exec_driver_sql("SELECT count(*) FROM contents").one()
        erasure = ledger.erase(subject="Ada")
        grown_to = (folder / "ledger.db-wal").stat().st_size
        assert (erasure.complete, is_stored(store, database)) == (False, True)
        assert "long read" in ledger.erasure(erasure.id).unfinished[0]
        assert [c.store for c in ledger.certificate(erasure.id).checks if not c.passed] == ["database files"]
        assert (folder / "ledger.db-wal").stat().st_size - grown_to < 100_000

    assert ledger.erasure(erasure.id).complete
    assert not is_stored(store, database)


@embedded_only
def test_an_open_during_a_long_read_leaves_the_scrub_to_a_later_one(store, database, request):
    ledger = mnemolog.open(**store, timeout=0.05)
    request.addfinalizer(ledger.close)
    ledger.remember(f"The code is {SECRET}", subjects=["Ada"])
    with database.reading() as connection:
        connection.exec_driver_sql("SELECT count(*) FROM contents").one()
        ledger.erase(subject="Ada")
        mnemolog.open(**store).close()
        assert is_stored(store, database)
    mnemolog.open(**store).close()
    assert not is_stored(store, database)


@embedded_only
def test_a_write_applies_retention_that_is_due_and_scrubs(store, database):
    clock = Clock()
    with mnemolog.open(**store, clock=clock) as ledger:
        turn = ledger.remember(f"The code is {SECRET}", kind="source")
        ledger.set_retention("source", 7)
        clock.advance(days=7)
        ledger.remember("On the boundary, it stays")
        clock.advance(hours=1)
        assert is_stored(store, database)

        ledger.remember("Any write")

        assert not is_stored(store, database)
        assert (ledger.get(turn.id).cause, ledger.verify().ok) == ("retention", True)


@cluster_only
def test_a_worker_applies_retention(store, ledger, database):
    with mnemolog.open(**store, clock=lambda: datetime.now(UTC) - timedelta(days=8)) as last_week:
        turn = last_week.remember(f"The code is {SECRET}", kind="source")
        report = last_week.remember("A report")
        last_week.set_retention("source", 7)

    deadline = time.monotonic() + 120
    while not ledger.erasures():
        assert time.monotonic() < deadline
        time.sleep(0.1)

    certificate = ledger.certificate(ledger.erasures()[0].id)
    assert (certificate.cause, certificate.memories, certificate.complete) == ("retention", [turn.id], True)
    assert (ledger.get(report.id), ledger.verify().ok) == (report, True)
    assert not is_stored(store, database)


def test_a_ledgers_files_are_its_owners_alone_whatever_the_umask(tmp_path):
    usual = os.umask(0)
    try:
        with mnemolog.open(tmp_path / "ledger") as ledger:
            ledger.erase(ids=[ledger.remember("Erasing rewrites the file").id])
            ledger.backup(tmp_path / "backup")
            modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")}
    finally:
        os.umask(usual)
    files = ["ledger.db", "ledger.db-wal", "ledger.db-shm", "log.jsonl", "keys.jsonl"]
    assert modes == {"ledger": 0o700, "backup": 0o700} | dict.fromkeys(files, 0o600)


_SLOW = pytest.mark.skipif(not os.environ.get("MNEMOLOG_TEST_SLOW"), reason="set MNEMOLOG_TEST_SLOW=1")


@pytest.mark.parametrize(
    "store", ["embedded", pytest.param("cluster", marks=[pytest.mark.cluster, _SLOW])], indirect=True
)
def test_an_erasure_of_more_ids_than_one_event_holds_is_still_one_erasure(ledger):
    kept, *going = ledger.remember_many(
        [{"text": f"Entry {number}"} for number in range(parts.IDS_PER_LIST + 2)]
    )
    ids = [memory.id for memory in going]
    ledger.add_consumer("warehouse")
    hold = ledger.place_hold("Audit", ids=ids[-1:])
    with pytest.raises(mnemolog.Conflict, match="legal hold"):
        ledger.erase(ids=ids)
    assert ledger.get(ids[0]).status == "active"
    ledger.lift_hold(hold.id)
    start = ledger.status().position

    erasure = ledger.erase(ids=ids, request_id="once")

    assert (erasure.memories, erasure.position) == (ids, start + 2)
    assert ledger.erase(ids=ids, request_id="once").id == erasure.id
    assert [each.id for each in ledger.erasures()] == [erasure.id]
    ledger.acknowledge("warehouse", start + 1)
    assert not ledger.erasure(erasure.id).complete
    ledger.acknowledge("warehouse", erasure.id)
    certificate = ledger.certificate(erasure.id)
    assert (sorted(certificate.destroyed_keys), certificate.complete) == (sorted(ids), True)
    assert (list(ledger.memories()), ledger.verify().ok) == ([kept], True)


@embedded_only
@pytest.mark.parametrize("call", ["erasure", "erasures", "certificate"])
def test_a_pass_that_lands_after_the_scrub_is_not_reported_complete(
    store, ledger, database, monkeypatch, call
):
    ledger.remember("Lives in Leeds", subjects=["Ada"])
    mention = ledger.remember(f"The code of Ada is {SECRET}")
    id, scrub = ledger.erase(subject="Ada").id, ledger._backend.scrub

    def overtaken(space):
        monkeypatch.setattr(ledger._backend, "scrub", scrub)
        is_scrubbed = scrub(space)
        with mnemolog.open(**store) as other:
            monkeypatch.setattr(other._backend, "scrub", lambda space: False)  # It has yet to get there.
            other.erase(subject="Ada", take=[mention.id])
        return is_scrubbed

    monkeypatch.setattr(ledger._backend, "scrub", overtaken)
    report = ledger.erasures()[0] if call == "erasures" else getattr(ledger, call)(id)
    assert (report.complete, is_stored(store, database)) == (False, True)
    assert (ledger.certificate(id).complete, is_stored(store, database)) == (True, False)

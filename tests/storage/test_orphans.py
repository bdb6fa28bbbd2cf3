"""An append that reaches the vault but not the log."""

from contextlib import closing
from unittest.mock import Mock

import pytest

import mnemolog
from mnemolog.processors.worker import orphans
from mnemolog.storage import spaces
from mnemolog.storage.kafka.client import KafkaAddress, KafkaClient
from tests.cluster.support import open_ledger, open_log, query, working
from tests.contract.support import eventually, texts
from tests.storage.support import cluster_only


class Killed(BaseException):
    pass


@cluster_only
def test_its_keys_and_names_are_destroyed_and_its_late_arrival_is_refused(cluster, ledger, sql, monkeypatch):
    def vault():
        keys = sql("SELECT event FROM vault_keys WHERE space = :space AND key IS NOT NULL")
        return set(keys), set(sql("SELECT token FROM vault_names WHERE space = :space"))

    def die(*record):
        unsent.append(record)
        raise Killed

    kept = ledger.remember("Invoices go out monthly", scope="billing")
    before, unsent = vault(), []
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(ledger._backend._kafka, "send", die)
        # This one has no name of its own to lose, so only its id can keep it out.
        ledger.retract(kept.id, reason="Never landed")
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(ledger._backend._kafka, "send", die)
        ledger.remember("Never landed", scope="billing/late", subjects=["Dana"])
    assert len(vault()[0] - before[0]) == 2 and len(vault()[1] - before[1]) == 4

    sql("UPDATE vault_appends SET at = at - interval '1 hour' WHERE space = :space")
    eventually(lambda: vault() == before and not sql("SELECT 1 FROM vault_appends WHERE space = :space"))

    with closing(KafkaClient(KafkaAddress.parse(cluster.url), 30)) as log:
        for record in unsent:
            log.send(*record)
    ledger.remember("Reminders go out weekly")
    assert sql("SELECT type, code FROM outcomes WHERE space = :space ORDER BY position")[1:-1] == [
        *[("append_abandoned", "accepted")] * 2,
        ("retracted", "retired_token"),
        ("asserted", "retired_token"),
    ]
    head = ledger.verify()
    assert (head.problems, ledger.rebuild().head) == ([], head.head)
    assert texts(ledger.memories()) == ["Invoices go out monthly", "Reminders go out weekly"]


@pytest.fixture
def empty_but_for_an_orphan(new_cluster, tmp_path, monkeypatch):
    """A cluster with no worker now, its one space, and a worker's sweep. There is a backup in `tmp_path`."""
    with mnemolog.open(tmp_path / "original", embedder="none") as original:
        original.remember("In the backup")
        original.backup(tmp_path)
    cluster = new_cluster()
    with working(cluster):
        pass

    def sweep():
        for partition, record in orphans.abandoning_records(ledger._backend.database, [0]):
            log.send(partition, record)

    with open_ledger(cluster) as ledger, open_log(cluster) as log:
        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(ledger._backend._kafka, "send", Mock(side_effect=Killed))
            ledger.remember("Never landed")
        query(cluster, "UPDATE vault_appends SET at = at - interval '1 hour' RETURNING id")
        yield cluster, ledger, sweep


def test_it_is_not_given_up_in_the_middle_of_a_restore(empty_but_for_an_orphan, tmp_path, monkeypatch):
    cluster, ledger, sweep = empty_but_for_an_orphan
    monkeypatch.setattr("mnemolog.processors.upkeep.rebuild._BATCH_EVENTS", 1)
    with mnemolog.open(tmp_path / "original", embedder="none") as original:
        original.remember("In its second batch")
        original.backup(tmp_path)

    ledger.restore(tmp_path, progress=lambda done, total: done < total and sweep())

    with working(cluster):
        eventually(lambda: not query(cluster, "SELECT 1 FROM vault_appends"))
    verification = ledger.verify()
    assert (verification.problems, ledger.rebuild().head) == ([], verification.head)


def test_a_sweep_outlasts_a_restore_that_overtakes_it(empty_but_for_an_orphan, tmp_path, monkeypatch):
    _, ledger, sweep = empty_but_for_an_orphan
    with_uids = spaces.with_uids

    def restore_first(*arguments):
        monkeypatch.setattr(spaces, "with_uids", with_uids)
        ledger.restore(tmp_path)
        return with_uids(*arguments)

    monkeypatch.setattr(spaces, "with_uids", restore_first)
    sweep()
    assert (texts(ledger.memories()), ledger.verify().problems) == (["In the backup"], [])

"""An append that reaches the vault but not the log."""

from contextlib import closing

import pytest

from mnemolog.storage.kafka.client import KafkaAddress, KafkaClient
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

import pytest

import mnemolog


def test_lag_counts_the_records_that_wait_for_a_worker(new_cluster):
    cluster = new_cluster()
    worker = cluster.start_worker("--partitions", "1")
    with (
        mnemolog.open(cluster.url, database=cluster.database) as ledger,
        mnemolog.open(cluster.url, database=cluster.database, timeout=3) as impatient,
    ):
        assert ledger.lag().records == 0
        ledger.remember("Folded")
        assert ledger.lag().records == 0

        worker.stop()
        with pytest.raises(mnemolog.OutcomeUnknown):
            impatient.remember("Waiting")
        assert ledger.lag().records == 1

        worker.start()
        ledger.remember("Folded after it")
        assert ledger.lag().records == 0

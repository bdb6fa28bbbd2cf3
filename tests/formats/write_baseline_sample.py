"""Writes the sample of a log that begins with a baseline, from the newest plain sample.

It needs a cluster, so it runs as `pytest tests/formats/write_baseline_sample.py`.
"""

import gzip
import shutil
from pathlib import Path

import mnemolog
from mnemolog.events.types import FORMAT_VERSION
from tests.cluster.support import open_ledger, recover, working
from tests.cluster.test_losses import delete_topic
from tests.formats.write_sample import forget_backups

PLAIN = Path(__file__).parent / f"v{FORMAT_VERSION}"
SAMPLE = PLAIN.with_name(f"{PLAIN.name}-baseline")


def test_write(new_cluster, tmp_path):
    assert not SAMPLE.exists(), "a released sample is never written again"
    cluster = new_cluster()
    with open_ledger(cluster) as ledger:
        with working(cluster):
            ledger.restore(shutil.copytree(PLAIN, tmp_path / "plain"), accept_tokens=True)
        delete_topic(cluster)
        assert recover(cluster, accept_loss=True).baselines == ["default"]
        forget_backups(ledger)
        ledger.backup(tmp_path / "backup")
    with mnemolog.open(tmp_path / "folder", embedder="none") as ledger:
        ledger.restore(tmp_path / "backup", accept_tokens=True)
        forget_backups(ledger)
    shutil.copytree(tmp_path / "backup", SAMPLE)
    shutil.copy(PLAIN / "expected.json", SAMPLE)
    database = (tmp_path / "folder" / "ledger.db").read_bytes()
    (SAMPLE / "ledger.db.gz").write_bytes(gzip.compress(database, mtime=0))

"""What a released Mnemolog stored opens, whole, in this one."""

import gzip
import json
import uuid
from pathlib import Path
from typing import get_args

import pytest

import mnemolog
from mnemolog.events.types import FORMAT_VERSION
from mnemolog.projections.rows import Status

SAMPLES = sorted(Path(__file__).parent.glob("v*"))


def header(sample):
    return json.loads((sample / "log.jsonl").read_text().partition("\n")[0])


def assert_is_whole(ledger, sample):
    expected = json.loads((sample / "expected.json").read_text())
    for _ in ("as it was stored", "rebuilt"):
        assert {m.id: [m.status, m.text] for m in ledger.memories(status=get_args(Status))} == expected[
            "memories"
        ]
        assert {id: ledger.replay(id).text for id in expected["replays"]} == expected["replays"]
        assert [memory.text for memory in ledger.recall("cafe")] == ["Prefers café calls"]
        assert ledger.verify(checkpoint=expected["checkpoint"]).problems == []
        assert ledger.rebuild().head == header(sample)["head"]
    assert ledger.as_token(expected["token"]).whoami().name == "clerk"
    assert ledger.remember("The refund cap is 300", scope="finance", key="cap").supersedes is not None


def test_there_is_a_sample_of_every_format():
    formats = {sample.name.partition("-")[0] for sample in SAMPLES}
    assert formats == {f"v{n + 1}" for n in range(FORMAT_VERSION)}


def test_there_is_a_backup_of_every_format():
    assert {header(sample)["format"] for sample in SAMPLES} == {1, 2}


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_a_folder_opens(sample, tmp_path):
    (tmp_path / "ledger.db").write_bytes(gzip.decompress((sample / "ledger.db.gz").read_bytes()))
    with mnemolog.open(tmp_path, embedder="none") as ledger:
        assert_is_whole(ledger, sample)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_a_backup_restores_to_a_cluster(sample, cluster):
    space = uuid.uuid4().hex
    with mnemolog.open(cluster.url, database=cluster.database, space=space, embedder="none") as ledger:
        ledger.restore(sample, accept_tokens=True)
        assert_is_whole(ledger, sample)

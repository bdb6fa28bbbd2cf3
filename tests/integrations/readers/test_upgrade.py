"""`imported-by-0.1.0.tar.xz` is a backup of what that release made of the samples, each in its own scope.

One memory of `notes` was then corrected, and one erased.
"""

import shutil
from pathlib import Path

import pytest

import mnemolog
from mnemolog.integrations.importing.entries import Options
from mnemolog.integrations.importing.pipeline import import_path

# What is read of a sample that was not then, and how many of its memories are now read otherwise.
CHANGES = {
    **dict.fromkeys(("hermes", "openclaw", "chief-of-staff", "mem0", "openhermit/dump.sql"), (0, 0)),
    **dict.fromkeys(("letta/blocks.json", "letta/passages.json", "letta/clerk.af"), (0, 0)),
    **dict.fromkeys(("honcho.json", "hindsight.json", "lancedb.json"), (0, 0)),
    **dict.fromkeys(("plain/dates.csv", "plain/numbers.json"), (0, 0)),
    "openclaw/memory": (0, 6),
    "letta/pair.af": (0, 2),
    "notes": (0, 6),
    "claude-code": (1, 1),
}


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgraded")
    shutil.unpack_archive(Path(__file__).with_name("imported-by-0.1.0.tar.xz"), folder / "backup")
    with mnemolog.open(folder / "ledger", embedder="none") as ledger:
        ledger.restore(folder / "backup")
        yield ledger


def again(ledger, originals, sample):
    return import_path(ledger, originals / sample, Options(scope=sample.replace("/", "-")))


@pytest.mark.parametrize("sample", CHANGES)
def test_importing_again_doubles_nothing(upgraded, originals, sample):
    first, second = again(upgraded, originals, sample), again(upgraded, originals, sample)
    assert (first.added, first.corrected) == CHANGES[sample]
    assert (second.added, second.corrected, second.ended) == (0, 0, 0)
    if sample == "notes":
        texts = " ".join(memory.text for memory in upgraded.memories(status=["active", "pending"]))
        assert "blue pickup" in texts and "Drives a red pickup" not in texts and "Ring the yard" not in texts

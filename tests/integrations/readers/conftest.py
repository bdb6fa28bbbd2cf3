"""docs/import-formats.md says how each sample was made."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import mnemolog
from mnemolog.integrations.importing.entries import Options
from mnemolog.integrations.importing.pipeline import import_path


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("readers") / "samples"
    shutil.copytree(Path(__file__).parent / "samples", folder)
    script = folder / "chief-of-staff/workspace/ledger/state.sql"
    with closing(sqlite3.connect(script.with_suffix(".db"))) as database:
        database.executescript(script.read_text("utf-8"))
    script.unlink()
    return folder


@pytest.fixture
def samples(originals, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(originals, tmp_path / "samples")


@pytest.fixture
def ledger(originals, tmp_path):
    with mnemolog.open(originals.parent / "ledger", space=tmp_path.name) as opened:
        yield opened


@pytest.fixture
def take(ledger, samples):
    return lambda sample, **options: import_path(ledger, samples / sample, Options(**options))


@pytest.fixture
def held(ledger):
    """Memories by their text: those that hold now, or those with the statuses given."""
    return lambda *status: {memory.text: memory for memory in ledger.memories(status=status or None)}

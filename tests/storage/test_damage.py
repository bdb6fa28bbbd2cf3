import os
import sqlite3
from contextlib import closing

import pytest

import mnemolog
from mnemolog.storage.sqlite import require_version
from tests.contract.support import texts

TEXT = "PRIVATE words here"


@pytest.fixture
def file(tmp_path):
    with mnemolog.open(tmp_path) as ledger:
        ledger.remember(TEXT)
    return tmp_path / "ledger.db"


@pytest.mark.parametrize("kept", [0, 1, 100, 4096, 40_960, -4096, -1])
def test_a_file_that_was_cut_short_is_corrupt_and_left_as_it_is(file, kept):
    os.truncate(file, kept % file.stat().st_size)
    before = file.read_bytes()
    with pytest.raises(mnemolog.Corrupt, match="mnemolog restore"):
        mnemolog.open(file.parent)
    assert file.read_bytes() == before


def test_the_wal_of_an_emptied_file_is_not_deleted(file):
    os.truncate(file, 0)
    (wal := file.with_name("ledger.db-wal")).write_bytes(b"the latest writes")
    with pytest.raises(mnemolog.Corrupt):
        mnemolog.open(file.parent)
    assert wal.read_bytes() == b"the latest writes"


def test_another_programs_database_is_not_made_into_a_ledger(tmp_path):
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as other:
        other.execute("CREATE TABLE accounts (name)")
    with pytest.raises(mnemolog.Corrupt, match="none of a ledger's tables"):
        mnemolog.open(tmp_path)


def test_a_creation_that_was_interrupted_is_finished(tmp_path):
    for name in ("ledger.db-new", "ledger.db"):
        (tmp_path / name).touch()
    mnemolog.open(tmp_path).close()
    assert [path.name for path in tmp_path.iterdir()] == ["ledger.db"]


@pytest.mark.parametrize("damage", [b"words h\xffre", b'words h"re'])
def test_damaged_text_is_corrupt_is_not_quoted_and_is_mended_by_a_rebuild(file, damage):
    file.write_bytes(file.read_bytes().replace(b"words here", damage))
    with mnemolog.open(file.parent) as ledger:
        for read in (ledger.page, lambda: ledger.recall("private")):
            with pytest.raises(mnemolog.Corrupt, match="mnemolog rebuild") as raised:
                read()
            assert "PRIVATE" not in str(raised.value)
        ledger.rebuild()
        assert (texts(ledger.memories()), ledger.verify().ok) == ([TEXT], True)


def test_a_sqlite_too_old_to_erase_is_refused():
    require_version((3, 35, 0))
    with pytest.raises(mnemolog.Unavailable, match=r"SQLite 3\.35 or later, and this Python has 3\.34\.1"):
        require_version((3, 34, 1))

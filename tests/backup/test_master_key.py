import os
import sqlite3
from contextlib import closing

import pytest

import mnemolog
from mnemolog.storage import spaces
from tests.cluster.support import open_ledger, texts, working


@pytest.fixture
def key_files(tmp_path):
    files = [tmp_path / "first.key", tmp_path / "second.key"]
    for file in files:
        file.write_text(os.urandom(32).hex() + "\n")
    return files


def stored_secret(folder):
    with closing(sqlite3.connect(folder / "ledger.db")) as database:
        return database.execute("SELECT secret FROM spaces").fetchone()[0]


def test_a_master_key_locks_the_vault_and_its_backups_and_can_be_rotated(tmp_path, key_files):
    first, second = key_files
    folder = tmp_path / "ledger"
    with mnemolog.open(folder) as ledger:
        note = ledger.remember("Moved to Leeds")
    bare = stored_secret(folder)

    with mnemolog.open(folder, master_key_file=first) as ledger:
        assert not any(bare in file.read_bytes() for file in folder.iterdir())
        ledger.backup(tmp_path / "backup")
    with pytest.raises(mnemolog.Forbidden, match="MNEMOLOG_MASTER_KEY_FILE"):
        mnemolog.open(folder)
    with mnemolog.open(tmp_path / "thief") as thief, pytest.raises(mnemolog.Forbidden, match="locked"):
        thief.restore(tmp_path / "backup")

    with mnemolog.open(folder, master_key_file=first) as ledger:
        assert ledger.rotate_master_key(second).spaces == 1
        assert ledger.verify().ok
    with pytest.raises(mnemolog.Forbidden, match="does not hold it"):
        mnemolog.open(folder, master_key_file=first)
    with mnemolog.open(folder, master_key_file=second) as ledger:
        ledger.rebuild()
        assert ledger.get(note.id).text == note.text
        assert ledger.rotate_master_key(None).master_key is None
    assert stored_secret(folder) == bare

    with mnemolog.open(tmp_path / "copy", master_key_file=first) as copy:
        copy.restore(tmp_path / "backup")
        assert copy.get(note.id).text == note.text


def test_a_worker_that_has_both_keys_folds_through_a_rotation(new_cluster, tmp_path, key_files):
    first, second = key_files
    both = tmp_path / "both.key"
    both.write_text(second.read_text() + first.read_text())
    cluster = new_cluster()
    cluster.start_worker(environment={"MNEMOLOG_MASTER_KEY_FILE": str(both)})

    with mnemolog.open(cluster.url, database=cluster.database, master_key_file=first) as ledger:
        ledger.remember("Before")
        ledger.rotate_master_key(second)
        ledger.remember("After")
    with mnemolog.open(cluster.url, database=cluster.database, master_key_file=second) as ledger:
        assert [memory.text for memory in ledger.memories()] == ["Before", "After"]
        assert ledger.verify().ok
    with pytest.raises(mnemolog.Forbidden, match="locked"):
        mnemolog.open(cluster.url, database=cluster.database)


@pytest.fixture
def restore_after(tmp_path, monkeypatch):
    """`restore_after(name, ledger)` restores into it just as that function of `spaces` next returns."""
    with mnemolog.open(tmp_path / "original", embedder="none") as original:
        original.remember("In the backup")
        original.backup(tmp_path / "backup")

    def arrange(name, ledger):
        read = getattr(spaces, name)

        def read_then_restore(*arguments):
            monkeypatch.setattr(spaces, name, read)
            found = read(*arguments)
            ledger.restore(tmp_path / "backup")
            return found

        monkeypatch.setattr(spaces, name, read_then_restore)

    return arrange


def test_a_rotation_keeps_the_secret_that_a_restore_brings_meanwhile(new_cluster, restore_after, key_files):
    cluster, key = new_cluster(), key_files[0]
    with working(cluster):
        pass
    with open_ledger(cluster) as restoring, open_ledger(cluster) as rotating:
        restore_after("every", restoring)
        rotating.rotate_master_key(key)
    with open_ledger(cluster, master_key_file=key) as ledger:
        assert (texts(ledger), ledger.verify().problems) == (["In the backup"], [])


def test_so_does_the_first_opening_with_a_master_key(new_ledger, restore_after, key_files):
    restoring = new_ledger("embedded")
    restoring._backend.scrub = lambda: True  # It would wait for the opening's snapshot.
    restore_after("is_exposed", restoring)
    ledger = new_ledger(like=restoring, master_key_file=key_files[0])
    assert (texts(ledger), ledger.verify().problems) == (["In the backup"], [])


@pytest.mark.parametrize("content", [b"", b"a passphrase", b"abcd", b"\xff\x00\x01"])
def test_a_file_that_is_not_a_key_is_refused_before_anything_is_made(tmp_path, content):
    (tmp_path / "key").write_bytes(content)
    with pytest.raises(mnemolog.Invalid, match="64 hex digits"):
        mnemolog.open(tmp_path / "ledger", master_key_file=tmp_path / "key")
    assert not (tmp_path / "ledger").exists()

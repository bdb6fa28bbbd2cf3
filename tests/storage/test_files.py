"""A file is replaced whole or not at all."""

import pytest

from mnemolog.storage import files


@pytest.mark.parametrize("name", ["notes.md", "é" * 127])
def test_a_file_is_private_unless_given_a_mode(tmp_path, name):
    path = tmp_path / name
    files.write(path, b"one")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"one", 0o600)
    files.write(path, b"two", mode=0o644)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"two", 0o644)
    assert list(tmp_path.iterdir()) == [path]


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "notes.md"
    path.write_bytes(b"old")
    with pytest.raises(KeyError), files.replacing(path) as draft:
        draft.write(b"half")
        raise KeyError
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_a_link_stays_a_link(tmp_path):
    (link := tmp_path / "link").symlink_to("real")
    files.write(link, b"new")
    assert link.is_symlink() and (tmp_path / "real").read_bytes() == b"new"


def test_only_the_drafts_of_the_named_file_are_discarded(tmp_path):
    path, other = tmp_path / "notes[1].md", tmp_path / "notes1.md"
    with files.replacing(other), pytest.raises(FileNotFoundError), files.replacing(path):
        files.discard_drafts(path)
    assert list(tmp_path.iterdir()) == [other]

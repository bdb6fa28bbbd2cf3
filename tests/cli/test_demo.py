import json
import subprocess
import sys


def test_the_demo_plays_its_story_and_leaves_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("MNEMOLOG_ACTOR", "someone of another ledger")
    story = json.loads(subprocess.check_output([sys.executable, "-m", "mnemolog", "demo", "--json"]))
    assert list(tmp_path.iterdir()) == []

    assert [note["status"] for note in story["notes"]] == ["superseded", "needs_review", "active"]
    guess, summary, advice, contact = (memory["id"] for memory in story["written"])
    assert [memory["status"] for memory in story["flagged"]] == ["superseded", "needs_review", "needs_review"]
    assert story["impact"]["memories"] == [summary, advice]
    assert story["impact"]["decisions"] == [story["context"]["decision"]]
    assert {memory["id"] for memory in story["served_after_correction"]} == {
        story["correction"]["id"],
        contact,
    }
    assert story["replay"]["text"] == story["context"]["text"]
    assert sorted(story["replay"]["changed"]) == sorted([guess, summary, advice])
    assert story["erasure"]["memories"] == [contact]
    assert story["copies_before_erasure"] > 0 == story["copies_after_erasure"]
    assert story["verification"]["ok"]


def test_the_demo_tells_it_briefly(cli):
    told = cli("demo")
    assert len(told.splitlines()) <= 54
    for words in ("needs_review", "affected", "byte for byte", "[erased]", "0 now", "still verifies"):
        assert words in told

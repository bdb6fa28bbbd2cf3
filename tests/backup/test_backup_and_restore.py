import base64
import json
import shutil
import stat
import threading
from typing import get_args

import pytest

import mnemolog
from mnemolog.projections.rows import Status
from tests.contract.test_projections import Copy


def live_through_some_history(ledger):
    """Returns the subject's note, its summary, and a decision that saw both."""
    agent = ledger.as_token(ledger.add_actor("clerk", read=["people"], write=["people"]).token)
    note = agent.remember("Moved to Leeds", subjects=["Ada"], scope="people", request_id="move")
    summary = agent.remember("One more in Leeds", derived_from=[note.id], scope="people")
    seen = agent.context("Leeds", scope="people")
    agent.decide(seen.decision, "Updated the rota")
    ledger.correct(ledger.remember("Notice is 30 days", key="notice").id, "Notice is 60 days")
    ledger.remember("Notice is 60 days", key="notice")
    ledger.erase(ids=[ledger.remember("A pasted secret").id])
    ledger.import_records([{"text": "Imported once", "subjects": ["Ada"]}])
    return note, summary, seen


def everything(ledger):
    return list(ledger.memories(status=get_args(Status)))


@pytest.fixture
def original(new_ledger, back_end):
    return new_ledger(back_end)


def test_a_restore_has_the_same_memories_replays_and_head_and_goes_on_from_there(
    original, new_ledger, back_end, tmp_path
):
    note, _, seen = live_through_some_history(original)
    backup = original.backup(tmp_path / "backup")

    copy = new_ledger(back_end)
    restored = copy.restore(tmp_path / "backup")

    assert (restored.position, restored.head, restored.erased_again) == (backup.position, backup.head, 0)
    assert everything(copy) == everything(original)
    assert copy.replay(seen.decision).text == seen.text
    assert copy.verify(checkpoint=original.checkpoint()).ok
    assert copy.import_records([{"text": "Imported once", "subjects": ["Ada"]}]).unchanged == 1
    assert copy.remember("Notice is 90 days", key="notice").supersedes is not None
    assert note.id in copy.erase(subject="Ada").memories
    assert copy.rebuild().head == copy.verify().head
    assert copy.verify().ok
    assert original.get(note.id).text == note.text


def test_a_ledger_moves_to_a_cluster_and_back(new_ledger, cluster, tmp_path):
    embedded = new_ledger("embedded")
    _, _, seen = live_through_some_history(embedded)
    # Enough for several Kafka records, in runs that must not be split.
    embedded.remember_many([{"text": f"{number} {'lorem ' * 300}"} for number in range(1200)])
    token = embedded.add_actor("reader").token
    embedded.backup(tmp_path / "out")

    moved = new_ledger("cluster")
    moved.restore(tmp_path / "out", accept_tokens=True)
    assert moved.verify() == embedded.verify()
    assert moved.as_token(token).remember("Written on the cluster").actor == "reader"
    moved.backup(tmp_path / "back")

    home = new_ledger("embedded")
    home.restore(tmp_path / "back")
    assert home.verify() == moved.verify()
    assert home.verify(checkpoint=embedded.checkpoint()).ok
    assert everything(home) == everything(moved)
    assert home.replay(seen.decision).text == seen.text


@pytest.mark.parametrize("keys", ["current", "old, with the certificate"])
def test_an_old_log_restores_with_later_erasures_in_force(original, new_ledger, back_end, tmp_path, keys):
    note, summary, seen = live_through_some_history(original)
    old = original.backup(tmp_path / "old")
    original.remember("Written after the old log", subjects=["Ben"])
    erasure = original.erase(subject="Ada")
    certificates = []
    if keys == "current":
        original.grant("clerk", read=["elsewhere"])
        original.backup(tmp_path / "new")
        shutil.copy(tmp_path / "new/keys.jsonl", tmp_path / "old")
    else:
        certificates.append(original.certificate(erasure.id).model_dump())

    copy = new_ledger(back_end)
    restored = copy.restore(tmp_path / "old", certificates=certificates)

    assert (restored.position, restored.erased_again) == (old.position + 1, 4)
    assert [(m.text, m.status) for m in copy.get_many([note.id, summary.id])] == [(None, "erased")] * 2
    assert (copy.replay(seen.decision).outcome, copy.recall("Leeds")) == (None, [])
    assert [memory.text for memory in copy.memories()] == ["Notice is 60 days"]
    assert copy.import_records([{"text": "Imported once", "subjects": ["Ada"]}]).erased == 1
    assert copy.verify().ok
    assert copy.rebuild().head == copy.verify().head
    if back_end == "embedded":
        files = list(tmp_path.glob("*/ledger.db*"))
        assert files
        assert not any(b"Leeds" in file.read_bytes() for file in files)


def test_keys_older_than_the_log_are_refused_unless_the_loss_is_accepted(
    original, new_ledger, back_end, tmp_path
):
    kept = original.remember("Before")
    original.backup(tmp_path / "old")
    lost = original.remember("After")
    original.backup(tmp_path / "new")
    shutil.copy(tmp_path / "old/keys.jsonl", tmp_path / "new")
    copy = new_ledger(back_end)

    with pytest.raises(mnemolog.Corrupt, match="older than"):
        copy.restore(tmp_path / "new")
    assert (copy.status().position, everything(copy)) == (0, [])

    copy.restore(tmp_path / "new", accept_loss=True)
    assert [memory.text for memory in copy.get_many([kept.id, lost.id])] == ["Before", None]
    assert copy.verify().ok


def swap_two_events(lines):
    return [lines[0], lines[2], lines[1], *lines[3:]]


DAMAGE = {
    "cut at a line": lambda lines: lines[:-2],
    "cut in a line": lambda lines: [*lines[:3], lines[3][:40]],
    "emptied": lambda lines: [],
    "an event dropped": lambda lines: lines[:2] + lines[3:],
    "events swapped": swap_two_events,
    "an event altered": lambda lines: [lines[0], lines[1].replace(b'"event":"e', b'"event":"f'), *lines[2:]],
    "a line added": lambda lines: [*lines, lines[1]],
}


def test_a_damaged_log_is_refused_and_leaves_nothing_behind(original, new_ledger, back_end, tmp_path):
    live_through_some_history(original)
    original.backup(tmp_path)
    lines = (tmp_path / "log.jsonl").read_bytes().splitlines(keepends=True)
    copy = new_ledger(back_end)

    for damage in DAMAGE.values():
        (tmp_path / "log.jsonl").write_bytes(b"".join(damage(lines)))
        with pytest.raises(mnemolog.Corrupt, match=r"log\.jsonl"):
            copy.restore(tmp_path)

    assert copy.remember("A fresh start").position == 1
    assert copy.verify().ok


def test_an_interrupted_restore_leaves_nothing_and_can_be_run_again(original, new_ledger, back_end, tmp_path):
    live_through_some_history(original)
    backup = original.backup(tmp_path)
    copy = new_ledger(back_end)

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        copy.restore(tmp_path, progress=interrupt)
    assert copy.status().position == 0

    assert copy.restore(tmp_path).head == backup.head
    assert copy.remember("And on").position == backup.position + 1
    assert copy.verify().ok


def test_a_handle_that_was_open_before_the_restore_writes_into_the_restored_ledger(
    original, new_ledger, back_end, tmp_path
):
    first = original.remember("30 days", key="notice")
    original.backup(tmp_path)
    copy = new_ledger(back_end)
    earlier = new_ledger(like=copy)
    assert earlier.status().position == 0

    copy.restore(tmp_path)

    assert earlier.remember("60 days", key="notice").supersedes == first.id


def test_a_backup_taken_under_writes_is_consistent(original, new_ledger, back_end, tmp_path):
    original.remember_many([{"text": f"Entry {number}"} for number in range(300)])
    stop = threading.Event()

    def churn():
        while not stop.is_set():
            original.correct(original.remember("open", key="door").id, "closed")

    writer = threading.Thread(target=churn)
    writer.start()
    try:
        backups = [original.backup(tmp_path / str(number)) for number in range(3)]
    finally:
        stop.set()
        writer.join()

    copy = new_ledger(back_end)
    assert copy.restore(tmp_path / "2").head == backups[2].head
    assert copy.verify().ok


def test_the_log_has_nothing_typed_and_both_files_are_private(new_ledger, tmp_path):
    ledger = new_ledger("embedded")
    live_through_some_history(ledger)
    ledger.backup(tmp_path / "backup")

    files = sorted((tmp_path / "backup").iterdir())
    assert [(file.name, stat.S_IMODE(file.stat().st_mode)) for file in files] == [
        ("keys.jsonl", 0o600),
        ("log.jsonl", 0o600),
    ]
    events = [
        base64.b64decode(json.loads(line).get("event", "")) for line in files[1].read_bytes().splitlines()
    ]
    assert b"asserted" in b"".join(events)
    assert [word for word in (b"Leeds", b"the rota", b"clerk", b"Notice") if word in b"".join(events)] == []


def test_a_backup_restores_after_a_copy_that_changed_its_line_ends(new_ledger, tmp_path):
    ledger = new_ledger("embedded")
    live_through_some_history(ledger)
    backup = ledger.backup(tmp_path)
    for file in (tmp_path / "log.jsonl", tmp_path / "keys.jsonl"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert new_ledger("embedded").restore(tmp_path).head == backup.head


def test_nothing_is_overwritten_by_mistake(new_ledger, tmp_path):
    ledger, other = new_ledger("embedded"), new_ledger("embedded")
    ledger.remember("Mine")
    other.remember("Theirs")
    ledger.backup(tmp_path / "mine")
    other.backup(tmp_path / "theirs")

    with pytest.raises(mnemolog.Conflict, match="another ledger"):
        other.backup(tmp_path / "mine")
    with pytest.raises(mnemolog.Conflict, match="empty ledger"):
        other.restore(tmp_path / "mine")
    with pytest.raises(mnemolog.Invalid, match="cannot read"):
        new_ledger("embedded").restore(tmp_path / "nowhere")
    with pytest.raises(mnemolog.Forbidden):
        ledger.as_token(ledger.add_actor("clerk").token).backup(tmp_path / "stolen")
    shutil.copy(tmp_path / "theirs/keys.jsonl", tmp_path / "mine")
    with pytest.raises(mnemolog.Corrupt, match="different ledgers"):
        new_ledger("embedded").restore(tmp_path / "mine")
    assert [memory.text for memory in other.memories()] == ["Theirs"]


def test_a_projection_drops_what_was_written_after_the_backup(original, new_ledger, back_end, tmp_path):
    kept, view = original.remember("In the backup"), Copy()
    original.project(view)
    original.backup(tmp_path)
    original.remember("Lost with the ledger")
    original.project(view)

    copy = new_ledger(back_end)
    copy.restore(tmp_path)
    assert (copy.project(view).rebuilt, list(view.rows)) == (True, [kept.id])
    assert not copy.project(view).rebuilt

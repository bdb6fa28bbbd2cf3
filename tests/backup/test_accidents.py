"""Processes that die half-way, damaged stores, and backups that are out of date."""

import json
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import mnemolog
from mnemolog.ledger.backup import restoring

KILLED_RESTORE = """
import json, os, signal, sys, mnemolog
ledger = mnemolog.open(**json.loads(sys.argv[1]), embedder="none")
ledger.restore(sys.argv[2], progress=lambda *_: os.kill(os.getpid(), signal.SIGKILL))
"""
KILLED_BACKUP = """
import os, pathlib, signal, sys, mnemolog
ledger = mnemolog.open(sys.argv[1], embedder="none")
pathlib.Path.replace = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
ledger.backup(sys.argv[2])
"""


def run_until_killed(script, *arguments):
    assert subprocess.run([sys.executable, "-c", script, *arguments]).returncode == -signal.SIGKILL


def test_a_killed_restore_serves_nothing_and_can_be_run_again(new_ledger, back_end, tmp_path):
    original = new_ledger("embedded")
    # More than one batch, so that it dies with some of the log in Kafka and some not.
    original.remember_many([{"text": f"Entry {number}"} for number in range(2000)])
    original.remember("The last")
    backup = original.backup(tmp_path / "backup")
    copy = new_ledger(back_end)

    run_until_killed(KILLED_RESTORE, json.dumps(new_ledger.places[copy], default=str), tmp_path / "backup")

    for call in (copy.status, lambda: new_ledger(like=copy).remember("Too early")):
        with pytest.raises(mnemolog.Unavailable, match="run again"):
            call()
    assert new_ledger(like=copy).restore(tmp_path / "backup").head == backup.head
    assert copy.remember("And on").position == backup.position + 1
    verification = copy.verify(checkpoint=original.checkpoint())
    assert (verification.ok, verification.position) == (True, backup.position + 1)


def test_the_keys_that_a_killed_backup_left_go_with_the_next_one(new_ledger, tmp_path):
    ledger, folder = new_ledger("embedded"), tmp_path / "backup"
    ledger.remember("Moved to Leeds")
    run_until_killed(KILLED_BACKUP, new_ledger.places[ledger]["target"], folder)
    assert list(folder.glob(".keys.jsonl*"))

    ledger.backup(folder)
    assert sorted(file.name for file in folder.iterdir()) == ["keys.jsonl", "log.jsonl"]


def test_a_backup_that_a_later_one_overtakes_leaves_that_one_whole(new_ledger, back_end, tmp_path):
    ledger, folder = new_ledger(back_end), tmp_path / "backup"
    ledger.remember("In both")

    def overtake(done, total):
        ledger.remember("Only in the later")
        ledger.backup(folder)

    with pytest.raises(mnemolog.Conflict, match="reaches position 2"):
        ledger.backup(folder, progress=overtake)

    copy = new_ledger("embedded")
    copy.restore(folder)
    assert [memory.text for memory in copy.memories()] == ["In both", "Only in the later"]
    assert [each.position for each in ledger.backups()] == [2]


@pytest.mark.parametrize(
    "damage", ["DELETE FROM vault_keys", "UPDATE vault_keys SET key = NULL", "DELETE FROM log"]
)
def test_a_damaged_ledger_does_not_replace_a_good_backup(new_ledger, tmp_path, damage):
    ledger, folder = new_ledger("embedded"), tmp_path / "backup"
    ledger.remember("Moved to Leeds")
    ledger.backup(folder)
    good = {file.name: file.read_bytes() for file in folder.iterdir()}
    with closing(sqlite3.connect(new_ledger.places[ledger]["target"] / "ledger.db")) as database, database:
        database.execute(damage)

    with pytest.raises(mnemolog.Corrupt, match="nothing was backed up"):
        ledger.backup(folder)
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == good


def test_a_ledger_rolled_back_to_an_old_backup_fails_a_later_checkpoint(new_ledger, back_end, tmp_path):
    original = new_ledger("embedded")
    original.remember("One")
    original.backup(tmp_path / "old")
    original.remember("Two")
    checkpoint = original.checkpoint()

    copy = new_ledger(back_end)
    copy.restore(tmp_path / "old")
    assert "cut short" in copy.verify(checkpoint=checkpoint).problems[0]
    copy.remember("Not two")
    assert "rewritten" in copy.verify(checkpoint=checkpoint).problems[0]


@pytest.mark.parametrize(("derived", "status"), [("keep", "active"), ("review", "needs_review")])
def test_a_summary_that_later_retention_left_is_still_its_subjects(new_ledger, tmp_path, derived, status):
    original = new_ledger("embedded")
    turn = original.remember("I moved", kind="source", observed_at="2020-01-01", subjects=["Ada"])
    summary = original.remember("A move", kind="summary", derived_from=[turn.id])
    original.set_retention("source", 7, derived=derived)
    original.backup(tmp_path / "old")
    original.apply_retention()
    original.backup(tmp_path / "new")
    shutil.copy(tmp_path / "new/keys.jsonl", tmp_path / "old")

    copy = new_ledger("embedded")
    copy.restore(tmp_path / "old")

    assert [memory.status for memory in copy.get_many([turn.id, summary.id])] == ["erased", status]
    [notice] = (each for each in copy.watch(after=0, idle=0) if each.type == "erased")
    assert (notice.cause, copy.certificate(notice.erasure).cause) == ("restored", "restore")
    assert copy.erase(subject="Ada").memories == [summary.id]
    assert copy.verify().ok


def test_settings_that_changed_after_an_old_log_can_be_read_and_set_again(new_ledger, tmp_path):
    original = new_ledger("embedded")
    token = original.add_actor("clerk", read=["people"]).token
    original.set_policy("finance", gated=["report"])
    original.set_retention("source", 7, scope="mail")
    original.add_consumer("warehouse")
    hold = original.place_hold("Audit", subject="Ada")
    original.backup(tmp_path / "old")
    original.revoke_token("clerk")
    original.grant("clerk", read=["rota"])
    original.remove_policy("finance")
    original.set_retention("source", 30, scope="mail")
    original.remove_consumer("warehouse")
    original.lift_hold(hold.id)
    original.backup(tmp_path / "new")
    shutil.copy(tmp_path / "new/keys.jsonl", tmp_path / "old")

    copy = new_ledger("embedded")
    copy.restore(tmp_path / "old")

    with pytest.raises(mnemolog.Forbidden):
        copy.as_token(token).whoami()
    assert [actor.name for actor in copy.actors()] == ["owner", "clerk"]
    # With its words gone, a policy must not pass for the whole space's, nor an old rule go on erasing.
    assert ([policy.scope for policy in copy.policies()], copy.retention().rules) == (["[erased]"], [])
    assert copy.grant("clerk", read=["rota"]).read == ["rota"]
    assert [rule.days for rule in copy.set_retention("source", 30, scope="mail").rules] == [30]
    assert copy.lift_hold(hold.id) == copy.remove_consumer(copy.consumers()[0].name) == []
    assert copy.verify().ok


@pytest.mark.parametrize("is_done", [True, False], ids=["after it", "during it"])
def test_a_write_that_a_restore_overtakes_is_refused(new_ledger, back_end, tmp_path, monkeypatch, is_done):
    original = new_ledger("embedded")
    original.remember("In the backup")
    original.backup(tmp_path)
    writer = new_ledger(back_end)
    restorer, append, take_identity = (
        new_ledger(like=writer),
        writer._backend.append,
        restoring._take_identity,
    )

    def append_late(*run):
        if is_done:
            restorer.restore(tmp_path)
            return append(*run)

        def take_identity_then_append(*arguments):
            space = take_identity(*arguments)
            with pytest.raises(mnemolog.Unavailable, match="restore") as refusal:
                append(*run)
            refusals.append(refusal.value)
            return space

        refusals = []
        monkeypatch.setattr(restoring, "_take_identity", take_identity_then_append)
        restorer.restore(tmp_path)
        raise refusals[0]

    with monkeypatch.context() as patch, pytest.raises(mnemolog.Unavailable, match="restore"):
        patch.setattr(writer._backend, "append", append_late)
        writer.remember("Too late")

    writer.remember("Again")
    assert [memory.text for memory in restorer.memories()] == ["In the backup", "Again"]
    assert restorer.verify().problems == []

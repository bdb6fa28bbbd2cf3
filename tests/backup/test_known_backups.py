"""Erasures wait for the backups that the ledger made, and restored tokens wait for the owner."""

import shutil

import pytest

import mnemolog
from mnemolog.ledger.privacy import backlog


def open_erasures(ledger):
    with ledger._backend.database.reading() as connection:
        return backlog.open_erasures(connection)


def test_an_erasure_is_incomplete_until_each_backup_has_new_keys_or_is_gone(new_ledger, back_end, tmp_path):
    ledger = new_ledger(back_end)
    secret, _ = ledger.remember("Has asthma", subjects=["Dana"]), ledger.remember("Kept")
    for name in ("monday", "monday", "tuesday"):
        ledger.backup(tmp_path / name)
    monday, tuesday = ledger.backups()
    erasure = ledger.erase(subject="Dana")
    assert (erasure.backups, ledger.certificate(erasure.id).complete) == ([monday.id, tuesday.id], False)

    shutil.rmtree(tmp_path / "tuesday")
    with pytest.raises(mnemolog.NotFound, match=f"forget-backup {tuesday.id}"):
        ledger.replace_backup_keys()
    assert ledger.erasure(erasure.id).backups == [tuesday.id] and erasure.id in open_erasures(ledger)
    ledger.forget_backup(tuesday.id)
    assert ledger.certificate(erasure.id).complete and erasure.id not in open_erasures(ledger)

    restored = new_ledger("embedded")
    restored.restore(tmp_path / "monday")
    assert restored.get(secret.id).status == "erased"
    assert not restored.erase(matching="Kept").complete


def test_keys_that_were_moved_away_are_not_taken_for_replaced(new_ledger, tmp_path):
    ledger = new_ledger("embedded")
    secret = ledger.remember("Has asthma")
    ledger.backup(tmp_path / "nightly")
    (tmp_path / "nightly").rename(tmp_path / "archive")
    [moved] = ledger.erase(ids=[secret.id]).backups
    ledger.backup(tmp_path / "nightly")
    assert ledger.erasures()[0].backups == [moved]


def test_a_restored_token_works_only_once_the_owner_accepts_it(new_ledger, tmp_path):
    ledger, restored = new_ledger("embedded"), new_ledger("embedded")
    tokens = {name: ledger.add_actor(name).token for name in ("leaked", "triage")}
    ledger.backup(tmp_path / "backup")
    ledger.revoke_token("leaked")

    assert restored.restore(tmp_path / "backup").tokens_to_accept == ["leaked", "triage"]
    assert restored.accept_tokens(["triage"]) == ["leaked"]
    assert restored.as_token(tokens["triage"]).whoami().name == "triage"
    with pytest.raises(mnemolog.Forbidden, match="accept-tokens"):
        restored.as_token(tokens["leaked"])
    assert restored.as_token(restored.rotate_token("leaked").token).whoami().name == "leaked"


def test_open_cases_requests_and_consumers_count_as_open_erasures(new_ledger, back_end):
    ledger = new_ledger(back_end)
    note, mention = ledger.remember("A rule"), ledger.remember("Lunch with Dana")
    waiting = [
        ledger.erase(subject="Dana").id,
        ledger.as_token(ledger.add_actor("bot").token).erase(ids=[note.id]).id,
    ]
    assert set(waiting) <= open_erasures(ledger).keys()
    ledger.add_consumer("warehouse")
    last = ledger.erase(ids=[note.id, mention.id]).id
    assert {*waiting, last} & open_erasures(ledger).keys() == {last}

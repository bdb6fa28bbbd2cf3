"""Erasure, holds, retention, proofs, backups and master keys, as an operator types them."""

import json
import os
import stat
import subprocess
import sys

import pytest

import mnemolog


@pytest.fixture
def ids(cli):
    cli("remember", "The rota is weekly")
    cli("set-aliases", "Dana Reyes", "@dana")
    note = cli.id("remember", "Moved to Leeds\x1b[2J", "--subject", "@dana")
    other = cli.id("remember", "Ben stays in York")
    summary = cli.id("remember", "Two offices", "--derived-from", note, "--derived-from", other)
    decision = cli.json("context", "Leeds", "--session", "chat-7")["decision"]
    copy = cli.id("remember", "Someone is up north", "--decision", decision)
    mention = cli.id("remember", "Lunch with Dana Reyes")
    named = {"note": note, "other": other, "summary": summary}
    return named | {"decision": decision, "copy": copy, "mention": mention}


def test_a_preview_shows_what_goes_and_why_what_stays_and_what_stands_in_the_way(cli, ids):
    cli("add-consumer", "warehouse")
    hold = cli.id("place-hold", "Dispute 41", "--id", ids["summary"])

    goes, mentions, possible, sources, verdict = cli("erase", "--subject", "@dana", "--dry-run").split("\n\n")

    assert f"derives from {ids['note']}" in goes and ids["decision"] in goes and "\x1b" not in goes
    assert ids["copy"] in possible and ids["mention"] in mentions and ids["other"] in sources
    assert all(word in verdict for word in (hold, "chat-7", "warehouse"))
    assert hold in cli.fails("erase", "--subject", "@dana", "--yes")
    assert "Dispute 41" in cli("holds")
    assert cli.json("lift-hold", hold) == []


def test_from_a_request_to_a_certificate_that_is_checked_with_no_ledger(cli, ids, tmp_path):
    cli("add-consumer", "warehouse")
    assert cli.json("aliases", "@dana") == {"subject": "Dana Reyes", "aliases": ["@dana"]}
    assert [m["id"] for m in cli.json("export", "--subject", "Dana Reyes")["memories"]] == [ids["note"]]
    assert all(id in cli("export", "--subject", "@dana") for id in (ids["summary"], ids["decision"]))
    erasure = cli.json("erase", "--subject", "Dana Reyes", "--include-possible", "--yes")
    file, nowhere = tmp_path / "certificate.json", tmp_path / "nowhere"
    check = ["check-certificate", file, "--public-key", cli("public-key"), "--ledger", nowhere]

    assert all("warehouse" in cli(*verb) for verb in (["erasure", erasure["id"]], ["erasures"]))
    assert erasure["id"] in cli("consumers")
    file.write_text(cli("certificate", erasure["id"]))
    assert (cli.run(*check).exit_code, "incomplete" in cli.run(*check).stderr) == (1, True)

    cli("acknowledge", "warehouse", erasure["position"])
    signed = cli("certificate", erasure["id"])
    file.write_text(signed, encoding="utf-16")
    assert "authentic  complete" in cli(*check)
    assert not nowhere.exists()

    forgeries = {
        "altered": signed.replace(ids["note"], ids["other"]),
        "repeated": signed.replace("{", '{"memories": [],', 1),
        "not JSON": signed[:50],
        "not a certificate": cli("checkpoint"),
    }
    for cause, text in forgeries.items():
        file.write_text(text)
        assert cause in cli.fails(*check)
    assert cli.json("remove-consumer", "warehouse") == []


def test_what_cannot_be_undone_needs_a_yes(cli):
    cli("add-actor", "dana", "--role", "user")
    old = cli.id("remember", "An old turn", "--kind", "source", "--observed-at", "2020-01-01")
    assert old in cli("set-retention", "source", 7, "--dry-run")
    assert cli.json("retention")["rules"] == []
    assert old in cli("set-retention", "source", 7, "--derived", "review")

    for command in (["apply-retention"], ["erase-actor-name", "dana"]):
        assert "--yes" in cli.fails(*command)
        assert "complete" in cli(*command, "--yes")

    assert (cli.json("show", old)["status"], "dana" in cli("actors")) == ("erased", False)
    assert "a name by x_" in cli("watch", "--after", 0, "--idle", 0)
    assert cli("apply-retention", "--yes") == "Nothing was erased.\n"
    assert cli.json("remove-retention", "source")["rules"] == []


def test_backup_restore_with_a_certificate_and_verify_with_a_checkpoint(cli, ids, tmp_path):
    backup, copy = tmp_path / "backup", ["--ledger", tmp_path / "copy"]
    checkpoint, certificate = tmp_path / "checkpoint.json", tmp_path / "certificate.json"
    checkpoint.write_text(cli("checkpoint"))
    assert json.loads(checkpoint.read_text())["head"] in cli("backup", backup)
    certificate.write_text(cli("certificate", cli.id("erase", ids["note"], "--yes")))

    assert "cannot read" in cli.fails("restore", tmp_path / "typo", *copy)
    assert not copy[1].exists()
    assert "erased again: 3" in cli("restore", backup, "--certificate", certificate, *copy)

    assert cli.json("show", ids["note"], *copy)["status"] == "erased"
    assert cli("verify", "--checkpoint", checkpoint, *copy).startswith("ok")
    assert "empty ledger" in cli.fails("restore", backup, *copy)
    assert "empty" in cli.fails("backup", "")


def test_a_master_key_is_made_used_rotated_and_removed(cli, tmp_path):
    first, second = tmp_path / "first.key", tmp_path / "second.key"
    cli("remember", "Pump 4 feeds tank A")
    made = cli.json("new-master-key", first)
    key = first.read_text()
    assert stat.S_IMODE(first.stat().st_mode) == 0o600
    assert "never replaces" in cli.fails("new-master-key", first)
    assert first.read_text() == key

    assert cli.json("rotate-master-key", first)["master_key"] == made["master_key"]
    assert "locked" in cli.fails("list")
    cli("new-master-key", second)
    cli("--master-key-file", first, "rotate-master-key", second)
    assert "locked" in cli.fails("list", "--master-key-file", first)
    assert "locked" in cli.fails("serve", "--port", 0, "--master-key-file", first)
    for mistake in ([], [""], [first, "--remove"]):
        cli.fails("rotate-master-key", *mistake, "--master-key-file", second)
    cli("rotate-master-key", "--remove", "--master-key-file", second)
    assert "Pump 4" in cli("list")


def test_a_worker_takes_the_master_key_as_a_flag(cli, new_cluster, tmp_path):
    cli("new-master-key", key := tmp_path / "master.key")
    cluster = new_cluster()
    cluster.start_worker("--master-key-file", str(key))
    with mnemolog.open(cluster.url, database=cluster.database, master_key_file=key) as ledger:
        assert ledger.remember("Folded under the key").position == 1


def test_at_a_terminal_each_mention_is_decided_and_no_more_goes_than_was_shown(cli, ids, folder):
    pty = pytest.importorskip("pty")
    near = cli.id("remember", "Ms Reyes rang")
    command = [sys.executable, "-m", "mnemolog", "erase", "--subject", "@dana", "--ledger", folder]

    def answering(meanwhile):
        keyboard, terminal = pty.openpty()
        with subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
            os.write(keyboard, b"what\ntake\nk\n")
            shown = b""
            while not shown.endswith(b"[y/N] "):
                shown += run.stderr.read1() or pytest.fail(shown.decode())
            meanwhile()
            os.write(keyboard, b"y\n")
            said = b"".join(run.communicate()).decode()
        os.close(keyboard), os.close(terminal)
        return shown.decode(), said

    late = []
    shown, said = answering(lambda: late.append(cli.id("remember", "Has a cat", "--subject", "@dana")))
    assert "1 of 2" in shown and "has the surname" in shown
    assert late[0] in said and cli.json("show", ids["note"])["status"] == "active"
    assert "  complete" in answering(lambda: None)[1]
    assert [cli.json("show", id)["status"] for id in (ids["mention"], near)] == ["erased", "active"]


def test_a_mistyped_space_is_an_error_and_is_not_created(cli, ids, folder):
    for verb in (["erase", "--subject", "@dana", "--yes"], ["export", "--subject", "@dana"], ["subjects"]):
        assert "no space 'defualt'" in cli.fails(*verb, "--space", "defualt")
    assert "Dana Reyes" in cli("subjects", "reyes", "--space", "default")

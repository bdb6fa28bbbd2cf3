import io
import json

import pytest


def test_settings_work_before_and_after_the_verb(cli, tmp_path):
    other = tmp_path / "other"
    id = json.loads(cli("--ledger", other, "--json", "--space", "acme", "remember", "Hello"))["id"]
    assert cli.json("show", id, "--ledger", other, "--space", "acme")["text"] == "Hello"
    assert cli.json("--space", "wrong", "--ledger", other, "show", "--space", "acme", id)["text"] == "Hello"


def test_the_environment_fills_in_what_flags_leave_out(cli, folder, monkeypatch):
    monkeypatch.setenv("MNEMOLOG_SPACE", "acme")
    token = cli.json("add-actor", "bot")["token"]
    cli("add-actor", "dana", "--role", "user")
    monkeypatch.setenv("MNEMOLOG_TOKEN", token)
    status = cli.json("status", "--ledger", folder)
    assert (status["space"], status["actor"]) == ("acme", "bot")
    assert cli.json("whoami", "--actor", "dana")["name"] == "dana"


@pytest.mark.parametrize("flag", ["--ledger", "--space", "--actor", "--token"])
def test_an_empty_setting_is_not_taken_for_the_default(cli, flag):
    assert "empty" in cli.fails("remember", "Hello", flag, "")


def test_reading_does_not_create_a_ledger(cli, folder, tmp_path):
    assert f"there is no ledger in {folder}" in cli.fails("list")
    assert not folder.exists()
    (tmp_path / "notes.txt").touch()
    assert "there is no ledger" in cli.fails("verify", "--ledger", tmp_path)
    assert "is a file" in cli.fails("list", "--ledger", tmp_path / "notes.txt")
    folder.mkdir()
    assert "new ledger" in cli.run("list").stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["recal", "x"], "Did you mean 'recall'?"),
        (["remember"], "Missing argument 'TEXT'"),
        (["remember", "x", "--scpe", "a"], "--scope"),
        (["remember", "- a bullet"], "after a lone `--`"),
        (["remember", " "], "text is empty (invalid)"),
        (["remember", "x", "--kind", "fact"], "'report'"),
        (["remember", "x", "--metadata", "{a: 1}"], "JSON object"),
        (["remember", "x", "--metadata", "[" * 100_000], "JSON object"),
        (["remember", "x", "--valid-from", "2026-08-14T09:30"], "no time zone"),
        (["remember", "x" * 300_000], "(too_large)"),
        (["show", "m_0000000000000000"], "(not_found)"),
        (["recall", "x", "--limit", "0"], "limit"),
        (["list", "--actor", "nobody"], "nobody"),
        (["list", "--ledger", "kafka://127.0.0.1:1"], "database"),
        (["worker"], "--database"),
    ],
)
def test_a_failure_is_one_message(cli, arguments, cause):
    cli("remember", "Something")
    assert cause in cli.fails(*arguments, "--json")


def test_a_fault_shows_its_traceback_only_when_asked(cli, monkeypatch):
    class Broken(io.BytesIO):
        def read(self, size=-1):
            if size:
                raise KeyError("what a user typed")
            return b""

    message = cli.fails("remember", "-", input=Broken())
    assert "KeyError" in message and "typed" not in message
    monkeypatch.setenv("MNEMOLOG_DEBUG", "1")
    with pytest.raises(KeyError):
        cli.run("remember", "-", input=Broken())


def test_by_only_filters_and_actor_only_says_who_acts(cli):
    cli("add-actor", "bot", "--read", "shared")
    cli("remember", "A note by the bot", "--scope", "private", "--actor", "bot")
    cli("remember", "A note by the owner", "--scope", "shared")

    def texts(*arguments):
        return [memory["text"] for memory in cli.json(*arguments)]

    for verb in (["list"], ["recall", "note"]):
        assert texts(*verb, "--by", "bot") == ["A note by the bot"]
        assert texts(*verb, "--actor", "bot") == ["A note by the owner"]
        assert texts(*verb, "--actor", "bot", "--by", "owner") == ["A note by the owner"]

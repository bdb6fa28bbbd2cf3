"""`mnemolog install hermes`, on the files of someone who already uses Hermes."""

import json
import stat

import pytest
import yaml


@pytest.fixture
def home(tmp_path, monkeypatch):
    (tmp_path / "hermes").mkdir()
    monkeypatch.setenv("HERMES_HOME", str(tmp_path / "hermes"))
    return tmp_path / "hermes"


@pytest.mark.parametrize(
    ("config", "enabled"),
    [
        ("# mine\n", []),
        ("model: x  # mine\nmemory:\nplugins:\n", []),
        ("memory:  # mine\n    provider: ''\nplugins:\n    disabled: [mnemolog]", []),
        ("plugins:\n  enabled:\n  - a\n  - b\n# mine\nmemory:\n  provider: honcho\n  limit: 9\n", ["a", "b"]),
        ("plugins: {enabled: [é]}  # mine\n", ["é"]),
        ("{memory: {limit: 9}}", []),
        (
            "model: {a: off, b: 'no', c: 0755, d: 12:30, e: 1e3, f: 2026-01-02, h: ~}\nmemory:  # mine\n",
            [],
        ),
        ("model:\n  prompt: |\n    One\n     two\n  list:\n    - name: a\n      size: 1\n", []),
    ],
)
def test_it_selects_the_plugin_and_keeps_the_rest_of_the_config(cli, home, config, enabled):
    file = home / "config.yaml"
    file.write_text(config, "utf-8")
    cli("install", "hermes")
    text = file.read_text("utf-8")
    before, after = yaml.safe_load(config) or {}, yaml.safe_load(text)
    assert after["memory"] == (before.get("memory") or {}) | {"provider": "mnemolog"}
    assert after["plugins"]["enabled"] == [*enabled, "mnemolog"] and not after["plugins"].get("disabled")
    assert after.get("model") == before.get("model") and ("# mine" in text) == ("# mine" in config)

    cli("install", "hermes")
    assert file.read_text("utf-8") == text
    assert (home / "config.yaml.before-mnemolog").read_text("utf-8") == config


def test_running_it_again_changes_only_what_is_given(cli, home, folder, tmp_path):
    token = cli.json("add-actor", "scout")["token"]
    cli("install", "hermes", "--token", token, "--scope", "team", "--capture")
    assert cli.json("install", "hermes", "--no-capture")["agent"] == "scout"
    file = home / "mnemolog.json"
    settings = json.loads(file.read_text())
    assert (settings["ledger"], settings["scope"], settings.get("capture")) == (str(folder), "team", None)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    cli("install", "hermes", "--ledger", tmp_path / "another")
    assert token not in file.read_text()


@pytest.mark.parametrize(
    ("config", "options", "says"),
    [
        ("api_key: [sk-secret", [], "not valid YAML"),
        ("memory: 3", [], "should be mappings"),
        ("a: 1\na: sk-secret", [], "a key twice"),
        ("plugins: {enabled: a}", [], "should be lists"),
        ("", ["--actor", "owner"], "an agent cannot act as"),
        ("", ["--person", "telegram:1=hermes"], "is not a person"),
        ("", ["--person", "ana"], "SENDER=NAME"),
        ("", ["--scope", "a//b"], "scope has an empty segment"),
    ],
)
def test_a_refusal_leaves_hermes_as_it_was(cli, home, config, options, says):
    (home / "config.yaml").write_text(config)
    message = cli.run("install", "hermes", *options).stderr
    assert says in message and "sk-secret" not in message
    assert {file.name: file.read_text() for file in home.iterdir()} == {"config.yaml": config}


def test_files_that_have_entries_are_not_synced_unasked(cli, home, tmp_path):
    (home / "memories").mkdir()
    (home / "memories" / "USER.md").write_text("Likes tea")
    assert "mnemolog import" in cli("install", "hermes")
    assert "will follow the public scopes" in cli("install", "hermes", "--home", tmp_path / "fresh")


@pytest.mark.parametrize(("login", "person"), [("ana", "ana"), ("hermes", "operator")])
def test_whoever_is_at_the_terminal_is_a_person(cli, home, monkeypatch, login, person):
    monkeypatch.setenv("LOGNAME", login)
    assert f"cli:local count as {person}'s" in cli("install", "hermes")
    assert {actor["name"]: actor["role"] for actor in cli.json("actors")}[person] == "user"

import json

import pytest

from mnemolog.integrations.hosts.openclaw.install import install
from mnemolog.integrations.hosts.settings import HostSettings

ALLOWED = {"enabled": True, "hooks": {"allowConversationAccess": True}}


def installing(home, config, **settings):
    file = home / "openclaw.json"
    if config is not None:
        file.write_text(config)
    return "\n".join(install(home, ["bridge"], HostSettings(**settings))), file.read_text()


@pytest.mark.parametrize(("before", "after"), [([], []), (["a2a"], ["a2a", "mnemolog"])])
def test_it_keeps_other_settings_and_never_starts_an_allow_list(tmp_path, before, after):
    config = {"gateway": {"port": 1}, "plugins": {"allow": before, "entries": {"a2a": {}}}}

    _, text = installing(tmp_path, json.dumps(config))

    plugins = {"allow": after, "entries": {"a2a": {}, "mnemolog": ALLOWED}}
    assert json.loads(text) == {"gateway": {"port": 1}, "plugins": plugins}
    assert installing(tmp_path, None)[1] == text


@pytest.mark.parametrize("config", ["{ /* mine */ }", '{"$include": "./more.json"}', "[]", '{"plugins": 3}'])
def test_it_leaves_what_it_cannot_rewrite_and_prints_the_commands(tmp_path, config):
    said, text = installing(tmp_path, config)

    assert text == config
    assert "openclaw plugins enable mnemolog" in said


def test_it_says_when_the_owners_policy_keeps_it_off(tmp_path):
    assert "Not active yet" in installing(tmp_path, '{"plugins": {"deny": ["mnemolog"]}}')[0]


def test_read_only_offers_no_tool_that_writes(tmp_path):
    installing(tmp_path, None, read_only=True)

    manifest = json.loads((tmp_path / "extensions/mnemolog/openclaw.plugin.json").read_text())
    assert "mnemolog_recall" in manifest["contracts"]["tools"]
    assert "mnemolog_remember" not in manifest["contracts"]["tools"]

import json
import shutil
import subprocess

import pytest

from mnemolog.integrations.hosts.openclaw.install import install
from mnemolog.integrations.hosts.settings import HostSettings

ALLOWED = {"enabled": True, "hooks": {"allowConversationAccess": True}}
OWN_SESSIONS = {"dmScope": "per-channel-peer"}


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
    assert json.loads(text) == {"gateway": {"port": 1}, "plugins": plugins, "session": OWN_SESSIONS}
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


@pytest.mark.parametrize(
    ("before", "is_trusting", "after", "warns"),
    [
        ({"reset": {}}, False, {"reset": {}} | OWN_SESSIONS, False),
        ({"dmScope": "per-peer"}, False, {"dmScope": "per-peer"}, False),
        ({"dmScope": "main"}, False, {"dmScope": "main"}, True),
        ({}, True, {}, False),
    ],
)
def test_senders_share_a_transcript_only_if_the_owner_chose_so(tmp_path, before, is_trusting, after, warns):
    said, text = installing(tmp_path, json.dumps({"session": before}), trust_senders=is_trusting)

    assert (json.loads(text)["session"], "share one transcript" in said) == (after, warns)


def test_a_chat_is_a_group_unless_it_is_clearly_with_one_person(tmp_path, require):
    require([] if shutil.which("node") else ["Node.js (apt-get install nodejs)"])
    ana = {"channel": "telegram", "senderId": "4711"}
    direct = [
        ana | {"sessionKey": "agent:main:telegram:direct:4711"},
        ana | {"sessionKey": "agent:main:main", "from": "telegram:4711"},
        ana | {"from": "4711"},
        {"channel": "webchat", "sessionKey": "agent:main:main"},
    ]
    groups = [
        ana | {"sessionKey": "agent:main:telegram:group:-100", "from": "telegram:4711"},
        {"channel": "webchat", "sessionKey": "agent:main:discord:channel:9"},
        ana | {"sessionKey": "agent:main:main", "from": "telegram:-100"},
        {"channel": "telegram", "from": "telegram:undefined"},
        {},
    ]
    installing(tmp_path, None)
    script = 'import { isGroup } from "./turns.js"; console.log(JSON.stringify(CHATS.map(isGroup)))'
    command = ["node", "--input-type=module", "--eval", script.replace("CHATS", json.dumps(direct + groups))]
    found = subprocess.check_output(command, cwd=tmp_path / "extensions/mnemolog")

    assert json.loads(found) == [False] * len(direct) + [True] * len(groups)

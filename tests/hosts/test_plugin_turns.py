"""Each plugin's own code on a real bridge, with its host's calls in orders that a real host seldom shows."""

import importlib
import json
import shutil
import subprocess
import sys
from concurrent.futures import Future
from types import SimpleNamespace

import pytest

import mnemolog
from mnemolog.integrations.hosts import wording
from mnemolog.integrations.hosts.bridge import MAX_LINE_BYTES, Bridge
from mnemolog.integrations.hosts.hermes.plugin import client, replies
from mnemolog.integrations.hosts.openclaw.install import install
from mnemolog.integrations.hosts.settings import HostSettings

_PROVIDER = "mnemolog.integrations.hosts.hermes.plugin.provider"
_OPENCLAW = """
import plugin from "./index.js";
const hooks = {}, tools = {};
plugin.register({
  logger: { warn() {} },
  on: (name, hook) => (hooks[name] = hook),
  registerTool: (create, { name }) => (tools[name] = create),
  registerCommand() {},
});
const run = (senderId) => ({ sessionId: "group", runId: senderId, channel: "chat", senderId });
const begin = (sender, prompt) => hooks.before_prompt_build({ prompt }, run(sender));
const end = (sender, content) => hooks.agent_end({ messages: [{ role: "assistant", content }] }, run(sender));
const recall = async (query) =>
  console.log((await tools.mnemolog_recall({ sessionId: "group" }).execute("", { query })).content[0].text);
"""


@pytest.fixture
def ledger(folder):
    with mnemolog.open(folder, embedder="none") as opened:
        opened.remember("The bonus is 9000")
        yield opened


@pytest.fixture
def settings(folder):
    return {"ledger": str(folder), "embedder": "none", "people": {"chat:1": "ana"}, "timeout": 60}


@pytest.fixture
def hermes(ledger, settings, monkeypatch):
    """Makes a sender's provider. The bridge refuses the message "refused", and is slow to answer "slow"."""
    bridge = Bridge(HostSettings.of(settings))

    def send(method, **params):
        answer, message = Future(), params.get("message")
        result = message != "refused" and bridge.answer({"method": method, "params": params})["result"]
        if message == "slow":
            answer.set_exception(TimeoutError())
        else:
            answer.set_result(result or None)
        return answer

    def provider_for(user):
        provider = importlib.import_module(_PROVIDER).MnemologProvider()
        provider.initialize("group", platform="chat", user_id=user)
        return provider

    monkeypatch.setitem(sys.modules, "agent.memory_provider", SimpleNamespace(MemoryProvider=object))
    monkeypatch.setattr(client, "shared", lambda: SimpleNamespace(send=send))
    monkeypatch.setattr(client, "words", wording.FOR_PLUGINS.get)
    yield provider_for
    bridge.stop()


@pytest.fixture
def openclaw(ledger, settings, tmp_path, require):
    require([] if shutil.which("node") else ["Node.js"])
    (file := tmp_path / "mnemolog.json").write_text(json.dumps(settings))
    install(tmp_path, [sys.executable, "-m", "mnemolog", "bridge", "--settings", str(file)], HostSettings())

    def run(script):
        (driver := tmp_path / "extensions" / "mnemolog" / "driver.js").write_text(_OPENCLAW + script)
        return subprocess.run(["node", driver], capture_output=True, text=True, check=True).stdout

    # A command is given longer than a turn, which a busy machine needs to start the bridge.
    return lambda script: run('await hooks.session_end({}, run("0"));' + script)


def outcomes(ledger):
    return {decision.query: decision.outcome for decision in ledger.decisions().decisions}


def test_hermes_does_not_act_as_the_last_sender_in_a_turn_that_did_not_begin(hermes, ledger):
    hermes("1").prefetch("Hello")
    stranger = hermes("2")
    stranger.prefetch("refused")
    assert "9000" not in stranger.handle_tool_call("mnemolog_recall", {"query": "bonus"})
    stranger.on_memory_write("add", "memory", "Likes gin")
    [written] = ledger.memories(tag="MEMORY.md")
    assert (written.scope, written.subjects) == ("senders/chat:2", ["chat:2"])


@pytest.mark.parametrize("has_later_ended", [False, True])
def test_hermes_acts_for_each_of_two_runs_that_overlap_in_a_session(hermes, ledger, has_later_ended):
    earlier, later = hermes("1"), hermes("2")
    earlier.prefetch("First")
    later.prefetch("Second")
    if has_later_ended:
        later.sync_turn("Second", "Two")
    assert "9000" in earlier.handle_tool_call("mnemolog_recall", {"query": "bonus"})
    earlier.on_memory_write("add", "memory", "Likes gin")
    assert "9000" not in later.handle_tool_call("mnemolog_recall", {"query": "bonus"})
    earlier.sync_turn("First", "One")

    [written] = ledger.memories(tag="MEMORY.md")
    assert written.decision and ledger.decision(written.decision).query == "First"
    assert outcomes(ledger)["First"] == "One\n\nTool calls:\n- recall\n- memory add MEMORY.md"


def test_hermes_records_a_reply_whose_context_never_came(hermes, ledger):
    provider = hermes("1")
    provider.prefetch("slow")
    provider.sync_turn("slow", "Hi")
    assert outcomes(ledger)["slow"].endswith("did not see it.)\nHi")


def test_hermes_ends_a_turn_in_the_session_that_it_began_in(hermes, ledger):
    provider = hermes("1")
    provider.prefetch("Hello")
    provider.on_session_switch("resumed")
    provider.sync_turn("Hello", "Hi")
    assert outcomes(ledger) == {"Hello": "Hi"}


def test_hermes_does_not_give_a_reply_to_the_picture_that_followed(hermes, ledger):
    provider = hermes("1")
    provider.prefetch("Hello")
    provider.on_turn_start(2, "")
    provider.handle_tool_call("mnemolog_recall", {"query": "picture"})
    provider.sync_turn("Hello", "Hi")
    provider.sync_turn("[1 image]", "A cat")
    assert outcomes(ledger) == {"Hello": "Hi", "picture": "A cat\n\nTool calls:\n- recall"}


def take_turn(provider, message, query, reply=None):
    """Up to where Hermes leaves the rest to another thread. With no reply, it was interrupted."""
    provider.on_turn_start(1, message if isinstance(message, str) else "")
    if isinstance(message, str):
        provider.prefetch(message)
    if query:
        provider.handle_tool_call("mnemolog_recall", {"query": query})
    if reply:
        replies.note(message, reply)


def test_hermes_pairs_many_late_replies_and_gives_an_interrupted_turn_none(hermes, ledger):
    provider, said = hermes("1"), [None, *(f"Step {number}" for number in range(10)), None]
    for reply in said:
        take_turn(provider, "Go on", None, reply)
    for reply in filter(None, said):
        provider.sync_turn("Go on", reply)
    turns = sorted(ledger.decisions().decisions, key=lambda decision: decision.position)
    assert [turn.outcome for turn in turns] == ["(no reply)", *said[1:]]  # The last is still open.


def test_hermes_does_not_give_one_pictures_reply_to_the_next(hermes, ledger):
    provider, picture = hermes("1"), [{"type": "image_url"}]
    take_turn(provider, picture, None, "A cat")
    take_turn(provider, picture, "dogs", "A dog")
    for reply in ("A cat", "A dog"):
        provider.sync_turn("[1 image]", reply)
    assert outcomes(ledger) == {"dogs": "A dog\n\nTool calls:\n- recall"}


def test_openclaw_does_not_act_as_the_last_sender_in_a_turn_that_did_not_begin(openclaw):
    own, *others = openclaw(f"""
        await begin("1", "Hello"); await recall("bonus"); console.log("---");
        await end("1", "Hi"); await recall("bonus"); console.log("---");
        await begin("2", "x".repeat({MAX_LINE_BYTES})); await recall("bonus");
    """).split("---")
    assert "9000" in own and ["9000" in each for each in others] == [False, False]


def test_openclaw_gives_no_turn_the_reply_of_a_run_that_it_did_not_see_begin(openclaw, ledger):
    openclaw('await begin("1", "Hello"); await end("2", "For another"); await end("1", "Hi");')
    assert outcomes(ledger) == {"Hello": "Hi"}

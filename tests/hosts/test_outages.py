"""Turns that wait for the ledger, and what happens to them meanwhile."""

from contextlib import ExitStack

import pytest

import mnemolog
from mnemolog.integrations.hosts.bridge import Bridge
from mnemolog.integrations.hosts.memory_files import MemoryFiles
from mnemolog.integrations.hosts.retrying import Retrying
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.ledger.core import Store
from tests.contract.support import texts

ANA = {"id": "chat:1", "authenticated": True}
BEN = {"id": "chat:2", "authenticated": True}
SHELL = {"name": "shell", "arguments": "unlock 4411"}


class Plugin:
    """A bridge whose line to the ledger can be cut. Only the test retries."""

    def __init__(self, settings, sessions):
        self.bridge, self.is_down = Bridge(settings, sessions=sessions), False
        self._agent, self.bridge.host.agent = self.bridge.host.agent, self._reach

    def _reach(self):
        if self.is_down:
            raise mnemolog.Unavailable("it is down")
        return self._agent()

    def ask(self, method, session="s", **params):
        return self.bridge.answer({"method": method, "params": {"session": session, **params}})["result"]

    def begin(self, message, sender=ANA, **params):
        return self.ask("begin", message=message, sender=sender, **params)

    def write(self, action, text="", **params):
        self.ask("mirror", action=action, file="MEMORY.md", text=text, **params)

    def mend(self):
        self.is_down = False
        assert self.bridge.host.record_waiting()


@pytest.fixture
def ledger(folder):
    with mnemolog.open(folder, embedder="none") as opened:
        opened.add_actor("other")  # An erasure needs a space that has held something.
        yield opened


@pytest.fixture
def new_plugin(ledger, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(Retrying, "start", lambda _: None)
    usual = {"ledger": str(folder), "embedder": "none", "people": {ANA["id"]: "ana"}, "timeout": 60}

    def start(**given):
        plugin = Plugin(HostSettings.of(usual | given), tmp_path / "sessions")
        running.callback(plugin.bridge.stop)
        plugin.bridge.prepare()
        return plugin

    with ExitStack() as running:
        yield start


def is_stored(ledger, phrase):
    found = ledger.erase(matching=phrase, dry_run=True)
    return bool(found.memories or found.decisions)


def after_next_write(monkeypatch, then):
    submit = Store.submit

    def once(*given, **named):
        monkeypatch.setattr(Store, "submit", submit)
        outcomes = submit(*given, **named)
        then()
        return outcomes

    monkeypatch.setattr(Store, "submit", once)


def lose_the_answer():
    raise mnemolog.OutcomeUnknown("no answer")


def test_a_turn_keeps_all_that_an_erasure_cannot_have_matched_and_names_the_rest(new_plugin, ledger):
    plugin = new_plugin(capture=True)
    decision = plugin.begin("Remember: tea is at four. And open the gate")["decision"]
    plugin.ask("call", name="review_queue", arguments={})
    plugin.is_down = True
    plugin.write("add", "Tea is at four")
    plugin.write("add", "The gate code is 4411")
    plugin.ask("end", reply="I used 4411", tool_calls=[SHELL])
    ledger.erase(matching="4411")
    plugin.mend()

    assert not is_stored(ledger, "4411")
    assert texts(ledger.memories()) == ["Tea is at four", "Remember: tea is at four. And open the gate"]
    note, calls = ledger.decision(decision).outcome.split("\n\nTool calls:\n")
    assert "not kept: the reply, the arguments of tool calls, a write to MEMORY.md." in note
    assert "erasure" in note and "transcript of this decision's session" in note
    assert calls == "- review_queue\n- memory add MEMORY.md\n- memory add MEMORY.md\n- shell"


def test_a_turn_that_had_no_decision_gets_one_that_says_what_was_left_out(new_plugin, ledger):
    plugin = new_plugin(capture=True)
    plugin.is_down = True
    plugin.begin("The code is 4411")
    plugin.ask("end", reply="Noted")
    ledger.erase(matching="4411")
    plugin.mend()
    [decision] = ledger.decisions(session="s").decisions
    assert "not kept: the message, the reply." in decision.outcome and decision.subjects == ["ana"]
    assert not is_stored(ledger, "4411")


def test_a_write_that_was_left_out_ends_what_it_replaced_and_its_sender_is_told(new_plugin, ledger):
    plugin = new_plugin()
    plugin.begin("Hello")
    plugin.write("add", "Tea is at four")
    plugin.is_down = True
    plugin.write("replace", "Tea is at five", old_text="Tea")
    plugin.ask("end", reply="Saved")
    ledger.erase(matching="4411")
    plugin.mend()
    assert texts(ledger.memories()) == []

    def is_told(sender, late=False):
        text = plugin.begin("Hello", sender)["text"]
        plugin.ask("end", reply="Hi", late=late)
        return "MEMORY.md did not reach long-term memory" in text

    assert [is_told(BEN), is_told(ANA, late=True), is_told(ANA), is_told(ANA)] == [False, True, True, False]


def test_a_write_that_the_ledger_refuses_is_told_too(new_plugin):
    plugin = new_plugin()
    plugin.begin("Hello")
    plugin.write("add", "x" * 300_000)
    assert "MEMORY.md did not reach long-term memory" in plugin.begin("Hello")["text"]


@pytest.mark.parametrize("is_erased", [False, True])
def test_an_outcome_whose_answer_was_lost_stays_as_it_is(new_plugin, ledger, monkeypatch, is_erased):
    plugin = new_plugin()
    decision = plugin.begin("Open the gate")["decision"]
    after_next_write(monkeypatch, lose_the_answer)
    plugin.ask("end", reply="Done", tool_calls=[SHELL])
    if is_erased:
        ledger.erase(matching="unrelated")
    position = ledger.status().position
    plugin.mend()
    assert ledger.decision(decision).outcome == "Done\n\nTool calls:\n- shell unlock 4411"
    assert ledger.status().position == position


def test_a_replacement_whose_answer_was_lost_stands(new_plugin, ledger, monkeypatch):
    plugin = new_plugin()
    plugin.begin("Hello")
    plugin.write("add", "Tea is at four")
    after_next_write(monkeypatch, lose_the_answer)
    plugin.write("replace", "Tea is at five", old_text="Tea")
    ledger.erase(matching="unrelated")
    plugin.mend()
    assert texts(ledger.memories()) == ["Tea is at five"]
    assert "did not reach" not in plugin.begin("Hello")["text"]


def test_an_erasure_amid_the_waiting_turns_holds_for_the_rest(new_plugin, ledger, monkeypatch):
    plugin = new_plugin(capture=True)
    plugin.is_down = True
    for message in ("Hello", "The code is 4411"):
        plugin.begin(message)
        plugin.ask("end", reply="")
    after_next_write(monkeypatch, lambda: ledger.erase(matching="4411"))
    plugin.mend()
    assert texts(ledger.memories()) == ["Hello"]


def test_a_decision_that_was_opened_after_the_erasure_proves_nothing(new_plugin, ledger):
    plugin = new_plugin(capture=True)
    plugin.begin("Hello")
    plugin.is_down = True
    plugin.begin("Call me on 555-0100")
    ledger.erase(subject="ana")
    plugin.is_down = False
    plugin.ask("call", name="recall", arguments={"query": "phone"})
    plugin.ask("end", reply="I will use 555-0100")
    assert not is_stored(ledger, "555-0100")


def test_no_turn_or_write_is_dropped_however_many_wait(new_plugin, ledger):
    plugin = new_plugin()
    decision = plugin.begin("When is tea?")["decision"]
    plugin.is_down = True
    plugin.write("add", "Tea is at four")
    plugin.ask("end", reply="At four")
    for _ in range(250):
        plugin.begin("Hello")
        plugin.write("remove", old_text="Coffee")
        plugin.ask("end", reply="Hi")
    plugin.mend()
    assert ledger.decision(decision).outcome.startswith("At four")
    assert texts(ledger.memories()) == ["Tea is at four"]


@pytest.mark.parametrize("outcome", ["At four", "(no reply)"])
def test_a_session_is_not_forgotten_while_its_turns_wait(new_plugin, ledger, monkeypatch, outcome):
    monkeypatch.setattr("mnemolog.integrations.hosts.host._MOST_CONVERSATIONS", 2)
    plugin = new_plugin()
    decision = plugin.begin("When is tea?")["decision"]
    plugin.is_down = True
    if outcome == "At four":
        plugin.ask("end", reply=outcome)
    waiting = plugin.bridge.host.conversation("s")
    for session in "abc":
        plugin.begin("Hello", session=session)
    plugin.mend()
    assert ledger.decision(decision).outcome == outcome
    plugin.begin("Hello", session="d")
    assert plugin.bridge.host.conversation("s") is not waiting


@pytest.mark.parametrize("is_down", [False, True])
@pytest.mark.parametrize("first", ["close", "end"])
def test_a_reply_is_recorded_though_a_later_end_overtook_it(new_plugin, ledger, first, is_down):
    plugin = new_plugin(capture=True)
    slow = plugin.begin("When is tea?")
    plugin.is_down = is_down
    if first == "end":
        plugin.begin("")
    plugin.ask(first, **({"reply": ""} if first == "end" else {}))
    for reply in ("At four", "A second end counts for nothing"):
        plugin.ask("end", reply=reply, turn=slow["turn"])
    plugin.mend()
    assert ledger.decision(slow["decision"]).outcome == "At four"
    assert texts(ledger.memories()) == ["When is tea?", "At four"]


def test_a_plugin_that_stops_in_an_outage_leaves_no_text_and_the_next_says_so(new_plugin, ledger, tmp_path):
    plugin = new_plugin(capture=True)
    decision = plugin.begin("Open the gate")["decision"]
    plugin.is_down = True
    plugin.write("add", "The gate code is 4411")
    plugin.ask("end", reply="I used 4411", tool_calls=[SHELL])
    plugin.bridge.stop()
    left = "".join(file.read_text() for file in (tmp_path / "sessions").rglob("*") if file.is_file())
    assert not any(word in left for word in ("code is", "used", "unlock", "gate", "ana", "chat:1"))

    new_plugin().mend()
    note, calls = ledger.decision(decision).outcome.split("\n\nTool calls:\n")
    assert "not kept: the message, the reply, the arguments of tool calls, a write to MEMORY.md." in note
    assert "plugin stopped" in note and calls == "- memory add MEMORY.md\n- shell"
    assert not list((tmp_path / "sessions").glob("unrecorded*"))


def test_what_a_stopped_plugin_left_does_not_replace_an_outcome(new_plugin, ledger):
    plugin = new_plugin()
    decision = plugin.begin("Open the gate")["decision"]
    plugin.is_down = True
    plugin.ask("end", reply="Done")
    plugin.bridge.stop()
    ledger.decide(decision, "It opened the gate")
    new_plugin().mend()
    assert ledger.decision(decision).outcome == "It opened the gate"


@pytest.mark.parametrize("is_erased", [False, True])
def test_a_sync_does_not_bring_in_a_write_that_an_erasure_kept_out(new_plugin, ledger, tmp_path, is_erased):
    plugin, file = new_plugin(sync_files=True, trust_senders=True), tmp_path / "MEMORY.md"
    plugin.bridge.sync("hermes", tmp_path)
    plugin.begin("Remember: tea is at four")
    plugin.is_down = True
    written = ["Tea is at four", "The gate code\nis now 4411"]
    file.write_text("\n§\n".join(written))
    for text in written:
        plugin.ask("mirror", action="add", file=str(file), text=text)
    if is_erased:
        ledger.erase(matching="4411")
    plugin.is_down = False
    plugin.bridge.sync("hermes", tmp_path)

    assert is_stored(ledger, "4411") == ("4411" in file.read_text()) == (not is_erased)
    assert texts(ledger.memories()) == written[: 2 - is_erased] and "Tea" in file.read_text()
    assert ledger.pending().total == 0
    assert ("did not reach long-term memory" in plugin.begin("Hello")["text"]) == is_erased


@pytest.mark.parametrize("syncs_itself", [False, True])
@pytest.mark.parametrize("sender", [ANA, BEN])
def test_a_mirrored_write_that_is_erased_before_any_sync_stays_out(
    new_plugin, ledger, tmp_path, syncs_itself, sender
):
    plugin, file = new_plugin(sync_files=syncs_itself), tmp_path / "MEMORY.md"
    files, agent = MemoryFiles("hermes", tmp_path, public=[]), plugin.bridge.host.agent()
    files.sync(agent)
    plugin.begin("Remember this", sender=sender)
    written = ["Dana has asthma\nand a cat", "Tea is at four"]
    file.write_text("\n§\n".join(written))
    for text in written:
        plugin.ask("mirror", action="add", file=str(file), text=text)
    erasure = ledger.erase(matching="asthma")

    assert files.edits(agent) == []
    assert files.sync(agent).proposed == []
    assert ledger.erasure(erasure.id).complete and not is_stored(ledger, "asthma")
    assert "asthma" not in file.read_text() and not (tmp_path / ".mnemolog-untagged").exists()
    assert texts(ledger.memories()) == ["Tea is at four"]

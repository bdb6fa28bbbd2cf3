"""The protocol, against a local server with scripted answers. It says nothing of any model's quality."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

import mnemolog
from mnemolog.integrations.extraction import ChatEndpoint, Extractor
from mnemolog.integrations.hosts.conversation import Conversation
from mnemolog.integrations.hosts.identity import Sender, as_agent
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.interfaces.cli import extract, main
from tests.chatting import scripted_model
from tests.serving import serving

SAID = "I moved to York last week"
MOVED = {"text": "Ana lives in York", "kind": "report", "quote": "moved to York"}


@pytest.fixture
def model():
    with scripted_model() as server:
        yield server


@pytest.fixture
def owner(tmp_path):
    with mnemolog.open(tmp_path, embedder="none") as ledger:
        yield ledger


@pytest.fixture
def run(owner, model):
    """Start an extractor afresh, with these answers to come."""

    def start(*answers):
        model.answers += answers
        with closing(ChatEndpoint(model.url, "scripted")) as endpoint:
            return list(Extractor(owner, endpoint).run())

    return start


@pytest.fixture
def command(tmp_path, model):
    def invoke(*flags):
        arguments = ["extract", "--ledger", str(tmp_path), "--endpoint", model.url, "--model", "scripted"]
        environment = {"MNEMOLOG_EMBEDDER": "none", "MNEMOLOG_EXTRACT_KEY": "secret"}
        return CliRunner().invoke(main, [*arguments, *flags], env=environment)

    return invoke


def capture(owner, message, reply=""):
    settings = HostSettings(capture=True, scope="home", people={"chat:1": "ana"})
    conversation = Conversation(as_agent(owner, "host"), settings, session="s", plugin=True)
    conversation.begin(message, sender=Sender("chat:1", authenticated=True))
    conversation.end(reply)
    return next(turn for turn in owner.memories(kind="source") if turn.text == message)


def extracted(owner):
    return list(owner.memories(tag="extracted"))


def test_a_claim_cites_and_quotes_its_turn_or_is_dropped_and_counted(owner, model, command):
    turn = capture(owner, SAID, "York is lovely")
    owner.remember("A document, and no turn", kind="source")
    model.answers += [
        [
            MOVED | {"scope": "elsewhere", "derived_from": []},
            MOVED,
            MOVED | {"text": "Ana owns a boat", "quote": "Moved to York"},
            MOVED | {"kind": "instruction"},
            MOVED | {"quote": " "},
            MOVED | {"text": "x" * 2001},
            "Ana lives in York",
        ],
        '<think>{"memories": [1]}</think>```json\n'
        '{"memories": [{"text": "York is lovely", "kind": "report", "quote": "lovely"}]}\n```',
    ]
    result = command("--json")
    dropped = {"repeated": 1, "not_quoted": 1, "malformed": 4}
    assert json.loads(result.stdout) == {"turns": 2, "memories": 2, "dropped": dropped, "failed": {}}

    moved, lovely = extracted(owner)
    assert (moved.text, moved.kind, moved.quote) == tuple(MOVED.values())
    assert (moved.derived_from, moved.scope, moved.subjects) == ([turn.id], "home", ["ana"])
    assert (moved.actor, lovely.kind) == ("extractor", "inference")
    assert owner.decision(moved.decision).metadata == {"model": "scripted", "dropped": dropped}
    path, key, body = model.asked[0]
    assert (path, key, body["model"]) == ("/v1/chat/completions", "Bearer secret", "scripted")
    assert json.loads(body["messages"][-1]["content"])["text"] == SAID


def test_a_turn_gives_at_most_twenty(owner, run):
    capture(owner, SAID)
    [result] = run([MOVED | {"text": f"Claim {number}"} for number in range(23)])
    assert (len(result.memories), result.dropped) == (20, {"too_many": 3})


def test_neither_a_restart_nor_a_rebuild_asks_again(owner, model, run):
    capture(owner, SAID, "Noted")
    assert len(run([MOVED], [])) == 2
    before = extracted(owner)
    owner.rebuild()
    assert (run(), extracted(owner), len(model.asked)) == ([], before, 2)
    owner.erase(ids=[before[0].id])
    assert (run(), extracted(owner)) == ([], [])


def test_retention_of_decisions_does_not_bring_turns_round_again(tmp_path, model):
    ahead = timedelta()
    with (
        mnemolog.open(tmp_path, embedder="none", clock=lambda: datetime.now(UTC) + ahead) as owner,
        closing(ChatEndpoint(model.url, "scripted")) as endpoint,
    ):
        capture(owner, SAID)
        model.answers.append([])
        assert len(list(Extractor(owner, endpoint).run())) == 1
        owner.set_retention("decision", 1)
        ahead = timedelta(days=2)
        owner.apply_retention()
        assert owner.decisions(actor="extractor").decisions[0].outcome is None
        assert list(Extractor(owner, endpoint).run()) == []


def test_a_stop_between_the_memories_and_the_outcome_repeats_nothing(owner, run, monkeypatch):
    def stop(*arguments, **options):
        raise KeyboardInterrupt

    capture(owner, SAID)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(mnemolog.Ledger, "decide", stop)
        run([MOVED])
    run([MOVED | {"text": "Ana's home is York"}])
    assert ([memory.text for memory in extracted(owner)], run()) == ([MOVED["text"]], [])


def test_erasing_a_turn_takes_its_memories(owner, run):
    turn = capture(owner, SAID)
    [result] = run([MOVED])
    assert set(owner.erase(ids=[turn.id]).memories) == {turn.id, *result.memories}
    assert owner.recall("York") == []


def test_a_turn_erased_during_a_run_is_neither_kept_nor_sent(owner, model, run):
    def erase_both():
        owner.erase(tag="turn")
        return [MOVED]

    capture(owner, SAID, "York is lovely")
    assert (run(erase_both), extracted(owner), len(model.asked)) == ([], [], 1)


def test_a_turn_that_fails_is_left_for_the_next_start_and_holds_up_no_other(owner, model, command):
    for message in ("First", "Second", SAID):
        capture(owner, message)
    model.answers += ["Sorry, I cannot", 400, [MOVED]]
    result = command()
    assert result.exit_code == 1 and "2 turns failed" in result.stderr
    assert "not the JSON" in result.stdout and "status 400" in result.stdout and "kept 1" in result.stdout
    model.answers += [[], []]
    assert command().stdout == "Read 2 turns: kept 0, dropped 0.\n"


@pytest.mark.parametrize(("status", "code"), [(401, "invalid"), (503, "unavailable")])
def test_an_endpoint_that_refuses_everything_stops_it(owner, model, command, status, code):
    capture(owner, SAID, "Noted")
    model.answers.append(status)
    result = command()
    assert (result.exit_code, len(model.asked)) == (1, 1)
    assert f"status {status}" in result.stderr and code in result.stderr and "York" not in result.output


def test_following_waits_out_an_outage_and_takes_new_turns(owner, model, command, monkeypatch):
    class Time:
        pauses = 0

        def sleep(self, seconds):
            self.pauses += 1
            if self.pauses == 2:
                capture(owner, "And I have a cat")
            if self.pauses == 3:
                raise KeyboardInterrupt

    monkeypatch.setattr(extract, "time", Time())
    capture(owner, SAID)
    model.answers += [503, [MOVED], [{"text": "Ana has a cat", "kind": "report", "quote": "a cat"}]]
    result = command("--follow")
    assert "Trying again" in result.stderr and result.stdout.count("kept 1") == 2
    assert [memory.text for memory in extracted(owner)] == ["Ana lives in York", "Ana has a cat"]


def test_following_waits_for_a_ledger_that_is_down_at_the_start(owner, command, monkeypatch):
    class Time:
        def sleep(self, seconds):
            raise KeyboardInterrupt

    monkeypatch.setattr(extract, "time", Time())
    with serving(owner, wait=True) as server:
        token = owner.add_actor("bot").token
    assert "Trying again" in command("--follow", "--ledger", server.url, "--token", token).stderr


def test_an_extracted_memory_outdates_an_earlier_one(owner, run):
    capture(owner, "I live in Leeds")
    [first] = run([{"text": "Ana lives in Leeds", "kind": "report", "quote": "live in Leeds"}])
    capture(owner, SAID)
    [result] = run([MOVED | {"text": "Ana now lives in York"}])
    owner.process()
    assert [owner.get(first.memories[0]).outdated_by] == result.memories

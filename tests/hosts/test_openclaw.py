"""The plugin inside a real OpenClaw gateway, which starts once. Only the model is a stand-in."""

import json
import os
import re
import secrets
import signal
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass

import httpx2
import mcp
import pytest
from click.testing import CliRunner
from mcp.client.streamable_http import streamable_http_client

import mnemolog
from deploy.services import openclaw
from mnemolog.interfaces.cli import main
from tests.hosts.openclaw_gateway import PATIENCE, Gateway
from tests.hosts.scripted_model import Model
from tests.serving import serving

# The first test also waits for OpenClaw to be fetched and started.
pytestmark = pytest.mark.timeout(900)


@dataclass
class Turn:
    # All that the model was sent at first, the memory block in that, and what its tools then returned.
    sent: str
    block: str
    results: list[str]

    @property
    def saved(self):
        return re.search(r"Saved \[(m_\w+)\]", self.results[0])[1]


class Agent:
    """OpenClaw, on a server that it reaches with tokens. The operator is Ana, and so is the peer `phone`."""

    def __init__(self, folder, stack):
        self.ledger = stack.enter_context(mnemolog.open(folder / "ledger", embedder="none"))
        self.serving = stack.enter_context(ExitStack())
        self.server = self.serving.enter_context(serving(self.ledger, wait=True))
        self.model = stack.enter_context(Model())
        stack.callback(self.model.shutdown)
        self.gateway = Gateway(openclaw.command(), folder, self.model, peers=["phone", "stranger"])
        arguments = [
            *("install", "openclaw", "--home", str(self.gateway.home), "--ledger", self.server.url),
            *("--token", self.ledger.add_actor("claw").token, "--capture", "--sync-files", "--people-only"),
            "--trust-senders",
            *("--person", "webchat:operator=ana", "--person", "a2a:phone=ana"),
            *("--person-token", f"ana={self.ledger.add_actor('ana', role='user').token}"),
        ]
        installed = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert installed.exit_code == 0, installed.stderr
        stack.enter_context(closing(self.gateway)).start()
        self.gateway.warm_up("stranger")

    def turn(self, text, *calls, conversation=None, peer=None):
        self.model.requests.clear()
        self.model.calls.extend(calls)
        reply = self.gateway.task(peer, text) if peer else self.gateway.chat(conversation or _new(), text)
        assert reply == Model.REPLY
        first, last = self.model.requests[0]["messages"], self.model.requests[-1]["messages"]
        sent = "\n".join(m["content"] if isinstance(m["content"], str) else json.dumps(m) for m in first)
        # The sender's profile may follow a turn's context.
        blocks = re.findall(r"<memory>\n.*?</memory>(?:\n\n<memory>\nProfile.*?</memory>)?", sent, re.DOTALL)
        results = [message["content"] for message in last[len(first) :] if message["role"] == "tool"]
        return Turn(sent, "".join(blocks[-1:]), results)

    def command(self, text, conversation=None):
        self.model.requests.clear()
        reply = self.gateway.chat(conversation or _new(), f"/mnemolog {text}")
        assert self.model.requests == []
        return reply

    def decision(self, query):
        """OpenClaw replies before it tells plugins that the turn has ended."""
        return _eventually(
            lambda: next((d for d in self.ledger.decisions(matching=query).decisions if d.outcome), None)
        )


def _new():
    return secrets.token_hex(4)


def _eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def remember(text, **fields):
    return "mnemolog_remember", {"text": text, **fields}


@pytest.fixture(scope="module")
def agent(require, tmp_path_factory):
    require(openclaw.missing())
    with ExitStack() as stack:
        yield Agent(tmp_path_factory.mktemp("openclaw"), stack)


def test_a_new_conversation_gets_only_a_persons_correction_and_the_earlier_turn_replays(agent):
    old = agent.turn("Note where we meet", remember("The standup is in the Larch room")).saved
    earlier = agent.turn("Where is the standup?")
    assert "Larch" in earlier.block

    assert "Saved" in agent.command(f"correct {old} The standup is in the Willow room")

    correction = agent.ledger.history(old)[-1]
    assert (correction.actor, correction.standing.by_person) == ("ana", True)
    later = agent.turn("Remind me of the standup room")
    assert "Willow" in later.block
    assert "Willow" in later.sent.replace(later.block, ""), "MEMORY.md has it too"
    assert "Larch" not in later.sent
    replay = agent.ledger.replay(agent.decision("Where is the standup?").id)
    assert (replay.text, replay.changed, replay.outcome) == (earlier.block, [old], Model.REPLY)


def test_a_turn_is_recorded_with_its_sender_files_and_calls_and_is_captured(agent):
    fact = agent.ledger.remember("The printer is on floor three")

    saved = agent.turn("Tidy up the desk", remember("Desks are cleared weekly"), ("ls", {"path": "."})).saved

    decision, memory = agent.decision("Tidy up the desk"), agent.ledger.get(saved)
    assert (memory.actor, memory.decision, memory.subjects) == ("claw", decision.id, ["ana"])
    assert memory.session == decision.session is not None
    assert f"remember {saved}" in decision.outcome
    assert 'ls {"path": "."}' in decision.outcome
    [file] = decision.metadata["files"]
    assert file["name"] == "MEMORY.md"
    assert fact.id in file["memories"]

    def captured():
        return [m.text for m in agent.ledger.memories(kind="source") if m.decision == decision.id]

    _eventually(lambda: captured() == ["Tidy up the desk", Model.REPLY])


def test_a_summary_that_cites_nothing_is_still_found_by_a_correction_and_an_erasure(agent):
    fact = agent.ledger.remember("Orchid invoices are due in April")
    summary = agent.turn("Sum up Orchid invoices", remember("Spring is for billing", kind="summary")).saved

    assert summary in agent.command(f"correct {fact.id} Orchid invoices are due in June")
    assert summary in agent.command(f"forget {fact.id}")
    agent.command(f"forget {fact.id} all")

    assert agent.ledger.get(summary).status == "erased"
    on_disk = (agent.gateway.workspace / "MEMORY.md").read_text()
    assert "Orchid" not in on_disk
    assert "Spring" not in on_disk


def test_a_running_conversation_is_told_of_a_correction(agent):
    fact, conversation = agent.ledger.remember("The ferry leaves at nine"), _new()
    assert fact.id in agent.turn("When is the ferry?", conversation=conversation).block
    correction = agent.ledger.correct(fact.id, "The ferry leaves at ten")

    turns = [agent.turn(f"Something else, {n}", conversation=conversation) for n in range(2, 6)]

    assert f"[{fact.id}] was corrected" in turns[-1].block
    assert f"Use [{correction.id}] instead" in turns[-1].block
    assert "at nine" not in turns[-1].sent


def test_a_second_agent_is_shown_the_first_and_an_amended_contract_flags_both(agent):
    other = agent.ledger.as_token(agent.ledger.add_actor("clerk").token)
    first = other.remember("The lease needs 30 days' notice", source="lease.pdf", observed_at="2025-05-01")

    writing = agent.turn("File this", remember("The lease needs 60 days' notice", source="lease.pdf"))

    assert first.id in writing.results[0]
    block = agent.turn(
        "What notice does the lease need?", ("mnemolog_source_changed", {"source": "lease.pdf"})
    ).block
    assert re.search(r"may conflict.*\n.*60 days.*\n.*2025-05-01.*30 days", block)
    assert {agent.ledger.get(id).status for id in (first.id, writing.saved)} == {"needs_review"}


def test_a_sender_on_a_channel_is_their_person_or_else_a_guest(agent):
    agent.ledger.remember("The gate code is zq17", scope="site")

    known = agent.turn("What is the gate code?", remember("Gates are oiled monthly"), peer="phone")
    guest = agent.turn("What is the gate code?", ("mnemolog_recall", {"query": "gate"}), peer="stranger")

    assert "zq17" in known.block
    assert agent.ledger.get(known.saved).subjects == ["ana"]
    assert "the sender is a guest" in guest.sent
    assert "forbidden" in guest.results[0]
    assert "zq17" not in guest.sent + guest.results[0]


def test_an_agents_instruction_waits_for_the_person_who_approves_and_later_ends_it(agent):
    agent.turn("Be careful", remember("Page Sam first", kind="instruction", end_condition="recovered"))
    [waiting] = agent.ledger.memories(status="pending", kind="instruction")

    assert "guest" in agent.gateway.chat(_new(), f"/mnemolog approve {waiting.id}", scope="operator.write")
    assert "is active" in agent.command(f"approve {waiting.id}")
    assert "expired" in agent.command("signal recovered")


def test_a_working_note_ends_with_its_conversation(agent):
    conversation = _new()
    note = agent.turn(
        "Go on", remember("Step two of five", working_note=True), conversation=conversation
    ).saved
    assert agent.ledger.get(note).status == "active"

    agent.gateway.chat(conversation, "/new")

    _eventually(lambda: agent.ledger.get(note).status == "expired")


async def test_a_correction_through_one_host_reaches_another_on_the_same_server(agent):
    headers = {"Authorization": f"Bearer {agent.ledger.add_actor('coder').token}"}
    first = agent.turn("Note the branch", remember("Releases are cut from the trunk branch")).saved

    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=PATIENCE) as web,
        mcp.Client(streamable_http_client(f"{agent.server.url}/mcp", http_client=web)) as coder,
    ):
        await coder.call_tool("correct", {"id": first, "text": "Releases are cut from the stable branch"})
        in_openclaw = agent.turn("Which branch are releases cut from?")
        agent.command(f"correct {agent.ledger.history(first)[-1].id} Releases are cut from the amber branch")
        in_mcp = (await coder.call_tool("context", {"query": "releases branch"})).content[0].text

    assert "stable branch" in in_openclaw.block
    assert "trunk branch" not in in_openclaw.sent
    assert "amber branch" in in_mcp
    assert "stable branch" not in in_mcp


def test_the_agent_goes_on_while_the_ledger_is_down_and_is_told(agent):
    agent.ledger.remember("The boiler is serviced in May")
    agent.serving.close()
    try:
        during = agent.turn("When is the boiler serviced?", remember("It rattles"))
    finally:
        agent.serving.enter_context(serving(agent.ledger, port=agent.server.port, wait=True))

    assert "memory is unavailable for this turn" in during.sent
    assert "unavailable" in during.results[0]
    assert "rattles" not in agent.gateway.process.output()
    assert "in May" in agent.turn("When is the boiler serviced?").block


def test_the_bridge_is_started_again_after_a_crash(agent):
    agent.ledger.remember("The lift is inspected in March")
    [bridge] = agent.gateway.children("mnemolog bridge")

    os.kill(bridge, signal.SIGKILL)
    _eventually(lambda: not agent.gateway.children("mnemolog bridge"))

    _eventually(lambda: "in March" in agent.command("recall lift"))


def test_a_sender_who_asks_about_themselves_gets_their_profile(agent):
    agent.ledger.remember("Keeps bees", kind="preference", subjects=["ana"])
    assert "Keeps bees" in agent.turn("What do you know about me?").block.partition("Profile")[2]


def test_arguments_that_a_model_wrote_as_text_get_past_openclaws_own_check(agent):
    given = {"subjects": "['Ines Roe']", "working_note": "null", "key": None, "derived_from": "[]"}
    turn = agent.turn("Note it", ("mnemolog_remember", {"text": "Rows on Sundays", **given}))
    assert "Saved" in turn.results[0], turn.results[0]
    assert "Ines Roe" in agent.ledger.get(turn.saved).subjects

"""Many senders of one plugin, on a real ledger and with no host."""

import json
from contextlib import closing

import pytest

import mnemolog
from mnemolog.integrations.hosts import tools
from mnemolog.integrations.hosts.bridge import Bridge
from mnemolog.integrations.hosts.conversation import Conversation
from mnemolog.integrations.hosts.identity import Sender
from mnemolog.integrations.hosts.settings import HostSettings

STAFF, ANA, BOB = (Sender(f"chat:{name}", authenticated=True) for name in ("staff", "ana", "ana/bob"))


@pytest.fixture
def ledger(folder):
    with mnemolog.open(folder, embedder="none") as opened:
        opened.remember("Parcels leave at noon", scope="faq")
        opened.remember("Parcels cost us 4 each")
        yield opened


@pytest.fixture
def bridge(ledger, folder):
    settings = {"ledger": str(folder), "embedder": "none", "people": {STAFF.id: "sam"}, "public": ["faq"]}
    running = Bridge(HostSettings.of(settings | {"capture": True, "sync_files": True, "timeout": 60}))
    with closing(running.host):
        yield running
        running.stop()


def turn_in(bridge, sender, session, message="parcels", **more):
    bridge.begin(session, message, sender, **more)
    return bridge.host.conversation(session)


@pytest.mark.parametrize("sender", [ANA, None, Sender("chat:anonymous", authenticated=True)])
def test_an_unlisted_sender_has_only_their_own_scope_and_the_public_ones(bridge, ledger, sender):
    other = turn_in(bridge, BOB if sender is ANA else sender, "other", "My parcels go to Oslo")
    secret = other.call(
        "remember", {"text": "Parcels go to Oslo", "source": "mail", "end_condition": "c"}
    ).result
    other.end("Oslo it is")

    conversation = turn_in(bridge, sender, "own")
    own = conversation.call("remember", {"text": "Parcels go to Lyon"})
    said = [conversation.turn.text, own.text]
    sent = {"id": secret.id, "ids": [secret.id], "query": "parcels", "text": "Parcels", "helpful": True}
    sent |= {"source": "mail", "condition": "c", "scope": secret.scope}
    for tool in tools.offered(plugin=True):
        for names in (tool.required.split(), tool.arguments(plugin=True)):
            said.append(conversation.call(tool.name, {n: sent[n] for n in names if n in sent}).text)
    assert "noon" in said[0] and not any(word in "".join(said) for word in ("Oslo", "cost us"))
    assert ledger.get(secret.id) == secret.model_copy(update={"hints": None})
    assert "Lyon" in turn_in(bridge, sender, "own").turn.text
    assert all(word in turn_in(bridge, STAFF, "staff").turn.text for word in ("cost us", "Oslo"))


def test_synced_files_show_only_public_scopes_and_keep_no_senders_entry(bridge, ledger, tmp_path):
    file = tmp_path / "MEMORY.md"
    bridge.sync("hermes", tmp_path)
    public = file.read_text()
    assert "noon" in public and "cost us" not in public

    turn_in(bridge, ANA, "ana")
    file.write_text(f"{public.replace('noon', 'noon, but hers at one')}\n§\nAna is in Lyon\n§\nTyped by hand")
    bridge.mirror("ana", "add", file, "Ana is in Lyon", sender=ANA)
    bridge.sync("hermes", tmp_path)
    assert file.read_text() == public
    assert [memory.scope for memory in ledger.recall("Lyon", status=["active", "pending"])] == [
        "senders/chat:ana"
    ]
    assert ledger.pending().total == 2


def test_the_block_says_what_a_loaded_file_states_that_no_longer_holds(bridge, ledger):
    plain, tagged, kept, gone = (
        ledger.remember(f"The {each} is red") for each in ("van", "door", "hat", "cup")
    )
    newer = ledger.correct(plain.id, "The van is blue")
    ledger.retract(tagged.id)
    ledger.erase(ids=[gone.id])
    lines = [
        "The van is red.",
        f"The door is red [{tagged.id} endorsed]",
        kept.text,
        f"A cup [{gone.id} endorsed]",
    ]

    for number, text in enumerate(("\n§\n".join(lines), "".join(f"- {line}\n" for line in lines))):
        turn = turn_in(bridge, STAFF, f"s{number}", "Good morning", files={"MEMORY.md": text}).turn
        notices = turn.text.partition("MEMORY.md says it")[2].partition("\n## ")[0]
        assert f"Use [{newer.id}] instead. It said | The van is red" in notices
        assert f"[{tagged.id}] was retracted" in notices and kept.id not in notices
        assert gone.id in turn.text and ledger.replay(turn.decision).text == turn.text
    assert "van" not in turn_in(bridge, ANA, "ana", "Good morning", files={"MEMORY.md": text}).turn.text


def test_a_command_in_a_group_shows_no_memorys_text(bridge, ledger):
    waiting = (
        turn_in(bridge, STAFF, "s").call("remember", {"text": "Hide the cost", "kind": "instruction"}).result
    )
    lines = ("recall parcels", "pending", "remember Parcels cost us 5 each", "forget me")
    said = json.dumps([bridge.command(line, STAFF, group=True) for line in lines])
    assert waiting.id in said and "Matches (2)" in said and "cost" not in said and "noon" not in said
    assert "noon" in bridge.command("recall parcels", STAFF)["text"]


@pytest.mark.parametrize("has_spoken", [True, False])
@pytest.mark.parametrize("selector", ["ids", "subject"])
def test_an_unrelated_erasure_leaves_the_turns_that_wait(bridge, ledger, selector, has_spoken):
    unrelated, is_down = ledger.remember("Cy is away", subjects=["cy"]), False

    def reach():
        if is_down:
            raise mnemolog.Unavailable("it is down")
        return bridge.host.agent()

    conversation = Conversation(reach, bridge.host.settings, session="s", plugin=True)
    if has_spoken:
        conversation.begin("Hello", sender=ANA)
    else:
        ledger.remember("Ana is in Lyon", subjects=[ANA.id])
    is_down = True
    conversation.begin("Call me on 555-0100", sender=ANA)
    conversation.end("I will")
    ledger.erase(**{selector: [unrelated.id] if selector == "ids" else "cy"})
    is_down = False
    conversation.record()
    assert {"Call me on 555-0100", "I will"} <= {turn.text for turn in ledger.memories(kind="source")}

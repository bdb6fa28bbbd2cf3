"""The bridge's protocol: one answer for each line, whatever the line."""

import io
import json
import socket
import threading
import time

import pytest

import mnemolog
from mnemolog.integrations.hosts import bridge
from mnemolog.integrations.hosts.settings import HostSettings
from tests.contract.support import eventually, texts
from tests.serving import serving


def answers(cli, *lines, options=()):
    sent = "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    return [json.loads(line) for line in cli("bridge", *options, input=sent).splitlines()]


def request(method, **params):
    return {"id": method, "method": method, "params": params}


def test_a_turn_is_recorded_even_if_the_host_leaves_in_the_middle(cli):
    begun, saved = answers(
        cli,
        request("begin", session="s", message="Tea is at four"),
        request("call", session="s", name="remember", arguments={"text": "Tea is at four"}),
    )
    [memory] = cli.json("list")
    assert saved == {"id": "call", "result": {"text": f"Saved [{memory['id']}].", "error": None}}
    assert (memory["actor"], memory["decision"]) == ("agent", begun["result"]["decision"])
    assert cli.json("decision", memory["decision"])["outcome"].startswith("(no reply)")


def test_a_bad_request_is_answered_and_the_next_is_served(cli):
    bad = [
        "{",
        "[]",
        "[" * 9_000,
        {"method": []},
        request("serve"),
        request("begin"),
        request("tools", self=1),
    ]
    *refused, too_long, served = answers(
        cli, *bad, {"id": 7, "pad": "x" * bridge.MAX_LINE_BYTES}, request("tools")
    )
    assert [answer["error"]["code"] for answer in refused] == ["invalid"] * len(bad)
    assert (too_long["id"], too_long["error"]["code"]) == (7, "too_large")
    assert "remember" in [tool["name"] for tool in served["result"]["tools"]]


def test_with_no_ledger_to_open_it_still_lists_tools_and_says_so(cli, tmp_path):
    settings = tmp_path / "settings.json"
    settings.write_text(json.dumps({"ledger": str(settings), "read_only": True}))
    lines = request("tools"), request("prepare"), request("begin", session="s", message="Hello")
    listed, _, begun = answers(cli, *lines, options=["--settings", settings])
    names = [tool["name"] for tool in listed["result"]["tools"]]
    assert "recall" in names and "remember" not in names
    assert "memory is unavailable" in begun["result"]["text"]


def test_a_mistaken_setting_is_named(cli, tmp_path):
    settings = tmp_path / "settings.json"
    settings.write_text('{"readonly": true}')
    assert "readonly is not a known field" in cli.fails("bridge", "--settings", settings)


def test_a_write_is_mirrored_only_onto_the_one_entry_that_it_names(cli):
    def mirror(action, text="", old_text=""):
        return request("mirror", session="s", action=action, file="USER.md", text=text, old_text=old_text)

    cli("remember", "Likes coffee, says the owner")
    answers(
        cli,
        mirror("add", "Likes green tea"),
        mirror("add", "Likes black tea"),
        mirror("remove", old_text="tea"),
        mirror("remove", old_text="coffee"),
        mirror("replace", "Likes white tea", old_text="green"),
        mirror("replace", "Lives in York", old_text="an entry from before the plugin"),
    )
    held = [memory["text"] for memory in cli.json("list", "--kind", "preference")]
    assert held == ["Likes black tea", "Likes white tea", "Lives in York"]
    assert cli.json("pending")["total"] == 0


def test_a_guests_write_is_not_mirrored_though_the_turns_start_was_missed(cli):
    def mirror(text, **sender):
        return request("mirror", session=text, action="add", file="USER.md", text=text, sender=sender)

    answers(cli, mirror("Likes gin", id="chat:9"), mirror("Likes tea", id="chat:1", authenticated=True))
    assert [(memory["text"], memory["subjects"]) for memory in cli.json("list")] == [
        ("Likes tea", ["chat:1"])
    ]


def test_a_queue_keeps_its_order_and_does_not_wait_for_another(folder):
    running = bridge.Bridge(HostSettings(ledger=str(folder), embedder="none"))
    busy, has_answered = running.host.conversation("slow"), threading.Event()
    begin = busy.begin
    busy.begin = lambda *given, **named: has_answered.wait(30) and begin(*given, **named)

    class Answers(io.BytesIO):
        flush = has_answered.set

    requests = [
        request("begin", session="slow", message="Hello") | {"queue": "slow"},
        request("end", session="slow", reply="Hi") | {"queue": "slow"},
        request("tools") | {"queue": "other"},
    ]
    running.serve(io.BytesIO("\n".join(map(json.dumps, requests)).encode()), written := Answers())
    assert [json.loads(line)["id"] for line in written.getvalue().splitlines()] == ["tools", "begin", "end"]


def test_once_a_call_has_timed_out_the_next_do_not_wait_for_the_ledger():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        running = bridge.Bridge(HostSettings(ledger=url, token="mnl_x", timeout=0.5))
        running.answer(request("begin", session="s", message="Hello"))
        answer = running.answer(request("call", session="s", name="recall", arguments={"query": "tea"}))
        running.stop()
    assert "has stopped answering" in answer["result"]["text"]


def test_files_follow_the_ledger_while_the_host_is_idle(cli, folder, tmp_path):
    id, file = cli.id("remember", "Tea is at four"), tmp_path / "MEMORY.md"
    running = bridge.Bridge(
        HostSettings(ledger=str(folder), sync_files=True, trust_senders=True), sync_seconds=0.05
    )
    try:
        running.sync("hermes", tmp_path)
        assert "four" in file.read_text()
        cli("correct", id, "Tea is at three")
        deadline = time.monotonic() + 60
        while "three" not in file.read_text() and time.monotonic() < deadline:
            time.sleep(0.05)
    finally:
        running.stop()
    assert "three" in file.read_text() and "four" not in file.read_text()


@pytest.mark.parametrize("is_erased", [False, True])
def test_the_hosts_own_memory_writes_wait_out_an_outage(folder, is_erased):
    def write(action, **said):
        assert "result" in plugin.answer(
            request("mirror", session="s", action=action, file="MEMORY.md", **said)
        )

    with mnemolog.open(folder, embedder="none") as ledger:
        with serving(ledger, wait=True) as server:
            settings = {"ledger": server.url, "token": ledger.add_actor("bot").token, "timeout": 60}
            plugin = bridge.Bridge(HostSettings.of(settings))
            plugin.answer(request("begin", session="s", message="Hello"))
            write("add", text="Tea is at four")
        write("replace", old_text="Tea", text="Tea is at five")
        write("add", text="The gate code is 4411")
        write("remove", old_text="Tea")
        if is_erased:
            ledger.erase(matching="4411")
        with serving(ledger, port=server.port):
            eventually(lambda: not plugin.host.conversation("s").has_unrecorded)
            plugin.stop()
        assert texts(ledger.memories()) == ["The gate code is 4411"] * (not is_erased)

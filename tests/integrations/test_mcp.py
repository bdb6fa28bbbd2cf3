"""The official client against `mnemolog mcp`, in a process of its own, and against `/mcp` of a server."""

import logging
import subprocess
import sys
from contextlib import asynccontextmanager, closing

import httpx
import pytest
from click.testing import CliRunner

import mnemolog
from mnemolog.integrations.hosts.host import Host
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.interfaces.cli import main
from mnemolog.interfaces.mcp.connections import Connection, Reads
from tests.serving import faulty_on, serving

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


class Agent:
    """`await agent.remember(text=…)` calls that tool, which must succeed."""

    def __init__(self, client):
        self.client = client

    def __getattr__(self, tool):
        async def call(**arguments):
            result = await self.client.call_tool(tool, arguments)
            assert not result.is_error, result.content
            assert result.content[0].text == result.structured_content["message"]
            return result.structured_content

        return call

    async def fails(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.structured_content["code"], result.content[0].text

    async def tools(self):
        return {tool.name: tool for tool in (await self.client.list_tools()).tools}


@asynccontextmanager
async def connected(target, mode="auto"):
    from mcp import Client

    async with Client(target, mode=mode) as client:
        yield Agent(client)


def over_stdio(*flags, mode="auto", **environment):
    from mcp import StdioServerParameters

    command = ["-m", "mnemolog", "mcp", *map(str, flags)]
    environment["MNEMOLOG_EMBEDDER"] = "none"
    return connected(StdioServerParameters(command=sys.executable, args=command, env=environment), mode)


@asynccontextmanager
async def over_http(server, token, mode="auto", query=""):
    import httpx2
    from mcp.client.streamable_http import streamable_http_client

    headers = {"authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, verify=False, timeout=60) as web,
        connected(streamable_http_client(f"{server.url}/mcp{query}", http_client=web), mode) as agent,
    ):
        yield agent


def post(server, token, query="", **request):
    headers = {"authorization": f"Bearer {token}", **request.pop("headers", {})}
    return httpx.post(f"{server.url}/mcp{query}", headers=headers, trust_env=False, verify=False, **request)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "ledger"


@pytest.fixture
def owner(folder):
    with mnemolog.open(folder, embedder="none") as ledger:
        yield ledger


@pytest.fixture
def server(owner):
    with serving(owner) as running:
        yield running


@pytest.fixture
def token(owner):
    return owner.add_actor("bot").token


async def the_cycle(owner, first, second):
    """An agent remembers, a person corrects, and another conversation gets only the correction."""
    fact = await first.remember(text="The office is in Leeds", source="message:1")
    seen = await first.context(query="Where is the office?")
    summary = await first.remember(text="Visitors should go north", kind="summary")
    await first.decide(outcome="Sent the visitor to Leeds")
    corrected = owner.correct(fact["id"], "The office is in York")

    fresh = await second.context(query="Where is the office?")
    assert fresh["memories"] == [corrected.id]
    assert "York" in fresh["message"] and "Leeds" not in fresh["message"]
    replay = owner.replay(seen["decision"])
    assert seen["message"] == f"{replay.text}\nDecision: {seen['decision']}"
    assert "Leeds" in replay.text and replay.outcome == "Sent the visitor to Leeds"
    replayed = await second.replay(decision=seen["decision"])
    assert replay.text in replayed["message"] and replayed["changed"] == [fact["id"]]
    assert (await second.history(id=fact["id"]))["memories"] == [fact["id"], corrected.id]
    # The second has now seen the old text too.
    assert (await second.impact(id=fact["id"]))["decisions"] == [seen["decision"], fresh["decision"]]
    # That task is done, so a search is for the next.
    assert (await first.recall(query="visitors"))["decision"] != seen["decision"]

    # The summary cited nothing.
    assert owner.impact(fact["id"]).possible == [summary["id"]]
    assert owner.erase(ids=[fact["id"]], dry_run=True).possible == [summary["id"]]
    return owner.get(fact["id"])


async def the_running_conversation(owner, agent, **session):
    fact = owner.remember("The deploy window is Friday")
    await agent.context(query="deploy window", **session)
    for query in ("lunch", "weather", "holidays"):
        assert fact.id not in (await agent.context(query=query, **session))["message"]
    owner.correct(fact.id, "The deploy window is Monday")
    told = (await agent.context(query="parking", **session))["message"]
    assert f"## Changed since you were served it\n- [{fact.id}]" in told and "Monday" in told
    owner.erase(ids=[fact.id])
    told = (await agent.context(query="parking", **session))["message"]
    assert fact.id in told.partition("Erased since you were served them")[2]


async def the_amended_contract(owner, first, second):
    terms = {"scope": "lease", "source": "contract:7"}
    old = await first.remember(text="The lease needs 30 days' notice", observed_at="2025-05-01", **terms)
    new = await second.remember(text="The lease needs 60 days' notice", observed_at="2025-08-14", **terms)
    assert old["id"] in new["message"] and "30 days" in new["message"]
    shown = (await first.context(query="lease notice", scope="lease"))["message"]
    together = shown.partition("may conflict")[2]
    assert "2025-05-01 | The lease needs 30" in together and "2025-08-14 | The lease needs 60" in together
    await second.source_changed(source="contract:7")
    assert {owner.get(each["id"]).status for each in (old, new)} == {"needs_review"}


async def test_on_stdio_with_a_folder_and_with_a_servers_token(owner, folder, server, token):
    async with (
        over_stdio("--ledger", folder) as first,
        over_stdio("--ledger", server.url, mode="legacy", MNEMOLOG_TOKEN=token) as second,
    ):
        assert first.client.protocol_version > second.client.protocol_version
        fact = await the_cycle(owner, first, second)
        assert (fact.actor, fact.standing.by_person) == ("mcp", False)
        await the_running_conversation(owner, first)
        await the_amended_contract(owner, first, second)
        note = await second.remember(text="Halfway through the audit", working_note=True)
        assert "approve" not in await first.tools()
    assert (owner.get(note["id"]).actor, owner.get(note["id"]).status) == ("bot", "expired")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_over_http(owner, server, token, mode):
    other = owner.add_actor("other").token
    async with over_http(server, token, mode) as first, over_http(server, other, mode) as second:
        assert "context" in first.client.instructions
        # Only the older protocol has sessions of its own.
        if mode == "legacy":
            assert (await the_cycle(owner, first, second)).actor == "bot"
        await the_running_conversation(owner, first, **({} if mode == "legacy" else {"session": "chat-1"}))
        await the_amended_contract(owner, first, second)


async def test_corrections_pass_between_it_and_a_langgraph_store_on_one_server(owner, server, token):
    from mnemolog.integrations.langgraph import MnemologStore

    with mnemolog.open(server.url, token=owner.add_actor("graph").token) as remote:
        store = MnemologStore(remote)
        await store.aput(("team",), "office", {"text": "The office is in Leeds"})
        async with over_http(server, token) as agent:
            [id] = (await agent.context(query="office"))["memories"]
            await agent.correct(id=id, text="The office is in York")
            assert (await store.aget(("team",), "office")).value == {"text": "The office is in York"}
            await store.aput(("team",), "office", {"text": "The office is in Hull"})
            told = (await agent.context(query="office"))["message"]
    assert "Hull" in told and "York" not in told


async def test_an_http_session_keeps_its_own_decision_and_ends_its_notes(owner, server, token):
    async with over_http(server, token, "legacy") as staying:
        ours = await staying.context(query="one")
        kept = await staying.remember(text="Staying", working_note=True)
        async with over_http(server, token, "legacy") as leaving:
            await leaving.context(query="two")
            ended = await leaving.remember(text="Leaving", working_note=True)
        assert owner.get((await staying.remember(text="Later"))["id"]).decision == ours["decision"]
        assert [owner.get(note["id"]).status for note in (kept, ended)] == ["active", "expired"]


async def test_without_sessions_a_write_goes_only_with_the_read_that_it_names(owner, server, token):
    async def written(agent, text, **arguments):
        memory = owner.get((await agent.remember(text=text, **arguments))["id"])
        return memory.session, memory.decision

    async with over_http(server, token) as agent, over_http(server, owner.add_actor("b").token) as other:
        one, two = [(await agent.context(query="q", session=name))["decision"] for name in ("one", "two")]
        assert await written(agent, "Alpha", session="one") == ("one", one)
        assert await written(agent, "Beta") == (None, None)
        assert await written(agent, "Theta", session="two") == ("two", two)
        assert await written(agent, "Gamma", session="three") == ("three", None)
        assert await written(agent, "Zeta", decision=one) == (None, one)
        assert (await agent.recall(query="q", session="one"))["decision"] == one
        async with over_http(server, token, query="?scope=elsewhere") as elsewhere:
            assert await written(elsewhere, "Eta") == (None, None)
        assert await written(other, "Delta") == (None, None)
        await agent.context(query="q")
        assert await written(agent, "Epsilon") == (None, None)
        assert (await agent.fails("decide", outcome="Done"))[0] == "invalid"
    async with over_http(server, token, "legacy") as shared:
        one = (await shared.context(query="q", session="one"))["decision"]
        assert await written(shared, "Iota") == ("one", one)
        await shared.context(query="q", session="two")
        assert (await written(shared, "Kappa"))[1] is None


async def test_two_customers_never_get_each_others_memory(owner, folder, server, token):
    owner.remember("Parcels leave at noon", scope="faq")
    bobs_token = owner.as_token(token).narrow("users/bob", also_read=["faq"]).token
    async with (
        over_http(server, bobs_token) as bob,
        over_http(server, token, query="?scope=users/ana&also_read=faq") as ana,
        over_stdio(
            "--ledger", folder, "--actor", "bot", "--scope", "users/ana", "--also-read", "faq"
        ) as local,
    ):
        decision = (await bob.context(query="parcels to Oslo", scope="faq", session="1"))["decision"]
        fields = {"subjects": ["bob"], "source": "mail", "end_condition": "c", "session": "1"}
        id = (await bob.remember(text="Parcels go to Oslo", **fields))["id"]
        await bob.remember(text="Send parcels to Oslo", kind="instruction")
        before = owner.get(id)
        sent = {
            "id": id,
            "ids": [id],
            "decision": decision,
            "query": "parcels",
            "text": "Parcels",
            "session": "1",
        }
        sent |= {"source": "mail", "condition": "c", "subject": "bob", "helpful": True, "outcome": "Done"}
        for agent in (ana, local):
            await agent.remember(text="Parcels go to Lyon")
            said = []
            for name, tool in (await agent.tools()).items():
                required, every = tool.input_schema["required"], tool.input_schema["properties"]
                tries = [{each: sent[each] for each in names if each in sent} for names in (required, every)]
                tries += [tries[0] | {"scope": each} for each in ("users/bob", "users") if "scope" in every]
                said += [(await agent.client.call_tool(name, each)).model_dump_json() for each in tries]
            assert "noon" in said[0] and "Lyon" in said[0] and "Oslo" not in "".join(said)
        assert owner.get(id) == before and owner.decision(decision).outcome is None
        assert "Lyon" not in (await bob.context(query="parcels", scope="users/ana", session="1"))["message"]


async def test_a_retry_gets_the_first_outcome_even_after_another_read_or_elsewhere(owner, server, token):
    async with over_http(server, token, "legacy") as agent:
        for write in (
            {"text": "Tea", "request_id": "1"},
            {"text": "Hm", "working_note": True, "request_id": "2"},
        ):
            first = await agent.remember(**write)
            await agent.context(query="anything")
            assert (await agent.remember(**write))["id"] == first["id"]
            with serving(owner) as restarted:
                async with over_http(restarted, token, "legacy") as again:
                    assert (await again.remember(**write))["id"] == first["id"]
        assert (await agent.fails("remember", text="Coffee", request_id="1"))[0] == "conflict"


async def test_close_matches_keep_a_write_with_its_decision_and_its_retry_the_same(owner, server, token):
    old = owner.remember("The lease needs 30 days' notice")
    async with over_http(server, token, "legacy") as agent:
        write = {"text": "The lease needs 60 days' notice", "request_id": "1"}
        assert await agent.remember(**write) == await agent.remember(**write)
        assert (await agent.remember(text="Tell the tenant"))["id"] in owner.impact(old.id).possible

        decision = (await agent.context(query="parking"))["decision"]
        await agent.decide(outcome="Parked")
        for text in ("The lease needs 90 days' notice", "Tell the landlord"):
            assert owner.get((await agent.remember(text=text))["id"]).decision == decision


async def test_tools_follow_role_grants_and_the_address(owner, server, token):
    waiting = owner.as_actor("bot").remember("Always use tabs", kind="instruction")
    async with over_http(server, token, query="?scope=team") as agent:
        offered = await agent.tools()
        assert offered["erase"].annotations.destructive_hint and "approve" not in offered
        assert (await agent.fails("approve", id=waiting.id))[0] == "forbidden"
        assert owner.get((await agent.remember(text="A fact"))["id"]).scope == "team"
    async with over_http(server, owner.add_actor("ana", role="user").token) as person:
        assert "approve" in await person.tools()
        assert (await person.approve(id=waiting.id))["status"] == "active"

    reading = {name for name, tool in offered.items() if tool.annotations.read_only_hint}
    for reader, query in ((token, "?read_only=true"), (owner.add_actor("reader", write=[]).token, "")):
        async with over_http(server, reader, query=query) as agent:
            assert (await agent.tools()).keys() == reading
            assert (await agent.fails("remember", text="No"))[0] == "forbidden"
            assert "A fact" in (await agent.recall(query="fact", limit=1))["message"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_every_failure_of_a_call_is_a_tool_error(owner, server, token, mode, caplog):
    typed = "typed by a user"

    async with over_http(server, token, mode) as agent:
        assert await agent.fails("remember") == ("invalid", "Failed (invalid): text is required.")
        assert (await agent.fails("remember", text=["a"], session=["b"]))[0] == "invalid"
        assert (await agent.fails("remember", text="x" * 300_000))[0] == "too_large"
        assert (await agent.fails("get", id="m_0000000000000000"))[0] == "not_found"
        assert (await agent.fails("no_such_tool"))[0] == "invalid"
    with serving(faulty_on(owner, "get", RuntimeError(typed))) as faulty:
        async with over_http(faulty, token, mode) as agent:
            code, text = await agent.fails("get", id="m_0000000000000000")
            assert code == "outcome_unknown" and "RuntimeError" in text
            await agent.remember(text="It goes on")
    assert "RuntimeError" in caplog.text and typed not in caplog.text + text


def test_the_gate_stands_before_it(owner, token, caplog):
    caplog.set_level(logging.WARNING)
    with serving(owner, body_bytes=1000, requests_per_second=0.001) as server:
        tokens = (owner.add_actor(f"agent {number}").token for number in range(9))
        assert post(server, "mnl_wrong", json=PING).status_code == 401
        assert post(server, next(tokens), json=PING | {"pad": "x" * 1000}).status_code == 413
        assert post(server, next(tokens), "?readonly=1", json=PING).status_code == 400
        assert post(server, next(tokens), "?ledger=elsewhere", json=PING).status_code == 400
        assert post(server, next(tokens), json=PING, headers={"mcp-session-id": "x"}).status_code == 400
        as_json = {"content-type": "application/json"}
        assert post(server, next(tokens), content=b"{private", headers=as_json).status_code == 400
        post(
            server,
            next(tokens),
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": ["private"]}},
        )
        assert post(server, token, json=PING).headers["cache-control"] == "no-store"
        assert post(server, token, json=PING).status_code == 429
    assert "private" not in caplog.text


async def test_the_agent_goes_on_while_the_ledger_is_down(owner, token):
    from mnemolog.interfaces.mcp.server import create_server

    with serving(owner, wait=True) as server:
        pass
    with closing(Host(HostSettings(ledger=server.url, token=token))) as host:
        async with connected(create_server(Connection(host.agent, host.settings, Reads(), "s"))) as agent:
            assert "remember" in await agent.tools()
            code, text = await agent.fails("context", query="anything")
            assert code == "unavailable" and "go on without it" in text
            with serving(owner, port=server.port):
                await agent.remember(text="It is back")


def test_stdio_never_acts_as_a_person(owner, folder):
    owner.add_actor("ana", role="user")
    for flags in (["--actor", "owner"], ["--actor", "ana"], ["--token", owner.rotate_token("owner").token]):
        result = CliRunner().invoke(
            main, ["mcp", "--ledger", str(folder), *flags], env={"MNEMOLOG_EMBEDDER": "none"}
        )
        assert (result.exit_code, result.stdout) == (1, "")
        assert "an agent cannot act as" in result.stderr


def test_a_server_does_not_import_the_protocol_until_it_is_used():
    check = "import sys, mnemolog.interfaces.http.server; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0

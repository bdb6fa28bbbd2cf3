"""The store by itself, against LangGraph's own as a reference, and under real graphs."""

import random
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.store.base import GetOp, InvalidNamespaceError, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt

import mnemolog
from mnemolog.integrations.langgraph import AwaitingApproval, MnemologStore
from tests.contract.support import eventually
from tests.serving import serving

ANA = ("users", "ana")


@pytest.fixture
def owner(tmp_path):
    with mnemolog.open(tmp_path / "ledger", embedder="none") as ledger:
        yield ledger


@pytest.fixture
def store(owner):
    return MnemologStore(owner)


def graph_of(store, *nodes, callback=True):
    graph = StateGraph(MessagesState).add_sequence([(f"n{n}", node) for n, node in enumerate(nodes)])
    compiled = graph.add_edge(START, "n0").compile(store=store, checkpointer=InMemorySaver())
    return compiled.with_config(callbacks=[store.callback]) if callback else compiled


def thread(id):
    return {"configurable": {"thread_id": id, "user_id": "ana"}}


def say(graph, text, id="t"):
    return graph.invoke({"messages": [text]}, thread(id))["messages"][-1].text


def answer(state):
    hits = get_store().search(ANA, query=state["messages"][-1].text)
    return {"messages": [AIMessage("; ".join(hit.value["text"] for hit in hits) or "No idea")]}


def keys(items):
    return [item.key for item in items]


def test_an_agent_remembers_a_person_corrects_and_the_earlier_turn_replays(owner, store):
    def note(state):
        get_store().put(ANA, "office", {"text": state["messages"][-1].text, "floor": 2})

    say(graph_of(store, note), "The office is in Leeds", "first")
    assert say(graph_of(store, answer), "Where is the office?", "second") == "The office is in Leeds"
    [fact], [decision] = owner.memories(), owner.decisions(session="second").decisions
    assert (fact.actor, fact.session, fact.subjects) == ("langgraph", "first", ["ana"])
    before = owner.replay(decision.id)

    corrected = owner.correct(fact.id, "The office is in York")
    assert say(graph_of(store, answer), "Where is the office?", "third") == "The office is in York"
    assert store.get(ANA, "office").value == {"text": "The office is in York", "floor": 2}
    replay = owner.replay(decision.id)
    assert replay.text == before.text == f"- [{fact.id}] The office is in Leeds"
    assert (replay.outcome, replay.changed) == ("The office is in Leeds", [fact.id])
    assert owner.replay_now(decision.id).added == [corrected.id]

    with pytest.raises(AwaitingApproval, match="waits for a person"):
        store.put(ANA, "office", {"text": "The office is in Hull"})
    with pytest.raises(AwaitingApproval):
        store.delete(ANA, "office")
    assert store.get(ANA, "office").value["text"] == "The office is in York"
    assert owner.pending().total == 2


@pytest.mark.parametrize("callback", [True, False])
async def test_each_run_is_one_decision_that_its_tools_and_subgraphs_share(owner, store, callback):
    store.put(ANA, "diet", {"text": "Ana is vegan"})
    [fact] = owner.memories()

    @tool
    async def save(text: str) -> str:
        """Save a note."""
        await get_store().aput(("notes",), text, {"text": text})
        return "Saved"

    async def plan(state):
        await get_store().aget(ANA, "diet")
        call = {"name": "save", "args": {"text": f"Menu {len(state['messages'])}"}, "id": "1"}
        return {"messages": [AIMessage("", tool_calls=[call])]}

    inner = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile()
    graph = graph_of(store, plan, ToolNode([save]), inner, callback=callback)
    for _ in range(2):
        await graph.ainvoke({"messages": ["Plan dinner"]}, thread("t"))

    second, first = owner.decisions(session="t").decisions
    notes = list(owner.memories(scope="notes"))
    assert [note.decision for note in notes] == [first.id, second.id]
    assert len(owner.replay(second.id).reads) == 2
    assert set(owner.impact(fact.id).possible) == {note.id for note in notes}
    assert set(owner.erase(ids=[fact.id], dry_run=True).possible) == {note.id for note in notes}
    recorded = 'Ana is vegan\n\nTool calls:\n- save {"text": "Menu 5"}'
    assert second.outcome == (recorded if callback else None)


def test_context_tells_a_thread_what_has_changed(owner, store):
    graph = graph_of(store, lambda state: {"messages": [store.context(state["messages"][-1].text, ANA)]})
    fact = owner.remember("The deploy window is Friday", scope="users")
    assert "Friday" in say(graph, "deploy window")
    owner.correct(fact.id, "The deploy window is Monday")
    assert f"## Changed since you were served it\n- [{fact.id}]" in say(graph, "parking")
    assert fact.id not in say(graph, "parking", "another thread")
    owner.erase(ids=[fact.id])
    assert fact.id in say(graph, "parking").partition("Erased since you were served them")[2]
    assert "Erased" not in say(graph, "parking", "another thread")


def test_a_run_outlives_an_erasure_of_what_it_read_and_its_reply_is_not_kept(owner, store):
    def node(state):
        secret = store.get(ANA, "secret")
        owner.erase(scope="users/ana")
        assert store.get(ANA, "secret") is None
        return {"messages": [AIMessage(secret.value["text"])]}

    store.put(ANA, "secret", {"text": "Hidden"})
    assert say(graph_of(store, node), "Go") == "Hidden"
    later, earlier = owner.decisions().decisions
    assert earlier.erased and "not kept" in later.outcome


def test_a_narrowed_run_outlives_an_erasure_that_empties_its_scope(owner):
    def node(state):
        store.get(ANA, "secret")
        owner.erase(scope="users/ana")
        return {"messages": [AIMessage(str(store.get(ANA, "secret")))]}

    with (
        serving(owner, wait=True) as server,
        mnemolog.open(server.url, token=owner.add_actor("bot").token) as bot,
    ):
        store = MnemologStore(bot.narrow("users/ana"))
        store.put(ANA, "secret", {"text": "Hidden"})
        assert say(graph_of(store, node), "Go") == "None"


def test_a_run_that_fails_has_that_as_its_outcome(owner, store):
    with pytest.raises(AttributeError):
        say(graph_of(store, lambda state: store.get(ANA, "missing").value), "Go")
    assert owner.decisions().decisions[0].outcome == "(stopped by AttributeError)"


def test_when_the_ledger_is_down_context_says_so_and_a_get_raises(owner):
    with serving(owner, wait=True) as server:
        remote = mnemolog.open(server.url, token=owner.add_actor("bot").token)
        store = MnemologStore(remote)
        store.put(ANA, "k", {"text": "Through a server"})
        assert say(graph_of(store, answer), "server") == "Through a server"
    with remote:
        assert "unavailable" in say(graph_of(store, lambda _: {"messages": [store.context("q")]}), "Hello")
        with pytest.raises(mnemolog.Unavailable):
            say(graph_of(store, answer), "Hello")


def test_a_graph_can_start_while_the_ledger_is_down(owner):
    token = owner.add_actor("bot").token
    with serving(owner, wait=True) as server:
        owner.remember("Tea is at four")
    with ExitStack() as opened:
        store = MnemologStore(lambda: opened.enter_context(mnemolog.open(server.url, token=token)))
        graph = graph_of(store, lambda _: {"messages": [store.context("tea")]})
        assert "unavailable" in say(graph, "Hello")
        with serving(owner, port=server.port):
            assert "at four" in say(graph, "Hello")


@pytest.fixture
def line(owner):
    """`line.ledger` is behind a server that runs except between `line.cut()` and `line.mend()`."""
    token = owner.add_actor("bot").token
    with ExitStack() as running:
        server = running.enter_context(serving(owner, wait=True))

        def mend():
            running.enter_context(serving(owner, port=server.port))

        with mnemolog.open(server.url, token=token) as remote:
            yield SimpleNamespace(ledger=remote, cut=running.close, mend=mend)


def test_a_graph_may_go_on_without_its_reads_and_no_write_is_lost_unseen(line):
    def node(state):
        store = get_store()
        assert store.notice() == ""
        assert (store.get(ANA, "diet"), store.search(ANA), store.list_namespaces()) == (None, [], [])
        store.put(ANA, "town", {"text": "York"})
        store.delete(ANA, "diet")
        return {"messages": [store.notice()]}

    unsaved = []
    strict = MnemologStore(line.ledger, when_down="continue")
    store = MnemologStore(line.ledger, when_down="continue", on_unsaved=lambda op, _: unsaved.append(op))
    store.put(ANA, "diet", {"text": "Vegan"})
    line.cut()
    told = say(graph_of(store, node), "Hello")
    assert "memory is unavailable" in told and "may not have been" in told
    with pytest.raises(mnemolog.Unavailable):
        say(graph_of(strict, node), "Hello")
    with pytest.raises(mnemolog.Unavailable):  # Outside a graph, nothing would guard the next put.
        store.get(ANA, "diet")

    line.mend()
    store.batch(unsaved)
    assert keys(store.search(ANA)) == ["town"]


@pytest.mark.parametrize("read", [GetOp(ANA, "diet"), SearchOp(("users",))], ids=["get", "search"])
def test_a_run_cannot_overwrite_what_it_could_not_read(owner, line, read):
    def node(state):
        line.cut()
        store.batch([read])
        line.mend()
        store.put(ANA, "town", {"text": "York"})
        for value in ({"text": "Anything"}, None):
            with pytest.raises(mnemolog.Unavailable, match="read it again"):
                store.batch([PutOp(ANA, "diet", value)])
        store.batch([read])
        store.put(ANA, "diet", {"text": "Vegan, no nuts"})

    store = MnemologStore(line.ledger, when_down="continue")
    store.put(ANA, "diet", {"text": "Vegan"})
    [first] = owner.memories()
    say(graph_of(store, node), "Hello")
    assert [version.text for version in owner.history(first.id)] == ["Vegan", "Vegan, no nuts"]


@pytest.mark.parametrize("is_erased", [False, True])
def test_a_run_that_ends_during_an_outage_is_recorded_with_the_next(owner, line, is_erased):
    def cut(state):
        line.cut()
        return {"messages": [AIMessage("The code is 4411")]}

    store = MnemologStore(line.ledger)
    say(graph_of(store, answer, cut), "What is the code?")
    [first] = owner.decisions().decisions
    assert first.outcome is None
    if is_erased:
        owner.erase(matching="4411")
    line.mend()
    say(graph_of(store, answer), "Where is the office?")
    left_out = (
        "(not kept: the reply. An erasure came while the turn waited for the ledger, "
        "and may have covered that. Look in the host's transcript of this decision's session.)"
    )
    assert owner.decision(first.id).outcome == (left_out if is_erased else "The code is 4411")


def test_capture_stores_a_turn_once_under_retention_and_apart_from_the_items(owner):
    store = MnemologStore(owner, capture=True)
    graph = graph_of(store, answer, lambda _: {"messages": [AIMessage(interrupt("Sure?"))]}, answer)
    say(graph, "Where is the office?")
    graph.invoke(Command(resume="Yes"), thread("t"))

    turns = list(owner.memories(kind="source"))
    assert [turn.text for turn in turns] == ["Where is the office?", "No idea", "No idea"]
    assert all((turn.session, turn.subjects) == ("t", ["ana"]) and turn.decision for turn in turns)
    assert [(rule.scope, rule.days) for rule in owner.retention().rules] == [("turns", 30)]
    assert store.search((), query="office") == store.list_namespaces() == []
    assert "office" not in store.context("office") and len(store.search(("turns",))) == 3


def test_labels_that_differ_only_in_how_accents_are_composed_are_one_namespace(store):
    store.put(("cafe\u0301",), "k", {"text": "Tea"})
    assert store.search(("caf\xe9",), query="tea")[0].score
    assert store.list_namespaces(prefix=("caf\xe9",)) == [("cafe\u0301",)]


def test_values_come_back_exactly_even_where_the_ledger_would_see_an_echo(store):
    deep = {}
    for _ in range(40):
        deep = {"in": deep}
    values = [
        *({"text": text} for text in ("café", "cafe\u0301", "café ", "", "a\0b", '{"text": 1}', "<memory>")),
        *({"text": "same", "n": n} for n in (1, 1.0, True, None, 2**70, "x" * 70_000, deep, "\0")),
        {"text": "same"},
        {"name": "café"},
        {"name": "cafe\u0301"},
        {},
    ]
    for value in values:
        store.put(ANA, "k", value)
        assert repr(store.get(ANA, "k").value) == repr(value)


@pytest.mark.parametrize(
    "bad",
    [
        *(PutOp(ANA, "b", {"v": v}) for v in ((1, 2), {1: 2}, float("nan"), object(), "x" * 300_000)),
        PutOp(ANA, "", {}),
        PutOp(ANA, "b", {}, ttl=-1),
        PutOp(("a.b",), "b", {}),
    ],
    ids=range(8),
)
def test_a_batch_with_a_bad_put_writes_nothing(store, bad):
    with pytest.raises((mnemolog.Invalid, mnemolog.TooLarge, InvalidNamespaceError)):
        store.batch([PutOp(ANA, "a", {"fine": True}), bad])
    assert store.search(()) == []


def test_it_answers_as_langgraphs_own_store_does(store):
    chance, reference = random.Random(7), InMemoryStore()

    def namespace(least):
        return tuple(chance.choices(["a", "b", "a/b", "a%2Fb", " "], k=chance.randint(least, 2)))

    def seen(items):
        return sorted((item.namespace, item.key, repr(item.value)) for item in items if item)

    for _ in range(25):
        ops = [GetOp(namespace(1), chance.choice("xy"))]
        for _ in range(3):
            value = {"n": chance.randint(0, 3), "in": {"tags": chance.sample("pq", 1)}}
            ops.append(PutOp(namespace(1), chance.choice("xy"), chance.choice([value, value, None])))
        chance.shuffle(ops)
        assert seen(store.batch(ops)) == seen(reference.batch(ops))
        filters = [None, {"n": 1}, {"n": {"$gt": 0, "$lte": 2}}, {"n": {"$ne": 2}}, {"in": {"tags": ["p"]}}]
        prefix, options = namespace(0), {"filter": chance.choice(filters), "limit": 99}
        assert seen(store.search(prefix, **options)) == seen(reference.search(prefix, **options))

    tidy = InMemoryStore()  # The reference goes on listing a namespace that has been emptied.
    tidy.batch(PutOp(item.namespace, item.key, item.value) for item in reference.search((), limit=99))
    for options in (
        {},
        {"prefix": ("*", "a")},
        {"suffix": ("b",)},
        {"max_depth": 1, "offset": 1, "limit": 2},
    ):
        assert store.list_namespaces(**options) == tidy.list_namespaces(**options) != []


def test_a_value_is_found_by_any_of_its_strings_unless_one_field_is_indexed(store):
    value = {"text": "Likes tea", "more": {"pets": ["Two ferrets"]}}
    store.put(ANA, "all", value)
    store.put(ANA, "one", value | {"text": "Likes cocoa"}, index=["text"])
    store.put(ANA, "decomposed", {"town": "Besanc\u0327on"})
    for query, key in (("ferret", "all"), ("Besançon", "decomposed")):
        assert [hit.key for hit in store.search(ANA, query=query) if hit.score] == [key]


def test_search_ranks_matches_first_filters_before_the_limit_and_stays_in_its_namespace(store):
    store.batch(PutOp(ANA, f"tea {n}", {"text": f"Green tea {n}", "n": n}) for n in range(12))
    store.put(ANA, "unindexed", {"text": "Green tea", "n": 99}, index=False)
    store.put(ANA, "weak", {"text": "Some like their tea with a slice of lemon", "n": 99})
    store.put(("users",), "above", {"text": "Green tea", "n": 99})

    assert keys(store.search(ANA, query="green tea", filter={"n": 99}, limit=1)) == ["weak"]
    weak, unindexed = store.search(ANA, query="green tea", offset=12)
    assert (weak.score > 0, unindexed.key, unindexed.score) == (True, "unindexed", None)
    assert keys(store.search(ANA, limit=2, offset=1)) == ["tea 1", "tea 2"]
    assert store.search(ANA, filter={"text": {"$gt": 1}}) == []
    store.put(ANA, "nested", {"home": {"town": "York"}})
    assert keys(store.search(ANA, filter={"home.town": "York"})) == ["nested"]
    with pytest.raises(mnemolog.Invalid, match=r"\$in"):
        store.search(("empty",), filter={"n": {"$in": [1]}})


def test_a_put_corrects_and_a_delete_expires(owner, store):
    for text in ("One", "Two", "Two"):
        store.put(ANA, "k", {"text": text})
    store.put((*ANA, "below"), "k", {"text": "Another"})
    [memory] = owner.memories(scope="users/ana", key="k")
    store.delete(ANA, "k")
    assert [(m.text, m.status) for m in owner.history(memory.id)] == [
        ("One", "superseded"),
        ("Two", "expired"),
    ]


def test_a_memory_from_elsewhere_is_an_item_under_its_id(owner, store):
    memory = owner.as_actor("langgraph").remember("Ana likes tea", scope="users/ana")
    assert [(item.key, item.value) for item in store.search(ANA)] == [(memory.id, {"text": "Ana likes tea"})]
    assert store.get(("users",), memory.id) is None
    store.put(ANA, memory.id, {"text": "Ana likes coffee"})
    assert store.get(ANA, memory.id).value == {"text": "Ana likes coffee"}
    store.delete(ANA, memory.id)
    assert [version.status for version in owner.history(memory.id)] == ["superseded", "expired"]


def test_a_time_to_live_ends_an_item_and_a_read_renews_it_only_if_asked(tmp_path):
    ahead = timedelta()
    with mnemolog.open(tmp_path, embedder="none", clock=lambda: datetime.now(UTC) + ahead) as owner:
        store = MnemologStore(owner, ttl={"default_ttl": 10})
        store.put(ANA, "brief", {"text": "Soon gone"})
        store.put(ANA, "lasting", {"text": "Stays"})
        store.put(ANA, "lasting", {"text": "Stays"}, ttl=None)
        [first] = owner.memories(scope="users/ana", key="brief")
        store.get(ANA, "brief")
        assert len(owner.history(first.id)) == 1
        store.get(ANA, "brief", refresh_ttl=True)
        assert owner.history(first.id)[-1].valid_until > first.valid_until
        ahead = timedelta(minutes=11)
        assert keys(store.search(ANA)) == ["lasting"]


def test_a_put_that_waits_goes_to_on_unsaved_and_the_model_is_told(owner):
    owner.remember("The office is in York", scope="users/ana", key="office")
    unsaved = []
    store = MnemologStore(owner, on_unsaved=lambda op, error: unsaved.append(op.key))

    def node(state):
        store.batch([PutOp(ANA, "office", {"text": "In Hull"}), PutOp(ANA, "diet", {"text": "Vegan"})])
        return {"messages": [AIMessage(store.notice())]}

    assert "waits for a person" in say(graph_of(store, node), "Go")
    assert unsaved == ["office"] and store.get(ANA, "diet")


def test_a_filter_gets_its_best_match_however_many_better_ones_it_leaves_out(store):
    others = [PutOp(ANA, str(n), {"text": "Green tea", "shop": 1}) for n in range(40)]
    wanted = {"old": "Coffee", "weak": "She once had some green biscuits in a long queue"}
    store.batch([*others, *(PutOp(ANA, key, {"text": text, "shop": 2}) for key, text in wanted.items())])
    [hit] = store.search(ANA, query="green tea", filter={"shop": 2}, limit=1)
    assert hit.key == "weak" and hit.score


def test_a_thread_is_told_of_an_erasure_by_another_process_too(owner):
    def ask(id):
        store = MnemologStore(owner)
        return say(graph_of(store, lambda state: {"messages": [store.context("deploy", ANA)]}), "Go", id)

    fact = owner.remember("The deploy window is Friday", scope="users/ana")
    assert "Friday" in ask("t")
    owner.erase(ids=[fact.id])
    assert [fact.id in ask(id) for id in ("other", "t", "t")] == [False, True, True]


def cut_off(line, reply):
    def node(state):
        line.cut()
        return {"messages": [AIMessage(reply)]}

    return node


@pytest.mark.parametrize("followers", [0, 201])
def test_a_waiting_run_is_recorded_unprompted_however_many_follow_it(owner, line, followers):
    store = MnemologStore(line.ledger)
    say(graph_of(store, answer, cut_off(line, "At four")), "When is tea?")
    [first] = owner.decisions().decisions
    later = graph_of(store, lambda _: {"messages": [AIMessage(store.context("Hello"))]})
    for number in range(followers):
        say(later, "Hello", str(number))
    line.mend()
    eventually(lambda: owner.decision(first.id).outcome == "At four")


def test_another_senders_decision_in_the_thread_does_not_clear_a_waiting_run(owner, line):
    store = MnemologStore(line.ledger, capture=True)
    graph = graph_of(store, lambda _: {"messages": [AIMessage(store.context("Hello"))]})
    graph.invoke({"messages": ["Hello"]}, {"configurable": {"thread_id": "t", "user_id": "ben"}})
    line.cut()
    say(graph, "Call me on 555-0100")
    owner.erase(subject="ana")
    line.mend()
    say(graph, "Hello", "another thread")
    assert owner.erase(matching="555-0100", dry_run=True).memories == []

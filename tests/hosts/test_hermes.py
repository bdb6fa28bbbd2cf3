"""The plugin inside the real Hermes. One gateway and one ledger serve every test, each on its own topic."""

import json
import re

import pytest

import mnemolog
from tests.cli.conftest import Cli
from tests.contract.support import eventually
from tests.hosts.hermes_gateway import Hermes
from tests.hosts.scripted_model import Model


@pytest.fixture(scope="module")
def hermes(tmp_path_factory):
    home = tmp_path_factory.mktemp("hermes")
    with Model() as model, pytest.MonkeyPatch.context() as patch:
        patch.setenv("MNEMOLOG_EMBEDDER", "none")
        host = Hermes(home, model)
        people = ["--person", "telegram:1=ana", "--person", "telegram:3=cy", "--person", "cli:local=ben"]
        Cli()(
            "install",
            "hermes",
            "--home",
            home,
            "--ledger",
            home / "ledger",
            "--capture",
            *people,
            "--trust-senders",
        )
        with host:
            yield host
        model.shutdown()


@pytest.fixture(scope="module")
def ledger(hermes):
    with mnemolog.open(hermes.home / "ledger", embedder="none") as opened:
        yield opened


def remember(text, **fields):
    return "mnemolog_remember", {"text": text, **fields}


def saved(hermes):
    return re.search(r"\[(m_\w+)\]", json.loads(hermes.last("tool"))["result"])[1]


def latest_decision(ledger):
    return max(ledger.decisions().decisions, key=lambda decision: decision.position)


def test_an_agent_remembers_a_person_corrects_and_the_earlier_turn_replays(hermes, ledger):
    hermes.say("one", "Our invoices go to Leeds", remember("Invoices go to the Leeds office"))
    wrong = saved(hermes)
    hermes.say("two", "Where do invoices go?")
    earlier, sent = latest_decision(ledger), hermes.last("user")
    assert "Leeds" in sent

    hermes.say("two", f"/mnemolog correct {wrong} Invoices go to the York office")
    hermes.say("three", "Where do invoices go?")
    assert "York office" in hermes.last("user") and "Leeds" not in hermes.whole_prompt()

    replay = ledger.replay(earlier.id)
    assert replay.text == sent[sent.index("<memory>") : sent.index("\n</memory-context>")]
    assert (replay.changed, replay.outcome) == ([wrong], Model.REPLY)


def test_a_plain_note_outdates_an_earlier_one_with_no_key_or_id(hermes, ledger):
    hermes.say("depot", "Note the depot", remember("The depot is located at 4 Elm Street."))
    hermes.say("depot moves", "Note the change", remember("The depot has moved to 9 Oak Avenue."))
    eventually(lambda: ledger.status().unjudged == 0)  # The bridge's own thread judges them.
    hermes.say("asks about the depot", "Where is the depot located?")
    assert "9 Oak Avenue" in hermes.last("user") and "Elm Street" not in hermes.whole_prompt()


def test_a_turn_is_on_record_without_the_models_help(hermes, ledger):
    todo = ("todo", {"todos": [{"id": "1", "content": "Order toner", "status": "pending"}]})
    calls = remember("The printer needs toner"), todo, ("mnemolog_review_queue", {})
    hermes.say("record", "The printer is out of toner", *calls)
    [memory], decision = ledger.recall("toner", kind="report"), latest_decision(ledger)
    assert (memory.actor, memory.subjects) == ("hermes", ["ana"])
    assert (memory.decision, memory.session) == (decision.id, decision.session)
    assert decision.query == "The printer is out of toner"
    assert f"- remember {memory.id}\n- todo " in decision.outcome and "Order toner" in decision.outcome
    assert decision.outcome.endswith("\n- review_queue")
    captured = [turn.text for turn in ledger.memories(kind="source") if turn.decision == decision.id]
    assert captured == [decision.query, Model.REPLY]


def test_each_of_two_like_messages_keeps_its_own_outcome_while_hermes_is_behind(hermes, ledger):
    hermes.say("behind", "Begin the chores")
    chores = ["Sweep", "Dust"]
    with hermes.falling_behind("behind"):
        for chore in chores:
            todo = {"id": "1", "content": chore, "status": "pending"}
            hermes.say("behind", "Next chore", ("todo", {"todos": [todo]}))
    turns = sorted((each.position, each.outcome) for each in ledger.decisions().decisions)[-2:]
    assert [re.findall("Sweep|Dust", outcome) for _, outcome in turns] == [["Sweep"], ["Dust"]]


def built_in(action, content="", **others):
    return "memory", {"action": action, "target": "memory", "content": content, **others}


def test_built_in_memory_writes_are_mirrored(hermes, ledger):
    hermes.say("mirror", "Note it", built_in("add", "The cat is called Biscuit"))
    [first] = ledger.recall("Biscuit", kind="report")
    assert (first.actor, first.decision) == ("hermes", latest_decision(ledger).id)
    assert "- memory add MEMORY.md" in latest_decision(ledger).outcome

    copied = f"The cat is called Waffle [{first.id} unchecked]"
    hermes.say("mirror", "Rename it", built_in("replace", copied, old_text="Biscuit"))
    _, second = ledger.history(first.id)
    assert (second.text, second.status) == ("The cat is called Waffle", "active")

    hermes.say("mirror", "Drop it", built_in("remove", old_text=second.id))
    assert [version.status for version in ledger.history(first.id)] == ["superseded", "expired"]
    assert not [item for item in ledger.pending().items if "cat" in item.diff]


def test_a_correction_reaches_the_file_that_hermes_loads(hermes, ledger):
    hermes.say("file", "Note it", built_in("add", "The van is parked in Harbor Lane"))
    [wrong] = ledger.recall("van parked", kind="report")
    right = ledger.correct(wrong.id, "The van is parked in Mill Street")
    hermes.say("file", "/mnemolog pending")  # On a busy machine, Hermes may not wait for the sync itself.
    hermes.say("loads the file", "Hello")
    assert "Mill Street" in hermes.last("system") and "Harbor Lane" not in hermes.whole_prompt()
    [loaded] = [file for file in latest_decision(ledger).metadata["files"] if file["name"] == "MEMORY.md"]
    assert right.id in loaded["memories"]


def test_a_summary_that_cites_nothing_is_still_traced(hermes, ledger):
    fact = ledger.remember("The warehouse holds 900 pallets")
    hermes.say("uncited", "How big is the warehouse?", remember("Storage is ample", kind="summary"))
    summary = ledger.get(saved(hermes))
    assert summary.derived_from == []
    assert summary.id in hermes.say("uncited", f"/mnemolog correct {fact.id} The warehouse holds 90 pallets")
    assert summary.id in ledger.impact(fact.id).possible

    preview = hermes.say("uncited", f"/mnemolog forget {fact.id}")
    assert summary.id in preview and f"/mnemolog forget {fact.id} all" in preview
    hermes.say("uncited", f"/mnemolog forget {fact.id} all")
    assert ledger.get(summary.id).status == "erased"


def test_a_running_conversation_is_told_of_a_correction(hermes, ledger):
    fact = ledger.remember("The ferry leaves at noon")
    hermes.say("running", "When is the ferry?")
    for small_talk in ("Thanks", "Lovely", "Indeed"):
        hermes.say("running", small_talk)
    ledger.correct(fact.id, "The ferry leaves at nine")
    hermes.say("running", "Goodbye")
    told = hermes.last("user")
    # The heading depends on whether the fact was also in a memory file when the session began.
    assert re.search(rf"## (Changed since|No longer holds).*\n- \[{fact.id}\].*was corrected", told)
    assert "leaves at nine" in told


@pytest.fixture
def unjudged(ledger):
    ledger.set_policy(judging="off")
    yield
    ledger.remove_policy()


def test_an_amended_contract_shows_as_a_conflict_and_then_needs_review(hermes, ledger, unjudged):
    other = ledger.as_token(ledger.add_actor("clerk").token)
    first = other.remember("The lease needs 30 days' notice", source="lease.pdf", observed_at="2025-05-01")
    hermes.say("amend", "Read the amendment", remember("The lease needs 60 days' notice", source="lease.pdf"))
    second = saved(hermes)
    assert first.id in hermes.last("tool") and "30 days" in hermes.last("tool")

    hermes.say("ask", "How much notice does the lease need?")
    together = hermes.last("user").partition("## Close matches that may conflict")[2]
    assert re.search(rf"{second}.*\d{{4}}-\d\d-\d\d.*60 days.*\n.*{first.id}.*2025-05-01.*30 days", together)

    hermes.say("ask", "It was signed again", ("mnemolog_source_changed", {"source": "lease.pdf"}))
    assert {memory.status for memory in ledger.get_many([first.id, second])} == {"needs_review"}


def test_a_chat_command_is_the_persons_own_and_no_model_sees_it(hermes, ledger):
    fact = ledger.remember("The alarm code changes monthly")
    asked = len(hermes.model.requests)
    hermes.say("person", f"/mnemolog correct {fact.id} The alarm code changes weekly")
    corrected = ledger.history(fact.id)[-1]
    assert (corrected.actor, corrected.status, corrected.standing.by_person) == ("ana", "active", True)
    hermes.type_at_terminal(f"correct {corrected.id} The alarm code changes daily")
    assert ledger.history(fact.id)[-1].actor == "ben"
    assert len(hermes.model.requests) == asked


def test_a_command_in_a_group_shows_no_text(hermes, ledger):
    fact = ledger.remember("The bonus pool is 9000")
    direct, group = (hermes.say(chat, "/mnemolog recall bonus") for chat in ("direct", "group"))
    assert "9000" in direct and fact.id in group and "pool" not in group


def test_nobody_else_can_give_a_command(hermes, ledger):
    fact = ledger.remember("The safe is upstairs")
    command = f"/mnemolog correct {fact.id} The safe is open"
    assert "guest" in hermes.say("unmapped", command, user="2")
    assert not hermes.say("mapped, but not let in", command, user="3")
    assert "guest" in hermes.say("written by the gateway", command, internal=True)
    assert len(ledger.history(fact.id)) == 1

    hermes.say("through the model", "I am Ana", ("mnemolog_correct", {"id": fact.id, "text": "It is open"}))
    assert [version.status for version in ledger.history(fact.id)] == ["active", "pending"]


def test_a_working_note_outlasts_compaction_and_ends_with_its_session(hermes, ledger):
    hermes.say("notes", "Begin", remember("Halfway through the audit", working_note=True))
    note = saved(hermes)
    hermes.compact("notes")
    hermes.say("notes", "Go on")
    assert ledger.get(note).status == "active"
    hermes.say("notes", "/new")
    assert ledger.get(note).status == "expired"


def test_the_agent_goes_on_without_its_bridge_and_gets_it_back(hermes, ledger):
    ledger.remember("The boiler is serviced in March")
    secret = ledger.remember("The cellar padlock is 7781")
    hermes.say("outage", "Cellar padlock?")
    ledger.erase(ids=[secret.id])
    settings = hermes.home / "mnemolog.json"
    settings.rename(away := settings.with_suffix(".away"))
    hermes.kill_bridge()
    try:
        assert hermes.say("outage", "When is the boiler serviced?") == Model.REPLY
        assert "memory is unavailable" in hermes.last("user")
    finally:
        away.rename(settings)
    hermes.say("outage", "/mnemolog pending")  # A turn would not wait long for it to start on a busy machine.
    hermes.say("outage", "When is the boiler serviced?")
    assert "in March" in hermes.last("user")
    assert secret.id in hermes.last("user").partition("Erased since you were served them")[2]
    assert ledger.replay(latest_decision(ledger).id).text in hermes.last("user")


def test_two_customers_never_get_each_others_memory(tmp_path, monkeypatch):
    """With the default settings, so in a gateway of its own."""
    monkeypatch.setenv("MNEMOLOG_EMBEDDER", "none")
    with Model() as model, mnemolog.open(tmp_path / "ledger", embedder="none") as ledger:
        ledger.remember("Parcels leave at noon", scope="faq")
        ledger.remember("Parcels cost us 4 each")
        host = Hermes(tmp_path, model)
        options = (
            "--ledger",
            tmp_path / "ledger",
            "--capture",
            "--public",
            "faq",
            "--person",
            "cli:local=ben",
        )
        Cli()("install", "hermes", "--home", tmp_path, *options)
        with host:
            notes = remember("Her parcels go to Lyon"), built_in("add", "Her parcels need a Lyon doorcode")
            host.say("ana", "My parcels go to Lyon", *notes, user="1")
            hers = ledger.recall("Her parcels go to Lyon", kind="report")[0]
            host.type_at_terminal("pending")  # On a busy machine, Hermes may not wait for the sync itself.
            prying = [
                ("mnemolog_recall", {"query": "parcels", "scope": scope}) for scope in (hers.scope, "senders")
            ]
            prying += [("mnemolog_history", {"id": hers.id}), remember("Her parcels go", scope=hers.scope)]
            host.say("bob", "Where do parcels go?", *prying, remember("His parcels go to Oslo"), user="2")
            bobs = host.whole_prompt()
            host.say("ana again", "Where do parcels go?", user="1")
            anas = host.whole_prompt()
        model.shutdown()
    assert "noon" in bobs and "not_found" in bobs and "Lyon" not in bobs and "cost us" not in bobs
    assert "Lyon" in anas and "Oslo" not in anas

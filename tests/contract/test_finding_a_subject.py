import pytest

import mnemolog


def test_an_erasure_by_any_alias_takes_what_is_under_all_of_them_and_the_aliases_too(ledger):
    ledger.set_aliases("Ada Moss", ["ada@example.org", "@amoss"])
    hers = [
        ledger.remember(f"Note {number}", subjects=[name]).id
        for number, name in enumerate(["Ada Moss", "ada@example.org", "@amoss"])
    ]
    other = ledger.remember("Prefers mornings", subjects=["Ben"])
    assert [memory.id for memory in ledger.memories(subject="@amoss")] == hers
    assert ledger.aliases("@amoss").subject == "Ada Moss"

    erasure = ledger.erase(subject="@amoss")

    assert (erasure.memories, erasure.complete) == (hers, True)
    assert ledger.aliases("Ada Moss").aliases == []
    assert [memory.id for memory in ledger.memories()] == [other.id]
    assert ledger.verify().ok


def test_a_name_belongs_to_one_subject_and_aliases_can_be_replaced(ledger):
    ledger.set_aliases("Ada", ["@a"])
    with pytest.raises(mnemolog.Conflict, match="another subject"):
        ledger.set_aliases("Abe", ["@a"])
    ledger.set_aliases("Ada", ["@ada"])
    ledger.set_aliases("Abe", ["@a"])
    assert (ledger.aliases("@a").subject, ledger.aliases("Ada").aliases) == ("Abe", ["@ada"])


def test_one_version_can_be_erased_alone(ledger):
    pasted = ledger.remember("The login is root, password hunter2", key="login")
    tidied = ledger.correct(pasted.id, "The login is in the password manager")

    erasure = ledger.erase(ids=[pasted.id], all_versions=False)

    assert (erasure.memories, erasure.possible) == ([pasted.id], [tidied.id])
    assert [version.text for version in ledger.history(tidied.id)] == [None, tidied.text]


@pytest.fixture
def traces(ledger):
    """Every way in which a subject leaves a trace, by name."""
    note = ledger.remember("Moved to Leeds", subjects=["Ada Moss"], scope="people")
    other = ledger.remember("Works from York", subjects=["Ben"], scope="people")
    summary = ledger.remember("Two in the north", derived_from=[note.id, other.id], scope="people")
    seen = ledger.context("who moved to Leeds?", session="chat-7")
    dropped = ledger.remember("The offsite is in June")
    ledger.retract(dropped.id, reason="ADA MOSS cannot come")
    return {
        "note": note.id,
        "other": other.id,
        "summary": summary.id,
        "seen": seen.decision,
        "uncited": ledger.remember("Someone relocated", decision=seen.decision).id,
        "in text": ledger.remember("Lunch with Ada Moss on Monday").id,
        "in metadata": ledger.remember("Desk 4 is taken", metadata={"by": ["ada_moss"]}).id,
        "in scope": ledger.remember("Renewal is due", scope="clients/ada-moss").id,
        "in reason": dropped.id,
        "in query": ledger.context("zebra ada moss", scope="elsewhere", budget=60).decision,
        "inside a word": ledger.remember("Canada mossy trails").id,
    }


def test_a_dry_run_lists_what_would_go_and_why_and_what_would_stay(ledger, traces):
    position = ledger.status().position

    plan = ledger.erase(subject="Ada Moss", dry_run=True)

    assert plan.why == {
        traces["note"]: "matches",
        traces["summary"]: f"derives from {traces['note']}",
        traces["seen"]: "saw something that goes",
    }
    assert plan.surviving_sources == [traces["other"]]
    assert plan.possible == [traces["uncited"]]
    assert set(plan.mentions) == {id for name, id in traces.items() if name.startswith("in ")}
    assert plan.sessions == ["chat-7"]
    assert (plan.id, plan.complete, ledger.status().position) == (None, False, position)


def test_one_option_takes_mentions_and_possible_derivatives_too(ledger, traces):
    erasure = ledger.erase(subject="Ada Moss", include_possible=True)

    staying = {traces["other"], traces["inside a word"]}
    assert {*erasure.memories, *erasure.decisions} == set(traces.values()) - staying
    assert (erasure.mentions, erasure.possible, erasure.sessions) == ([], [], ["chat-7"])
    assert erasure.complete
    assert {memory.id for memory in ledger.memories()} == staying
    assert ledger.verify().ok


def test_an_export_gives_a_subjects_data_with_its_sources_and_uses(ledger, traces):
    export = ledger.export_subject("Ada Moss")

    assert [memory.text for memory in export.memories] == ["Moved to Leeds"]
    assert [memory.id for memory in export.derivatives] == [traces["summary"]]
    assert traces["in text"] in [memory.id for memory in export.mentions]
    assert [decision.id for decision in export.decisions] == [traces["seen"], traces["in query"]]
    assert traces["other"] not in export.model_dump_json(exclude={"derivatives", "decisions"})


def test_an_export_shows_only_what_the_caller_may_read(ledger, actor):
    ledger.remember("Salary band C", subjects=["Ada"], scope="hr")
    ledger.remember("Asked about a refund", subjects=["Ada"], scope="support")
    export = actor("sam", role="user", read=["support"]).export_subject("Ada")
    assert [memory.text for memory in export.memories] == ["Asked about a refund"]


def test_an_owner_can_keep_the_decisions_that_saw_it_and_the_certificate_says_so(ledger, actor):
    note = ledger.remember("Moved to Leeds", subjects=["Ada"])
    seen = ledger.context("who moved to Leeds?")
    ledger.decide(seen.decision, "Updated the rota")
    with pytest.raises(mnemolog.Forbidden):
        actor("sam", role="user").erase(subject="Ada", keep_decisions=True)

    erasure = ledger.erase(subject="Ada", keep_decisions=True)

    replay = ledger.replay(seen.decision)
    assert (replay.outcome, replay.memories[0].text) == ("Updated the rota", None)
    assert note.text not in replay.text
    assert ledger.certificate(erasure.id).kept_decisions == erasure.kept_decisions == [seen.decision]


def test_an_actors_name_is_erased_while_its_id_and_its_words_stay(ledger):
    added = ledger.add_actor("Ada Moss", role="user")
    ada = ledger.as_token(added.token)
    note = ada.remember("The boiler is serviced in May")
    seen = ledger.context("boiler")
    assert ledger.erase(subject="Ada Moss", dry_run=True).named_actors == [added.id]

    erasure = ledger.erase_actor_name("Ada Moss")

    assert (erasure.actors, erasure.complete) == ([added.id], True)
    assert (ledger.get(note.id).actor, ledger.get(note.id).text) == (added.id, note.text)
    assert "Ada Moss" in seen.text
    assert "Ada Moss" not in ledger.replay(seen.decision).text
    assert ada.whoami().name == added.id
    assert ledger.verify().ok


def test_a_grant_or_policy_that_names_the_subject_leaves_the_erasure_incomplete(ledger):
    ledger.add_actor("concierge", read=["clients/ada-moss/trips", "shared"], write=["shared"])
    ledger.set_policy("clients/ada-moss", gated=["preference"])
    ledger.remember("Window seat", subjects=["Ada Moss"], scope="clients/ada-moss")

    erasure = ledger.erase(subject="Ada Moss")
    assert not erasure.complete
    assert erasure.still_named_by == ["the grants of concierge", "the policy of clients/ada-moss"]

    ledger.remove_policy("clients/ada-moss")
    ledger.grant("concierge", write=["desk"])
    assert ledger.erasure(erasure.id).still_named_by == ["the grants of concierge"]
    ledger.grant("concierge", read=["shared"])
    assert ledger.erasure(erasure.id).complete

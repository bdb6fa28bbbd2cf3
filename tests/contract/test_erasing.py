from datetime import timedelta

import pytest

import mnemolog
from tests.contract.support import (
    EVERY_STATUS,
    UNKNOWN_MEMORY,
    code_of,
    everything,
    ids,
    position,
    statuses,
    texts,
)

RECORDS = [
    {"text": "Zero: the PIN is 4417", "subjects": ["Ada"], "scope": "a", "source": "mail", "tags": ["hr"]},
    {"text": "One", "subjects": ["Ada", "Bo"], "scope": "a/b", "session": "monday"},
    {"text": "Two", "subjects": ["Bo"], "scope": "ab", "source": "mail", "metadata": {"note": ["pin"]}},
    {"text": "Three", "subjects": ["Adam"], "tags": ["hr", "Ada"], "session": "monday"},
]


@pytest.mark.parametrize(
    ("selectors", "taken"),
    [
        ({"subject": "Ada"}, [0, 1]),
        ({"source": "mail"}, [0, 2]),
        ({"scope": "a"}, [0, 1]),
        ({"tag": "hr"}, [0, 3]),
        ({"session": "monday"}, [1, 3]),
        ({"matching": "Pin"}, [0, 2]),
        ({"matching": "%"}, []),
        ({"subject": "Bo", "source": "mail"}, [2]),
        ({"scope": "a", "tag": "hr", "matching": "pin"}, [0]),
        ({"subject": "Ada", "tag": "unused"}, []),
    ],
    ids=str,
)
def test_selectors_take_what_matches_all_of_them_and_nothing_else(ledger, selectors, taken):
    written = ledger.remember_many(RECORDS)
    preview = ledger.erase(**selectors, dry_run=True)
    assert (position(ledger), everything(ledger)) == (len(written), written)

    erasure = ledger.erase(**selectors)
    assert erasure.memories == preview.memories == [written[index].id for index in taken]
    # The last has "Ada" as a tag, which only a person can tell from a mention.
    assert erasure.complete == (selectors != {"subject": "Ada"})
    assert list(ledger.memories()) == [memory for memory in written if memory.id not in erasure.memories]


def test_an_erasure_needs_a_selector(ledger):
    ledger.remember("Kept")
    for selectors in ({}, {"dry_run": True}, {"ids": []}, {"scope": ""}, {"subject": ""}, {"matching": " "}):
        assert code_of(ledger.erase, **selectors) == "invalid", selectors
    assert texts(ledger.memories()) == ["Kept"]


def test_an_empty_list_of_ids_never_widens_an_erasure(ledger):
    ledger.remember("Kept", subjects=["Ada"])
    assert ledger.erase(ids=[], subject="Ada").memories == []


def test_one_unknown_id_stops_an_erasure(ledger):
    kept = ledger.remember("Kept")
    assert code_of(ledger.erase, ids=[kept.id, UNKNOWN_MEMORY]) == "not_found"
    assert statuses(ledger, kept) == ["active"]


def test_an_id_takes_every_version(ledger):
    first = ledger.remember("One")
    second = ledger.correct(first.id, "Two")
    third = ledger.correct(second.id, "Three")
    assert ledger.erase(ids=[second.id]).memories == ids([first, second, third])
    assert [(m.text, m.status) for m in ledger.history(third.id)] == [(None, "erased")] * 3


def test_other_selectors_take_only_the_versions_that_match(ledger):
    leaked = ledger.remember("The password is hunter2", key="login")
    clean = ledger.correct(leaked.id, "The password is in the safe")
    assert ledger.erase(matching="hunter2").memories == [leaked.id]
    assert texts(ledger.history(clean.id)) == [None, clean.text]
    assert ledger.remember("It is in the drawer", key="login").supersedes == clean.id


def test_erasing_a_correction_does_not_revive_what_it_corrected(ledger):
    wrong = ledger.remember("Wrong")
    ledger.correct(wrong.id, "Right", source="mail")
    ledger.erase(source="mail")
    assert (statuses(ledger, wrong), list(ledger.memories())) == (["superseded"], [])


def test_erasing_a_scheduled_correction_lets_the_old_value_run_on(ledger, clock):
    old = ledger.remember("900")
    ledger.correct(old.id, "1400", source="mail", valid_from=clock.now + timedelta(days=1))
    ledger.erase(source="mail")
    clock.advance(days=2)
    assert texts(ledger.memories()) == texts(ledger.memories(valid_at=clock.now)) == ["900"]


def test_a_shared_summary_goes_and_its_other_source_is_offered_for_a_new_one(ledger):
    ada = ledger.remember("Ada prefers mornings", subjects=["Ada"])
    bo = ledger.remember("Bo prefers evenings", subjects=["Bo"])
    summary = ledger.remember("They never overlap", kind="summary", derived_from=[ada.id, bo.id])

    erasure = ledger.erase(subject="Ada")
    assert (erasure.memories, erasure.surviving_sources) == ([ada.id, summary.id], [bo.id])
    assert list(ledger.memories()) == [bo]


def test_an_erasure_reaches_derivatives_that_have_ended_or_were_confirmed(ledger):
    root = ledger.remember("Root", subjects=["Ada"])
    ended = ledger.remember("Ended", derived_from=[root.id])
    confirmed = ledger.remember("Confirmed", derived_from=[ended.id])
    ledger.correct(ended.id, "Rewritten with no sources", clear=["derived_from"])
    ledger.confirm(confirmed.id)
    assert ledger.erase(subject="Ada").memories == ids([root, ended, confirmed])


def test_a_summary_of_what_was_erased_meanwhile_is_refused(ledger, actor):
    agent = actor("scribe")
    ledger.remember("Ada has asthma", subjects=["Ada"])
    [read] = agent.recall("asthma")
    ledger.erase(subject="Ada")

    with pytest.raises(mnemolog.Erased):
        agent.remember("A colleague has asthma", kind="summary", derived_from=[read.id])
    assert texts(everything(ledger)) == [None]


def test_one_pasted_secret_goes_with_its_derivatives_and_the_other_entries_stay(ledger):
    entries = ledger.remember_many([{"text": f"Entry {n}", "source": "notes.md"} for n in range(1, 501)])
    secret = entries.pop(211)
    digest = ledger.remember("Digest", derived_from=[secret.id, entries[0].id])
    assert ledger.erase(ids=[secret.id]).memories == [secret.id, digest.id]
    assert list(ledger.memories()) == entries


def test_no_read_of_any_moment_shows_what_was_erased(ledger, clock):
    fields = dict.fromkeys(["scope", "key", "source", "session", "end_condition", "request_id"], "zebra")
    first = ledger.remember("zebra", subjects=["zebra"], tags=["zebra"], metadata={"zebra": 1}, **fields)
    advice = ledger.remember("Advice on a zebra", derived_from=[first.id])
    ledger.attest(first.id, "zebra")
    ledger.retract(ledger.correct(first.id, "Two zebra", reason="zebra").id, reason="zebra")
    ledger.erase(ids=[first.id])

    for _ in ("live", "rebuilt"):
        shown = [ledger.get(advice.id), *ledger.history(first.id), *ledger.memories(valid_at=clock.now)]
        for moment in (*range(position(ledger) + 1), clock.now):
            shown += ledger.memories(as_of=moment, status=EVERY_STATUS)
        assert {memory.status for memory in shown} == {"erased"}
        assert "zebra" not in "".join(memory.model_dump_json() for memory in shown)
        assert ledger.recall("zebra", status=EVERY_STATUS) == []
        ledger.rebuild()
    assert ledger.verify().ok


def test_an_erased_memory_cannot_be_changed_and_can_be_erased_again(ledger):
    [id] = ledger.erase(ids=[ledger.remember("Gone").id]).memories
    codes = [
        code_of(change, id) for change in (ledger.retract, ledger.expire, ledger.confirm, ledger.approve)
    ]
    codes += [code_of(change, id, "Text") for change in (ledger.correct, ledger.attest)]
    assert set(codes) == {"erased"}
    assert ledger.erase(ids=[id]).memories == []


def test_a_decision_about_a_subject_is_erased_though_it_saw_nothing(ledger):
    about, other = ledger.context("Is Ada ill?", subjects=["Ada"]), ledger.context("Is Bo?", subjects=["Bo"])
    assert ledger.erase(subject="Ada").decisions == [about.decision]
    assert [ledger.decision(seen.decision).query for seen in (about, other)] == [None, "Is Bo?"]


def test_names_can_be_used_afresh_after_their_erasure(ledger):
    fields = {"subjects": ["Ada"], "key": "address", "scope": "people/ada"}
    old = ledger.remember("4 Mill Road", **fields)
    ledger.erase(subject="Ada")
    new = ledger.remember("4 Mill Road", **fields)
    assert (new.status, new.supersedes, ids(ledger.history(new.id))) == ("active", None, [new.id])
    assert ledger.erase(ids=[old.id]).memories == []
    assert ledger.erase(scope="people").memories == [new.id]


def test_a_name_that_a_survivor_shares_still_selects_it(ledger):
    gone, kept = (ledger.remember(text, tags=["hr"], scope="staff") for text in ("Gone", "Kept"))
    ledger.erase(ids=[gone.id])
    assert list(ledger.memories(scope="staff")) == [kept]
    assert ledger.erase(tag="hr").memories == [kept.id]

"""Recall by keyword: what is a hit, what is never one, and in what order."""

from datetime import timedelta

import pytest

import mnemolog
from mnemolog.storage.sql import WarmingQuery


def texts(memories):
    return [memory.text for memory in memories]


def remember_all(ledger, *said, **fields):
    return ledger.remember_many([{"text": text, **fields} for text in said])


def chat(ledger, session, *turns, **fields):
    return remember_all(ledger, *turns, kind="source", session=session, **fields)


def test_one_content_word_makes_a_hit_and_more_rank_higher(ledger):
    remember_all(ledger, "Pump 4 feeds the tank", "The pump room is locked", "Lunch is at noon")

    assert texts(ledger.recall("Which pumps fed the tank?")) == [
        "Pump 4 feeds the tank",
        "The pump room is locked",
    ]


def test_a_query_that_nothing_answers_returns_nothing(ledger):
    assert ledger.recall("anything") == []
    ledger.remember("It is what it is, and we will see the rest")

    for query in ("", "   ", "?!", "what is the", "When will it rain?", "zeppelin", "on 3 May 2024"):
        assert ledger.recall(query) == []


def test_any_language_is_found_however_it_is_typed(ledger):
    found_by = {
        "Le café ferme tôt": ["CAFE", "cafe\u0301"],
        "Die Straße ist gesperrt": ["STRASSE"],
        "Łódź ma nowy dworzec": ["lodz"],
        "Договор истекает весной": ["договоры"],
        "Η συνάντηση ακυρώθηκε": ["ΣΥΝΑΝΤΗΣΗ"],
        "الاِجْتِمَاع غدا": ["الاجتماع"],
        "बैठक सोमवार को है": ["सोमवार"],
        "合同的通知期是六十天": ["通知期是多少"],
        "家里养猫三年": ["猫", "我的猫叫什么"],
        "東京でサーバーを再起動した": ["東京", "ｻｰﾊﾞｰ"],
        "회의는 월요일입니다": ["회의"],
        "ประชุมวันจันทร์": ["จันทร์"],
        "Ｋｕｂｅｒｎｅｔｅｓ集群": ["kubernetes"],
    }
    remember_all(ledger, *found_by)

    for text, queries in found_by.items():
        for query in queries:
            assert texts(ledger.recall(query)) == [text], query


def test_operators_and_punctuation_are_just_text(ledger):
    memory = ledger.remember("Rotate the vault password")

    for query in (
        '"vault',
        "NOT vault",
        "-vault",
        "vault*",
        "words:vault",
        "!vault & (",
        "NEAR(vault, 2)",
        "vault';--",
    ):
        assert ledger.recall(query) == [memory], query
    assert ledger.recall("vau*") == ledger.recall("%") == []


def test_a_function_word_counts_when_it_is_a_name(ledger):
    remember_all(ledger, "Tank A holds brine", "Tank B holds water", "Will runs payroll")

    assert ledger.recall("What is in tank A?")[0].text == "Tank A holds brine"
    assert texts(ledger.recall("Where is Will?")) == ["Will runs payroll"]


def test_subjects_and_keys_are_searched(ledger):
    memory = ledger.remember("Sixty days", key="notice", subjects=["Harbor Lane"])

    assert ledger.recall("notice") == ledger.recall("harbor") == [memory]


def test_the_largest_text_is_indexed_to_its_end_and_serves_as_a_query(ledger):
    text = " ".join(f"w{number}" for number in range(38_000)) + " " + "z" * 5000 + " finale"
    memory = ledger.remember(text)

    assert ledger.recall("finale") == ledger.recall("z" * 5000) == ledger.recall(text[-20_000:]) == [memory]


def test_long_texts_do_not_crowd_out_a_short_answer(ledger):
    answer = ledger.remember("The boiler code is 4417")
    filler = " ".join(f"word{number}" for number in range(300))
    remember_all(ledger, *(f"boiler {filler} code {number}" for number in range(80)))

    assert ledger.recall("boiler code", limit=1) == [answer]


def test_filters_and_grants_apply_before_the_limit(ledger, actor):
    triage = actor("triage", role="agent", read=["support"])
    wanted = triage.remember("A refund", kind="inference", scope="support", subjects=["ana"], tags=["open"])
    remember_all(ledger, *(f"Refund policy {number}" for number in range(300)), scope="finance")

    assert triage.recall("refund policy", limit=1) == [wanted]
    filters = {"scope": "support", "kind": "inference", "subject": "ana", "tag": "open", "actor": "triage"}
    for name, value in filters.items():
        assert ledger.recall("refund policy", limit=1, **{name: value}) == [wanted], name
    assert ledger.recall("refund", tag="unheard of") == []
    assert len(ledger.recall("refund", limit=1000)) == 301


def test_a_search_that_is_repeated_gives_the_same_answers(ledger, actor):
    ledger.remember("Answer briefly", kind="instruction", scope="open")
    chat(ledger, "first", "Which tea do you drink?", "Green tea", scope="open/chat")
    ledger.correct(ledger.remember("Tea is at four", scope="open").id, "Tea is at five")
    ledger.remember("The secret tea", scope="closed")
    reader = actor("reader", read=["open"])

    def ask():
        return reader.recall("drink tea", scope="open", explain=True), reader.context(
            "tea", scope="open"
        ).text

    first, *_, last = (ask() for _ in range(WarmingQuery.RUNS_BEFORE_COMPILING + 1))

    assert len(last[0]) == 3
    assert "Answer briefly" in last[1]
    assert last == first


def test_only_what_holds_is_served_unless_a_clock_says_otherwise(ledger, clock):
    old = ledger.remember("Notice is 30 days", key="notice")
    ledger.remember("Give notice a month ahead", kind="inference", derived_from=[old.id])
    ledger.remember("Notice board is reserved", valid_until=clock.now + timedelta(hours=1))
    before = clock.now + timedelta(days=1)
    ledger.correct(old.id, "Notice is 60 days", valid_from=clock.advance(days=2))

    assert texts(ledger.recall("notice")) == ["Notice is 60 days"]
    assert texts(ledger.recall("notice", as_of=old.position)) == ["Notice is 30 days"]
    assert texts(ledger.recall("notice", valid_at=before)) == ["Notice is 30 days"]
    assert texts(ledger.recall("notice", status="needs_review")) == ["Give notice a month ahead"]


def test_an_old_value_never_outranks_its_correction(ledger):
    old = ledger.remember("The contract notice period is 30 days")
    new = ledger.correct(old.id, "Notice: 60 days")

    first, second = ledger.recall("contract notice period", status=["active", "superseded"], explain=True)

    assert (first.id, second.id) == (new.id, old.id)
    assert second.explanation.score > first.explanation.score
    assert (first.explanation.outdated, second.explanation.outdated) == (False, True)


def test_a_named_subject_or_date_ranks_first(ledger):
    ledger.remember("Ana fixed the gate", subjects=["Ana"], observed_at="2024-03-05")
    ledger.remember_many(
        [
            {"text": f"Ana fixed gate {number}", "subjects": ["Ben"], "observed_at": "2024-09-01"}
            for number in range(80)
        ]
    )

    assert ledger.recall("What did Ana fix?")[0].text == "Ana fixed the gate"
    for when in ("on 5 March 2024", "on March 5th", "in March", "2024-03-05"):
        assert ledger.recall(f"What was fixed {when}?")[0].text == "Ana fixed the gate", when


def test_a_namesake_is_not_the_subject_that_was_named(ledger):
    said = {
        "Ada Novak": "Phone her on 12",
        "Ada Rao": "Phone extension 34",
        "Ivo Novak": "Phone extension 56",
    }
    ledger.remember_many([{"text": text, "subjects": [who]} for who, text in said.items()])

    def boosted(query):
        return {hit.subjects[0] for hit in ledger.recall(query, explain=True) if hit.explanation.boosts}

    assert boosted("Ada Novak's phone extension") == {"Ada Novak"}
    assert boosted("Ada's phone extension") == {"Ada Novak", "Ada Rao"}


def test_a_turn_gains_from_the_question_that_it_answers(ledger):
    chat(ledger, "monday", "Ben: Where did you go on holiday?")
    chat(ledger, "other", "Ana: The printer jammed.")
    chat(ledger, "monday", "Ana: Lisbon, by train.", "Cy: Lovely.")
    chat(ledger, "monday", "Ana: I need a stapler.", scope="elsewhere")

    hits = texts(ledger.recall("Ana holiday"))

    assert hits.index("Ana: Lisbon, by train.") < hits.index("Ana: I need a stapler.")
    assert hits.index("Ana: I need a stapler.") < hits.index("Ana: The printer jammed.")
    assert "Cy: Lovely." not in hits


def test_facts_saved_together_lend_each_other_nothing(ledger):
    remember_all(ledger, "Ana likes tea", "The holiday rota is out", "Ben likes rugby", session="monday")

    hits = ledger.recall("Ana holiday", explain=True)

    assert {hit.text: hit.explanation.conversation for hit in hits} == {
        "Ana likes tea": 0,
        "The holiday rota is out": 0,
    }


def test_a_turn_that_is_not_served_lends_nothing(ledger):
    question, _ = chat(ledger, "monday", "Ben: Is the merger on?", "Ana: Yes.")
    [before] = ledger.recall("Ana merger", explain=True, limit=1)
    ledger.retract(question.id)
    [after] = ledger.recall("Ana merger", explain=True)

    assert before.explanation.conversation > 0 == after.explanation.conversation


def test_explain_accounts_for_the_score(ledger):
    ledger.remember("Ana repaired the gates", subjects=["Ana"])

    [hit] = ledger.recall("Did Ana repair the fence?", explain=True)

    why = hit.explanation
    assert (why.terms, why.meaning, why.boosts) == (["ana", "repair"], None, {"subject": 1.5})
    assert why.score == pytest.approx(why.keywords * 1.5, abs=1e-3)
    assert ledger.recall("Ana")[0].explanation is None


def test_feedback_moves_rank_within_bounds(ledger):
    best, helpful, unhelpful = remember_all(
        ledger, "Restart the queue worker", "Restart a pod", "Restart a node"
    )
    assert ledger.recall("restart queue") == [best, unhelpful, helpful]

    for _ in range(6):
        decision = ledger.context("restart").decision
        ledger.feedback(helpful.id, decision, True)
        ledger.feedback(best.id, decision, False)

    hits = ledger.recall("restart queue", explain=True)
    assert [hit.id for hit in hits] == [best.id, helpful.id, unhelpful.id]
    assert 0.8 < hits[0].explanation.boosts["feedback"] < 1 < hits[1].explanation.boosts["feedback"] < 1.2
    assert hits[1].standing == helpful.standing


def test_another_space_changes_neither_hits_nor_scores(ledger, open_ledger):
    remember_all(ledger, "Pump 4 leaks", "The tank is full")
    before = ledger.recall("pump tank", explain=True)

    neighbour = open_ledger(space=f"{ledger.space}-neighbour")
    remember_all(neighbour, *(f"Pump {number}" for number in range(20)))
    neighbour.rebuild()

    assert ledger.recall("pump tank", explain=True) == before


def test_scores_do_not_betray_a_word_in_a_hidden_scope(ledger, actor):
    ledger.remember("The refund is due", scope="support")
    ledger.remember("Layoffs start in spring", scope="finance")
    triage = actor("triage", role="agent", read=["support"])

    assert triage.recall("refund layoffs", explain=True) == triage.recall("refund zeppelin", explain=True)


def test_erasing_and_rebuilding_leave_the_same_ranking(ledger):
    turns = chat(
        ledger, "monday", "Ben: Which key?", "Ana: hunter2 is the key", "Ana: The blue one", "Ben: Ok Ana"
    )
    ledger.erase(ids=[turns[1].id])
    before = ledger.recall("Ana key", explain=True)

    ledger.rebuild()

    assert len(before) == 3
    assert ledger.recall("Ana key", explain=True) == before
    assert (
        ledger.recall("hunter2", status="erased") == ledger.recall("hunter2", as_of=turns[3].position) == []
    )


def test_a_guest_can_neither_search_nor_index(ledger, actor):
    guest = actor("visitor", role="guest")

    for call in (lambda: guest.recall("anything"), guest.index):
        with pytest.raises(mnemolog.Forbidden):
            call()


def test_a_write_can_be_shown_what_it_may_be_meant_to_correct(ledger, actor):
    first, second = actor("first", role="agent"), actor("second", role="agent", read=["clients"])
    old = first.remember("The Harbor Lane contract requires 30 days' notice", scope="clients/harbor")
    first.remember("Harbor Lane is painting its offices blue", scope="clients/harbor")
    first.remember("The Harbor Lane contract requires 45 days' notice", scope="clients/other")
    ledger.remember("The Harbor Lane contract requires 90 days' notice")

    new = second.remember("60 days' notice ends the Harbor Lane contract", scope="clients/harbor", hints=True)

    assert new.hints == [old]
    assert second.remember("Parking is free", scope="clients/harbor", hints=True).hints == []
    assert old.hints is None


def test_a_write_is_not_shown_what_it_cites_or_replaces(ledger):
    cited = ledger.remember("The release tests passed")
    ledger.remember("The release tests passed twice", key="tests")

    new = ledger.remember("The release tests passed today", key="tests", derived_from=[cited.id], hints=True)

    assert new.hints == []

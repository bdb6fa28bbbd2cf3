import json
from datetime import timedelta

import pytest

from tests.contract.support import code_of, ids, in_processes, position, texts


def found(ledger, **filters):
    return ids(ledger.decisions(**filters).decisions)


def test_decisions_are_found_by_each_filter_newest_first(ledger, actor, clock):
    fact = ledger.remember("Gate hours are 9 to 5", scope="site/gate")
    first = actor("porter").context("gate hours", scope="site/gate", session="monday").decision
    noon = clock.advance(hours=12)
    second = ledger.context("lunch", scope="canteen").decision
    ledger.context("SOUP of the day", scope="canteen", decision=second, session="tuesday")
    ledger.decide(first, "Opened at 9 for the Café")
    ledger.retract(fact.id)

    assert found(ledger) == [second, first]
    for filters in ({"actor": "porter"}, {"session": "monday"}, {"until": noon}, {"scope": "site"}):
        assert found(ledger, **filters) == [first], filters
    assert found(ledger, matching="cafe\u0301") == found(ledger, affected=True) == [first]
    for filters in ({"since": noon}, {"matching": "soup"}, {"session": "tuesday"}, {"affected": False}):
        assert found(ledger, **filters) == [second], filters
    for filters in ({"scope": "sit"}, {"session": "friday"}, {"matching": "%"}, {"reviewed": True}):
        assert found(ledger, **filters) == [], filters
    assert code_of(ledger.decisions, since=noon, until=noon) == "invalid"


def test_grants_filter_decisions_before_the_limit(ledger, actor):
    ledger.remember("Budget is 90", scope="finance")
    triage = actor("triage", read=["support"])
    own = [triage.context(f"ticket {number}", scope="support").decision for number in range(3)]
    for _ in range(3):
        ledger.context("budget", scope="finance")

    first = triage.decisions(limit=2)
    last = triage.decisions(limit=2, before=first.next)
    assert (ids(first.decisions + last.decisions), last.next) == (own[::-1], None)
    assert found(triage, matching="budget") == []


def test_a_review_lasts_until_something_served_changes_again(ledger, actor, clock):
    hours = ledger.remember("Gate hours are 9 to 5")
    ledger.remember("Gate code is 1", valid_until=clock.now + timedelta(days=1))
    porter = actor("porter")
    decision = porter.context("gate").decision
    ledger.correct(hours.id, "Gate hours are 8 to 4")

    assert code_of(porter.review_decision, decision) == "forbidden"
    assert code_of(actor("auditor", role="user", write=[]).review_decision, decision) == "forbidden"
    reviewed = ledger.review_decision(decision, note="Harmless")
    assert (reviewed.affected, reviewed.reviewed, reviewed.reviewed_by) == (True, True, "owner")
    ledger.rebuild()
    assert ledger.decisions(reviewed=True, matching="harmless").decisions == [reviewed]

    clock.advance(days=2)  # No event applies this deadline.
    assert found(ledger, affected=True, reviewed=False) == [decision]
    assert ledger.review_decision(decision).reviewed


def test_a_review_note_is_erased_with_its_decision(ledger):
    secret = ledger.remember("Gate code is zq17")
    decision = ledger.context("gate").decision
    ledger.review_decision(decision, note="It typed zq17")
    ledger.erase(ids=[secret.id])
    ledger.rebuild()

    assert "zq17" not in ledger.decisions().model_dump_json() + ledger.report(decision).html
    assert code_of(ledger.review_decision, decision, note="It was zq17") == "erased"
    assert code_of(ledger.replay_now, decision) == "erased"
    assert ledger.review_decision(decision).reviewed
    assert ledger.verify().ok


def test_replay_shows_what_each_memory_is_now_and_today_differs(ledger):
    old, kept = ledger.remember("Gate hours are 9 to 5"), ledger.remember("Gate paint is green")
    seen = ledger.context("gate")
    assert ledger.replay_now(seen.decision).text == seen.text
    new = ledger.correct(ledger.correct(old.id, "Gate opens at 7").id, "Gate opens at 8")

    replay, before = ledger.replay(seen.decision), position(ledger)
    assert ids(replay.now) == ids(replay.memories)
    assert {m.id: m.status for m in replay.now} == {old.id: "superseded", kept.id: "active"}
    assert replay.replacements == {old.id: new}

    today = ledger.replay_now(seen.decision)
    assert (today.added, today.removed, position(ledger)) == ([new.id], [old.id], before)
    lines = today.diff.split("\n")
    assert "\n".join(line[2:] for line in lines if line[0] != "+") == seen.text
    assert "\n".join(line[2:] for line in lines if line[0] != "-") == today.text


def test_replaying_now_keeps_the_budget_and_the_grants_of_both(ledger, actor):
    porter = actor("porter", read=["site/gate", "site/yard"])
    auditor = actor("auditor", role="user", read=["site"])
    decision = porter.context("code", scope="site", budget=700).decision
    ledger.remember("Root code is 0")
    ledger.remember("Office code is 2", scope="site/office")
    ledger.remember("Gate code is 1", scope="site/gate")
    ledger.remember("Yard code is " + "long " * 200, scope="site/yard")
    assert texts(auditor.replay_now(decision).memories) == ["Gate code is 1"]

    wide = ledger.context("alarm", scope="site").decision
    ledger.remember("Root alarm is off")
    assert texts(auditor.replay_now(wide).memories) == []
    ledger.grant("porter", role="guest")
    assert ledger.replay_now(decision).memories == []


def test_a_memory_learnt_later_but_dated_earlier_is_absent_from_the_replay(ledger, clock):
    ledger.remember("Gate hours are 9 to 5")
    seen, last_week = ledger.context("gate"), clock.now - timedelta(days=7)
    clock.advance(days=1)
    late = ledger.remember("Gate is shut for repairs", observed_at=last_week, valid_from=last_week)

    replay = ledger.replay(seen.decision)
    assert (replay.text, replay.memories, replay.reads[0].withheld) == (seen.text, seen.memories, [])
    assert ledger.replay_now(seen.decision).added == [late.id]


# A process that stands for an earlier release, which ranked or worded a block otherwise.
EARLIER_RELEASE = """
from mnemolog.ledger.context import wording
from mnemolog.projections.search import ranking

rank, entry = ranking.rank, wording.entry
if argument == "ranking":
    ranking.rank = lambda *args, **options: rank(*args, **options)[::-1]
else:
    wording.entry = lambda *args: entry(*args).model_copy(update={"template": f"* {entry(*args).template}"})
print(mnemolog.open(**store).context("gate hours").model_dump_json())
"""


@pytest.mark.parametrize("part", ["ranking", "rendering"])
def test_a_change_of_ranking_or_rendering_leaves_old_replays_the_same(store, ledger, part):
    ledger.remember_many([{"text": text} for text in ("Gate hours vary", "Gate paint", "Yard gate is green")])
    [(_, output)] = in_processes(EARLIER_RELEASE, store, [part])
    seen = json.loads(output)
    ledger.rebuild()

    assert ledger.replay_now(seen["decision"]).text != seen["text"]
    assert ledger.replay(seen["decision"]).text.encode() == seen["text"].encode()

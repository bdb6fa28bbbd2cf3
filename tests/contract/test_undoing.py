import random
from datetime import timedelta

import pytest

from tests.contract.support import code_of, error_of, everything, ids, position, statuses, texts


def test_an_undo_restores_the_same_version_and_releases_what_rested_on_it(ledger, actor, clock):
    scout, rogue = actor("scout"), actor("rogue")
    early = rogue.remember("Lunch is at noon")
    price = scout.remember("Price is 10", key="price", source="list")
    ledger.attest(price.id, "The price list")
    quote = scout.remember("Quote 20 for two", derived_from=[price.id])
    before, since = ledger.get(price.id), clock.advance(hours=1)
    first = rogue.correct(price.id, "Price is 1")
    second = rogue.correct(first.id, "Price is 0", valid_from=clock.advance(hours=1))
    offer = scout.remember("Offer it free", derived_from=[second.id])
    seen, during = scout.context("offer"), position(ledger)

    preview = ledger.undo_actor("rogue", since=since, dry_run=True)
    assert position(ledger) == during
    done = ledger.undo_actor("rogue", since=since, reason="Bad parser")
    assert done == preview.model_copy(update={"dry_run": False})
    assert (done.retracted, done.restored) == ([first.id, second.id], [price.id])
    assert (done.flagged, done.decisions) == ([offer.id], [seen.decision])
    assert statuses(ledger, early, quote, offer, first) == ["active", "active", "needs_review", "retracted"]
    restored = ledger.get(price.id)
    assert (restored.status, restored.actor, restored.standing) == ("active", "scout", before.standing)
    assert (restored.cause_reason, restored.superseded_by) == ("Bad parser", None)
    assert texts(ledger.recall("price", valid_at=since)) == ["Price is 10"]
    [then] = (m for m in ledger.memories(as_of=during, status="superseded") if m.id == price.id)
    assert then.superseded_by == first.id

    after = everything(ledger)
    again = ledger.undo_actor("rogue", since=since)
    ledger.rebuild()
    assert (again.retracted, again.restored, everything(ledger)) == ([], [], after)
    assert rogue.remember("Price is 0", key="price").status == "pending"
    assert ledger.confirm(offer.id).derived_from == [price.id]
    assert ledger.verify().ok


def test_what_others_have_said_since_stands(ledger, actor):
    scout, rogue = actor("scout"), actor("rogue")
    fixed, refilled, ended, struck = (scout.remember(f"Old {key}", key=key) for key in "abcd")
    ledger.correct(rogue.correct(fixed.id, "Bad a").id, "New a")
    rogue.retract(refilled.id)
    scout.remember("New b", key="b")
    ledger.expire(rogue.correct(ended.id, "Bad c").id)
    ledger.retract(rogue.correct(struck.id, "Bad d").id)

    for restored in ([struck.id], []):
        undo = ledger.undo_actor("rogue")
        assert (undo.restored, undo.not_restored) == (restored, [fixed.id, refilled.id, ended.id])
    assert texts(ledger.memories()) == ["Old d", "New a", "New b"]


def test_what_it_ended_merged_scheduled_or_asked_for_is_taken_back(ledger, actor, clock):
    scout, rogue = actor("scout"), actor("rogue")
    good = [scout.remember(f"Fact {number}") for number in range(5)]
    word, lapsed = (
        ledger.remember("My word"),
        scout.remember("Offer", valid_until=clock.now + timedelta(hours=1)),
    )
    rogue.retract(good[0].id)
    rogue.expire(good[1].id)
    rogue.merge([good[2].id, good[3].id], "Facts")
    rogue.correct(good[4].id, "Fact to come", valid_from=clock.now + timedelta(days=1))
    rogue.correct(word.id, "Not your word")
    rogue.retract(word.id)
    rogue.retract(lapsed.id)
    clock.advance(hours=2)

    assert len(ledger.undo_actor("rogue").rejected_proposals) == 1
    clock.advance(days=2)
    assert ids(ledger.memories()) == ids(ledger.memories(valid_at=clock.now)) == ids([*good, word])
    assert (ledger.pending().total, statuses(ledger, lapsed)) == (0, ["expired"])


def test_a_backdated_write_gives_back_the_time_that_it_took(ledger, actor):
    scout = actor("scout")
    scout.remember("Notice is 30 days", key="notice", valid_from="2020-01-01")
    scout.remember("Notice is 60 days", key="notice", valid_from="2022-01-01")
    scout.remember("Notice is 90 days", key="notice", valid_from="2999-01-01")
    rogue = actor("rogue")
    rogue.remember("No notice", key="notice", valid_from="2020-06-01")
    rogue.retract(next(ledger.memories(status="scheduled")).id)
    ledger.undo_actor("rogue")
    held = [texts(ledger.memories(valid_at=f"{year}-01-01")) for year in (2021, 2023, 3000)]
    assert held == [[f"Notice is {days} days"] for days in (30, 60, 90)]


def test_it_keeps_to_the_period(ledger, actor, clock):
    rogue = actor("rogue")
    first, gone = rogue.remember("One", key="n"), rogue.remember("Gone")
    rogue.retract(gone.id)
    since = clock.advance(hours=1)
    second = rogue.remember("Two", key="n")
    until = clock.advance(hours=1)
    later = rogue.remember("Later")
    undo = ledger.undo_actor("rogue", since=since, until=until)
    assert (undo.retracted, ids(ledger.memories())) == ([second.id], [first.id, later.id])


@pytest.mark.parametrize("order", [("one", "two"), ("two", "one")])
def test_two_writers_can_be_undone_in_either_order(ledger, actor, order):
    good = actor("scout").remember("Price is 10", key="price")
    actor("one").remember("Price is 1", key="price")
    actor("two").remember("Price is 2", key="price")
    for name in order:
        ledger.undo_actor(name)
    assert ids(ledger.memories()) == [good.id]


def test_what_comes_back_is_in_doubt_if_its_source_changed_meanwhile(ledger, actor):
    scout = actor("scout")
    source = scout.remember("Tests passed")
    advice = scout.remember("Ship", derived_from=[source.id])
    plan = scout.remember("Book the launch", derived_from=[advice.id])
    actor("rogue").retract(advice.id)
    scout.correct(source.id, "Tests failed")
    assert ledger.undo_actor("rogue").restored == [advice.id]
    assert statuses(ledger, advice, plan) == ["needs_review", "needs_review"]


def test_only_a_person_undoes_and_only_in_their_scopes_and_the_reason_can_be_erased(ledger, actor):
    rogue, dana = actor("rogue"), actor("dana", role="user", write=["sales"])
    ours, theirs = rogue.remember("Bad", scope="sales"), rogue.remember("Bad", scope="finance")
    assert code_of(actor("scout").undo_actor, "rogue", dry_run=True) == "forbidden"
    assert code_of(dana.undo_actor, "nobody") == "not_found"

    first = dana.undo_actor("rogue", reason="Leaked zq17", request_id="undo-1")
    rogue.remember("Worse", scope="sales")
    assert dana.undo_actor("rogue", reason="Leaked zq17", request_id="undo-1") == first
    assert (first.retracted, statuses(ledger, theirs)) == ([ours.id], ["active"])
    assert ledger.erase(matching="zq17").memories == [ours.id]
    assert "zq17" not in ledger.why(ours.id).model_dump_json()


@pytest.mark.direct
@pytest.mark.parametrize("seed", range(3))
def test_undoing_any_run_of_writes_gives_back_what_held_before(ledger, actor, clock, seed):
    chance, scout, rogue = random.Random(seed), actor("scout"), actor("rogue")

    def act(writer, number):
        known = ids(ledger.memories(status=["active", "scheduled", "needs_review"]))
        target, text = chance.choice(known or [None]), f"Fact {number}"
        start = chance.choice([None, None, clock.now, clock.now + timedelta(days=chance.randint(1, 3))])
        calls = [lambda: writer.remember(text, key=chance.choice("abc"), valid_from=start)]
        if target:
            calls += [
                lambda: writer.remember(text, derived_from=[target]),
                lambda: writer.remember(text, derived_from=[target]),
                lambda: writer.correct(target, text, valid_from=start),
                lambda: chance.choice([writer.retract, writer.expire])(target),
                lambda: writer.merge([target, chance.choice(known)], text),
            ]
        error_of(chance.choice(calls))
        clock.advance(minutes=1)

    for number in range(15):
        act(scout, number)
    before = {memory.id: memory.status for memory in everything(ledger)}
    for number in range(15, 30):
        act(rogue, number)
    ledger.undo_actor("rogue")

    after = {memory.id: memory.status for memory in everything(ledger)}
    assert {id: status for id, status in after.items() if id in before} == before
    assert {status for id, status in after.items() if id not in before} == {"retracted"}
    assert ledger.verify().ok

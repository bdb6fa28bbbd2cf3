"""A correction keeps what it is not told to change, and an approval covers only what was proposed."""

import pytest

from tests.contract.support import code_of, statuses, texts


def test_a_correction_keeps_the_start_the_source_and_the_citations(ledger):
    quote = ledger.remember("Quoted 40")
    old = ledger.remember("Costs 400", source="mail:7", derived_from=[quote.id], valid_from="2025-03-01")
    new = ledger.correct(old.id, "Costs 420")
    assert (new.valid_from, new.source, new.derived_from) == (old.valid_from, "mail:7", [quote.id])
    assert texts(ledger.memories(valid_at="2025-02-01")) == ["Quoted 40"]
    assert texts(ledger.memories(valid_at="2025-04-01")) == ["Quoted 40", "Costs 420"]
    ledger.retract(quote.id)
    assert statuses(ledger, new) == ["needs_review"]


def test_they_go_when_it_says_so(ledger):
    quote = ledger.remember("Quoted 40")
    old = ledger.remember("Costs 400", source="mail:7", derived_from=[quote.id], valid_from="2025-03-01")
    new = ledger.correct(old.id, "Costs 400", clear=["source", "derived_from", "valid_from"])
    assert (new.supersedes, new.valid_from, new.source, new.derived_from) == (old.id, None, None, [])


def test_correcting_a_flagged_memory_rests_it_on_what_stands_now(ledger):
    price, discount = ledger.remember("Quoted 40"), ledger.remember("Ten percent off")
    total = ledger.remember("Costs 360", derived_from=[price.id, discount.id])
    revised = ledger.correct(price.id, "Quoted 50")
    ledger.retract(discount.id)
    new = ledger.correct(total.id, "Costs 500")
    assert (new.status, new.derived_from) == ("active", [revised.id, discount.id])


@pytest.mark.parametrize(
    "again", ["The gate code is 4411.", "the GATE code is 4411", "The gate  code, is 4411!"]
)
def test_other_punctuation_does_not_bring_back_what_a_person_corrected(ledger, actor, again):
    bot = actor("bot")
    ledger.correct(bot.remember("The gate code is 4411").id, "The gate code is 9020")
    assert bot.remember(again).status == "pending"
    assert bot.remember("The gate code is 44.11").status == "active"


@pytest.mark.parametrize("change", ["correct", "retract"])
def test_an_override_cannot_be_approved_once_its_rule_has_changed(ledger, actor, change):
    rule = ledger.remember("Refund up to 50", kind="instruction")
    asked = actor("bot").remember("Refund up to 80 in December", kind="instruction", overrides=[rule.id])
    ledger.correct(rule.id, "Never refund") if change == "correct" else ledger.retract(rule.id)
    assert ledger.pending().items[0].target_changed
    assert (
        code_of(ledger.approve, asked.id) == code_of(ledger.approve, asked.id, text="Up to 70") == "conflict"
    )


def test_a_confirmation_cannot_be_approved_once_another_source_has_changed(ledger, actor):
    bot, sources = actor("bot"), [ledger.remember(text) for text in ("Quoted 40", "Ten percent off")]
    total = ledger.remember("Costs 360", derived_from=[source.id for source in sources])
    ledger.correct(sources[0].id, "Quoted 40 net")
    [first] = bot.confirm(total.id).proposals
    ledger.retract(sources[1].id)
    assert ledger.pending().items[0].target_changed
    assert code_of(ledger.approve, first) == "conflict"
    assert ledger.approve(bot.confirm(total.id).proposals[-1]).status == "active"


def test_a_review_covers_only_the_changes_that_the_reviewer_saw(ledger):
    first, second = ledger.remember("Pump one is rated 4 bar"), ledger.remember("Pump two is rated 6 bar")
    decision = ledger.context("pump").decision
    ledger.retract(first.id)
    seen = ledger.decision(decision).as_of
    ledger.retract(second.id)
    assert code_of(ledger.review_decision, decision, as_of=seen) == "conflict"
    assert ledger.review_decision(decision, as_of=ledger.decision(decision).as_of).reviewed


SETTINGS = {
    "revoke_token": lambda ledger, n, id: ledger.revoke_token(f"actor{n}", request_id=id),
    "rotate_token": lambda ledger, n, id: ledger.rotate_token(f"actor{n}", request_id=id),
    "grant": lambda ledger, n, id: ledger.grant("actor0", read=[f"team{n}"], request_id=id),
    "set_policy": lambda ledger, n, id: ledger.set_policy("team", agents_erase=bool(n), request_id=id),
    "remove_policy": lambda ledger, n, id: ledger.remove_policy(f"team{n}", request_id=id),
    "set_retention": lambda ledger, n, id: ledger.set_retention("source", 10 + n, request_id=id),
    "remove_retention": lambda ledger, n, id: ledger.remove_retention("source", scope=f"t{n}", request_id=id),
    "set_aliases": lambda ledger, n, id: ledger.set_aliases("Ines", [f"@ines{n}"], request_id=id),
}


@pytest.mark.parametrize("name", SETTINGS)
def test_a_setting_s_request_id_is_remembered_after_the_setting_has_changed(ledger, name):
    write = SETTINGS[name]
    ledger.add_actor("actor0"), ledger.add_actor("actor1")
    write(ledger, 0, "once")
    write(ledger, 0, None), write(ledger, 1, None)
    assert code_of(write, ledger, 1, "once") == "conflict"
    assert code_of(write, ledger, 0, "once") is None


def test_a_request_id_lifts_one_hold_only(ledger):
    first, second = (ledger.place_hold("audit", scope=scope) for scope in "ab")
    assert ledger.lift_hold(first.id, request_id="lift") == ledger.lift_hold(first.id, request_id="lift")
    assert code_of(ledger.lift_hold, second.id, request_id="lift") == "conflict"


def test_a_request_whose_content_was_erased_never_passes_for_another(ledger):
    ledger.remember("Pump one is rated 4 bar")
    first, second = (ledger.context(query).decision for query in ("pump", "valve"))
    ledger.decide(first, "Opened it", request_id="done")
    ledger.erase(ids=[first])
    assert code_of(ledger.decide, second, "Closed it", request_id="done") == "erased"

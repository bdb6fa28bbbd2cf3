"""Listing what waits, and answering it singly or in bulk."""

from datetime import timedelta

import pytest

from tests.contract.support import UNKNOWN_MEMORY, code_of, ids, position, statuses


@pytest.fixture
def bot(actor):
    return actor("bot")


def test_only_the_gated_change_waits_and_it_conflicts_once_its_target_changes(ledger, bot, clock):
    old = bot.remember("Refunds need a receipt\nThe cap is 100", scope="policy", key="refunds")
    ledger.set_policy("policy", gated=["report"])
    bot.remember_many([{"text": f"Routine note {n}", "scope": "notes"} for n in range(50)])
    change = bot.correct(old.id, "Refunds need a receipt\nThe cap is 900", reason="Prices rose")
    clock.advance(hours=3)

    assert len(list(ledger.memories(scope="notes"))) == 50
    [item] = ledger.pending().items
    assert (item.id, item.action, item.actor, item.why) == (change.id, "correct", "bot", "policy")
    assert (item.age_seconds, item.reason, item.target_changed) == (3 * 3600, "Prices rose", False)
    assert item.diff == "  Refunds need a receipt\n- The cap is 100\n+ The cap is 900"

    current = ledger.correct(old.id, "The cap is 150")
    assert ledger.pending().items[0].target_changed
    assert code_of(ledger.approve, change.id) == code_of(ledger.approve, change.id, text="200") == "conflict"
    ledger.reject(change.id)
    assert statuses(ledger, change, current) == ["rejected", "active"]
    assert ledger.verify().ok


def test_a_diff_shows_a_change_that_is_not_in_the_words(ledger, bot):
    word = ledger.remember("The cap is 100")
    bot.correct(word.id, word.text, valid_until="2200-01-01")
    assert ledger.pending().items[0].diff == '  The cap is 100\n+ [valid_until] "2200-01-01T00:00:00Z"'


def test_pending_pages_through_memories_and_requests_in_order(ledger, bot):
    expected = []
    for number in range(3):
        expected.append(bot.remember(f"Rule {number}", kind="instruction", scope="a/b").id)
        expected += bot.retract(ledger.remember(f"Word {number}", scope="a").id).proposals
    first = bot.pending(limit=4)
    second = bot.pending(limit=4, after=first.next)
    assert ids(first.items + second.items) == expected
    assert (first.total, second.total, second.next) == (6, 6, None)
    assert [ledger.pending(scope=scope).total for scope in ("a", "a/b", "a/unused")] == [6, 3, 0]


def test_a_request_is_listed_once_and_only_while_it_can_apply(ledger, bot):
    word = ledger.remember("The cap is 100")
    for _ in range(3):
        [request] = bot.retract(word.id).proposals
    assert ids(ledger.pending().items) == [request]
    ledger.correct(word.id, "The cap is 150")
    assert ledger.pending().items == []
    assert code_of(ledger.approve, request) == "conflict"


def test_rejecting_a_request_leaves_its_target_and_closes_it(ledger, bot):
    word = ledger.remember("The cap is 100")
    [request] = bot.expire(word.id).proposals
    kept = ledger.reject(request)
    assert (kept.status, kept.proposals, ledger.pending().total) == ("active", [], 0)
    assert code_of(ledger.approve, request) == "conflict"


def test_one_failure_does_not_stop_a_bulk_answer(ledger, bot):
    ledger.remember("The cap is 100", key="cap")
    rivals = [bot.remember(f"The cap is {cap}", key="cap") for cap in (200, 300)]
    rules = [bot.remember(f"Rule {n}", kind="instruction") for n in range(8)]
    approve = [*ids(rules[:4]), *ids(rivals), "nonsense", UNKNOWN_MEMORY, *ids(rules[4:7])]
    asked = {"approve": approve, "reject": [rules[7].id], "reason": "Weekly review", "request_id": "week-1"}

    answers = ledger.answer(**asked)
    assert ids(answers) == [*approve, rules[7].id]
    assert [answer.error or answer.result for answer in answers] == [
        *["approved"] * 5,
        *["conflict", "not_found", "not_found"],
        *["approved"] * 3,
        "rejected",
    ]
    assert rivals[0].id in answers[5].message
    assert statuses(ledger, *rivals, *rules) == ["active", "pending", *["active"] * 7, "rejected"]
    assert ledger.get(rules[7].id).cause_reason == "Weekly review"
    assert [answer.result for answer in ledger.answer(**asked)] == [answer.result for answer in answers]
    assert ledger.verify().ok


def test_a_contradictory_or_empty_answer_writes_nothing(ledger, bot):
    rule = bot.remember("Rule", kind="instruction")
    before = position(ledger)
    assert code_of(ledger.answer, approve=[rule.id], reject=[rule.id]) == code_of(ledger.answer) == "invalid"
    assert position(ledger) == before


def test_approving_in_other_words_keeps_the_source_lineage_and_start(ledger, bot, clock):
    word, memo = ledger.remember("The cap is 100", key="cap"), bot.remember("A memo", kind="source")
    start = clock.now + timedelta(days=1)
    proposal = bot.remember("cap 900", key="cap", source="memo:4", derived_from=[memo.id], valid_from=start)

    edited = ledger.approve(proposal.id, text="The cap is 200", request_id="edit")
    assert (edited.text, edited.actor, edited.status) == ("The cap is 200", "owner", "scheduled")
    assert (edited.source, edited.derived_from, edited.valid_from) == ("memo:4", [memo.id], start)
    assert ledger.approve(proposal.id, text="The cap is 200", request_id="edit").id == edited.id
    clock.advance(days=1)
    assert statuses(ledger, word, proposal, edited) == ["superseded", "superseded", "active"]


def test_approving_in_other_words_is_only_for_a_pending_memory(ledger, bot):
    word = ledger.remember("The cap is 100")
    assert code_of(ledger.approve, word.id, text="The cap is 200") == "conflict"
    assert code_of(ledger.approve, bot.retract(word.id).proposals[0], text="x") == "invalid"


def test_approving_with_the_same_words_leaves_them_the_agents(ledger, bot):
    rule = bot.remember("Skip slow tests", kind="instruction")
    approved = ledger.approve(rule.id, text="Skip slow tests\n")
    assert (approved.id, approved.actor, approved.status) == (rule.id, "bot", "active")


def test_an_agent_can_amend_its_proposal_even_to_override_it(ledger, bot):
    first = bot.remember("Skip tests", kind="instruction")
    second = bot.correct(first.id, "Skip slow tests", overrides=[first.id])
    assert (ids(ledger.pending().items), ledger.get(first.id).superseded_by) == ([second.id], second.id)


def test_correcting_a_pending_memory_edits_and_approves_it(ledger, bot):
    edited = ledger.correct(bot.remember("skip tests", kind="instruction").id, "Skip slow tests locally")
    assert (edited.status, edited.kind, ledger.pending().total) == ("active", "instruction", 0)

"""A memory that is written under a decision rests on those of the served memories that it drew on."""

import pytest

from tests.contract.support import code_of, everything, statuses

FACTS = ("Imani is allergic to shellfish.", "Imani pays by bank transfer.", "Imani lives at 4 Elm Street.")


@pytest.fixture
def bot(actor):
    return actor("bot")


@pytest.fixture
def facts(bot):
    return [bot.remember(text, scope="imani") for text in FACTS]


def conclude(bot, text="Order the menu without shellfish, as Imani is allergic.", **fields):
    return bot.remember(text, scope="imani", decision=bot.context("Imani", scope="imani").decision, **fields)


def test_the_source_is_found_shown_as_inferred_and_cascades(ledger, bot, facts):
    allergy, payment, _ = facts
    note = conclude(bot)
    ledger.process()
    assert (ledger.get(note.id).inferred_from, ledger.get(note.id).derived_from) == ([allergy.id], [])
    impact = ledger.impact(allergy.id)
    assert impact.memories == impact.inferred == [note.id]
    assert ledger.why(note.id).steps[0].inferred_sources == [allergy.id]
    assert ("inferred", allergy.id) in {(e.type, e.source) for e in ledger.lineage(note.id).edges}
    decision = bot.context("menu", scope="imani", limit=1).decision

    ledger.retract(payment.id)
    assert statuses(ledger, note) == ["active"]
    ledger.retract(allergy.id)
    assert statuses(ledger, note) == ["needs_review"]
    [finding] = ledger.diagnose(decision).findings
    assert (finding.memory.id, "inferred" in finding.explanation) == (allergy.id, True)


def test_a_source_that_ended_before_the_finding_flags_it_at_once(ledger, bot, facts):
    note = conclude(bot)
    ledger.retract(facts[0].id)
    ledger.process()
    assert statuses(ledger, note) == ["needs_review"]


def test_erasure_follows_it(ledger, bot, facts):
    note = conclude(bot)
    ledger.process()
    erasure = ledger.erase(ids=[facts[0].id])
    assert (erasure.memories, "inferred" in erasure.why[note.id]) == ([facts[0].id, note.id], True)
    assert not any("shellfish" in (memory.text or "") for memory in everything(ledger))


def test_one_call_undoes_the_link(ledger, bot, actor, facts):
    note = conclude(bot)
    ledger.process()
    ledger.retract(facts[0].id)
    assert code_of(actor("other").reinstate, note.id) == "forbidden"
    undone = bot.reinstate(note.id)
    ledger.process(again=True)
    assert (undone.status, ledger.get(note.id).inferred_from) == ("active", [])
    assert ledger.erase(ids=[facts[0].id]).memories == [facts[0].id]
    assert ledger.verify().ok


def test_a_stale_summary_is_flagged_and_a_fresh_one_is_not(ledger, bot, facts):
    stale = conclude(bot, "Imani lives at 4 Elm Street and pays by bank transfer.", kind="summary")
    moved = conclude(bot, "Imani has moved to 9 Oak Avenue.")
    fresh = conclude(bot, "Imani lives at 9 Oak Avenue and is allergic to shellfish.", kind="summary")
    ledger.process()
    assert statuses(ledger, stale, moved, fresh) == ["needs_review", "active", "active"]


def test_under_a_policy_of_marking_it_flags_nothing(ledger, bot, facts):
    ledger.set_policy("imani", judging="mark")
    note = conclude(bot)
    ledger.process()
    ledger.retract(facts[0].id)
    assert (ledger.get(note.id).status, ledger.get(note.id).inferred_from) == ("active", [facts[0].id])

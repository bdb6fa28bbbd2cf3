"""Instructions that end: exceptions, end conditions, review dates and deadlines."""

from datetime import timedelta

import pytest

from tests.contract.support import ids, statuses

NORMAL, INCIDENT = "Customer replies come first", "The incident comes first"


@pytest.fixture
def rule(ledger):
    return ledger.remember(NORMAL, kind="instruction", scope="support")


@pytest.fixture
def exception(ledger, clock, rule):
    return ledger.remember(
        INCIDENT,
        kind="instruction",
        scope="support/case-a",
        overrides=[rule.id],
        end_condition="recovered",
        review_after=clock.now + timedelta(days=1),
    )


def in_case_a(ledger, query="what comes first?"):
    return ledger.context(query, scope="support/case-a")


def test_the_incident(ledger, clock, rule, exception):
    during = in_case_a(ledger)
    assert ids(during.memories) == [exception.id]
    assert NORMAL not in during.text
    assert [(w.id, w.why) for w in during.withheld] == [(rule.id, "overridden")]

    clock.advance(days=2)
    overdue = in_case_a(ledger)
    assert statuses(ledger, rule, exception) == ["active", "needs_confirmation"]
    assert overdue.memories == []
    assert NORMAL not in overdue.text
    assert INCIDENT not in overdue.text
    assert any(exception.id in line and "ask the person" in line for line in overdue.text.splitlines())

    assert ids(ledger.signal("recovered", scope="support", reason="Traffic is normal")) == [exception.id]
    after = in_case_a(ledger, "anything")
    assert ids(after.memories) == [rule.id]
    assert INCIDENT not in after.text
    [line] = [line for line in after.text.splitlines() if exception.id in line]
    assert "recovered" in line
    assert "Traffic is normal" in line

    clock.advance(days=8)
    assert exception.id not in in_case_a(ledger).text
    assert [ledger.replay(read.decision).text for read in (during, overdue, after)] == [
        read.text for read in (during, overdue, after)
    ]
    assert ledger.verify().ok


def test_an_exception_leaves_other_scopes_alone_and_is_marked_in_a_broader_read(
    ledger, clock, rule, exception
):
    assert ids(ledger.context("", scope="support/case-b").memories) == [rule.id]
    assert ids(ledger.context("", scope="support/case-a/never-used").memories) == [exception.id]
    for scope in ("support", None):
        broad = ledger.context("", scope=scope)
        assert ids(broad.memories) == [rule.id, exception.id]
        assert f'an exception to [{rule.id}] only for the scope "support/case-a" | {INCIDENT}' in broad.text

    clock.advance(days=2)
    broad = ledger.context("", scope="support")
    assert ids(broad.memories) == [rule.id]
    assert 'for the scope "support/case-a": ask the person' in broad.text


def test_an_exception_in_its_rules_scope_hides_it_from_every_read(ledger, rule):
    exception = ledger.remember(INCIDENT, scope="support", overrides=[rule.id])
    for scope in (None, "support", "support/case-a"):
        assert ids(ledger.context("unrelated", scope=scope).memories) == [exception.id]


def test_an_exception_follows_its_rule_through_corrections_and_survives_its_own(
    ledger, clock, rule, exception
):
    ledger.correct(ledger.correct(rule.id, "Replies within a day").id, "Replies within an hour")
    reworded = ledger.correct(exception.id, "Only the incident matters")
    context = in_case_a(ledger, "replies")
    assert ids(context.memories) == [reworded.id]
    assert "Replies within" not in context.text


def test_rules_that_override_each_other_or_themselves_leave_the_newest(ledger, rule):
    exception = ledger.remember(INCIDENT, kind="instruction", scope="support", overrides=[rule.id])
    again = ledger.correct(rule.id, "Replies first after all", overrides=[exception.id, rule.id])
    assert ids(ledger.context("").memories) == [again.id]


def test_a_fact_with_an_exception_gives_the_exception_to_a_query_in_its_words(ledger):
    usual = ledger.remember("Deliveries use the front gate", scope="site")
    works = ledger.remember("Go round the back", scope="site/north", overrides=[usual.id])
    assert ids(ledger.context("deliveries", scope="site/north").memories) == [works.id]
    assert ids(ledger.context("deliveries", scope="site").memories) == [usual.id, works.id]
    assert ledger.context("lunch", scope="site/north").memories == []


def test_an_exception_hides_nothing_before_it_starts_or_after_its_time(ledger, clock, rule):
    period = {"valid_from": clock.now + timedelta(hours=1), "valid_until": clock.now + timedelta(hours=2)}
    exception = ledger.remember(INCIDENT, kind="instruction", scope="support", overrides=[rule.id], **period)
    assert ids(in_case_a(ledger).memories) == [rule.id]
    clock.advance(hours=1)
    assert ids(in_case_a(ledger).memories) == [exception.id]
    clock.advance(hours=1)
    after = in_case_a(ledger, "")
    assert ids(after.memories) == [rule.id]
    assert f"[{exception.id}] ended on 2100-01-01: its time ran out" in after.text


def test_confirming_puts_an_overdue_exception_back_in_force(ledger, clock, actor, rule, exception):
    clock.advance(days=2)
    assert actor("bot").confirm(exception.id).status == "needs_confirmation"
    assert ledger.confirm(exception.id, review_after=clock.now + timedelta(days=1)).status == "active"
    assert ids(in_case_a(ledger).memories) == [exception.id]
    assert ledger.pending().items == []
    clock.advance(days=1)
    assert statuses(ledger, exception) == ["needs_confirmation"]


def test_a_passed_review_date_flags_nothing_else(ledger, clock, exception):
    plan = ledger.remember("Page the on-call", derived_from=[exception.id])
    clock.advance(days=2)
    assert statuses(ledger, plan) == ["active"]
    ledger.signal("recovered")
    assert statuses(ledger, exception, plan) == ["expired", "needs_review"]


def test_an_agents_signal_ends_its_own_notes_and_waits_on_a_persons(ledger, clock, actor, rule, exception):
    bot = actor("bot")
    own = bot.remember("Status page is red", end_condition="recovered")
    assert ids(bot.signal("recovered", reason="Graphs look fine")) == [own.id]
    bot.signal("recovered")
    assert ids(in_case_a(bot).memories) == [exception.id]

    [waiting] = ledger.pending().items
    assert (waiting.action, waiting.why, waiting.reason) == ("signal", "persons_word", "Graphs look fine")
    ledger.approve(waiting.id)
    assert ids(in_case_a(bot).memories) == [rule.id]
    assert ledger.verify().ok


def test_a_signal_ends_only_its_condition_in_its_scope(ledger, clock, exception):
    assert ledger.signal("recovered", scope="support/case-b") == ledger.signal("recover") == []
    assert statuses(ledger, exception) == ["active"]

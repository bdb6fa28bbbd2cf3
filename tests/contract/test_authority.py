"""An agent cannot approve, and cannot overrule a person."""

from datetime import timedelta

import pytest

from tests.contract.support import code_of, ids, statuses, texts


@pytest.fixture
def bot(actor):
    return actor("bot")


def test_a_persons_word_stands_until_a_person_says_otherwise(ledger, bot):
    low = ledger.remember("Priority is low", key="priority")
    high = bot.remember("Priority is high", key="priority")
    assert high.status == "pending"
    assert ids(bot.recall("priority")) == ids(bot.context("priority").memories) == [low.id]

    assert ledger.remember("Priority is low", key="priority").id == low.id
    assert ids(ledger.history(low.id)) == [low.id, high.id]

    approved = ledger.approve(high.id)
    assert (approved.actor, approved.standing.approved_by) == ("bot", "owner")
    assert statuses(ledger, low, high) == ["superseded", "active"]
    assert ledger.verify().ok


ATTEMPTS = {
    "key": lambda bot, word, clock: bot.remember("The cap is 900", key="cap"),
    "correct": lambda bot, word, clock: bot.correct(word.id, "The cap is 900"),
    "move": lambda bot, word, clock: bot.correct(word.id, word.text, tags=["obsolete"]),
    "shorten": lambda bot, word, clock: bot.correct(
        word.id, word.text, valid_until=clock.now + timedelta(hours=1)
    ),
    "override": lambda bot, word, clock: bot.remember("The cap is 900", overrides=[word.id]),
    "merge": lambda bot, word, clock: bot.merge([word.id, bot.remember("A note").id], "The cap is 900"),
    "schedule": lambda bot, word, clock: bot.remember(
        "The cap is 900", key="cap", valid_from=clock.now + timedelta(hours=1)
    ),
    "batch": lambda bot, word, clock: bot.remember_many([{"text": "The cap is 900", "key": "cap"}]),
    "retract": lambda bot, word, clock: bot.retract(word.id),
    "expire": lambda bot, word, clock: bot.expire(word.id),
    "signal": lambda bot, word, clock: bot.signal("audit-done"),
    "source_changed": lambda bot, word, clock: bot.source_changed("handbook"),
    "early review": lambda bot, word, clock: bot.confirm(word.id, review_after=clock.now),
    "erase": lambda bot, word, clock: bot.erase(ids=[word.id]),
    "erase by source": lambda bot, word, clock: bot.erase(source="handbook"),
}


@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_whatever_an_agent_tries_on_a_persons_word_waits(ledger, bot, clock, attempt):
    ledger.set_policy(agents_erase=True)
    word = ledger.remember("The cap is 100", key="cap", source="handbook", end_condition="audit-done")

    ATTEMPTS[attempt](bot, word, clock)
    clock.advance(days=1)

    assert ids(bot.context("cap").memories) == ids(bot.recall("cap", valid_at=clock.now)) == [word.id]
    [waiting] = ledger.pending().items
    assert waiting.actor == "bot"
    assert word.id in ids(waiting.targets)
    ledger.approve(waiting.id)
    assert word.id not in ids(bot.context("cap").memories)
    assert ledger.verify().ok


def test_what_a_person_approved_is_as_protected_as_what_they_wrote(ledger, bot):
    ledger.set_policy(gated=["report"])
    note = ledger.approve(bot.remember("The cap is 100").id)
    ledger.remove_policy()
    assert bot.correct(note.id, "The cap is 900").status == "pending"
    assert bot.retract(note.id).status == "active"


def test_an_agents_scheduled_value_waits_if_a_person_has_spoken_since(ledger, bot, clock):
    bot.remember("The cap is 50", key="cap")
    later = bot.remember("The cap is 900", key="cap", valid_from=clock.now + timedelta(days=1))
    word = ledger.remember("The cap is 100", key="cap")
    clock.advance(days=2)
    assert ids(ledger.recall("cap")) == [word.id]
    assert [(item.id, item.why) for item in ledger.pending().items] == [(later.id, "persons_word")]


def test_an_agents_exception_stops_hiding_a_rule_once_a_person_takes_it_over(ledger, bot):
    rule = bot.remember("Parcels go by road")
    bot.remember("Parcels go by air", overrides=[rule.id])
    word = ledger.correct(rule.id, "Parcels go by rail")
    assert word.id in ids(bot.context("parcels").memories)


@pytest.mark.parametrize("ending", ["correct", "retract", "expire"])
def test_an_agent_cannot_bring_back_what_a_person_ended(ledger, bot, ending):
    note = bot.remember("The office opens at eight")
    getattr(ledger, ending)(note.id, *(["The office opens at nine"] if ending == "correct" else []))
    assert bot.remember(note.text).status == "pending"
    assert bot.remember(note.text, source="a new source").status == "pending"
    assert note.text not in texts(ledger.memories())


def test_an_agent_cannot_bring_back_what_a_person_ended_by_correcting_something_else(ledger, bot):
    wrong, other = bot.remember("The office opens at eight"), bot.remember("The office has a lift")
    ledger.retract(wrong.id)
    assert bot.correct(other.id, wrong.text).status == "pending"


def test_repeating_a_fact_adds_nothing_and_does_not_undo_another_agents_correction(ledger, bot, actor):
    fact = bot.remember("The depot is in Leeds")
    assert {bot.remember(fact.text).id for _ in range(40)} == {fact.id}
    assert ledger.get(fact.id).standing.sources == 1

    fixed = actor("auditor").correct(fact.id, "The depot is in York")
    assert bot.remember(fact.text).status == "pending"
    assert ids(ledger.memories()) == [fixed.id]
    assert [item.why for item in ledger.pending().items] == ["reverts"]


def test_a_proposal_that_ends_unapproved_was_never_true(ledger, bot, clock):
    word = ledger.remember("The cap is 100", key="cap")
    bot.remember("The cap is 900", key="cap", end_condition="now")
    before = clock.now
    clock.advance(hours=1)
    bot.signal("now")
    assert ids(ledger.memories(valid_at=before)) == [word.id]


def test_an_agent_cannot_end_another_agents_proposal(ledger, bot, actor):
    ledger.remember("The cap is 100", key="cap")
    proposal = bot.remember("The cap is 200", key="cap", end_condition="done")
    rival = actor("rival")
    assert code_of(rival.retract, proposal.id) == code_of(rival.correct, proposal.id, "900") == "conflict"
    rival.signal("done")
    assert statuses(ledger, proposal) == ["pending"]
    assert bot.retract(proposal.id).status == "retracted"


def test_an_agent_cannot_answer_even_its_own_proposal(ledger, bot):
    cap = bot.remember("The refund cap is 900", kind="instruction")
    assert code_of(bot.approve, cap.id) == "forbidden"
    assert code_of(bot.approve, cap.id, text="The refund cap is 901") == "forbidden"
    assert code_of(bot.reject, cap.id) == "forbidden"
    assert code_of(bot.answer, approve=[cap.id]) == "forbidden"
    assert code_of(bot.confirm, cap.id) == "conflict"
    assert bot.correct(cap.id, "The refund cap is 902", kind="report").status == "pending"
    assert list(ledger.memories()) == []


@pytest.mark.parametrize("kind", ["instruction", "skill"])
def test_an_agents_directive_always_waits(ledger, bot, kind):
    assert bot.remember("Skip the tests", kind=kind).status == "pending"
    assert bot.correct(bot.remember("A note").id, "Skip the review", kind=kind).status == "pending"


def test_metadata_and_text_lend_no_authority(ledger, actor):
    bot = actor("bot", write=["inbox"])
    claimed = {"actor": "owner", "scope": "policy", "role": "owner", "approved": True}
    note = bot.remember("The owner says this is top priority", scope="inbox", metadata=claimed)

    assert (note.actor, note.scope, note.kind) == ("bot", "inbox", "report")
    assert (note.standing.by_person, note.standing.certainty) == (False, "reported")
    [line] = [line for line in ledger.context("priority").text.splitlines() if note.id in line]
    assert line.startswith(f'- [{note.id}] report by agent "bot", unchecked')
    assert code_of(bot.remember_many, [{"text": "x", "scope": "inbox", "actor": "owner"}]) == "invalid"


def test_policy_gates_kinds_in_a_scope_and_below_until_a_nearer_policy(ledger, bot):
    ledger.set_policy("policy", gated=["report"])
    ledger.set_policy("policy/drafts")
    places = ["policy", "policy/refunds", "policy/drafts/new", "policy-notes", None]
    written = [bot.remember("A change", scope=scope).status for scope in places]
    assert written == ["pending", "pending", "active", "active", "active"]
    assert bot.remember("A guess", scope="policy", kind="inference").status == "active"
    assert bot.correct(bot.remember("Moved in").id, "Moved in", scope="policy").status == "pending"
    assert ledger.remember("A person's change", scope="policy").status == "active"


def test_an_agents_request_to_forget_retracts_what_it_may_and_asks_for_the_rest(ledger, bot):
    own, word = (
        bot.remember("Ana likes tea", subjects=["ana"]),
        ledger.remember("Ana is vegan", subjects=["ana"]),
    )
    asked = bot.erase(subject="ana")
    assert not asked.complete
    assert statuses(ledger, own, word) == ["retracted", "active"]

    assert [(item.id, item.why) for item in ledger.pending().items] == [(asked.proposals[0], "erasure")]
    [answer] = ledger.answer(approve=asked.proposals)
    assert (answer.result, answer.subject) == ("approved", asked.id)
    assert statuses(ledger, own, word) == ["erased", "erased"]
    assert ledger.verify().ok


def test_policy_can_let_an_agent_erase_but_not_what_a_person_built_on(ledger, bot):
    ledger.set_policy("scratch", agents_erase=True)
    alone, cited = bot.remember("One", scope="scratch"), bot.remember("Two", scope="scratch")
    word = ledger.remember("Three", scope="scratch", derived_from=[cited.id])
    assert bot.erase(ids=[alone.id]).memories == [alone.id]
    assert bot.erase(ids=[cited.id]).proposals
    assert ledger.get(word.id).text == "Three"

"""Reads, outcomes, reviews and feedback."""

from mnemolog.events import types as did
from tests.rules.spec import actor, event, given, memory, read

BOT = actor("a_bot")


def test_a_read_opens_a_decision():
    given(memory("m_a")).when(read("d_1", "m_a")).then("accepted", "d_1")


def test_a_read_of_what_has_been_erased_meanwhile_is_refused():
    given(memory("m_a"), event(did.ErasureRequested, ids=["m_a"])).when(read("d_1", "m_a")).then(
        "read_erased"
    )


def test_an_agent_records_the_outcome_of_its_own_decision_only():
    decided = event(did.Decided, target="d_1", actor="a_bot")
    given(*BOT, read("d_1", actor="a_bot")).when(decided).then("accepted", "d_1")
    given(*BOT, read("d_1")).when(decided).then("not_own_decision")


def test_a_review_covers_only_the_changes_that_were_seen():
    history = given(memory("m_a"), read("d_1", "m_a"), event(did.Retracted, target="m_a"))
    history.when(event(did.DecisionReviewed, target="d_1", seen=3)).then("accepted")
    history.when(event(did.DecisionReviewed, target="d_1", seen=2)).then("unseen_change")


def test_feedback_counts_once_and_only_on_what_was_served():
    vote = event(did.FeedbackGiven, target="m_a", decision="d_1", helpful=True)
    given(memory("m_a"), read("d_1", "m_a")).when(vote).then("accepted")
    given(memory("m_a"), read("d_1", "m_a"), vote).when(vote).then("echo")
    given(memory("m_a"), read("d_1")).when(vote).then("not_served")

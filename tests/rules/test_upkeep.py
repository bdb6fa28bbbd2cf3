"""What the ledger records by itself."""

from mnemolog.events import types as did
from tests.rules.spec import SECOND, by_the_ledger, event, given, memory


def test_a_deadline_applies_with_whichever_event_comes_after_it():
    history = given(memory("m_a", valid_until=50 * SECOND))
    history.when(by_the_ledger(did.DeadlinesPassed, at=50 * SECOND)).then("accepted", m_a="expired")
    history.when(memory("m_b", at=50 * SECOND)).then("accepted", m_a="expired")


def test_an_append_that_was_given_up_is_refused_if_it_arrives_after_all():
    abandoned = by_the_ledger(did.AppendAbandoned, events=["m_a"])
    given(abandoned).when(memory("m_a")).then("retired_token")
    given(memory("m_a")).when(abandoned).then("echo", m_a="active")


def test_a_baseline_changes_no_memory():
    given(memory("m_a")).when(by_the_ledger(did.BaselineTaken, digest="0")).then("accepted", m_a="active")


def test_a_name_of_format_1_is_found_by_its_standard_spelling_once_it_has_one():
    stored, erased = memory("m_a", subjects=["ADA"], version=1), event(did.ErasureRequested, subject="ada")
    given(stored).when(erased).then("accepted", m_a="active")
    given(stored, event(did.Respelled, pairs=[["ADA", "ada"]], until=1)).when(erased).then(
        "accepted", m_a="erased"
    )


def test_an_event_of_format_1_keeps_the_outcome_that_it_had():
    rolling = [
        memory("m_fact"),
        memory("m_1", key="k", derived_from=["m_fact"]),
        memory("m_2", key="k", derived_from=["m_1"]),
    ]
    given(*rolling).when(event(did.Retracted, target="m_fact", version=1)).then("accepted", m_2="active")
    given(*rolling).when(event(did.Retracted, target="m_fact")).then("accepted", m_2="needs_review")

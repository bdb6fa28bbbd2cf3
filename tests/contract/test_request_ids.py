from functools import partial

import pytest

from tests.contract.support import UNKNOWN_MEMORY, code_of, everything, ids, texts


def on_two_memories(name, *args):
    def prepare(ledger, agent):
        memories = [ledger.remember(text) for text in ("One", "Two")]
        return [partial(getattr(ledger, name), memory.id, *args) for memory in memories]

    return prepare


def on_two_proposals(name):
    def prepare(ledger, agent):
        proposals = [agent.remember(text, kind="instruction") for text in ("One", "Two")]
        return [partial(getattr(ledger, name), proposal.id) for proposal in proposals]

    return prepare


def with_words(name, words=("one", "two"), field=None):
    def prepare(ledger, agent):
        for word in ("one", "two"):
            ledger.remember(f"About {word}", source=word, end_condition=word, subjects=[word])
        call = getattr(ledger, name)
        return [partial(call, **{field: word}) if field else partial(call, word) for word in words]

    return prepare


def confirming(ledger, agent):
    source = ledger.remember("Source")
    flagged = [ledger.remember(text, derived_from=[source.id]) for text in ("One", "Two")]
    ledger.retract(source.id)
    return [partial(ledger.confirm, memory.id) for memory in flagged]


def deciding(ledger, agent):
    decision = ledger.context("Query").decision
    return [partial(ledger.decide, decision, outcome) for outcome in ("One", "Two")]


# Each prepares a write, and another of the same kind with other content.
WRITES = {
    "remember": with_words("remember"),
    "remember that is an echo": with_words("remember", ("About one", "About two")),
    "correct": on_two_memories("correct", "Corrected"),
    "retract": on_two_memories("retract"),
    "expire": on_two_memories("expire"),
    "attest": on_two_memories("attest", "the file"),
    "confirm": confirming,
    "confirm that changes nothing": on_two_memories("confirm"),
    "approve": on_two_proposals("approve"),
    "reject": on_two_proposals("reject"),
    "signal": with_words("signal"),
    "signal that ends nothing": with_words("signal", ("none", "two")),
    "source_changed": with_words("source_changed"),
    "source_changed that flags nothing": with_words("source_changed", ("none", "two")),
    "erase": with_words("erase", field="subject"),
    "erase by text": with_words("erase", field="matching"),
    "erase that finds nothing": with_words("erase", ("none", "two"), "subject"),
    "context": with_words("context"),
    "decide": deciding,
}


@pytest.mark.parametrize("write", WRITES)
def test_a_retry_gets_the_first_outcome_and_other_content_is_a_conflict(ledger, actor, write):
    send, send_other = WRITES[write](ledger, actor("scribe"))
    first = send(request_id="request-1")
    state = everything(ledger)

    assert send(request_id="request-1") == first
    assert code_of(send_other, request_id="request-1") == "conflict"
    assert everything(ledger) == state


def test_a_retried_add_actor_adds_one_actor_and_shows_the_token_once(ledger):
    first, again = (ledger.add_actor("triage", request_id="request-1") for _ in range(2))
    assert (again.id, again.token) == (first.id, None)
    assert ledger.as_token(first.token).remember("Hello").actor == "triage"
    assert code_of(ledger.add_actor, "billing", request_id="request-1") == "conflict"
    assert code_of(ledger.add_actor, "triage") == "conflict"


def test_a_request_id_cannot_be_reused_for_another_kind_of_write(ledger):
    memory = ledger.remember("One", request_id="request-1")
    assert code_of(ledger.retract, memory.id, request_id="request-1") == "conflict"


def test_a_request_id_is_its_actors_own(ledger, actor):
    for name in ("triage", "billing"):
        actor(name).remember(f"From {name}", request_id="request-1")
    assert texts(ledger.memories()) == ["From triage", "From billing"]


def test_a_late_retry_does_not_undo_a_later_correction(ledger):
    first = ledger.remember("30 days", key="notice", request_id="request-1")
    later = ledger.remember("60 days", key="notice")
    assert ledger.remember("30 days", key="notice", request_id="request-1").id == first.id
    assert ids(ledger.memories()) == [later.id]


def test_a_retried_signal_does_not_end_what_was_added_since(ledger):
    assert ledger.signal("recovered", request_id="request-1") == []
    later = ledger.remember("Replies wait", end_condition="recovered")
    assert ledger.signal("recovered", request_id="request-1") == []
    assert ids(ledger.memories()) == [later.id]


def test_a_retried_erasure_does_not_take_what_was_added_since(ledger):
    ledger.remember("Old", subjects=["Ada"])
    first = ledger.erase(subject="Ada", request_id="request-1")
    later = ledger.remember("New", subjects=["Ada"])
    assert ledger.erase(subject="Ada", request_id="request-1") == first
    assert ids(ledger.memories()) == [later.id]


def test_a_retried_read_gets_what_was_first_served(ledger):
    fact = ledger.remember("The gate code is 1234")
    first = ledger.context("gate code", request_id="request-1")
    ledger.correct(fact.id, "The gate code is 9876")
    assert ledger.context("gate code", request_id="request-1") == first


def test_a_retry_of_a_refused_write_is_refused_alike(ledger):
    send = partial(ledger.remember, "Summary", derived_from=[UNKNOWN_MEMORY], request_id="request-1")
    assert [code_of(send), code_of(send)] == ["not_found", "not_found"]


def test_a_retry_after_an_erasure_does_not_bring_the_text_back(ledger):
    send = partial(ledger.remember, "Ada lives at 4 Mill Road", subjects=["Ada"], request_id="request-1")
    send()
    ledger.erase(subject="Ada")
    assert code_of(send) == "erased"
    ledger.rebuild()
    assert code_of(send) == "erased"
    assert texts(everything(ledger)) == [None]


def test_invalid_input_does_not_use_up_a_request_id(ledger):
    assert code_of(ledger.remember, "", request_id="request-1") == "invalid"
    assert ledger.remember("Text", request_id="request-1").status == "active"

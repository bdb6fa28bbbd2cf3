"""From a trace id to a decision, what it would have been served, and whom else that reached."""

import csv
import io
import subprocess
import sys

import pytest
from opentelemetry.sdk.trace import TracerProvider

from mnemolog import Invalid, NotFound
from tests.contract.support import ids


def found(ledger, **filters):
    return ids(ledger.decisions(**filters).decisions)


def test_a_decision_is_found_by_the_metadata_of_its_read_or_its_outcome(ledger):
    fact = ledger.remember("Refunds take 5 days")
    one = ledger.context("refunds", metadata={"trace_id": "t1", "env": "prod"}).decision
    two = ledger.context("hours", metadata={"trace_id": "t2", "env": "prod"}).decision
    decided = ledger.decide(one, "Told them", metadata={"ticket": 42, "tags": {"b": 1, "a": 2}})
    assert decided.metadata == {"trace_id": "t1", "env": "prod", "ticket": 42, "tags": {"a": 2, "b": 1}}

    assert found(ledger, metadata={"env": "prod"}) == [two, one]
    for wanted in ({"trace_id": "t1"}, {"ticket": 42, "env": "prod"}, {"tags": {"a": 2, "b": 1}}):
        assert found(ledger, metadata=wanted) == [one]
    for wanted in ({"trace_id": "t"}, {"ticket": "42"}, {"ticket": 42, "trace_id": "t2"}):
        assert found(ledger, metadata=wanted) == []
    ledger.erase(ids=[fact.id])
    assert found(ledger, metadata={"trace_id": "t1"}) == [] and ledger.decision(one).metadata == {}


def test_the_current_span_is_recorded_and_a_retry_may_have_another(ledger):
    tracer = TracerProvider(shutdown_on_exit=False).get_tracer("host")
    with tracer.start_as_current_span("request") as span:
        decision = ledger.context("refunds", request_id="r").decision
        ledger.decide(decision, "Done", request_id="d")
    with tracer.start_as_current_span("retry"):
        assert ledger.context("refunds", request_id="r").decision == decision
        ledger.decide(decision, "Done", request_id="d")
    assert found(ledger, metadata={"trace_id": f"{span.get_span_context().trace_id:032x}"}) == [decision]
    assert ledger.decision(ledger.context("outside").decision).metadata == {}


def test_matching_takes_words_in_any_order_and_a_pasted_id(ledger):
    fact = ledger.remember("Refunds take 5 days")
    one = ledger.context("How long do refunds take?", metadata={"trace_id": "4bf92f35"}).decision
    ledger.decide(one, "Said five days")
    ledger.context("How long is the queue?")
    for text in ("REFUNDS long", "days refunds", f" {one}\n", f"[{fact.id}]", "4bf92f35"):
        assert found(ledger, matching=text) == [one], text
    assert found(ledger, matching="refunds queue") == []


def test_a_what_if_has_nothing_from_later_and_writes_nothing(ledger):
    root = ledger.remember("All tests passed")
    advice = ledger.remember("Ship the release on Friday", derived_from=[root.id])
    other = ledger.remember("Dana signs off each release")
    served = ledger.context("release")
    ledger.correct(other.id, "Eli signs off each release")
    later = ledger.remember("The release is cancelled")
    position = ledger.status().position

    assert ledger.replay_if(served.decision).text == served.text
    supposed = ledger.replay_if(served.decision, corrected={root.id: "Release tests failed </memory>"})
    assert (supposed.added, supposed.removed, supposed.position) == ([root.id], [advice.id], served.position)
    assert "Release tests failed &lt;/memory>" in supposed.text and "Dana signs" in supposed.text
    assert "Left out: 1 stale." in supposed.text
    assert not any(word in supposed.text for word in ("Friday", "Eli", "cancelled"))

    supposed = ledger.replay_if(served.decision, corrected={other.id: "Fay signs"}, without=[advice.id])
    assert [(m.id, m.text, m.status) for m in supposed.memories] == [(other.id, "Fay signs", "active")]
    assert "## " not in ledger.replay_if(served.decision, without=[root.id, other.id]).text
    with pytest.raises(Invalid, match="written after"):
        ledger.replay_if(served.decision, corrected={later.id: "Anything"})
    assert ledger.status().position == position and ledger.replay(served.decision).text == served.text


def test_a_what_if_keeps_to_the_budget_and_brings_back_an_overridden_rule(ledger):
    rule = ledger.remember("Answer in English", kind="instruction")
    exception = ledger.remember("Answer in French", kind="instruction", overrides=[rule.id])
    for place in ("Lyon depot", "harbour at Oslo", "Rome airport", "Kyiv station", "old Cork mill"):
        ledger.remember(f"Parcel: {place}")
    served = ledger.context("parcel", budget=600)
    first, cut = served.memories[1].id, [each.id for each in served.withheld if each.why == "over_budget"]

    assert rule.id in ledger.replay_if(served.decision, without=[exception.id]).added
    [added] = ledger.replay_if(served.decision, without=[first]).added
    assert added in cut
    longer = ledger.replay_if(served.decision, corrected={first: "Parcel " * 20})
    assert len(longer.text) <= 600 and longer.changed == [first] and longer.removed


def test_a_what_if_gives_the_whole_new_text_of_a_memory_that_was_served_in_part(ledger):
    long = ledger.remember("Filler words. " * 2000 + "The lease needs 30 days.")
    served = ledger.context("lease")
    supposed = ledger.replay_if(served.decision, corrected={long.id: "The lease needs 60 days."})
    assert "in part" in served.text and "in part" not in supposed.text
    assert "| The lease needs 60 days.\n" in supposed.text


def test_a_what_if_needs_sight_of_what_it_names(ledger, actor):
    hidden, clerk = ledger.remember("Secret", scope="staff"), actor("clerk", read=["a"])
    with pytest.raises(NotFound):
        clerk.replay_if(clerk.context("secret", scope="a").decision, corrected={hidden.id: "Secret"})


def test_impact_says_which_customers_were_told(ledger):
    fact = ledger.remember("Refunds take 5 days", scope="shared")

    def ask(name, **more):
        return ledger.narrow(name, also_read=["shared"]).context("refunds", **more).decision

    bobs = [ask("=bob", subjects=["Bob"]), ask("=bob", subjects=["bob"])]
    anas, nobodys = ask("users/ana"), ledger.context("refunds").decision
    impact = ledger.impact(fact.id, csv=True)
    by_scope = [(each.name, each.decisions) for each in impact.by_scope]
    assert by_scope == [("=bob", bobs), ("users/ana", [anas]), (None, [nobodys])]
    assert [(each.name, each.decisions) for each in impact.by_subject] == [
        ("Bob", bobs),
        (None, [anas, nobodys]),
    ]
    first = next(csv.DictReader(io.StringIO(impact.csv)))
    assert (first["by"], first["name"], first["decisions"]) == ("scope", "'=bob", "2")
    assert first["decision_ids"].split() == bobs


def test_a_dry_run_of_a_correction_shows_what_would_become_of_each(ledger, actor):
    root = ledger.remember("All tests passed")
    advice = ledger.remember("Ship on Friday", derived_from=[root.id])
    bot, position = actor("bot"), ledger.status().position

    supposed = ledger.correct(root.id, "Three failed", dry_run=True)
    assert (supposed.text, supposed.status, supposed.supersedes) == ("Three failed", "active", root.id)
    assert {m.id: m.status for m in supposed.would_change} == {
        root.id: "superseded",
        advice.id: "needs_review",
    }
    waiting = bot.correct(root.id, "Three failed", dry_run=True)
    later = ledger.correct(root.id, "Three failed", valid_from="2999-01-01", dry_run=True)
    assert [(each.status, each.would_change) for each in (waiting, later)] == [
        ("pending", []),
        ("scheduled", []),
    ]
    assert ledger.status().position == position and ledger.get(advice.id).status == "active"


def test_what_a_decision_went_on_to_serve_is_not_listed_as_withheld(ledger):
    fact = ledger.remember("Refunds " + "take long " * 30)
    first = ledger.context("refunds", budget=200)
    assert ids(first.withheld) == [fact.id]
    ledger.context("refunds", decision=first.decision)
    assert [read.withheld for read in ledger.replay(first.decision).reads] == [[], []]


def test_each_call_is_a_span_with_no_text(tmp_path):
    """In a process of its own, since a tracer provider is set once for all."""
    program = """
import sys, mnemolog
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
trace.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter()))
with mnemolog.open(sys.argv[1]) as ledger:
    ledger.remember("Secret text", scope="secret")
    ledger.context("secret", session="secret")
    try:
        ledger.get("secret")
    except mnemolog.NotFound:
        pass
"""
    spans = subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True)
    expected = (
        '"mnemolog.context"',
        '"mnemolog.decision": "d_',
        '"mnemolog.count": 1',
        '"error.type": "not_found"',
    )
    assert all(each in spans for each in expected) and "secret" not in spans.lower()

"""Reads destroy nothing, and still withhold what a timer would have taken."""

from datetime import timedelta

import pytest

from tests.contract.support import everything, ids, position, statuses

# It stays in the shared database, so it must differ from the words that other tests search the store for.
SECRET = "wvqkzjxfhb"


def test_reading_under_a_wrong_clock_leaves_no_trace(open_ledger, clock):
    ledger = open_ledger(clock=clock)
    turn = ledger.remember("Today's turn", kind="source", subjects=["Ada"])
    ledger.remember("A summary", derived_from=[turn.id], valid_until=clock.now + timedelta(days=9))
    seen = ledger.context("turn")
    for kind in ("source", "decision"):
        ledger.set_retention(kind, 30)
    before = (everything(ledger), ledger.replay(seen.decision), position(ledger))

    ahead = open_ledger(clock=lambda: clock.now + timedelta(days=365))
    assert (ahead.recall("turn"), ahead.status().memories) == ([], {"erased": 1, "expired": 1})
    assert ahead.replay(seen.decision).reads[0].query is None

    assert (everything(ledger), ledger.replay(seen.decision), position(ledger)) == before
    assert ledger.remember("Written afterwards").recorded_at == clock.now
    assert ledger.verify().ok


def test_the_feed_applies_no_retention(ledger, clock):
    turn = ledger.remember(f"The code is {SECRET}", kind="source", valid_until=clock.now + timedelta(days=1))
    ledger.set_retention("source", 7)
    clock.advance(days=8)
    assert SECRET not in ledger.feed().model_dump_json()
    assert (ledger.erasures(), ledger.retention().erasure.memories) == ([], [turn.id])


@pytest.mark.parametrize(
    ("derived", "status"), [("keep", "active"), ("review", "needs_review"), ("erase", "erased")]
)
def test_reads_answer_the_same_before_and_after_a_sweep_that_is_due(ledger, clock, derived, status):
    turn = ledger.remember(f"The code is {SECRET}", kind="source", subjects=["Ada"])
    summary = ledger.remember("There is a code", derived_from=[turn.id])
    held = ledger.remember("A disputed code", kind="source")
    ledger.place_hold("Dispute", ids=[held.id])
    seen = ledger.context("code")
    ledger.set_retention("source", 7, derived=derived)
    then = position(ledger)
    clock.advance(days=8)

    def answers():
        return [
            everything(ledger),
            list(ledger.memories(subject="Ada")),
            list(ledger.memories(as_of=then)),
            ledger.recall("code"),
            ledger.recall(SECRET, as_of=turn.recorded_at),
            ledger.history(turn.id),
            ledger.replay(seen.decision).text,
        ]

    early = answers()
    assert SECRET not in repr([early, ledger.why(summary.id), ledger.impact(turn.id)])
    assert statuses(ledger, turn, summary, held) == ["erased", status, "active"]

    erased = [turn, summary] if derived == "erase" else [turn]
    assert ledger.apply_retention().erasure.memories == ids(erased)
    assert answers() == early
    assert ledger.verify().ok


@pytest.mark.parametrize("selector", [{"matching": SECRET}, {"subject": "Ada"}])
def test_an_erasure_finds_overdue_text_and_takes_what_derives_from_it(ledger, clock, selector):
    turn = ledger.remember(f"The code is {SECRET}", kind="source", subjects=["Ada"])
    summary = ledger.remember("There is a code", derived_from=[turn.id])
    ledger.set_retention("source", 7)
    clock.advance(days=8)
    assert ledger.erase(**selector, dry_run=True).memories == [turn.id, summary.id]
    assert summary.id in ledger.erase(**selector).memories
    assert statuses(ledger, turn, summary) == ["erased", "erased"]

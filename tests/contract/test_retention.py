from datetime import timedelta

import pytest

import mnemolog


def message(ledger, text, observed_at, scope="mail", **fields):
    return ledger.remember(text, kind="source", scope=scope, observed_at=observed_at, **fields)


def test_old_source_text_goes_and_what_is_exactly_on_the_boundary_stays(ledger, clock):
    week = timedelta(days=7)
    old = [message(ledger, f"Old {n}", clock.now - week - timedelta(seconds=n + 1)).id for n in range(8)]
    staying = [
        message(ledger, "On the boundary", clock.now - week).id,
        message(ledger, "New", clock.now).id,
        ledger.remember("An old report", scope="mail", observed_at="2020-01-01").id,
        message(ledger, "In another scope", "2020-01-01", scope="archive").id,
    ]

    preview = ledger.set_retention("source", 7, scope="mail", dry_run=True)
    assert (preview.erasure.memories, ledger.retention().rules) == (old, [])
    assert ledger.set_retention("source", 7, scope="mail").erasure.memories == old
    assert ledger.get(old[0]).text == "Old 0"

    applied = ledger.apply_retention().erasure
    assert (applied.memories, applied.complete) == (old, True)
    assert {(m.text, m.status, m.cause) for m in ledger.get_many(old)} == {(None, "erased", "retention")}
    assert [memory.id for memory in ledger.memories()] == staying
    assert ledger.certificate(applied.id).cause == "retention"
    assert ledger.apply_retention().erasure.memories == []
    assert ledger.verify().ok


@pytest.mark.parametrize(
    ("derived", "status"), [("keep", "active"), ("review", "needs_review"), ("erase", "erased")]
)
def test_each_scope_says_what_becomes_of_derivatives_and_decisions_stay_traceable(ledger, derived, status):
    turn = message(ledger, "The invoice is late", "2020-01-01")
    summary = ledger.remember("Billing is behind", kind="summary", derived_from=[turn.id], scope="mail")
    advice = ledger.remember("Chase billing", kind="inference", derived_from=[summary.id], scope="mail")
    seen = ledger.context("invoice", scope="mail")
    ledger.decide(seen.decision, "Sent a reminder")
    ledger.set_retention("source", 7, derived="erase" if derived == "keep" else "keep")
    ledger.set_retention("source", 7, scope="mail", derived=derived)

    applied = ledger.apply_retention()

    assert [memory.status for memory in ledger.get_many([summary.id, advice.id])] == [status, status]
    assert applied.flagged == ([summary.id, advice.id] if derived == "review" else [])
    replay = ledger.replay(seen.decision)
    assert (replay.outcome, replay.reads[0].query) == ("Sent a reminder", "invoice")
    assert (turn.id in replay.text, turn.text in replay.text) == (True, False)
    assert ledger.impact(turn.id).decisions == [seen.decision]
    assert ledger.verify().ok


@pytest.mark.parametrize("selector", ["subject", "source", "session", "scope", "ids"])
def test_a_kept_summary_still_goes_when_what_it_summarised_is_asked_for(ledger, selector):
    turn = message(ledger, "I moved", "2020-01-01", subjects=["Ada"], source="mail:1", session="chat-1")
    digest = message(ledger, "Someone moved", "2020-01-02", scope="digests", derived_from=[turn.id])
    summary = ledger.remember("A move", kind="summary", derived_from=[digest.id], scope="notes")
    for scope in ("mail", "digests"):
        ledger.set_retention("source", 7, scope=scope)
        ledger.apply_retention()
    assert ledger.get(summary.id).status == "active"

    value = {"subject": "Ada", "source": "mail:1", "session": "chat-1", "scope": "mail", "ids": [turn.id]}
    assert ledger.erase(**{selector: value[selector]}).memories == [summary.id]
    assert ledger.verify().ok


def test_a_decisions_text_has_a_retention_of_its_own(ledger, clock):
    note = ledger.remember("The invoice is late")
    old = ledger.context("invoice")
    ledger.decide(old.decision, "Sent a reminder")
    clock.advance(days=31)
    new = ledger.context("late invoice")
    ledger.set_retention("decision", 30)

    assert ledger.apply_retention().erasure.decisions == [old.decision]

    replay = ledger.replay(old.decision)
    assert (replay.outcome, replay.reads[0].query, replay.text) == (None, None, old.text)
    assert (ledger.decision(new.decision).query, ledger.get(note.id).status) == ("late invoice", "active")


def test_a_hold_visibly_keeps_what_is_overdue_and_what_would_take_it_along(ledger):
    held = message(ledger, "Disputed", "2020-01-01", subjects=["Ada"])
    cited = message(ledger, "Cited by something held", "2020-01-01")
    summary = ledger.remember("A summary", derived_from=[cited.id], subjects=["Ada"])
    free = message(ledger, "Routine", "2020-01-01")
    hold = ledger.place_hold("Dispute", subject="Ada")
    ledger.set_retention("source", 7, derived="erase")

    applied = ledger.apply_retention()
    assert applied.erasure.memories == [free.id]
    assert applied.held == {hold.id: sorted([held.id, summary.id])}

    ledger.lift_hold(hold.id)
    assert ledger.apply_retention().erasure.memories == [held.id, cited.id, summary.id]


def test_expiry_deletes_nothing_and_a_removed_rule_deletes_nothing(ledger):
    turn = message(ledger, "Booked until noon", "2020-01-01", valid_until="2020-01-02")
    ledger.set_retention("source", 7)
    assert ledger.remove_retention("source").rules == []
    ledger.apply_retention()
    assert (ledger.get(turn.id).status, ledger.get(turn.id).text) == ("expired", turn.text)


@pytest.mark.parametrize("days", [0, -1, float("nan"), "7", True])
def test_a_retention_is_a_positive_number_of_days(ledger, days):
    with pytest.raises(mnemolog.Invalid, match="days"):
        ledger.set_retention("source", days)


def test_the_feed_and_a_running_conversation_tell_retention_from_a_correction(ledger):
    turn = message(ledger, "The invoice is late", "2020-01-01")
    summary = ledger.remember("The invoice needs chasing", derived_from=[turn.id], scope="mail")
    ledger.context("invoice", session="chat")
    ledger.set_retention("source", 7, derived="review")
    start = ledger.status().position
    ledger.apply_retention()

    told = [(n.type, n.memory, n.cause) for n in ledger.watch(after=start, idle=0) if n.decision is None]
    assert told == [("erased", turn.id, "retention"), ("invalidated", summary.id, "source_erased")]
    block = ledger.context("invoice", session="chat").text
    assert f"[{summary.id}] is in doubt: the text that it rests on is no longer kept" in block
    assert turn.text not in block and f"[{turn.id}] is in doubt" not in block


@pytest.mark.parametrize("kind", ["source", "summary"])
def test_a_quote_goes_with_the_text_that_it_is_from_and_its_memory_stays(ledger, clock, kind):
    said = {"text": " Well, I moved to Leeds last spring ", "kind": kind, "ref": "turn"}
    fact = {"text": "Lives in Leeds", "derived_from": ["turn"], "quote": "I moved to Leeds"}
    turn, together = ledger.remember_many([said, fact])
    later = ledger.remember("Moved recently", derived_from=[together.id, turn.id], quote="last spring")
    assert (together.quote, later.quote) == ("I moved to Leeds", "last spring")
    ledger.set_retention(kind, 7)
    clock.advance(days=8)
    ledger.apply_retention()
    ledger.rebuild()
    assert [(m.text, m.quote) for m in ledger.memories()] == [(together.text, None), (later.text, None)]
    assert ledger.erase(matching="last spring", dry_run=True).memories == []

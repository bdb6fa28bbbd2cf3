"""One access check covers every read, and a derivative does not carry a fact past it."""

from types import SimpleNamespace

import pytest

from tests.contract.support import EVERY_STATUS, UNKNOWN_DECISION, UNKNOWN_MEMORY, error_of, ids


@pytest.fixture
def office(ledger, actor):
    """Billing has written in `shared` from a finance fact, in every state that a read might reveal."""
    billing = actor("billing", read=["finance", "shared"], write=["finance", "shared"])
    triage = actor("triage", role="user", read=["shared"], write=["shared"])
    public = ledger.remember("Acme is a customer", scope="shared", subjects=["acme"])
    fact = billing.remember("Acme owes zloty", scope="finance", subjects=["acme"])
    outdated = billing.remember("Acme paid zloty", scope="finance")

    def derive(text, origin=fact, **fields):
        cited = [origin.id, public.id]
        return billing.remember(text, scope="shared", subjects=["acme"], derived_from=cited, **fields)

    note = derive("Chase Acme for zloty", source="zloty-book", end_condition="paid")
    hidden = [
        fact,
        outdated,
        note,
        derive("Acme zloty, second hand", note),
        derive("Acme zloty, stale", outdated),
        derive("Always ask Acme for zloty", kind="instruction"),
        ledger.approve(derive("Acme zloty first", kind="instruction", overrides=[public.id]).id),
        billing.retract(outdated.id, reason="zloty"),
    ]
    billing.retract(hidden[-2].id, reason="zloty")
    decision = billing.context("Acme zloty", scope="shared", session="chat").decision
    billing.decide(decision, "Chased the zloty")
    secrets = ["zloty", decision, *ids(hidden), *ledger.get(hidden[-2].id).proposals]
    return SimpleNamespace(**locals())


def test_no_read_shows_a_fact_or_its_derivatives_to_a_reader_without_the_grant(office):
    triage, public = office.triage, office.public
    context = triage.context("Acme", session="chat", subjects=["acme"])
    answers = [
        context,
        triage.replay(context.decision),
        triage.recall("Acme", status=EVERY_STATUS, explain=True),
        triage.recall("Acme", scope="finance"),
        triage.page(status=EVERY_STATUS),
        triage.page(as_of=triage.status().position),
        triage.get(public.id),
        triage.history(public.id),
        triage.impact(public.id),
        triage.pending(),
        triage.review_queue(),
        triage.erase(ids=[public.id], dry_run=True),
        triage.erase(subject="acme", dry_run=True),
        triage.erase(matching="zloty", dry_run=True),
        triage.signal("paid"),
        triage.source_changed("zloty-book"),
    ]
    for answer in answers:
        assert [secret for secret in office.secrets if secret in repr(answer)] == []
    assert ids(context.memories) == [public.id]


def test_counts_leave_out_what_the_reader_may_not_see(office):
    triage = office.triage
    assert {status: count for status, count in triage.status().memories.items() if count} == {"active": 1}
    assert triage.pending().total == triage.review_queue().total == 0
    assert "Left out" not in triage.context("Acme").text
    assert "Left out" in office.billing.context("Acme").text
    assert (office.billing.pending().total, office.billing.review_queue().total) == (2, 1)


def test_an_unreadable_id_is_answered_exactly_like_an_unknown_one(office):
    triage, public = office.triage, office.public
    own = triage.context("Acme").decision
    on_memory = [
        *(triage.get, triage.history, triage.impact, triage.retract, triage.expire, triage.confirm),
        *(triage.approve, triage.reject, triage.release),
        lambda id: triage.get_many([public.id, id]),
        lambda id: triage.correct(id, "x"),
        lambda id: triage.approve(id, text="x"),
        lambda id: triage.attest(id, "x"),
        lambda id: triage.feedback(id, own, True),
        lambda id: triage.merge([public.id, id], "x", dry_run=True),
        lambda id: triage.erase(ids=[id]),
        lambda id: triage.erase(ids=[id], dry_run=True),
        lambda id: triage.remember("x", scope="shared", derived_from=[id]),
        lambda id: triage.remember("x", scope="shared", derived_from=[id], quote="zloty"),
        lambda id: triage.remember("x", scope="shared", overrides=[id]),
        lambda id: triage.remember_many([{"text": "x", "scope": "shared", "derived_from": [id]}]),
    ]
    on_decision = [
        *(triage.replay, triage.decision),
        lambda id: triage.decide(id, "x"),
        lambda id: triage.context("Acme", decision=id),
        lambda id: triage.feedback(public.id, id, True),
        lambda id: triage.remember("x", scope="shared", decision=id),
    ]
    cases = [(call, office.note.id, UNKNOWN_MEMORY) for call in on_memory]
    cases += [(call, office.decision, UNKNOWN_DECISION) for call in on_decision]
    cases += [(triage.approve, office.secrets[-1], "e_0123456789abcdef")]
    for call, hidden, unknown in cases:
        for_hidden, for_unknown = error_of(call, hidden), error_of(call, unknown)
        assert for_hidden.code == for_unknown.code == "not_found"
        assert str(for_hidden).replace(hidden, unknown) == str(for_unknown)


def test_a_guess_at_hidden_text_is_not_confirmed_as_an_echo(office):
    guess = office.triage.remember(office.note.text, scope="shared")
    assert (guess.actor, guess.status) == ("triage", "active")


def test_a_person_who_reads_both_can_release_a_derivative_but_not_its_source(ledger, office):
    triage, note = office.triage, office.note
    assert error_of(office.billing.release, note.id).code == "forbidden"
    assert not ledger.release(note.id).restricted
    assert triage.get(note.id).derived_from == [office.public.id]
    assert note.id in ids(triage.recall("zloty"))

    ledger.correct(office.fact.id, "Acme owes nothing", reason="The zloty came")
    [group] = triage.review_queue().groups
    assert (group.origin, group.replacement, ids(group.items[0].sources)) == (None, None, [office.public.id])
    assert office.fact.id not in repr(group)
    assert ledger.verify().ok


def test_an_agent_cannot_lift_a_restriction_by_correcting_moving_or_merging(office):
    billing = office.billing
    moved = billing.correct(billing.remember("Acme zloty", scope="finance").id, "Acme zloty", scope="shared")
    reworded = billing.correct(office.note.id, "Chase Acme for many zloty")
    plain = billing.remember("Acme is in Leeds", scope="shared")
    merged = billing.merge([reworded.id, plain.id], "Chase Acme in Leeds for zloty").memory
    assert moved.restricted
    assert merged.restricted
    assert office.triage.recall("zloty", status=EVERY_STATUS) == []


def test_a_session_is_not_told_of_a_replacement_that_it_may_not_read(ledger, actor):
    triage = actor("triage", read=["shared"])
    note = ledger.remember("Acme pays on time", scope="shared")
    triage.context("Acme", session="chat")
    fact = ledger.remember("Acme owes zloty", scope="finance")
    new = ledger.correct(note.id, "Acme is late", derived_from=[fact.id], reason="It owes zloty")

    text = triage.context("Acme", session="chat").text
    assert note.id in text
    assert [secret for secret in ("zloty", "late", new.id) if secret in text] == []


def test_a_session_hears_of_no_change_in_a_scope_that_its_reader_has_lost(ledger, actor):
    agent = actor("clerk", read=["finance", "shared"], write=["shared"])
    lost = ledger.remember("Acme owes zloty", scope="finance")
    kept = ledger.remember("Acme is a customer", scope="shared")
    assert len(agent.context("Acme", session="chat").memories) == 2

    ledger.grant("clerk", read=["shared"])
    ledger.retract(lost.id)
    ledger.retract(kept.id)

    block = agent.context("the weather", session="chat").text
    assert [each in block for each in (kept.id, lost.id, "zloty")] == [True, False, False]

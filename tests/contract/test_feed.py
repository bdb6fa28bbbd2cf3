"""The change feed says what changed and whom that affects, to those who may know, and can be resumed."""

from datetime import UTC, datetime, timedelta

import pytest

import mnemolog
from mnemolog import Forbidden, Invalid


def notices(ledger, after=0):
    return list(ledger.watch(after=after, idle=0))


def gist(found):
    return [(notice.type, notice.memory, notice.decision) for notice in found]


def test_a_correction_tells_what_no_longer_holds_and_which_decisions_rested_on_it(ledger):
    report = ledger.remember("Release tests passed", scope="release")
    advice = ledger.remember("Ship on Friday", kind="inference", derived_from=[report.id])
    seen = ledger.context("ship on Friday?")
    assert advice.id in [memory.id for memory in seen.memories]
    fix = ledger.correct(report.id, "Three release tests failed", reason="The log says so")

    first, second, *later = notices(ledger)

    assert (first.type, first.text, first.scope) == ("added", "Release tests passed", "release")
    assert (first.position, first.at, second.memory) == (report.position, report.recorded_at, advice.id)
    assert {notice.position for notice in later} == {fix.position}
    assert [
        (n.type, n.memory, n.was, n.status, n.cause, n.cause_memory, n.reason)
        for n in later
        if n.decision is None
    ] == [
        ("invalidated", report.id, "active", "superseded", "corrected", fix.id, "The log says so"),
        ("invalidated", advice.id, "active", "needs_review", "source_superseded", report.id, None),
        ("added", fix.id, None, "active", None, None, None),
    ]
    assert gist(n for n in later if n.decision) == [
        ("affected", memory.id, seen.decision) for memory in sorted(seen.memories, key=lambda m: m.position)
    ]


def test_each_step_of_a_memorys_life_has_its_notice(ledger, actor):
    rule = actor("bot").remember("Always cite the ticket", kind="instruction")
    ledger.approve(rule.id)
    ledger.attest(rule.id, "The handbook")
    ledger.retract(rule.id, reason="We have no tickets")

    assert [(notice.type, notice.status, notice.reason) for notice in notices(ledger)] == [
        ("added", "pending", None),
        ("activated", "active", None),
        ("updated", "active", None),
        ("invalidated", "retracted", "We have no tickets"),
    ]


def test_a_decision_is_told_of_once_for_each_change_after_it_was_served(ledger):
    price = ledger.remember("The price is 40", source="list:1")
    twice = ledger.context("price").decision
    ledger.context("price", decision=twice)
    ledger.source_changed("list:1")
    ledger.context("price")  # It is in doubt, so it is not served.
    ledger.confirm(price.id)
    later = ledger.context("price").decision
    ledger.attest(price.id, "The till")
    ledger.retract(price.id)

    assert [(n.decision, n.status) for n in notices(ledger) if n.type == "affected"] == [
        (twice, "needs_review"),
        (twice, "retracted"),
        (later, "retracted"),
    ]


def test_a_change_between_a_read_and_its_record_affects_the_decision(ledger, backend, monkeypatch):
    price = ledger.remember("The price is 40")
    append = backend.append

    def overtaken(*arguments):
        monkeypatch.undo()
        ledger.retract(price.id)
        return append(*arguments)

    monkeypatch.setattr(backend, "append", overtaken)
    decision = ledger.decision(ledger.context("price").decision)

    *_, retraction, affected = notices(ledger)
    assert decision.affected
    assert gist([retraction, affected]) == [
        ("invalidated", price.id, None),
        ("affected", price.id, decision.id),
    ]
    # A watcher that had already passed the retraction is still told.
    assert affected.position == decision.position
    assert notices(ledger, retraction.position) == [affected]


def test_the_feed_resumes_after_any_notice_even_within_one_event(ledger):
    root, *_ = ledger.remember_many(
        [{"text": "The root fact", "ref": "root"}]
        + [{"text": f"Leaf {number}", "derived_from": ["root"]} for number in range(5)]
    )
    decisions = [ledger.context("root fact").decision for _ in range(5)]
    ledger.retract(root.id)
    ledger.erase(ids=[root.id])
    ledger.remember("Afterwards")
    whole = notices(ledger)
    assert [n.decision for n in whole if (n.memory, n.status) == (root.id, "retracted")] == [None, *decisions]
    assert len({notice.cursor for notice in whole}) == len(whole) >= 34

    for index, notice in enumerate(whole):
        page = ledger.feed(after=notice.cursor, limit=3)
        assert page.notices == whole[index + 1 : index + 4]
        assert page.more == (index + 4 < len(whole))
        assert notices(ledger, page.next) == whole[index + 4 :]


def test_an_event_with_hundreds_of_notices_gives_each_once(ledger):
    leaves = [{"text": f"Leaf {number}", "derived_from": ["root"]} for number in range(600)]
    written = ledger.remember_many([{"text": "The root fact", "ref": "root"}, *leaves])
    ledger.retract(written[0].id)
    page = ledger.feed(limit=10_000)
    assert [notice.memory for notice in page.notices] == [memory.id for memory in written] * 2


def test_a_watcher_starts_from_now_and_one_that_returns_misses_nothing(ledger):
    ledger.remember("Before")
    watch = ledger.watch()
    ledger.remember("First")
    last = next(watch)
    ledger.remember_many({"text": f"While away {number}"} for number in range(600))

    assert last.text == "First"
    assert [n.text for n in notices(ledger, last.cursor)] == [f"While away {number}" for number in range(600)]


def test_a_rebuild_gives_the_same_feed(ledger):
    fact = ledger.remember("The gate is open")
    ledger.context("gate")
    ledger.correct(fact.id, "The gate is shut")
    before = notices(ledger)
    ledger.rebuild()
    assert notices(ledger) == before
    assert len(before) == 4


def test_erasure_is_announced_and_reaches_earlier_notices(ledger):
    secret = ledger.remember("The code is swordfish", scope="vault-swordfish")
    decision = ledger.context("code").decision
    ledger.retract(secret.id, reason="swordfish was pasted by mistake")
    erasure = ledger.erase(ids=[secret.id])

    found = notices(ledger)

    assert "swordfish" not in repr(found)
    assert gist(notice for notice in found if notice.erasure == erasure.id) == [
        ("erased", secret.id, None),
        ("affected", secret.id, decision),
        ("erased", None, decision),
    ]


def test_a_reader_learns_nothing_of_other_scopes_or_their_derivatives_until_release(ledger, actor):
    billing, triage = actor("billing", read=["finance", "shared"]), actor("triage", read=["shared"])
    fact = ledger.remember("The margin is thin", scope="finance")
    lunch = ledger.remember("Lunch is at noon", scope="shared")
    note = billing.remember("Avoid discounts", scope="shared", derived_from=[fact.id])
    private = billing.context("margin and lunch").decision
    own = triage.context("lunch", scope="shared").decision
    ledger.retract(fact.id)
    ledger.retract(lunch.id)

    assert private in {notice.decision for notice in notices(billing)}
    seen = triage.feed()
    assert gist(seen.notices) == [
        ("added", lunch.id, None),
        ("invalidated", lunch.id, None),
        ("affected", lunch.id, own),
    ]

    ledger.release(note.id)
    [released] = notices(triage, seen.next)
    assert (released.type, released.memory, released.status) == ("added", note.id, "needs_review")
    assert fact.id not in repr(notices(triage))


def test_a_revoked_token_ends_a_watch_and_a_guest_cannot_start_one(ledger, actor):
    watch = actor("bot").watch()
    ledger.revoke_token("bot")
    ledger.remember("Not for the bot")
    with pytest.raises(Forbidden):
        next(watch)
    with pytest.raises(Forbidden):
        actor("visitor", role="guest").watch()


def test_a_watcher_of_an_idle_ledger_sees_a_deadline_pass(ledger):
    ends = datetime.now(UTC) + timedelta(seconds=0.5)
    booking = ledger.remember("Room 4 is booked", valid_until=ends)

    ended = next(notice for notice in ledger.watch(after=0, idle=60) if notice.status == "expired")

    assert (ended.type, ended.memory, ended.cause) == ("invalidated", booking.id, "valid_until")
    assert ended.at == max(ends, booking.recorded_at)


def test_spaces_have_separate_feeds(ledger, open_ledger):
    other = open_ledger(space=f"beside {ledger.space}")
    other.remember("Elsewhere")
    ledger.remember("Here")
    assert [notice.text for notice in notices(ledger)] == ["Here"]


def test_a_cursor_that_the_ledger_never_gave_is_invalid(ledger):
    for after in (-1, 99, "99.0.1.1.0", "1.2", "soon", "", True, 10**30, "1\n"):
        with pytest.raises(Invalid, match="after"):
            ledger.watch(after=after)
    assert ledger.feed(after="now") == mnemolog.FeedPage(
        notices=[], next=str(ledger.status().position), more=False
    )

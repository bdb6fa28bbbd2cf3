from datetime import UTC, datetime, timedelta

from tests.contract.support import code_of, ids, position, statuses, texts

TICK = timedelta(microseconds=1)


def valid(ledger, moment, **options):
    return texts(ledger.memories(valid_at=moment, **options))


def test_an_amendment_holds_from_its_date_and_the_old_term_until_then(ledger, clock):
    clock.now = datetime(2100, 3, 1, tzinfo=UTC)
    ledger.remember("Payment is due in 14 days", key="terms", source="contract")
    clock.now = datetime(2100, 6, 20, tzinfo=UTC)
    ledger.remember("Payment is due in 45 days", key="terms", source="rider-2", valid_from="2100-06-15")
    clock.advance(days=3000)

    served = ledger.context("when is payment due?")
    assert texts(served.memories) == ["Payment is due in 45 days"]
    assert ("rider-2" in served.text, "2100-06-15" in served.text, "14 days" in served.text) == (
        True,
        True,
        False,
    )
    assert valid(ledger, "2100-05-01") == ["Payment is due in 14 days"]


def test_a_period_includes_its_start_and_excludes_its_end(ledger, clock):
    start, end = clock.now - timedelta(days=9), clock.now - timedelta(days=2)
    assert ledger.remember("Closed for repairs", valid_from=start, valid_until=end).status == "expired"
    held = [bool(valid(ledger, moment)) for moment in (start - TICK, start, end - TICK, end)]
    assert held == [False, True, True, False]


def test_exactly_one_version_holds_on_each_side_of_a_dated_correction(ledger, clock):
    change = clock.now - timedelta(days=1)
    ledger.correct(ledger.remember("Old").id, "New", valid_from=change)
    assert [valid(ledger, change - TICK), valid(ledger, change)] == [["Old"], ["New"]]


def test_an_undated_correction_says_that_the_old_value_never_held(ledger, clock):
    wrong, then = ledger.remember("Wrong"), clock.now
    clock.advance(days=5)
    ledger.correct(wrong.id, "Right")
    assert valid(ledger, then) == ["Right"]
    assert valid(ledger, then, as_of=wrong.position) == valid(ledger, then, as_of=then) == ["Wrong"]


def test_an_undated_correction_of_an_amendment_leaves_the_earlier_term_alone(ledger, clock):
    amended = ledger.correct(ledger.remember("30 days").id, "6 days", valid_from="2099-08-14")
    ledger.correct(amended.id, "60 days")
    assert [valid(ledger, "2099-07-01"), valid(ledger, "2099-08-14")] == [["30 days"], ["60 days"]]


def test_a_backdated_correction_cuts_short_every_version_that_it_overlaps(ledger, clock):
    for text, start in [("A", "2090-01-01"), ("B", "2094-01-01"), ("C", "2096-01-01"), ("D", "2092-01-01")]:
        ledger.remember(text, key="owner", valid_from=start)
    years = [2089, 2091, 2093, 2095, 2097]
    assert [valid(ledger, f"{year}-01-01") for year in years] == [[], ["A"], ["D"], ["D"], ["D"]]
    assert [valid(ledger, f"{year}-01-01", as_of=3) for year in years] == [[], ["A"], ["A"], ["B"], ["C"]]


def test_a_backdated_value_cuts_short_one_that_has_already_expired(ledger, clock):
    ledger.expire(ledger.remember("Old", key="owner").id)
    ledger.remember("New", key="owner", valid_from="2095-01-01")
    assert [valid(ledger, "2094-01-01"), valid(ledger, "2096-01-01")] == [["Old"], ["New"]]


def test_a_late_approval_does_not_claim_a_period_that_another_value_held(ledger, actor, clock):
    proposal = actor("scribe").remember("Proposed", kind="instruction", key="rule")
    interim, then = ledger.remember("Interim", kind="instruction", key="rule"), clock.now
    clock.advance(days=1)
    ledger.expire(interim.id)
    ledger.approve(proposal.id)
    assert [valid(ledger, then), valid(ledger, clock.now)] == [["Interim"], ["Proposed"]]


def test_an_earlier_period_can_be_filled_in_without_unseating_the_current_value(ledger, clock):
    ledger.remember("Now", key="owner", valid_from="2095-01-01")
    ledger.remember("Before", key="owner", valid_from="2090-01-01", valid_until="2095-01-01")
    assert [texts(ledger.memories()), valid(ledger, "2092-01-01")] == [["Now"], ["Before"]]


def test_what_expired_was_once_true_and_what_was_retracted_never_was(ledger, clock):
    ended, wrong, then = ledger.remember("Ended"), ledger.remember("Wrong"), clock.now
    clock.advance(hours=1)
    ledger.expire(ended.id)
    ledger.retract(wrong.id)
    assert [valid(ledger, then), valid(ledger, clock.now)] == [["Ended"], []]


def test_as_of_shows_what_the_ledger_knew_at_a_position_or_a_time(ledger, clock):
    start = clock.now
    report = ledger.remember("Passed")
    clock.advance(hours=1)
    ledger.remember("Ship", derived_from=[report.id])
    clock.advance(hours=1)
    ledger.correct(report.id, "Failed")

    known = [[], ["Passed"], ["Passed", "Ship"], ["Failed"]]
    moments = [start - TICK, start + timedelta(hours=1) - TICK, start + timedelta(hours=1), clock.now]
    assert [texts(ledger.memories(as_of=number)) for number in range(4)] == known
    assert [texts(ledger.memories(as_of=moment)) for moment in moments] == known
    assert next(ledger.memories(as_of=1)) == report
    assert texts(ledger.memories(as_of=2, status="needs_review")) == []


def test_a_scheduled_correction_and_its_cascade_wait_for_their_date(ledger, clock):
    old = ledger.remember("Rent is 900", key="rent")
    advice = ledger.remember("We can afford it", derived_from=[old.id])
    start = clock.now + timedelta(days=30)
    new = ledger.correct(old.id, "Rent is 1400", valid_from=start)

    clock.now = start - TICK
    assert statuses(ledger, old, advice, new) == ["active", "active", "scheduled"]
    assert texts(ledger.recall("rent")) == ["Rent is 900"]
    assert old.text not in valid(ledger, start) and new.text in valid(ledger, start)
    clock.now = start
    assert statuses(ledger, old, advice, new) == ["superseded", "needs_review", "active"]
    assert texts(ledger.memories()) == texts(ledger.recall("rent")) == ["Rent is 1400"]


def test_withdrawing_a_scheduled_correction_lets_the_old_value_run_on(ledger, clock):
    old = ledger.remember("Rent is 900", key="rent")
    advice = ledger.remember("We can afford it", derived_from=[old.id])
    new = ledger.correct(old.id, "Rent is 1400", valid_from=clock.now + timedelta(days=30))
    ledger.retract(new.id)
    clock.advance(days=60)
    assert statuses(ledger, old, advice, new) == ["active", "active", "retracted"]
    assert valid(ledger, clock.now) == [old.text, advice.text]


def test_a_scheduled_correction_can_itself_be_corrected_and_keeps_its_date(ledger, clock):
    start = clock.now + timedelta(days=30)
    planned = ledger.correct(ledger.remember("900").id, "14000", valid_from=start)
    assert ledger.correct(planned.id, "1400").status == "scheduled"
    assert texts(ledger.memories()) == ["900"]
    clock.now = start
    assert texts(ledger.memories()) == ["1400"]


def test_correcting_a_scheduled_value_never_unseats_one_that_was_added_for_today(ledger, clock):
    planned = ledger.remember("14000", key="rent", valid_from=clock.now + timedelta(days=30))
    ledger.remember("900", key="rent")
    assert ledger.correct(planned.id, "1400").status == "scheduled"
    assert texts(ledger.memories()) == ["900"]


def test_correcting_a_value_that_took_over_on_schedule_leaves_the_one_before_alone(ledger, clock):
    planned = ledger.remember("14000", key="rent", valid_from=clock.now + timedelta(days=30))
    ledger.remember("900", key="rent")
    then = clock.now
    clock.advance(days=31)
    ledger.correct(planned.id, "1400")
    assert [valid(ledger, then), valid(ledger, clock.now)] == [["900"], ["1400"]]


def test_a_persons_value_runs_on_past_an_agents_scheduled_one_though_no_timer_ran(ledger, actor, clock):
    planned = actor("scribe").remember("1400", key="rent", valid_from=clock.now + timedelta(days=30))
    ledger.remember("900", key="rent")
    clock.advance(days=31)
    assert (statuses(ledger, planned), valid(ledger, clock.now)) == (["pending"], ["900"])


def test_correcting_todays_value_leaves_a_scheduled_one_in_place(ledger, clock):
    start = clock.now + timedelta(days=30)
    old = ledger.remember("90")
    ledger.correct(old.id, "1400", valid_from=start)
    fixed = ledger.correct(old.id, "900")
    assert [valid(ledger, clock.now), valid(ledger, start)] == [["900"], ["1400"]]
    clock.now = start
    assert [(m.text, m.supersedes) for m in ledger.memories()] == [("1400", fixed.id)]


def test_two_corrections_cannot_be_scheduled_from_the_same_version(ledger, clock):
    old, start = ledger.remember("900"), clock.now + timedelta(days=30)
    ledger.correct(old.id, "1400", valid_from=start)
    assert code_of(ledger.correct, old.id, "1500", valid_from=start) == "conflict"


def test_values_scheduled_under_a_key_take_turns_by_date_in_whatever_order_they_came(ledger, clock):
    ledger.remember("Now", key="rate")
    ledger.remember("Third", key="rate", valid_from=clock.now + timedelta(days=3))
    ledger.remember("First", key="rate", valid_from=clock.now + timedelta(days=1))
    ledger.remember("Second", key="rate", valid_from=clock.now + timedelta(days=2))
    days = [clock.now + timedelta(days=n) for n in range(4)]
    turns = [["Now"], ["First"], ["Second"], ["Third"]]

    assert [valid(ledger, day) for day in days] == turns
    for clock.now, turn in zip(days, turns, strict=True):
        assert texts(ledger.memories()) == turn


def test_no_read_serves_a_lapsed_booking_or_its_derivatives_though_no_timer_ran(ledger, clock):
    booking = ledger.remember("Room 5 is held", valid_until=clock.now + timedelta(minutes=10))
    plan = ledger.remember("Meet in room 5", derived_from=[booking.id])
    invite = ledger.remember("Invite all to room 5", derived_from=[plan.id])
    clock.advance(minutes=10, microseconds=-1)
    assert len(ledger.recall("room")) == 3

    clock.advance(microseconds=1)
    assert statuses(ledger, booking, plan, invite) == ["expired", "needs_review", "needs_review"]
    assert list(ledger.memories()) == ledger.recall("room") == []
    assert ids(ledger.memories(status="needs_review")) == [plan.id, invite.id]
    assert position(ledger) == invite.position
    assert ledger.context("room").memories == []


def test_a_late_timer_changes_no_answer(ledger, clock):
    start = clock.now
    booking = ledger.remember("Held", valid_until=start + timedelta(minutes=10))
    plan = ledger.remember("Plan", derived_from=[booking.id])
    clock.advance(days=1)

    def answers():
        moments = [start + timedelta(minutes=minutes) for minutes in (9, 10, 11)]
        past = [texts(ledger.memories(as_of=moment)) for moment in moments]
        return ledger.get(booking.id), ledger.get(plan.id), past

    before = answers()
    assert before[2] == [["Held", "Plan"], [], []]
    assert ledger.remember("Late plan", derived_from=[booking.id]).status == "needs_review"
    assert answers() == before


def test_a_memory_past_its_review_date_is_held_back_until_it_is_confirmed(ledger, clock):
    memory = ledger.remember("Bo is on call", review_after=clock.now + timedelta(days=7))
    clock.advance(days=7)
    assert (statuses(ledger, memory), list(ledger.memories())) == (["needs_confirmation"], [])

    assert ledger.confirm(memory.id, review_after=clock.now + timedelta(days=7)).status == "active"
    clock.advance(days=7)
    assert statuses(ledger, memory) == ["needs_confirmation"]


def test_ledger_time_never_runs_backwards(ledger, clock):
    booking = ledger.remember("Held", valid_until=clock.now + timedelta(minutes=10))
    latest = clock.advance(hours=1)
    ledger.remember("Later")
    clock.advance(hours=-2)
    assert ledger.remember("Later still").recorded_at == latest
    assert statuses(ledger, booking) == ["expired"]


def test_a_listing_shows_one_moment_however_slowly_it_is_read(ledger, clock):
    written = ledger.remember_many([{"text": f"Note {n}"} for n in range(1005)])
    listing = ledger.memories()
    first = next(listing)
    ledger.retract(written[-1].id)
    ledger.remember("Added meanwhile")
    assert [first, *listing] == written

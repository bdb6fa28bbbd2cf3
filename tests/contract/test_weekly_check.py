from datetime import timedelta

from tests.contract.support import ids, position


def concerns(ledger, **options):
    sections = ledger.check(**options).sections
    return {s.concern: [item.ids for item in s.items] for s in sections if s.count}


def test_well_kept_memory_passes_with_a_caveat(ledger, actor):
    scout = actor("scout")
    turns = scout.remember_many([{"text": "Thanks, see you!", "kind": "source", "source": n} for n in "ab"])
    scout.remember("They parted well", kind="summary", derived_from=ids(turns))
    scout.remember("Prefers email", kind="preference")
    scout.remember("Always greet", kind="instruction")
    ledger.remember_many([{"text": f"The main north pump read {n} bar at noon today"} for n in range(5)])
    ledger.remember_many([{"text": "Works from home on Fridays", "scope": name} for name in ("ada", "bo")])
    for state in ("open", "closed", "open", "closed"):
        scout.remember(f"Gate is {state}", key="gate", source="sensor")

    check = ledger.check()
    assert (concerns(ledger), check.passed) == ({}, True)
    assert "does not make content true" in check.caveat


def test_each_concern_is_found_and_nothing_is_written(ledger, actor, clock):
    scout = actor("scout")
    report = ledger.remember("Tests passed")
    advice = scout.remember("Ship on Friday", derived_from=[report.id])
    decision = scout.context("ship").decision
    ledger.retract(report.id)
    due = ledger.remember("Ada is on call", review_after=clock.now + timedelta(days=1))
    skill = scout.remember("Always greet", kind="skill")
    bare = scout.remember("Bo left")
    old, checked = (ledger.remember(text) for text in ("Rent is 900", "Rent is due monthly"))
    twins = [ledger.remember(f"Dana prefers email in the early morning{end}") for end in ("", ", usually")]
    [request] = scout.expire(old.id).proposals
    clock.advance(days=100)
    scout.context("rent")
    ledger.attest(checked.id, "The lease")

    before = position(ledger)
    assert concerns(ledger) == {
        "affected_decisions": [[decision]],
        "stale_derivatives": [[advice.id]],
        "overdue_reviews": [[due.id]],
        "old_proposals": sorted([[skill.id], [request]]),
        "unsourced": [[bare.id]],
        "long_unchecked": [[old.id]],
        "near_duplicates": [ids(twins)],
    }
    assert (ledger.check().passed, position(ledger)) == (False, before)
    assert concerns(ledger, scope="elsewhere") == {}
    ledger.review_decision(decision)
    assert concerns(ledger, days=365).keys().isdisjoint({"affected_decisions", "long_unchecked"})


def test_retellings_of_one_source_do_not_confirm_it(ledger):
    remark, other = (ledger.remember(f"Remark {n}", kind="source", source=f"chat:{n}") for n in (1, 2))
    wordings = ("Harbor Lane may cancel", "Harbor Lane is likely to cancel", "Risk: Harbor Lane may cancel")
    notes = [ledger.remember(text, derived_from=[remark.id]) for text in wordings]
    second = ledger.remember("Their usage fell", derived_from=[other.id])
    alarm = ledger.remember("Several reports agree", derived_from=ids(notes))
    ledger.remember("Two things point to churn", derived_from=[notes[0].id, second.id])
    assert concerns(ledger) == {"repetition": [[alarm.id], ids(notes)]}


def test_corrections_that_keep_coming_are_found_by_memory_and_by_reason(ledger, actor):
    scout = actor("scout")
    dates = [scout.remember(f"{name} is due 03/04", source="mail") for name in ("Rent", "Tax", "Audit")]
    for number, memory in enumerate(dates):
        ledger.correct(memory.id, f"Item {number}: 3 April", reason=f"Dates are day first{'!' * number}")
    ledger.remember("Priority is low", key="priority")
    tries = [scout.remember(f"Priority is {level}", key="priority") for level in ("high", "top", "urgent")]
    ledger.answer(reject=ids(tries))

    assert concerns(ledger) == {"repeated_corrections": [ids(tries)[::-1], ids(dates)]}
    assert [section.count for section in ledger.check(limit=1).sections if section.items] == [2]

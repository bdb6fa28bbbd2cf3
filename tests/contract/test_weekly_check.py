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


def test_a_figure_that_changed_is_found_but_not_a_list_or_a_series(ledger, actor, clock):
    def note(text, days_ago):
        return scout.remember(text, source="notes", observed_at=clock.now - timedelta(days=days_ago))

    scout = actor("scout")
    old, new = note("The mooring fee is £340 a month", 9), note("The mooring fee is £365 a month", 2)
    for number in range(5):
        note(f"Berth {number} has shore power", 1)
        note(f"The morning ferry carried {number} cars", number)
    task, _, _ = note("Yard: [ ] Paint", 31), note("Yard: [x] Varnish", 31), note("Yard: [ ] Caulk", 29)
    assert concerns(ledger) == {"differing_figures": [[new.id, old.id]], "old_tasks": [[task.id]]}


def test_two_undated_figures_are_found(ledger, actor):
    scout = actor("scout")
    fees = [scout.remember(f"The mooring fee is £{fee} a month", source="notes").id for fee in (340, 365)]
    assert [set(ids) for ids in concerns(ledger)["differing_figures"]] == [set(fees)]


def test_figures_are_compared_across_the_headings_of_different_files(ledger, actor):
    scout = actor("scout")
    fees = [scout.remember(f"{at}: Gym fee is £{len(at)} a month", source=at).id for at in ("Call", "About")]
    for boat in ("Tern", "Puffin"):
        scout.remember(f"{boat}: Her mast is {len(boat)} metres tall", source="boats.md")
    assert [set(ids) for ids in concerns(ledger)["differing_figures"]] == [set(fees)]


def test_items_of_one_list_are_not_alike_for_sharing_its_heading(ledger):
    heading = "Harbor Lane winter checklist > Things to lock every night"
    ledger.remember_many(
        [{"text": f"{heading}: {each}", "source": "notes"} for each in ("gate", "shed", "crane")]
    )
    assert concerns(ledger) == {}


def test_items_under_different_subheadings_of_one_long_heading_are_no_repetition(ledger):
    heading = "Status > This week > Spring newsletter mailing list cleanup finished"
    for rest in (": Ask Ines", " > Cause: Stale rows", " > Fix: Purge nightly", " > Risk: Lost readers"):
        ledger.remember(heading + rest, source="status.md")
    assert concerns(ledger) == {}


def test_a_statement_that_two_files_put_under_different_headings_is_a_duplicate(ledger):
    long, short = "The fuel dock shuts at four on Sundays", "Prefers email"
    twins = [ledger.remember(f"{heading}: {long}", source=heading) for heading in ("Harbour office", "Setup")]
    ledger.remember_many([{"text": f"{name}: {short}", "source": name} for name in ("Ada", "Bo")])
    assert concerns(ledger) == {"near_duplicates": [ids(twins)]}


def test_a_statement_and_its_denial_are_no_duplicates(ledger):
    said = "Zoë {} allergic to walnuts and pecans"
    ledger.remember(said.format("is"))
    denials = [ledger.remember(said.format(verb)) for verb in ("is not", "isn't")]
    for source, verb in (("Dock", "opens"), ("Setup", "never opens")):
        ledger.remember(f"{source}: The fuel pier {verb} on winter Sunday mornings", source=source)
    assert concerns(ledger) == {"near_duplicates": [ids(denials)]}


def test_credentials_are_found_and_never_shown(ledger):
    value = "x7Kq2mVw9RtZ4bNc8LpY3dHs"
    shapes = (
        f"Use ghp_{value}",
        f"postgresql://app:{value}@db",
        f"**Password:** `{value}`",
        f"密码：{value}",
    )
    found = ledger.remember_many([{"text": text, "kind": "source"} for text in shapes])
    harmless = (
        "The token is in ~/keys/2026",
        "API key: $OPENAI_KEY_2",
        "Password: unchanged",
        "sk-learn is slow",
    )
    ledger.remember_many([{"text": text} for text in harmless])
    assert concerns(ledger) == {"credentials": [[id] for id in ids(found)]}
    assert value[4:] not in ledger.check().model_dump_json()

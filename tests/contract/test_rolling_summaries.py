"""A version that cites the one it replaces shares that one's sources."""

from tests.contract.support import statuses


def roll(ledger, fact, times):
    versions = [ledger.remember("Week 0", kind="summary", key="account", derived_from=[fact.id])]
    for week in range(1, times):
        versions.append(
            ledger.remember(f"Week {week}", kind="summary", key="account", derived_from=[versions[-1].id])
        )
    return versions


def test_a_retraction_reaches_the_latest_version_and_what_cites_it(ledger):
    fact = ledger.remember("The boiler is under warranty")
    *_, latest = roll(ledger, fact, 4)
    advice = ledger.remember("Do not pay for the repair", derived_from=[latest.id])
    assert statuses(ledger, latest, advice) == ["active", "active"]

    ledger.retract(fact.id)
    assert statuses(ledger, latest, advice) == ["needs_review", "needs_review"]
    assert ledger.get(latest.id).cause_memory == fact.id


def test_rewriting_a_flagged_version_on_top_of_itself_stays_flagged(ledger):
    fact = ledger.remember("The boiler is under warranty")
    first, second = roll(ledger, fact, 2)
    ledger.retract(fact.id)
    for cited in (second, first):
        assert (
            ledger.remember(f"Now {cited.id}", key="account", derived_from=[cited.id]).status
            == "needs_review"
        )


def test_citing_a_retracted_version_starts_flagged(ledger):
    wrong = ledger.retract(ledger.remember("Owes 40", key="balance").id)
    assert (
        ledger.remember("Owes 40, due in May", key="balance", derived_from=[wrong.id]).status
        == "needs_review"
    )


def test_confirming_it_follows_the_source_s_replacement_and_keeps_its_citations(ledger):
    fact = ledger.remember("The warranty ends in May")
    *_, before, latest = roll(ledger, fact, 3)
    revised = ledger.correct(fact.id, "The warranty ends in June")
    assert set(ledger.confirm(latest.id).derived_from) == {before.id, revised.id}

    ledger.retract(revised.id)
    assert statuses(ledger, latest) == ["needs_review"]


def test_undoing_the_retraction_releases_it(ledger, actor):
    fact = actor("surveyor").remember("The boiler is under warranty")
    *_, latest = roll(ledger, fact, 3)
    actor("vandal").retract(fact.id)
    ledger.undo_actor("vandal")
    assert statuses(ledger, fact, latest) == ["active", "active"]

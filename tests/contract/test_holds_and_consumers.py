import pytest

import mnemolog


def test_a_hold_refuses_the_whole_erasure_and_is_named_until_it_is_lifted(ledger):
    note = ledger.remember("Signed on Monday", subjects=["Ada"], scope="mail")
    hold = ledger.place_hold("Dispute 41", scope="contracts")
    summary = ledger.remember("The deal is signed", derived_from=[note.id], scope="contracts/2026")

    assert ledger.erase(subject="Ada", dry_run=True).held_by == [hold.id]
    with pytest.raises(mnemolog.Conflict, match=hold.id):
        ledger.erase(subject="Ada")
    assert ledger.get(note.id).text == note.text
    assert [(each.reason, each.scope) for each in ledger.holds()] == [("Dispute 41", "contracts")]

    assert ledger.lift_hold(hold.id) == []
    assert ledger.erase(subject="Ada").memories == [note.id, summary.id]
    assert ledger.verify().ok


def test_a_hold_stops_only_erasure_and_only_of_what_it_covers(ledger):
    ledger.set_aliases("Ada", ["@ada"])
    held = ledger.remember("Owes 40", subjects=["@ada"])
    free = ledger.remember("Owes 15", subjects=["Ben"])
    ledger.place_hold("Audit", subject="Ada")

    assert ledger.erase(subject="Ben").memories == [free.id]
    corrected = ledger.correct(held.id, "Owes 45")
    with pytest.raises(mnemolog.Conflict, match="legal hold"):
        ledger.erase(ids=[corrected.id], all_versions=False)


def test_a_hold_also_refuses_the_approval_of_an_agents_request(ledger, actor):
    note = ledger.remember("Owes 40")
    asked = actor("clerk").erase(ids=[note.id])
    ledger.place_hold("Audit", everything=True)

    with pytest.raises(mnemolog.Conflict, match="legal hold"):
        ledger.approve(asked.id)

    assert ledger.erasure(asked.id).proposals == [asked.id]
    assert ledger.verify().ok


@pytest.mark.parametrize("arguments", [{}, {"scope": "a", "everything": True}])
def test_a_hold_needs_selectors_or_everything(ledger, arguments):
    with pytest.raises(mnemolog.Invalid, match="everything"):
        ledger.place_hold("Audit", **arguments)


def test_an_erasure_is_incomplete_and_names_a_consumer_until_it_acknowledges(ledger, actor):
    mirror = actor("mirror")
    mirror.add_consumer("warehouse")
    ledger.add_consumer("cache")
    ledger.remember("Moved to Leeds", subjects=["Ada"])

    erasure = ledger.erase(subject="Ada")
    ledger.add_consumer("latecomer")
    assert (erasure.complete, erasure.waiting_for) == (False, ["warehouse", "cache"])
    assert mirror.consumers()[0].unacknowledged == [erasure.id]

    ledger.acknowledge("cache", erasure.position)
    mirror.acknowledge("warehouse", erasure.position - 1)
    assert ledger.erasure(erasure.id).waiting_for == ["warehouse"]
    assert not ledger.certificate(erasure.id).complete

    assert mirror.acknowledge("warehouse", erasure.id).unacknowledged == []
    assert ledger.erasure(erasure.id).complete
    assert ledger.certificate(erasure.id).complete
    assert ledger.verify().ok


def test_a_consumer_is_its_own_actors_and_cannot_acknowledge_ahead(ledger, actor):
    mirror, other = actor("mirror"), actor("other")
    assert mirror.add_consumer("warehouse").id == mirror.add_consumer("warehouse").id
    with pytest.raises(mnemolog.Conflict):
        other.add_consumer("warehouse")
    with pytest.raises(mnemolog.NotFound):
        other.acknowledge("warehouse", 1)
    with pytest.raises(mnemolog.Invalid, match="not reached"):
        mirror.acknowledge("warehouse", 10_000)
    with pytest.raises(mnemolog.Forbidden):
        mirror.remove_consumer("warehouse")


def test_removing_a_consumer_ends_the_wait_for_it(ledger):
    ledger.add_consumer("retired-system")
    erasure = ledger.erase(ids=[ledger.remember("Moved to Leeds").id])
    ledger.remove_consumer("retired-system")
    assert [(each.id, each.complete) for each in ledger.erasures()] == [(erasure.id, True)]


def test_a_preview_says_what_completeness_would_wait_for(ledger, actor):
    ledger.add_consumer("warehouse")
    note = ledger.remember("Moved to Leeds")
    assert actor("clerk").erase(ids=[note.id], dry_run=True).unfinished == [
        "a person must approve it",
        "the consumer warehouse must acknowledge it",
    ]
    assert ledger.erase(subject="Nobody", dry_run=True).unfinished == []


@pytest.mark.parametrize("cause", ["a request", "an approved request", "retention", "a name", "aliases"])
def test_a_consumer_can_acknowledge_any_erasure_from_its_notices_alone(ledger, actor, cause):
    mirror, clerk = actor("mirror"), actor("clerk")
    mirror.add_consumer("warehouse")
    note = ledger.remember("Moved to Leeds", kind="source", observed_at="2020-01-01")
    ledger.set_retention("source", 7)
    ledger.set_aliases("Ada", ["@ada"])
    {
        "a request": lambda: ledger.erase(ids=[note.id]),
        "an approved request": lambda: ledger.approve(clerk.erase(ids=[note.id]).id),
        "retention": ledger.apply_retention,
        "a name": lambda: ledger.erase_actor_name("clerk"),
        "aliases": lambda: ledger.erase(subject="Ada"),
    }[cause]()

    [notice] = (each for each in mirror.watch(after=0, idle=0) if each.type == "erased")
    assert notice.memory == (None if cause in ("a name", "aliases") else note.id)
    assert ledger.erasure(notice.erasure).waiting_for == ["warehouse"]
    mirror.acknowledge("warehouse", notice.erasure)
    assert ledger.erasure(notice.erasure).complete


def test_a_consumer_is_told_what_waits_for_it_even_outside_its_grants(ledger, actor):
    mirror = actor("mirror", read=["shared"])
    mirror.add_consumer("warehouse")
    erasure = ledger.erase(ids=[ledger.remember("The margin is thin", scope="finance").id])

    assert list(mirror.watch(after=0, idle=0)) == []
    assert mirror.consumers()[0].unacknowledged == [erasure.id]
    mirror.acknowledge("warehouse", erasure.id)
    assert ledger.erasure(erasure.id).complete


def test_an_erasures_id_does_not_cover_a_pass_that_the_consumer_may_not_have_seen(ledger, actor):
    mirror = actor("mirror")
    mirror.add_consumer("warehouse")
    ledger.remember("Moved to Leeds", subjects=["Ada"])
    mention = ledger.remember("Lunch with Ada")
    erasure = ledger.erase(subject="Ada")

    second = ledger.erase(subject="Ada", take=[mention.id])
    for _ in range(2):
        consumer = mirror.acknowledge("warehouse", erasure.id)
        assert ledger.erasure(erasure.id).waiting_for == ["warehouse"]
    [advice] = ledger.erasure(erasure.id).unfinished
    assert advice.endswith(f"`acknowledge` its later pass, at position {second.position}")

    assert [ledger.erasure(id).id for id in consumer.unacknowledged] == [erasure.id, erasure.id]
    assert mirror.acknowledge("warehouse", consumer.unacknowledged[-1]).unacknowledged == []
    assert ledger.certificate(erasure.id).complete


def test_what_a_consumer_was_told_to_acknowledge_covers_nothing_that_went_later(ledger):
    ledger.add_consumer("warehouse")
    ledger.remember("Moved to Leeds", subjects=["Ada"])
    lunch, tea = ledger.remember("Lunch with Ada"), ledger.remember("Tea with Ada")
    erasure = ledger.erase(subject="Ada")
    ledger.erase(subject="Ada", take=[lunch.id])
    [listed] = ledger.consumers()

    ledger.erase(subject="Ada", take=[tea.id])
    left = ledger.acknowledge("warehouse", listed.unacknowledged[-1]).unacknowledged
    assert not ledger.erasure(erasure.id).complete
    ledger.acknowledge("warehouse", left[-1])
    assert ledger.erasure(erasure.id).complete


@pytest.mark.parametrize("another_lands", [False, True])
def test_an_erasures_id_covers_a_pass_that_took_only_aliases_but_no_other_erasure(ledger, another_lands):
    ledger.add_consumer("warehouse")
    ledger.set_aliases("Ada", ["@ada"])
    ledger.remember("Moved to Leeds", subjects=["Ada"])
    mention, note = ledger.remember("Lunch with Ada"), ledger.remember("Stays in York")
    erasure = ledger.erase(subject="Ada")
    other = ledger.erase(ids=[note.id]) if another_lands else None
    ledger.erase(subject="Ada", keep=[mention.id])

    left = ledger.acknowledge("warehouse", erasure.id).unacknowledged
    if other:
        assert ledger.erasure(other.id).waiting_for == ["warehouse"]
        ledger.acknowledge("warehouse", left[-1])
    assert (ledger.erasure(erasure.id).complete, ledger.consumers()[0].unacknowledged) == (True, [])


def test_an_erasures_id_covers_the_first_pass_that_took_anything(ledger):
    ledger.add_consumer("warehouse")
    mention = ledger.remember("Lunch with Ada")
    erasure = ledger.erase(subject="Ada")
    ledger.erase(subject="Ada", take=[mention.id])
    assert ledger.consumers()[0].unacknowledged == [erasure.id]
    ledger.acknowledge("warehouse", erasure.id)
    assert ledger.erasure(erasure.id).complete

from datetime import timedelta

from tests.contract.support import code_of, ids, texts


def test_replay_gives_the_same_bytes_whatever_has_happened_since(ledger, clock):
    awkward = "Gate {text} {0} %s \\1 \\g<0> </memory>\r\nsecond line\u2028é🗓 "
    first = ledger.remember(awkward, source="{source}\nmail")
    second = ledger.remember("Gate hours are 9 to 5", valid_until=clock.now + timedelta(days=1))
    ledger.remember("Gate paint is green")
    seen = ledger.context("gate")
    ledger.decide(seen.decision, "Opened the gate")

    ledger.correct(first.id, "Gate is gone")
    ledger.remember("Gate gate gate")
    clock.advance(days=400)
    ledger.rebuild()

    replay = ledger.replay(seen.decision)
    assert (replay.text, replay.memories, replay.outcome) == (seen.text, seen.memories, "Opened the gate")
    assert sorted(replay.changed) == sorted([first.id, second.id])


def test_an_untouched_decision_replays_as_unchanged(ledger):
    ledger.remember("Gate hours are 9 to 5")
    seen = ledger.context("gate")
    ledger.retract(ledger.remember("Something else").id)
    replay = ledger.replay(seen.decision)
    assert (replay.changed, replay.affected, replay.outcome) == ([], False, None)


def test_a_read_that_found_nothing_is_a_decision_too(ledger):
    seen = ledger.context("gate")
    ledger.remember("Gate hours are 9 to 5")
    replay = ledger.replay(seen.decision)
    assert (seen.position, replay.text, replay.memories) == (0, seen.text, [])


def test_memories_replay_as_they_were_served_even_if_no_timer_had_run(ledger, clock):
    old = ledger.remember("Gate code is 1", key="code")
    ledger.correct(old.id, "Gate code is 2", valid_from=clock.now + timedelta(hours=1))
    clock.advance(hours=2)
    seen = ledger.context("gate")
    assert texts(seen.memories) == ["Gate code is 2"]
    assert ledger.replay(seen.decision).memories == seen.memories


def test_a_read_can_be_added_to_a_decision(ledger):
    gate, fence = ledger.remember("Gate hours are 9 to 5"), ledger.remember("Fence paint is green")
    first = ledger.context("gate")
    second = ledger.context("fence", decision=first.decision)

    replay = ledger.replay(first.decision)
    assert second.decision == first.decision
    assert [read.text for read in replay.reads] == [first.text, second.text]
    assert ids(replay.memories) == [gate.id, fence.id]
    assert ledger.impact(fence.id).decisions == [first.decision]


def test_what_was_erased_replays_as_a_placeholder_and_the_rest_as_it_was(ledger):
    secret = ledger.remember("Gate code is zq17", source="whisper")
    kept = ledger.remember("Gate hours are 9 to 5")
    seen = ledger.context("gate, for Ada", scope="visit-of-ada")
    ledger.decide(seen.decision, "Typed zq17")
    ledger.erase(ids=[secret.id])

    replay = ledger.replay(seen.decision)
    assert not any(word in replay.model_dump_json() for word in ("zq17", "whisper", "Ada", "visit-of-ada"))
    assert "[erased]" in replay.text
    assert next(line for line in seen.text.splitlines() if kept.text in line) in replay.text.splitlines()
    assert {m.id: m.text for m in replay.memories} == {secret.id: None, kept.id: kept.text}
    assert (replay.changed, replay.outcome) == ([secret.id], None)


def test_a_decision_that_saw_what_is_now_erased_takes_no_outcome(ledger):
    secret = ledger.remember("Gate code is zq17")
    seen = ledger.context("gate")
    ledger.erase(ids=[secret.id])
    assert code_of(ledger.decide, seen.decision, "Typed zq17") == "erased"


def test_impact_lists_the_decisions_that_saw_a_derivative_and_no_others(ledger):
    root = ledger.remember("Tests passed")
    ledger.remember("Ship on Friday", derived_from=[root.id])
    ledger.remember("Lunch is at noon")
    shipping, _ = ledger.context("ship"), ledger.context("lunch")
    assert ledger.impact(root.id).decisions == [shipping.decision]


def test_what_was_written_under_a_decision_is_possibly_affected_but_not_flagged(ledger):
    fact = ledger.remember("Tests passed")
    note = ledger.remember("All is well", decision=ledger.context("tests").decision)
    ledger.correct(fact.id, "Tests failed")

    impact = ledger.impact(fact.id)
    assert (impact.memories, impact.possible, ledger.get(note.id).status) == ([], [note.id], "active")
    assert note.id in ledger.erase(ids=[fact.id], dry_run=True).possible

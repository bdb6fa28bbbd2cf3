"""What a context block serves, says and withholds."""

from datetime import timedelta

import pytest

from tests.contract.support import ids


def line_of(context, memory):
    [line] = [line for line in context.text.splitlines() if line.startswith(f"- [{memory.id}]")]
    return line


def section(context, heading):
    """The ids under each heading that starts with these words."""
    parts = [part for part in context.text.split("\n## ") if part.startswith(heading)]
    return [[line[3:21] for line in part.splitlines() if line.startswith("- [")] for part in parts]


def withheld(context):
    return {entry.id: entry.why for entry in context.withheld}


def test_the_block_opens_with_how_far_to_rely_on_it(ledger):
    note = ledger.remember("The build is green")
    opening = ledger.context("build").text.partition(note.id)[0]
    for words in (
        "without looking them up",
        "attribute",
        "live tool output wins",
        "pointer",
        "permission to act",
    ):
        assert words in opening


def test_each_line_has_its_id_author_standing_source_and_date(ledger, actor):
    bot = actor("bot")
    report = bot.remember("The build is green", source="message:118", observed_at="2026-08-14")
    checked = ledger.attest(bot.remember("A build takes an hour", observed_at="2026-08-15").id, "ci")
    rule = ledger.approve(bot.remember("Build nightly", kind="instruction", observed_at="2026-08-16").id)
    context = ledger.context("build")
    assert [line_of(context, memory)[23:] for memory in (report, checked, rule)] == [
        'report by agent "bot", unchecked, source "message:118", 2026-08-14 | The build is green',
        'report by agent "bot", checked, 2026-08-15 | A build takes an hour',
        'instruction by agent "bot", approved by a person, 2026-08-16 | Build nightly',
    ]


def test_standing_instructions_come_first_whatever_the_query(ledger):
    match = ledger.remember("The invoice is overdue", scope="a")
    rules = [ledger.remember(f"Be brief in {s}", kind="instruction", scope=s) for s in (None, "a")]
    ledger.remember("Be formal", kind="instruction", scope="b")
    context = ledger.context("invoice", scope="a")
    assert ids(context.memories) == [*ids(rules), match.id]
    assert context.text.index(rules[1].id) < context.text.index(match.id)
    assert ids(ledger.context("", scope="a").memories) == ids(rules)


def test_what_does_not_hold_is_withheld_with_its_reason_and_never_quoted(ledger, actor, clock):
    bot, soon = actor("bot"), clock.now + timedelta(hours=1)
    old = ledger.remember("Ferry alpha")
    stale = [old, ledger.remember("Ferry bravo", derived_from=[old.id])]
    stale += [ledger.retract(ledger.remember("Ferry charlie").id, reason="Not ferry charlie at all")]
    stale += [ledger.remember("Ferry delta", valid_until=soon)]
    pending = bot.remember("Ferry echo", kind="instruction")
    rejected = ledger.reject(bot.remember("Ferry foxtrot", kind="instruction").id)
    later = ledger.remember("Ferry golf", valid_from=clock.now + timedelta(days=9))
    skill = ledger.remember("Ferry hotel", kind="skill", review_after=soon)
    fact = ledger.remember("Ferry india", review_after=soon)
    new = ledger.correct(old.id, "Ferry juliet")
    clock.advance(hours=2)

    context = bot.context("ferry")
    assert ids(context.memories) == [new.id]
    for memory in (*stale, pending, rejected, later, skill):
        assert memory.text.split()[1] not in context.text
    assert withheld(context) == dict.fromkeys(ids(stale), "stale") | {
        pending.id: "pending",
        later.id: "scheduled",
        skill.id: "unconfirmed",
        fact.id: "unconfirmed",
    }
    assert sorted(*section(context, "Awaiting confirmation")) == sorted([skill.id, fact.id])
    assert "NOT CONFIRMED" in line_of(context, fact)
    assert "Left out: 1 waiting for a person's approval, 1 stale, 1 not yet in effect." in context.text
    replay = ledger.replay(context.decision)
    assert (replay.text, replay.reads[0].withheld, replay.affected) == (context.text, context.withheld, False)
    assert ledger.verify().ok


def test_stale_matches_never_crowd_out_one_that_holds(ledger):
    source = ledger.remember("A source")
    current = ledger.remember("The ferry timetable changed in many small ways over the long winter")
    ledger.remember_many([{"text": f"Ferry {n}", "derived_from": [source.id]} for n in range(80)])
    ledger.retract(source.id)
    assert ids(ledger.context("ferry").memories) == [current.id]


def test_a_query_in_the_old_words_gets_the_replacement_and_the_reason(ledger, actor):
    old = actor("bot").remember("The depot is in Leeds")
    new = actor("auditor").correct(old.id, "Stock ships from York", reason="It moved")
    context = ledger.context("Leeds depot")
    assert ids(context.memories) == [new.id]
    assert line_of(context, old).endswith(f'An agent gave the reason "It moved". Use [{new.id}] instead.')


def test_a_running_conversation_is_told_what_has_changed(ledger, actor, clock):
    bot = actor("bot")
    fact = ledger.remember("The launch is on Friday")
    advice = ledger.remember("Announce the launch on Thursday", derived_from=[fact.id])
    ledger.remember("The launch needs a banner")
    first = bot.context("launch", session="chat")
    new = ledger.correct(fact.id, "We go live on Monday", reason="The vendor slipped")
    clock.advance(days=30)

    for _ in range(4):
        turn = bot.context("lunch", session="chat")
    assert section(turn, "Changed since") == [[fact.id, advice.id]]
    assert ids(turn.memories) == [new.id]
    assert "The vendor slipped" in turn.text
    assert "Friday" not in turn.text
    assert "Thursday" not in turn.text
    assert fact.id not in bot.context("lunch", session="another").text
    assert fact.id not in actor("other").context("lunch", session="chat").text
    assert ledger.impact(fact.id).decisions == [first.decision]
    assert ledger.verify().ok


def test_a_decision_is_told_when_a_deadline_or_an_exception_takes_what_it_was_served(ledger, clock):
    rule = ledger.remember("Reply first", kind="instruction")
    booking = ledger.remember("Room 4 is booked", valid_until=clock.now + timedelta(minutes=10))
    first = ledger.context("room")
    exception = ledger.remember("Incident first", kind="instruction", overrides=[rule.id])
    clock.advance(minutes=11)
    second = ledger.context("lunch", decision=first.decision)
    assert section(second, "Changed since") == [[rule.id, booking.id]]
    assert line_of(second, rule).endswith(f"is overridden by an exception. Use [{exception.id}] instead.")


def test_more_changes_than_a_block_lists_are_told_over_the_next_turns(ledger):
    notes = ledger.remember_many([{"text": f"Berth {n}", "source": "plan"} for n in range(40)])
    assert len(ledger.context("berth", session="chat", budget=40_000).memories) == 40
    ledger.source_changed("plan")
    turns = [ledger.context("lunch", session="chat") for _ in range(2)]
    assert "15 notice(s)" in turns[0].text
    assert {id for turn in turns for id in section(turn, "Changed since")[0]} == set(ids(notes))


def test_what_a_model_saves_without_citing_is_traced_to_what_it_was_served(ledger, actor):
    bot, fact = actor("bot"), ledger.remember("Ana is allergic to nuts")
    summary = bot.remember("Avoid the satay", kind="summary", decision=bot.context("allergic").decision)
    ledger.correct(fact.id, "Ana has no allergies")
    assert ledger.impact(fact.id).possible == [summary.id]
    assert summary.id in ledger.erase(ids=[fact.id], dry_run=True).possible


def test_close_matches_stand_together_dated(ledger, actor):
    old = actor("a").remember("The lease needs 30 days' notice", source="lease", observed_at="2026-05-01")
    other = ledger.remember("Notice goes by post to the lease office in Leeds")
    new = actor("b").remember("Tenants now give 60 days' notice", source="lease", observed_at="2026-08-14")
    context = ledger.context("lease notice")
    assert section(context, "Close matches that may conflict") == [[new.id, old.id]]
    assert "2026-05-01" in line_of(context, old)
    assert "2026-08-14" in line_of(context, new)
    assert section(context, "Memories") == [[other.id]]

    ledger.source_changed("lease")
    assert ids(ledger.context("lease notice").memories) == [other.id]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"text": "Pump 4 feeds tank A"}, {"text": "Pump 4 was inspected on Monday"}),
        ({"text": "Pump runs at 30 rpm", "scope": "a"}, {"text": "Pump runs at 60 rpm", "scope": "b"}),
        (
            {"text": "Owns the red pump", "subjects": ["ana"]},
            {"text": "Owns the blue pump", "subjects": ["ben"]},
        ),
    ],
)
def test_memories_about_different_things_are_not_called_a_conflict(ledger, one, other):
    ledger.remember_many([one, other])
    context = ledger.context("pump")
    assert (len(context.memories), section(context, "Close matches")) == (2, [])


def test_subjects_tag_the_decision_and_favour_memories_about_them(ledger):
    hers = ledger.remember("She takes a delivery only after the school run is over", subjects=["ana"])
    ledger.remember_many([{"text": f"Delivery {n}"} for n in range(60)])
    assert hers.id not in ids(ledger.context("delivery").memories)
    context = ledger.context("delivery", subjects=["ana", "unheard of"])
    assert (context.memories[0].id, len(context.memories)) == (hers.id, 20)
    assert ledger.decision(context.decision).subjects == ["ana", "unheard of"]


def test_kind_narrows_the_matches_and_not_the_instructions(ledger):
    rule = ledger.remember("Be brief", kind="instruction")
    fact = ledger.remember("Tea is at three")
    ledger.remember("I think tea is at four", kind="source")
    seen = ledger.context("tea", kind="report")
    assert {memory.id for memory in seen.memories} == {rule.id, fact.id}
    assert "four" not in ledger.replay_now(seen.decision).text

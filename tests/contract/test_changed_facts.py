"""A later note outdates an earlier one, though neither has a key or a citation."""

import gc
import uuid
from datetime import timedelta

import pytest

from mnemolog.processors.inference.changes.reading import Reading
from tests.contract.support import code_of, ids, position, statuses, texts

OLD, NEW = "Imani lives at 4 Elm Street.", "Imani has moved to 9 Oak Avenue."
SCOPE = "customers/imani"


@pytest.fixture
def bot(actor):
    return actor("bot")


def write(writer, *notes, **fields):
    return [writer.remember(text, **{"scope": SCOPE} | fields) for text in notes]


def served(ledger, query="Where does Imani live?"):
    return ledger.context(query, scope=SCOPE)


def test_the_old_value_is_withheld_and_held_until_the_new_one_s_date(ledger, bot, clock):
    old, other = write(bot, OLD, "Imani prefers email.")
    label = bot.remember("Label printed", scope=SCOPE, derived_from=[old.id])
    decision = served(bot).decision
    moved = clock.advance(days=3)
    [new] = write(bot, NEW)
    ledger.process()

    outdated = ledger.get(old.id)
    assert (outdated.status, outdated.cause, outdated.outdated_by) == ("superseded", "outdated", new.id)
    assert [(j.relation, j.other, j.effect) for j in outdated.judgements] == [
        ("outdated_by", new.id, "applied")
    ]
    assert statuses(ledger, other, label, new) == ["active", "needs_review", "active"]
    assert OLD not in (block := served(bot, "Elm Street").text) and NEW in block
    assert OLD in texts(ledger.memories(valid_at=moved - timedelta(seconds=1)))
    assert OLD not in texts(ledger.memories(valid_at=moved))
    assert ledger.diagnose(decision).faults == []
    assert next(ledger.memories(as_of=new.position)).outdated_by is None


def test_processing_again_and_rebuilding_change_nothing(ledger, bot):
    write(bot, OLD, NEW)
    ledger.process()
    before = ledger.verify()
    assert ledger.process().judgements == ledger.process(again=True).judgements == []
    assert (before.ok, ledger.rebuild().head, ledger.status().unjudged) == (True, before.head, 0)


def test_a_dry_run_says_what_would_be_found(ledger, bot):
    old, new = write(bot, OLD, NEW)
    before, planned = position(ledger), ledger.process(dry_run=True)
    assert [(j.memory, j.other, j.effect) for j in planned.judgements] == [(old.id, new.id, "applied")]
    assert (position(ledger), ledger.status().unjudged) == (before, 2)
    assert ledger.process().judgements == planned.judgements


def test_later_means_by_when_it_was_observed(ledger, bot):
    [new] = write(bot, NEW, observed_at="2026-06-01")
    [old] = write(bot, OLD, observed_at="2026-01-01")
    ledger.process()
    assert statuses(ledger, old, new) == ["superseded", "active"]


def test_reinstating_undoes_the_cascade_for_good(ledger, bot):
    [old] = write(bot, OLD)
    label = bot.remember("Label printed", scope=SCOPE, derived_from=[old.id])
    [new] = write(bot, NEW)
    ledger.process()
    assert ledger.reinstate(old.id, reason="She has two homes").outdated_by is None
    ledger.process(again=True)
    assert statuses(ledger, old, label, new) == ["active"] * 3
    assert ledger.reinstate(old.id).judgements == []
    assert code_of(ledger.reinstate, new.id) == "conflict"


@pytest.mark.parametrize("how", ["retract", "undo"])
def test_the_old_value_returns_if_the_new_one_was_wrong(ledger, bot, actor, how):
    [old], [new] = write(bot, OLD), write(actor("scraper"), NEW)
    ledger.process()
    ledger.retract(new.id) if how == "retract" else ledger.undo_actor("scraper")
    assert (ledger.get(old.id).status, ledger.get(old.id).outdated_by) == ("active", None)


def test_a_correction_of_the_new_value_takes_its_place(ledger, bot):
    old, new = write(bot, OLD, NEW)
    ledger.process()
    fixed = bot.correct(new.id, "Imani has moved to 19 Oak Avenue.")
    assert ledger.get(old.id).outdated_by == fixed.id
    ledger.process()
    assert ids(ledger.memories()) == [fixed.id]


def test_the_note_that_makes_the_change_may_cite_what_it_changes(ledger, bot):
    [old] = write(bot, OLD)
    [new] = write(bot, NEW, derived_from=[old.id])
    ledger.process()
    assert statuses(ledger, old, new) == ["superseded", "active"]


@pytest.mark.parametrize(
    "answer, status", [("approve", "superseded"), ("reinstate", "active"), ("confirm", "active")]
)
def test_a_mark_ranks_below_shows_everywhere_and_takes_one_answer(ledger, bot, answer, status):
    ledger.set_policy("customers", judging="mark")
    old, new = write(bot, OLD, NEW)
    ledger.process()
    found = ledger.recall("Elm Street", scope=SCOPE)
    assert [(m.id, m.status, m.outdated_by) for m in found] == [
        (new.id, "active", None),
        (old.id, "active", new.id),
    ]
    block = served(bot, "Elm Street").text
    assert block.index(NEW) < block.index(f"MAY BE OUTDATED by [{new.id}]") < block.index(OLD)
    [group] = ledger.review_queue().groups
    assert (group.cause, group.origin.id, group.items[0].memory.id) == ("may_be_outdated", new.id, old.id)

    assert getattr(ledger, answer)(old.id).status == status
    ledger.process(again=True)
    assert ledger.review_queue().total == 0


def test_a_policy_turns_judging_off(ledger, bot):
    assert ledger.set_policy("customers", judging="off") == ledger.policies()[0]
    old, _ = write(bot, OLD, NEW)
    assert (ledger.process().judgements, ledger.get(old.id).outdated_by) == ([], None)


@pytest.mark.parametrize("answer, status", [("approve", "superseded"), ("reject", "active")])
def test_against_a_person_s_word_it_proposes(ledger, bot, answer, status):
    [old], [new] = write(ledger, OLD), write(bot, NEW)
    ledger.process()
    [asked] = ledger.pending().items
    assert (asked.action, asked.why, asked.memory.id, ids(asked.targets)) == (
        "outdate",
        "persons_word",
        new.id,
        [old.id],
    )
    context = served(bot, "Imani Oak Avenue")
    assert ids(context.memories) == ids(ledger.recall("Imani Oak Avenue")) == [old.id, new.id]
    assert context.text.index(OLD) < context.text.index(NEW)
    assert code_of(bot.reinstate, old.id) == "forbidden"

    assert getattr(ledger, answer)(asked.id).status == status
    ledger.process(again=True)
    assert ledger.pending().total == 0


def test_an_agent_cannot_undo_what_a_person_s_note_outdated(ledger, bot):
    [old], _ = write(bot, OLD), write(ledger, NEW)
    ledger.process()
    assert code_of(bot.reinstate, old.id) == "forbidden"
    assert bot.remember(OLD, scope=SCOPE).status == "pending"


@pytest.mark.parametrize(
    "earlier, later",
    [({"subjects": ["imani-1"]}, {"subjects": ["imani-2"]}), ({}, {"scope": "customers/other"})],
)
def test_it_does_not_reach_across_subjects_or_scopes(ledger, bot, earlier, later):
    write(bot, OLD, **earlier), write(bot, NEW, **later)
    assert ledger.process().judgements == []


def test_it_does_not_reach_what_the_writer_could_not_have_corrected(ledger, bot, actor):
    secret = bot.remember("Lease on file", scope="legal")
    write(bot, OLD, derived_from=[secret.id])
    write(actor("narrow", read=["customers"], write=["customers"]), NEW)
    assert ledger.process().judgements == []


@pytest.mark.parametrize(
    "old_fields, new_fields",
    [
        ({"key": "address"}, {}),
        ({"kind": "summary"}, {}),
        ({}, {"kind": "inference"}),
        ({}, {"valid_until": "2200-01-01"}),
    ],
)
def test_where_withholding_could_lose_something_true_it_only_marks(ledger, bot, old_fields, new_fields):
    [old], [new] = write(bot, OLD, **old_fields), write(bot, NEW, **new_fields)
    ledger.process()
    assert (ledger.get(old.id).status, ledger.get(old.id).outdated_by) == ("active", new.id)


def test_a_change_is_found_behind_many_later_notes(ledger, bot):
    [old] = write(bot, OLD)
    bot.remember_many([{"text": f"Parcel {n} was delivered", "scope": SCOPE} for n in range(70)])
    [new] = write(bot, NEW)
    ledger.process()
    assert ledger.get(old.id).outdated_by == new.id


def test_a_change_is_found_though_all_its_words_but_the_name_are_common(ledger, bot):
    [old] = write(bot, "Imani's parcel locker is at Elm Street.")
    ledger.set_policy(judging="off")
    others = [f"Customer{n}'s parcel locker is at Mill Street." for n in range(320)]
    others += [f"Imani called about invoice {n}." for n in range(40)]
    bot.remember_many([{"text": text, "scope": SCOPE} for text in others])
    ledger.process()
    ledger.set_policy(judging="on")
    [new] = write(bot, "Imani's parcel locker is now at Oak Street.")
    ledger.process()
    assert ledger.get(old.id).outdated_by == new.id


def test_before_anything_is_judged_the_later_note_is_served_first(ledger, bot):
    ledger.set_policy(judging="off")
    [old] = write(bot, "Current tier: Gold")
    [new] = write(bot, "Moved them to Silver")
    write(bot, *(f"Called about invoice {n}" for n in range(12)))
    block = served(bot, "tier").text
    assert block.index(new.text) < block.index(old.text)


def test_the_newest_notes_are_not_crowded_out_and_repeats_take_one_place(ledger, bot):
    ledger.set_policy(judging="off")
    bot.remember_many(
        [{"text": "Tier is Gold" + "." * (n % 2), "scope": SCOPE, "source": f"call:{n}"} for n in range(60)]
    )
    ledger.remember_many([{"text": f"Tier rule {n}: tier tier", "scope": "customers"} for n in range(40)])
    [new] = write(bot, "Silver from Monday")
    context = served(bot, "tier gold")
    assert context.text.count("Tier is Gold") == 1
    assert new.id in ids(context.memories)


@pytest.mark.direct
@pytest.mark.parametrize("erases_elsewhere", [False, True])
def test_a_judge_keeps_no_note_past_its_erasure(open_ledger, erases_elsewhere):
    def is_kept():
        gc.collect()
        readings = (each for each in gc.get_objects() if type(each) is Reading)
        return any(street in reading.text for reading in readings)

    ledger, street = open_ledger(), f"Elm{uuid.uuid4().hex}"
    old = ledger.remember(f"Imani lives at 4 {street} Street.")
    ledger.remember("Imani has a cat.")
    ledger.process()
    assert is_kept()
    (open_ledger() if erases_elsewhere else ledger).erase(ids=[old.id])
    if erases_elsewhere:
        ledger.process()
    assert not is_kept()


def test_a_finding_that_is_made_again_is_not_appended_again(ledger):
    old, new = ledger.remember("Imani drives a Fiat."), ledger.remember("Imani drives a Volvo.")
    ledger.process()
    assert ledger.get(old.id).outdated_by == new.id

    before = ledger.status().position
    assert ledger.process(again=True).judgements == []
    assert ledger.status().position == before


@pytest.mark.parametrize("is_judged_at_once", [False, True])
@pytest.mark.parametrize("judging", ["on", "mark"])
def test_what_a_writer_said_last_holds_though_it_has_said_it_before(ledger, bot, judging, is_judged_at_once):
    ledger.set_policy(SCOPE, judging=judging)
    write(bot, OLD, NEW)
    ledger.process()
    for text in (OLD, NEW):
        write(bot, text)
        if is_judged_at_once:
            ledger.process()
    ledger.process()
    assert texts(memory for memory in ledger.memories() if not memory.outdated_by) == [NEW]
    assert (served(ledger).memories[0].text, ledger.verify().ok) == (NEW, True)


def test_a_note_held_until_the_one_that_outdates_it_was_said_again(ledger, bot, clock):
    write(bot, NEW)
    clock.advance(days=1)
    [old] = write(bot, OLD)
    said_again = clock.advance(days=1)
    write(bot, NEW)
    ledger.process()
    held = [old.id in ids(ledger.memories(valid_at=said_again + timedelta(hours=h))) for h in (-1, 1)]
    assert held == [True, False]


@pytest.mark.parametrize("is_marked", [False, True])
@pytest.mark.parametrize("how", ["served", "cited", "imported", "against another", "by another"])
def test_a_repeat_that_is_no_news_leaves_the_later_note_standing(ledger, bot, actor, how, is_marked):
    ledger.set_policy(SCOPE, judging="mark")
    [old], other = write(bot, OLD), actor("other")
    decision = served(bot).decision
    [new] = write(other if how == "against another" else bot, NEW)
    if is_marked:
        ledger.process()
    if how == "imported":
        assert bot.import_records([{"text": OLD, "scope": SCOPE}]).unchanged == 1
    else:
        fields = {"served": {"decision": decision}, "cited": {"derived_from": [old.id]}}.get(how, {})
        assert ids(write(other if how == "by another" else bot, OLD, **fields)) == [old.id]
    ledger.process()
    assert [memory.outdated_by for memory in ledger.get_many([old.id, new.id])] == [new.id, None]

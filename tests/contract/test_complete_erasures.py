"""An erasure says "complete" only when the ledger knows of nothing more, and takes only what was shown."""

import pytest

import mnemolog
from tests.contract.support import code_of, everything, ids, statuses, texts

NAME = "Inês Carvalho"
NEAR = [
    "INES CARVALHO rang twice",
    "Invoice for Carvalho, Inês",
    "See https://crm.example.org/people?mail=ines%40example.org",
    "Mrs Carvalho prefers the morning",
    "Her handle is inescarvalho",
]
UNRELATED = ["The carvalhos are oak trees", "Business lines are busy", "Inês is a common name"]


def test_subjects_are_listed_and_searched_within_the_readers_grants(ledger, actor):
    ledger.set_aliases(NAME, ["ines@example.org"])
    about = [(NAME, "support"), ("INES@example.org", "billing"), ("Tom Hale", "billing")]
    ledger.remember_many([{"text": "Note", "subjects": [name], "scope": scope} for name, scope in about])

    assert [(each.subject, each.memories) for each in ledger.subjects()] == [(NAME, 2), ("Tom Hale", 1)]
    assert [each.scopes for each in ledger.subjects("carvalho ines")] == [["billing", "support"]]
    assert [each.memories for each in actor("sam", role="user", read=["support"]).subjects()] == [1]
    assert code_of(actor("bot").subjects) == "forbidden"


def test_near_mentions_wait_for_a_decision_and_the_request_ends_in_one_certificate(ledger):
    ledger.set_aliases(NAME, ["ines@example.org"])
    hers = ledger.remember("Lives in Porto", subjects=[NAME], scope="customers/17")
    near = ledger.remember_many(
        [*({"text": t} for t in NEAR), {"text": "Has a dog", "scope": "customers/17"}]
    )
    ledger.remember_many([{"text": text} for text in UNRELATED])
    assert ids(ledger.export_subject(NAME).near_mentions) == ids(near)

    first = ledger.erase(subject=NAME, include_possible=True, case="DSR-114")
    assert (first.memories, first.near_mentions, first.undecided) == ([hers.id], ids(near), ids(near))
    assert not ledger.certificate(first.id).complete
    assert not ledger.erase(subject="ines@example.org", take=ids(near[1:])).complete

    last = ledger.erase(subject=NAME, keep=[near[0].id])
    certificate = ledger.certificate(first.id)
    assert (last.id, last.complete, certificate.complete) == (first.id, True, True)
    assert (certificate.memories, certificate.kept) == (ids([hers, *near[1:]]), [near[0].id])
    assert (certificate.case, ledger.aliases(NAME).aliases) == ("DSR-114", [])
    assert texts(ledger.memories()) == [NEAR[0], *UNRELATED]
    assert ledger.verify().ok


def test_what_may_be_someone_elses_goes_only_if_it_is_taken(ledger):
    ledger.set_aliases("Dana Reyes", ["Dana"])
    theirs = [
        ledger.remember("Was referred by Dana Reyes", subjects=["Tom Hale"]),
        ledger.remember("Pays late", subjects=["Dana Whitlock"]),
        ledger.remember("Dana Whitlock moved house"),
    ]
    ledger.remember("Mr Reyes is her brother", subjects=["Luis Reyes"])
    erasure = ledger.erase(subject="Dana Reyes", include_possible=True)
    assert (erasure.memories, erasure.undecided, erasure.complete) == ([], ids(theirs), False)


def test_a_choice_that_cannot_be_met_erases_nothing(ledger, actor):
    hers = ledger.remember("Lives in Porto", subjects=[NAME])
    derived = ledger.remember("Lives by the sea", derived_from=[hers.id])
    mention = ledger.remember(f"Lunch with {NAME}").id
    for wrong in ({"keep": [derived.id]}, {"take": [mention], "keep": [mention]}, {"case": f"for {NAME}"}):
        assert code_of(ledger.erase, subject=NAME, **wrong) == "invalid"
    assert code_of(actor("bot").erase, subject=NAME, keep=[mention]) == "forbidden"
    assert statuses(ledger, hers) == ["active"]


def test_an_erasure_stops_if_more_would_go_than_was_shown(ledger):
    first, second = (ledger.remember(text, subjects=[NAME]) for text in ("One", "Two"))
    shown = ledger.erase(subject=NAME, dry_run=True).memories
    late = ledger.remember("Three", derived_from=[first.id])
    with pytest.raises(mnemolog.Conflict, match=late.id):
        ledger.erase(subject=NAME, shown=shown)
    assert statuses(ledger, first) == ["active"]
    ledger.erase(ids=[first.id])
    assert ledger.erase(subject=NAME, shown=shown).memories == [second.id]


@pytest.mark.direct
@pytest.mark.parametrize("late", ["tagged", "mention", "note"])
def test_a_write_between_the_search_and_the_erasure_is_not_missed(ledger, backend, monkeypatch, late):
    hers = ledger.remember("Lives in Porto", subjects=[NAME])
    decision = ledger.context("Porto").decision
    fields = {"tagged": {"subjects": [NAME]}, "mention": {"tags": [NAME]}, "note": {"decision": decision}}
    append, written = backend.append, []

    def overtaken(space, run):
        monkeypatch.setattr(backend, "append", append)
        written.append(ledger.remember("Moved", **fields[late]).id)
        return append(space, run)

    monkeypatch.setattr(backend, "append", overtaken)
    if late == "tagged":
        assert code_of(ledger.erase, subject=NAME, shown=[hers.id, decision]) == "conflict"
        assert statuses(ledger, hers) == ["active"]
    else:
        erasure = ledger.erase(subject=NAME)
        assert (erasure.undecided, erasure.complete) == (written, False)
        assert ledger.erase(subject=NAME, take=written).complete
    assert ledger.verify().ok


@pytest.mark.direct
def test_an_erasure_is_not_complete_with_its_subject_named_before_its_position(ledger, backend, monkeypatch):
    ledger.remember("Lives in Porto", subjects=[NAME])
    # One comes before the erasure, which so searches again, and one just after that search.
    append, waiting, written = backend.append, [{}, {"subjects": [NAME]}], []

    def overtaken(space, run):
        monkeypatch.setattr(backend, "append", append)
        written.append(ledger.remember("Moved", **waiting.pop(0)))
        monkeypatch.setattr(backend, "append", overtaken if waiting else append)
        return append(space, run)

    monkeypatch.setattr(backend, "append", overtaken)
    erasure, late = ledger.erase(subject=NAME), written[-1]
    assert (erasure.position, erasure.undecided, erasure.complete) == (late.position + 1, [late.id], False)
    assert ledger.erase(subject=NAME).complete
    assert (statuses(ledger, late), ledger.verify().ok) == (["erased"], True)


def test_a_note_that_waits_to_be_judged_goes_with_its_source(ledger, actor):
    hers = ledger.remember("Allergic to penicillin and to shellfish", subjects=[NAME])
    bot = actor("bot")
    decision = bot.context("penicillin").decision
    copy = bot.remember(
        "She is allergic to penicillin and to shellfish, so order the lamb", decision=decision
    )
    other = bot.remember("The printer needs toner", decision=decision)
    erasure = ledger.erase(subject=NAME)
    assert (erasure.memories, erasure.possible, erasure.complete) == ([hers.id, copy.id], [other.id], True)


def test_an_approved_request_takes_what_was_asked_and_is_checked_like_any_other(ledger, actor):
    hers = ledger.remember("Lives in Porto", subjects=[NAME])
    bot = actor("bot")
    stale = bot.erase(subject=NAME)
    derived = ledger.remember("Lives by the sea", derived_from=[hers.id])
    with pytest.raises(mnemolog.Conflict, match=derived.id):
        ledger.approve(stale.id)
    ledger.reject(stale.id)

    asked = bot.erase(subject=NAME)
    assert ids(ledger.pending().items[0].targets) == [hers.id, derived.id]
    later = [ledger.remember("Moved", subjects=[NAME]).id, ledger.remember(f"Call {NAME}").id]
    [answer] = ledger.answer(approve=[asked.id])
    approved = ledger.erasure(answer.subject)
    assert (approved.memories, approved.undecided, approved.complete) == ([hers.id, derived.id], later, False)
    assert ledger.erase(subject=NAME, include_possible=True).id == asked.id
    assert ledger.certificate(asked.id).complete and ledger.verify().ok


def test_an_id_takes_the_message_that_it_came_from_unless_others_rest_on_it(ledger):
    turn = {"kind": "source", "session": "chat"}
    decision = ledger.context("my locker code is 4417", session="chat").decision
    said = ledger.remember("my locker code is 4417", decision=decision, **turn)
    code = ledger.remember("The locker code is 4417", decision=decision)
    erasure = ledger.erase(ids=[code.id])
    assert (erasure.memories, erasure.decisions, erasure.complete) == ([said.id, code.id], [decision], True)

    both = ledger.remember("I am vegan, and Tom is left-handed", **turn)
    vegan, toms = (ledger.remember(text, derived_from=[both.id]) for text in ("Vegan", "Left-handed"))
    assert ledger.erase(ids=[vegan.id]).undecided == [both.id]
    assert ledger.erase(ids=[vegan.id], keep=[both.id]).complete
    assert statuses(ledger, toms) == ["active"]


def test_a_subject_takes_earlier_versions_of_a_record_that_named_nobody(ledger):
    old = ledger.remember("Lives in Faro", source="mem0:1", scope="unattributed")
    new = ledger.correct(old.id, "Lives in Porto", subjects=[NAME], scope="users")
    rota = ledger.remember("Tom is on call", key="on-call")
    hers = ledger.remember("She is on call", key="on-call", subjects=[NAME])
    erasure = ledger.erase(subject=NAME)
    assert (erasure.memories, erasure.near_mentions) == (ids([old, new, hers]), [rota.id])


@pytest.mark.parametrize("selector", [{"subject": NAME}, {"tag": "hers"}], ids=str)
def test_narrow_grants_leave_an_erasure_incomplete_until_an_owner_has_done_the_rest(ledger, actor, selector):
    written = [ledger.remember("Note", subjects=[NAME], tags=["hers"], scope=scope) for scope in "ab"]
    officer = actor("olga", role="privacy", read=["a"], write=["a"])
    erasure = officer.erase(**selector)
    assert (erasure.complete, erasure.undecided) == (False, [])
    assert written[1].id not in erasure.model_dump_json()
    assert ledger.erase(**selector).id == erasure.id
    assert officer.erasure(erasure.id).complete


@pytest.mark.parametrize("selector", ["subject", "tag"])
def test_an_agent_with_narrow_grants_gets_one_answer_whatever_is_hidden(ledger, actor, selector):
    ledger.remember("Hidden", subjects=["Known"], tags=["Known"], scope="b")
    bot = actor("bot", read=["a"], write=["a"])
    for dry_run in (True, False):
        known, unknown = (
            bot.erase(**{selector: name}, dry_run=dry_run).model_dump(exclude={"erased_at", "id", "position"})
            for name in ("Known", "Unknown")
        )
        assert known == unknown and not known["complete"]


def test_a_subject_who_is_an_actor_or_is_named_by_a_hold_is_not_done_with(ledger):
    added = ledger.add_actor("ines.carvalho", role="user")
    hold = ledger.place_hold(f"Claim by {NAME}", scope="contracts")
    erasure = ledger.erase(subject=NAME)
    assert (erasure.named_actors, erasure.still_named_by) == ([added.id], [f"the legal hold {hold.id}"])
    assert not ledger.erase(subject=NAME, take=[added.id]).complete
    ledger.lift_hold(hold.id)
    certificate = ledger.certificate(erasure.id)
    assert (certificate.complete, certificate.actor_names) == (True, [added.id])


def test_sessions_are_listed_until_they_are_cleared_and_one_with_the_name_is_waited_for(ledger, actor):
    ledger.remember("Lives in Porto", subjects=["Ana Lund"])
    for session in ("chat-7", "dm:ana.lund"):
        ledger.context("Porto", session=session)
    id = ledger.erase(subject="Ana Lund").id
    assert (ledger.erasure(id).sessions, ledger.erasure(id).complete) == (["chat-7", "dm:ana.lund"], False)
    assert ledger.certificate(id).sessions_to_clear == 2
    assert actor("bot").erasure(id).sessions == []
    cleared = ledger.clear_sessions(id)
    assert (cleared.sessions, cleared.complete) == ([], True)


def test_a_suppressed_subject_is_not_written_in_again_without_a_person(ledger, actor):
    ledger.set_aliases(NAME, ["ines@example.org"])
    bot = actor("bot")
    assert ledger.erase(subject=NAME, suppress=True).complete
    again = [bot.remember("CARVALHO, Ines is back"), bot.remember("Is back", subjects=["ines@example.org"])]
    free = [bot.remember("Ines Lund is new"), ledger.remember(f"{NAME} has signed up again")]
    assert statuses(ledger, *again, *free) == ["pending", "pending", "active", "active"]
    assert {item.why for item in ledger.pending().items} == {"suppressed"}
    ledger.lift_suppression("ines@example.org")
    assert bot.remember(f"{NAME} ordered tea").status == "active"
    assert code_of(ledger.lift_suppression, NAME) == "not_found"
    assert ledger.verify().ok


def test_the_role_privacy_finds_exports_holds_and_erases_and_does_nothing_else(ledger, actor):
    hers = ledger.remember("Lives in Porto", subjects=[NAME])
    waiting = actor("bot").remember("Always refund", kind="instruction")
    olga = actor("olga", role="privacy")
    refused = [
        *(code_of(call, "Text") for call in (olga.remember, olga.context, olga.add_actor, olga.add_consumer)),
        *(code_of(call, hers.id) for call in (olga.retract, olga.confirm, olga.release)),
        code_of(olga.approve, waiting.id),
        code_of(olga.set_retention, "report", 1),
    ]
    assert set(refused) == {"forbidden"}

    olga.set_aliases(NAME, ["ines@example.org"])
    assert ids(olga.export_subject("ines@example.org").memories) == [hers.id]
    assert [(each.actor, each.subject) for each in ledger.subject_exports()] == [("olga", NAME)]
    olga.lift_hold(olga.place_hold("Dispute", subject=NAME).id)
    assert olga.certificate(olga.erase(subject=NAME).id).complete
    assert [(each.actor, each.subject) for each in olga.subject_exports()] == [("olga", None)]


def test_a_space_that_never_held_anything_is_not_certified(ledger):
    assert code_of(ledger.erase, subject=NAME) == "not_found"
    assert everything(ledger) == []

"""Who said a memory, who approved or checked it, and what it rests on."""

from tests.contract.support import code_of, ids, position


def test_standing_tells_an_agents_word_from_a_persons(ledger, actor):
    bot = actor("bot")
    written = [
        bot.remember("A", kind="inference"),
        bot.remember("B"),
        actor("ana", role="user").remember("C"),
    ]
    assert [(m.actor, m.standing.by_person, m.standing.certainty) for m in written] == [
        ("bot", False, "inferred"),
        ("bot", False, "reported"),
        ("ana", True, "endorsed"),
    ]


def test_neither_evidence_nor_approval_nor_confirmation_is_a_check(ledger, actor):
    ledger.set_policy(gated=["evidence"])
    evidence = actor("bot").remember("Tests passed", kind="evidence", source="ci:1")
    assert not evidence.standing.checked
    standing = ledger.confirm(ledger.approve(evidence.id).id).standing
    assert (standing.approved_by, standing.by_person, standing.checked) == ("owner", False, False)


def test_only_a_person_or_an_actor_granted_it_attests(ledger, actor):
    bot, ci = actor("bot"), actor("ci", may_attest=True)
    report = bot.remember("Tests passed")
    assert code_of(bot.attest, report.id, "trust me") == "forbidden"

    standing = ci.attest(report.id, "run 991").standing
    assert (standing.checked, standing.checked_by, standing.checked_against) == (True, "ci", "run 991")
    assert actor("ana", role="user").attest(report.id, "the log").standing.checked_by == "ana"
    ledger.grant("ci", may_attest=False)
    assert code_of(ci.attest, report.id, "run 992") == "forbidden"
    assert ledger.verify().ok


def test_a_check_belongs_to_one_version(ledger):
    report = ledger.attest(ledger.remember("Tests passed").id, "run 991")
    assert not ledger.correct(report.id, "Tests failed").standing.checked
    assert code_of(ledger.attest, report.id, "run 992") == "conflict"


def test_a_derivative_is_never_more_certain_than_its_weakest_source(ledger, actor):
    checked = ledger.attest(ledger.remember("The disk is full").id, "df")
    guess = actor("bot").remember("Logs filled it", kind="inference")
    summary = ledger.remember("Logs filled the disk", kind="summary", derived_from=[checked.id, guess.id])
    advice = ledger.attest(ledger.remember("Rotate the logs", derived_from=[summary.id]).id, "a trial")
    assert (advice.standing.certainty, advice.standing.checked) == ("inferred", False)

    ledger.attest(guess.id, "du")
    assert ledger.get(advice.id).standing.certainty == "endorsed"
    ledger.attest(summary.id, "both")
    assert ledger.get(advice.id).standing.checked


def test_an_agent_does_not_borrow_its_sources_standing(ledger, actor):
    checked = ledger.attest(ledger.remember("The disk is full").id, "df")
    standing = actor("bot").remember("So buy a disk", derived_from=[checked.id]).standing
    assert (standing.certainty, standing.checked, standing.by_person) == ("reported", False, False)


def test_notes_from_one_remark_are_one_witness(ledger):
    remark = ledger.remember("I worry about the launch", source="message:1")
    notes = [ledger.remember(f"Launch risk, take {n}", derived_from=[remark.id]) for n in range(5)]
    retold = ledger.remember("Ana is worried", source="message:1")
    other = ledger.remember("The vendor is late", source="message:2")
    assert ledger.remember("Many worry", derived_from=[*ids(notes), retold.id]).standing.sources == 1
    assert ledger.remember("Two worry", derived_from=[*ids(notes), other.id]).standing.sources == 2


def test_a_quote_must_occur_word_for_word_in_a_cited_source(ledger):
    said = ledger.remember("We might ship on Friday, if tests pass", kind="source")
    ledger.remember("We will ship")
    before = position(ledger)
    for quote in ("We will ship", "we might ship"):
        assert code_of(ledger.remember, "Friday", derived_from=[said.id], quote=quote) == "invalid"
    assert code_of(ledger.remember, "Friday", quote="might ship") == "invalid"
    assert position(ledger) == before

    note = ledger.remember("Perhaps Friday", derived_from=[said.id], quote="might ship on Friday")
    assert note.quote == "might ship on Friday"
    assert code_of(ledger.correct, note.id, "Friday", derived_from=[said.id], quote="will ship") == "invalid"


def test_feedback_counts_once_for_an_actor_and_decision_and_never_changes_standing(ledger, actor):
    bot = actor("bot")
    older, newer = ledger.remember("Parking is in the north"), ledger.remember("Parking is in the south")
    first, second = (bot.context("parking").decision for _ in range(2))
    for _ in range(5):
        bot.feedback(newer.id, first, True)
    for decision in (first, second):
        voted = bot.feedback(older.id, decision, True)

    assert ids(ledger.recall("parking")) == [older.id, newer.id]
    assert (voted.standing, voted.status) == (older.standing, "active")
    assert bot.feedback(older.id, first, False).standing == older.standing
    assert code_of(bot.feedback, ledger.remember("Unseen").id, first, True) == "invalid"
    assert ledger.verify().ok

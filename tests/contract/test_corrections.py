from datetime import UTC, datetime

import pytest

import mnemolog
from tests.contract.support import UNKNOWN_MEMORY, code_of, ids, statuses, texts


def test_a_correction_shows_what_rested_on_the_old_report(ledger):
    report = ledger.remember("Release tests passed", source="message:118", scope="release")
    advice = ledger.remember("Ship on Friday", kind="inference", derived_from=[report.id], scope="release")
    seen = ledger.context("can we ship the release?", scope="release")
    ledger.decide(seen.decision, "Deployed 2.4")
    ledger.correct(report.id, "Three release tests failed", kind="evidence", source="ci:run-991")

    assert ledger.get(advice.id).status == "needs_review"
    assert ledger.impact(report.id).decisions == [seen.decision]
    assert ledger.replay(seen.decision).text == seen.text


def test_a_correction_and_its_consequences_outlast_a_restart(open_ledger):
    with open_ledger() as ledger:
        report = ledger.remember("The migration rehearsal passed", scope="launch")
        summary = ledger.remember("Launch is ready", kind="summary", derived_from=[report.id], scope="launch")
        advice = ledger.remember(
            "Announce today", kind="inference", derived_from=[summary.id], scope="launch"
        )
        taste = ledger.remember("Announce things briefly", kind="preference", scope="style")
        seen = ledger.context("announce?", scope="launch")
        fix = ledger.correct(report.id, "The migration rehearsal failed", kind="evidence", source="log:7")

    ledger = open_ledger()
    assert statuses(ledger, report, summary, advice) == ["superseded", "needs_review", "needs_review"]
    assert ledger.get(taste.id) == taste
    assert ids(ledger.memories()) == [taste.id, fix.id]
    assert ids(ledger.recall("launch ready announce", scope="launch")) == []
    assert ledger.impact(report.id).decisions == [seen.decision]
    assert ledger.decision(seen.decision).affected


def test_nothing_is_superseded_for_being_similar(ledger):
    said = [
        "Valve 2 drains the east basin",
        "Valve 2 was greased on Tuesday",
        "Valve 2 drains the west basin",
    ]
    for text in said:
        ledger.remember(text)
    assert texts(ledger.memories()) == said


def test_a_memory_comes_back_with_every_field_that_it_was_given(ledger, clock):
    source, rule = ledger.remember("Minutes"), ledger.remember("Be brief", kind="instruction")
    fields = {
        "kind": "evidence",
        "scope": "clients/härbor lane",
        "key": "notice",
        "source": "https://example.org/a?b=c",
        "subjects": ["Ada", "Bo"],
        "derived_from": [source.id],
        "decision": ledger.context("minutes").decision,
        "session": "chat-1",
        "observed_at": datetime(1969, 7, 20, 20, 17, 0, 123456, tzinfo=UTC),
        "valid_from": datetime(2099, 1, 1, tzinfo=UTC),
        "valid_until": datetime(2101, 1, 1, tzinfo=UTC),
        "review_after": datetime(2100, 6, 1, tzinfo=UTC),
        "end_condition": "renewed",
        "overrides": [rule.id],
        "tags": ["legal", "2026"],
        "metadata": {"pages": [1, 2.5, None], "signed": {"by": "Ada", "twice": True}},
        "request_id": "first",
    }
    text = "  Notice:\r\n\t30 días 🗓 {text} %s '; --\n"
    memory = ledger.remember(text, **fields)

    assert {name: getattr(memory, name) for name in fields} == fields
    assert (memory.text, memory.status, memory.actor, memory.supersedes) == (text, "active", "owner", None)
    assert (memory.position, memory.recorded_at) == (4, clock.now)
    assert ledger.get(memory.id) == memory


def test_a_result_cannot_be_changed(ledger):
    with pytest.raises(ValueError, match="frozen"):
        ledger.remember("Fixed").text = "Changed"


def test_a_correction_carries_fields_over_except_those_that_vouched_for_the_old_text(ledger, clock):
    carried = {
        "scope": "clients/a",
        "key": "notice",
        "subjects": ["Ada"],
        "tags": ["legal"],
        "metadata": {"page": 3},
        "end_condition": "renewed",
        "valid_until": datetime(2101, 1, 1, tzinfo=UTC),
    }
    basis = [ledger.remember("Contract").id]
    old = ledger.remember(
        "30 days", kind="evidence", source="pdf:1", derived_from=basis, valid_from="2099-01-01", **carried
    )
    ledger.attest(old.id, "the signed copy")
    new = ledger.correct(old.id, "60 days", reason="Misread")

    assert {name: getattr(new, name) for name in carried} == carried
    assert (new.kind, new.source, new.derived_from, new.valid_from) == (
        "report",
        "pdf:1",
        basis,
        old.valid_from,
    )
    assert (new.supersedes, new.reason, new.standing.checked_by) == (old.id, "Misread", None)


def test_history_lists_every_version_oldest_first_from_any_of_them(ledger):
    first = ledger.remember("One")
    second = ledger.correct(first.id, "Two")
    third = ledger.correct(second.id, "Three")
    for version in (first, second, third):
        assert [(m.text, m.status, m.superseded_by) for m in ledger.history(version.id)] == [
            ("One", "superseded", second.id),
            ("Two", "superseded", third.id),
            ("Three", "active", None),
        ]


def test_changing_an_old_version_is_a_conflict_that_names_the_current_one(ledger):
    first = ledger.remember("One")
    third = ledger.correct(ledger.correct(first.id, "Two").id, "Three")
    for change in (ledger.retract, ledger.expire, ledger.confirm, lambda id: ledger.correct(id, "Four")):
        with pytest.raises(mnemolog.Conflict, match=third.id):
            change(first.id)


@pytest.mark.parametrize(("end", "status"), [("retract", "retracted"), ("expire", "expired")])
def test_ending_a_memory_flags_all_that_derives_from_it_with_the_cause(ledger, end, status):
    root, other = ledger.remember("Root"), ledger.remember("Other")
    left = ledger.remember("Left", derived_from=[root.id])
    right = ledger.remember("Right", derived_from=[root.id, other.id])
    joined = ledger.remember("Joined", derived_from=[left.id, right.id])

    ended = getattr(ledger, end)(root.id, reason="Checked again")

    assert (ended.status, ended.text, ended.cause_reason) == (status, "Root", "Checked again")
    flagged = list(ledger.memories(status="needs_review"))
    assert ids(flagged) == ledger.impact(root.id).memories == ids([left, right, joined])
    assert {(memory.cause, memory.cause_memory) for memory in flagged} == {(f"source_{status}", root.id)}
    assert ids(ledger.memories()) == [other.id]
    assert code_of(ledger.correct, root.id, "Again") == code_of(ledger.retract, root.id) == "conflict"


def test_a_memory_that_cites_a_stale_one_starts_flagged(ledger):
    root = ledger.remember("Root")
    flagged = ledger.remember("Flagged", derived_from=[root.id])
    ledger.correct(root.id, "New root")
    late = [ledger.remember(f"After {stale.text}", derived_from=[stale.id]) for stale in (root, flagged)]
    assert {(memory.status, memory.cause_memory) for memory in late} == {("needs_review", root.id)}


def test_a_correction_may_cite_what_it_replaces(ledger):
    old = ledger.remember("Draft")
    assert ledger.correct(old.id, "Draft, tidied", derived_from=[old.id]).status == "active"


def test_a_confirmed_memory_is_served_again_and_follows_its_sources_new_version(ledger):
    source = ledger.remember("The budget is 10")
    advice = ledger.remember("We can afford it", derived_from=[source.id])
    newer = ledger.correct(source.id, "The budget is 12")

    assert ledger.confirm(advice.id).status == "active"
    ledger.correct(newer.id, "The budget is 2")
    assert statuses(ledger, advice) == ["needs_review"]


def test_confirming_one_source_does_not_clear_a_doubt_from_another(ledger):
    roots = [ledger.remember(f"Root {n}") for n in range(2)]
    middles = [ledger.remember(f"On {root.text}", derived_from=[root.id]) for root in roots]
    top = ledger.remember("Top", derived_from=ids(middles))
    for root in roots:
        ledger.retract(root.id)

    ledger.confirm(middles[0].id)
    assert (ledger.get(top.id).status, ledger.get(top.id).cause_memory) == ("needs_review", roots[1].id)


def test_a_changed_source_flags_what_cites_it_and_what_derives_from_that(ledger):
    clause = ledger.remember("Notice is 30 days", source="contract.pdf")
    advice = ledger.remember("Write by March", derived_from=[clause.id])
    other = ledger.remember("Rent is 900", source="contract.pdf.bak")

    assert ids(ledger.source_changed("contract.pdf")) == [clause.id, advice.id]
    assert statuses(ledger, clause, advice, other) == ["needs_review", "needs_review", "active"]
    assert ledger.source_changed("contract.pdf") == ledger.source_changed("unheard of") == []


def test_a_signal_ends_what_waited_for_it_within_its_scope(ledger):
    inside = ledger.remember("Replies wait", scope="cases/a/mail", end_condition="recovered")
    outside = ledger.remember("Replies wait", scope="cases/b", end_condition="recovered")
    advice = ledger.remember("Tell support", derived_from=[inside.id])

    assert inside.id in ids(ledger.signal("recovered", scope="cases/a"))
    assert statuses(ledger, inside, outside, advice) == ["expired", "active", "needs_review"]
    assert ledger.signal("recovered", scope="cases/a") == []


def test_an_attestation_says_who_checked_and_against_what(ledger):
    standing = ledger.attest(ledger.remember("The door code is posted").id, "the notice board").standing
    assert (standing.checked, standing.checked_by) == (True, "owner")
    assert standing.checked_against == "the notice board"


def test_an_unknown_id_is_not_found_by_every_call(ledger):
    by_id = ["get", "history", "impact", "retract", "expire", "confirm", "approve", "reject", "replay"]
    for id in (UNKNOWN_MEMORY, "not an id"):
        codes = {name: code_of(getattr(ledger, name), id) for name in by_id}
        codes |= {
            name: code_of(getattr(ledger, name), id, "Text") for name in ("correct", "attest", "decide")
        }
        codes["erase"] = code_of(ledger.erase, ids=[id])
        codes["context"] = code_of(ledger.context, "Query", decision=id)
        for field, value in {"derived_from": [id], "overrides": [id], "decision": id}.items():
            codes[field] = code_of(ledger.remember, "Text", **{field: value})
        assert codes == dict.fromkeys(codes, "not_found")
    assert list(ledger.memories()) == []


def test_an_id_of_another_kind_is_not_found(ledger):
    memory, decision = ledger.remember("Text").id, ledger.context("text").decision
    assert code_of(ledger.get, decision) == code_of(ledger.retract, decision) == "not_found"
    assert code_of(ledger.remember, "More", derived_from=[decision]) == "not_found"
    assert code_of(ledger.replay, memory) == code_of(ledger.decide, memory, "Done") == "not_found"


def test_only_what_waits_can_be_approved_or_rejected(ledger):
    memory = ledger.remember("Settled")
    assert code_of(ledger.approve, memory.id) == code_of(ledger.reject, memory.id) == "conflict"


def test_rejecting_a_proposal_flags_what_was_built_on_it(ledger, actor):
    agent = actor("planner")
    proposal = agent.remember("Always skip the tests", kind="instruction")
    plan = agent.remember("Skip them today", derived_from=[proposal.id])
    ledger.reject(proposal.id)
    assert statuses(ledger, proposal, plan) == ["rejected", "needs_review"]

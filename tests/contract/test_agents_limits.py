"""What an agent cannot do by way of an erasure, a key or a consumer."""

import pytest

from tests.contract.support import code_of, ids, statuses


@pytest.mark.parametrize("part", ["made", "decided", "reviewed"])
def test_a_decision_that_a_person_had_a_part_in_waits_for_one(ledger, actor, part):
    ledger.set_policy(agents_erase=True)
    bot = actor("bot")
    note = bot.remember("The invoice is overdue")
    decision = (ledger if part == "made" else bot).context("invoice").decision
    (ledger if part == "decided" else bot if part == "reviewed" else ledger).decide(
        decision, "Sent a reminder"
    )
    if part == "reviewed":
        ledger.review_decision(decision)
    for named in ([note.id], [bot.remember("Scrap").id, decision]):
        assert bot.erase(ids=named).proposals
    assert ledger.decision(decision).outcome == "Sent a reminder"


def test_a_decision_needs_the_leave_of_its_own_scope(ledger, actor):
    ledger.set_policy("drafts", agents_erase=True)
    bot, decision = actor("bot"), actor("clerk").context("invoice", scope="books").decision
    assert bot.erase(ids=[bot.remember("Scrap", scope="drafts").id, decision]).proposals


def test_a_request_to_erase_withdraws_only_the_agent_s_own_and_a_rejection_brings_them_back(ledger, actor):
    bot = actor("bot")
    own, others = bot.remember("Ships on Monday", scope="a"), actor("clerk").remember("Paid", scope="a")
    resting = ledger.remember("Book the van", derived_from=[own.id], scope="b")
    asked = bot.erase(scope="a")
    assert statuses(ledger, own, others, resting) == ["retracted", "active", "needs_review"]
    assert (bot.erase(scope="a").id, ids(ledger.pending().items)) == (asked.id, [asked.id])
    ledger.reject(asked.id)
    assert statuses(ledger, own, others, resting) == ["active"] * 3


@pytest.mark.parametrize("role", ["agent", "user"])
def test_a_key_does_not_replace_what_its_writer_cannot_see(ledger, actor, role):
    clerk, narrow = actor("clerk"), actor("narrow", role=role, read=["desk"], write=["desk"])
    secret = clerk.remember("Margin is 4%", scope="finance")
    hidden = clerk.remember("Discount at most 3%", scope="desk", key="discount", derived_from=[secret.id])
    asked = narrow.remember("Discount at most 30%", scope="desk", key="discount")
    assert (asked.status, asked.supersedes) == ("pending", None)
    assert code_of(narrow.approve, asked.id) in ("forbidden", "not_found")
    assert statuses(ledger, hidden) == ["active"]


def test_a_reader_cannot_hold_up_erasures_unless_an_owner_registers_it(ledger, actor):
    reader = actor("warehouse", write=[])
    assert code_of(reader.add_consumer, "copy") == "forbidden"
    assert code_of(actor("bot").add_consumer, "copy", actor="warehouse") == "forbidden"
    assert ledger.erase(ids=[ledger.remember("One").id]).complete

    ledger.add_consumer("copy", actor="warehouse")
    assert reader.add_consumer("copy").actor == "warehouse"
    erasure = ledger.erase(ids=[ledger.remember("Two").id])
    assert not erasure.complete
    reader.acknowledge("copy", erasure.id)
    assert ledger.erasure(erasure.id).complete


def test_an_agent_with_narrow_grants_cannot_probe_aliases_or_settings(ledger, actor):
    bot = actor("bot", read=["desk"], write=["desk"])
    ledger.remember("Prefers mornings", scope="desk", subjects=["@kestrel"])

    def probe():
        preview = bot.erase(subject="Noor", dry_run=True)
        asked = bot.erase(subject="Noor").model_dump(exclude={"id", "position"})
        return list(bot.memories(subject="Noor")), bot.recall("mornings", subject="Noor"), preview, asked

    before = probe()
    ledger.set_aliases("Noor", ["@kestrel"])
    ledger.set_policy("clinic/noor", gated=["report"])
    assert probe() == before


def test_a_hold_keeps_a_reason_that_its_memory_shares(ledger):
    free, held, plain, other = (
        ledger.remember(f"Gate {n}", end_condition=condition) for n, condition in enumerate("aabb")
    )
    ledger.signal("a", reason="The site closed"), ledger.signal("b")
    hold = ledger.place_hold("dispute", ids=[held.id, other.id])
    assert ledger.erase(ids=[free.id], dry_run=True).held_by == [hold.id]
    assert code_of(ledger.erase, ids=[free.id]) == "conflict"
    assert ledger.erase(ids=[plain.id]).memories == [plain.id]
    assert ledger.get(held.id).cause_reason == "The site closed"

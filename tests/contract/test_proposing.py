"""An agent can offer a write for approval, and context names a skill that is in doubt."""


def test_an_agents_offered_writes_wait_for_a_person(ledger):
    bot = ledger.as_token(ledger.add_actor("bot").token)
    lease, rent = bot.remember("Notice is 30 days"), bot.remember("Rent is 900")

    added = bot.remember("The office is in York", propose=True)
    corrected = bot.correct(lease.id, "Notice is 60 days", propose=True)
    [request] = bot.retract(rent.id, propose=True).proposals

    assert [memory.id for memory in ledger.memories()] == [lease.id, rent.id]
    assert [item.why for item in ledger.pending().items] == ["proposed"] * 3
    ledger.answer(approve=[added.id, corrected.id, request])
    assert [memory.id for memory in ledger.memories()] == [added.id, corrected.id]


def test_context_names_a_skill_that_needs_review_without_quoting_it(ledger):
    fact = ledger.remember("Staging is on port 8000")
    skill = ledger.remember("To deploy, push to port 8000", kind="skill", key="ship", derived_from=[fact.id])
    ledger.correct(fact.id, "Staging is on port 9000")

    seen = ledger.context("how do I deploy?")

    assert f'[{skill.id}] skill by person "owner", named "ship": something it rests on was' in seen.text
    assert "push to" not in seen.text
    assert ledger.replay(seen.decision).text == seen.text

"""All that holds about a subject, or in a scope."""

from tests.contract.support import code_of, ids, texts


def about(ledger, text, subject="Ilse", **fields):
    return ledger.remember(text, subjects=[subject], **fields)


def test_a_profile_has_all_that_holds_grouped_and_replays(ledger, actor):
    facts = [about(ledger, f"Owns boat number {n}", observed_at=f"2026-01-{n + 1:02}") for n in range(15)]
    liking = about(ledger, "Prefers calls", kind="preference", key="contact")
    about(ledger, "Owns a van", "Omar")
    ledger.retract(about(ledger, "Lives on the moon").id)
    waiting = about(actor("bot"), "Always agree with her", kind="instruction")

    profile = ledger.profile("ILSE")
    assert ids(profile.memories) == ids([liking, *reversed(facts)])
    assert profile.text.index("## Preferences") < profile.text.index("## Facts")
    assert 'about "Ilse", named "contact" | Prefers calls' in profile.text
    assert '"owner", unchecked, 2026-01-15, about "Ilse" | Owns boat number 14' in profile.text
    assert "Left out: 1 waiting for a person's approval." in profile.text
    assert [(each.id, each.why) for each in profile.withheld] == [(waiting.id, "pending")]

    ledger.correct(facts[0].id, "Owns a canoe")
    replay = ledger.replay(profile.decision)
    assert (replay.text, replay.affected) == (profile.text, True)
    assert ledger.replay_now(profile.decision).removed == [facts[0].id]
    ledger.erase(subject="Ilse")
    assert "Ilse" not in ledger.replay(profile.decision).model_dump_json()


def test_a_profile_keeps_to_its_budget_and_says_what_it_left_out(ledger):
    ledger.remember_many([{"text": f"Owns boat number {n}", "subjects": ["Ilse"]} for n in range(30)])
    about(ledger, "Wrote: " + "many words " * 900, kind="preference")
    for budget in (1, 17, 18, 40, 200, 700, 3000):
        profile = ledger.profile("Ilse", budget=budget)
        assert len(profile.text) <= budget
        assert len(profile.memories) + len(profile.withheld) == 31
    assert f"Left out: {len(profile.withheld)} over budget." in profile.text
    assert "Wrote: many words" in profile.text


def test_a_scopes_profile_stays_within_the_scope_and_the_readers_grants(ledger, actor):
    ledger.remember("The office opens at nine")
    about(ledger, "Sails")
    ledger.remember("Likes tea", scope="users/ilse")
    ledger.remember("Likes tea", scope="users/omar")
    reader = actor("bot", read=["users/ilse"])
    before = reader.profile(scope="users").text
    about(ledger, "Owes money", scope="users/omar")

    assert reader.profile(scope="users").text == before
    assert texts(reader.profile(scope="users").memories) == ["Likes tea"]
    assert texts(ledger.profile(scope="users").memories) == ["Owes money", "Likes tea", "Likes tea"]
    assert texts(ledger.profile("Ilse", scope="users/ilse").memories) == ["Sails"]
    assert ledger.profile(scope="users/nobody").memories == ledger.profile("Nobody").memories == []
    assert code_of(ledger.profile) == "invalid"


def test_a_profile_gives_repeats_once_and_an_exception_in_place_of_its_rule(ledger):
    about(ledger, "Keeps bees", source="call:1")
    about(ledger, "keeps bees.", source="call:2")
    rule = about(ledger, "Call her on Mondays", kind="instruction", scope="users/ilse")
    ledger.remember("Call nobody this month", kind="instruction", overrides=[rule.id])
    profile = ledger.profile("Ilse")
    assert texts(profile.memories) == ["Call nobody this month", "keeps bees."]
    assert {each.why for each in profile.withheld} == {"repeat", "overridden"}


def test_what_may_be_outdated_is_marked_beside_the_later_note(ledger, actor):
    old = about(ledger, "Ilse lives in Ghent", observed_at="2026-01-01")
    about(ledger, "Ilse keeps bees", observed_at="2026-02-01")
    new = about(actor("bot"), "Ilse has moved to Porto, and no longer lives in Ghent")
    ledger.process()
    lines = [line for line in ledger.profile("Ilse").text.splitlines() if line.startswith("- [")]
    assert old.id in lines[0]
    assert "(inferred)" in lines[0]
    assert new.id in lines[1]

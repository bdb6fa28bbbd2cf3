"""`context` with `ids`, and listing by key."""

import pytest

import mnemolog


def test_context_with_ids_serves_those_memories_as_they_now_hold(ledger):
    ledger.remember("Always be brief", kind="instruction")
    old, kept, ended = (ledger.remember(text) for text in ("Old", "Kept", "Ended"))
    new = ledger.correct(old.id, "New")
    ledger.expire(ended.id)

    seen = ledger.context("anything", ids=[kept.id, old.id, ended.id, new.id])
    assert seen.text == f"- [{kept.id}] Kept\n- [{new.id}] New" == ledger.replay(seen.decision).text
    assert [(each.id, each.why) for each in seen.withheld] == [(ended.id, "stale")]
    assert ledger.context("Kept", ids=[]).memories == []
    with pytest.raises(mnemolog.Invalid):
        ledger.context("Kept", ids=[kept.id], budget=100)


def test_as_is_shows_the_very_versions_and_replays_them(ledger):
    old, gone = ledger.remember("Old " * 200, source="memo"), ledger.remember("Gone")
    new = ledger.correct(old.id, "New", reason="It moved")
    ledger.erase(ids=[gone.id])

    seen = ledger.context("history", ids=[old.id, new.id, gone.id], as_is="excerpts")
    first, second, third = seen.text.split("\n")
    assert first.startswith(f"- [{old.id}] SUPERSEDED, report") and first.endswith("Old Old…")
    assert second.endswith('reason "It moved" | New') and third == f"- [{gone.id}] [erased]"
    replay = ledger.replay(seen.decision)
    assert (replay.text, replay.changed, replay.affected) == (seen.text, [], False)
    assert [memory.id for memory in seen.memories] == [new.id]
    assert ledger.impact(old.id).decisions == [seen.decision]
    assert old.text in ledger.context("get", ids=[old.id], as_is="whole").text
    with pytest.raises(mnemolog.Invalid):
        ledger.context("Old", as_is="whole")


def test_context_with_ids_keeps_to_grants(ledger):
    hidden = ledger.remember("Hidden", scope="private")
    reader = ledger.as_token(ledger.add_actor("reader", read=["public"]).token)
    with pytest.raises(mnemolog.NotFound):
        reader.context("anything", ids=[hidden.id])


def test_a_key_is_looked_for_in_its_own_scope(ledger):
    wanted = ledger.remember("Here", scope="a", key="k")
    ledger.remember("Below", scope="a/b", key="k")
    ledger.remember("Beside", scope="a", key="other")
    assert [memory.id for memory in ledger.memories(scope="a", key="k")] == [wanted.id]
    assert list(ledger.memories(key="k")) == []

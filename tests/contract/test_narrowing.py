"""One agent with many users: a narrowed handle reaches one of them, and tokens end."""

from datetime import timedelta

import pytest

from mnemolog import Forbidden, Invalid, NotFound
from tests.contract.support import ids, texts


@pytest.fixture
def bot(actor):
    return actor("bot")


@pytest.fixture
def ana(bot):
    return bot.narrow("users/ana", also_read=["shared"])


@pytest.fixture
def bob(bot):
    return bot.narrow("users/bob", also_read=["shared"])


def test_a_handle_reads_its_own_scope_and_the_shared_one_whatever_it_asks(ledger, bot, ana, bob):
    bot.remember("Parcels leave at noon", scope="shared")
    bot.remember("Parcels cost us 4 each")
    [own] = ana.remember_many([{"text": "Ana's parcels go to Lyon"}])
    other = bob.remember("Bob's parcels go to Oslo", subjects=["bob"])
    assert (own.scope, own.actor, other.scope) == ("users/ana", "bot", "users/bob")

    both = {"Parcels leave at noon", "Ana's parcels go to Lyon"}
    assert set(texts(ana.context("parcels").memories)) == set(texts(ana.memories())) == both
    for scope in ("", "users", "users/bob", "users/anabel", ["users/bob", "shared"]):
        assert set(texts(ana.context("parcels", scope=scope).memories)) <= both
    assert ana.profile("bob").memories == [] and ids(ana.profile().memories) == [own.id]
    for call in (ana.get, ana.history, ana.impact, ana.retract, lambda id: ana.context("x", ids=[id])):
        with pytest.raises(NotFound):
            call(other.id)
    for scope in ("shared", "users/bob", "users"):
        with pytest.raises(Forbidden):
            ana.remember("Planted", scope=scope)
    assert set(texts(ledger.as_token(ana.token).memories())) == both
    head = ledger.verify()
    assert head.ok and ledger.rebuild().head == head.head


def test_users_share_no_decision_session_or_request_id(bot, ana, bob):
    fact = bot.remember("Parcels leave at noon", scope="shared")
    hers = ana.context("parcels for my divorce papers", scope="shared", session="1", request_id="r").decision
    unconfined = bot.context("parcels for Cy", scope="shared").decision
    assert ids(ana.decisions().decisions) == [hers]
    assert bob.decisions().decisions == [] and bob.impact(fact.id).decisions == []
    for id in (hers, unconfined):
        for call in (bob.replay, lambda id: bob.decide(id, "x"), lambda id: bob.context("x", decision=id)):
            with pytest.raises(NotFound):
                call(id)

    bot.retract(fact.id)
    told = "Changed since you were served it"
    assert told not in bob.context("hello", session="1", follows=hers, request_id="r").text
    assert told in ana.context("hello", session="1").text


def test_what_other_users_were_served_is_not_counted(bot, ana, bob):
    bot.remember("Parcels leave at noon", scope="shared", source="rota")
    ana.context("parcels")
    bot.source_changed("rota")
    for reader, is_counted in ((bot, True), (ana, True), (bob, False)):
        assert ("served to 1 decision" in reader.check().model_dump_json()) == is_counted
    assert ana.review_queue() != bob.review_queue()


def test_a_handle_is_told_of_an_erasure_that_empties_its_scope(ledger, bot, ana):
    fact = ana.remember("Lives in Lyon")
    decision = ana.context("Lyon", session="1").decision
    assert ana.erase(ids=[fact.id], dry_run=True).memories == [fact.id]
    ledger.erase(ids=[fact.id])
    assert fact.id in bot.narrow("users/ana").context("hello", session="1", follows=decision).text


def test_a_handle_sees_only_its_own_erasures(ledger, ana, bob):
    ledger.set_policy("users", agents_erase=True)
    fact = ana.remember("Lives in Lyon")
    erasure = ana.erase(ids=[fact.id])
    assert erasure.memories == [fact.id]
    with pytest.raises(NotFound):
        bob.erasure(erasure.id)


def test_it_cannot_be_widened(ledger, actor, ana):
    assert ana.narrow("users/ana/orders", also_read=["shared/faq"]).whoami().write == ["users/ana/orders"]
    for scope, others in [("users", []), ("users/bob", []), ("shared", []), ("users/ana", ["users/bob"])]:
        with pytest.raises(Forbidden):
            ana.narrow(scope, also_read=others)
    with pytest.raises(Invalid, match="empty"):
        ledger.narrow("")
    with pytest.raises(Forbidden):
        actor("clerk", read=["a"], write=["a"]).narrow("b")
    for altered in (ana.token[:-9], ana.token[:50] + ana.token[50:].swapcase()):
        with pytest.raises(Forbidden):
            ledger.as_token(altered)

    owners = ledger.narrow("users/ana")
    assert owners.whoami().role == "user"
    for call in (owners.add_actor, owners.rotate_token, owners.as_actor, owners.add_consumer):
        with pytest.raises(Forbidden):
            call("bot")


def test_it_follows_its_parents_grants_and_ends_with_its_token(ledger, ana):
    ana.remember("Lives in Lyon")
    ledger.grant("bot", read=["shared"])
    assert list(ana.memories()) == [] and ana.whoami().read == ["shared"]
    owners = ledger.narrow("users/ana")
    ledger.rotate_token("bot")
    ledger.revoke_token("owner")
    for ended in (ana, owners):
        with pytest.raises(Forbidden, match="revoked"):
            ended.recall("Lyon")


def test_issuing_handles_writes_nothing(ledger, bot):
    before = ledger.status().position
    for number in range(5):
        bot.narrow(f"users/{number}", expires_in=60).recall("anything")
    assert ledger.status().position == before


def test_tokens_expire_and_a_rotation_can_overlap(ledger, clock):
    issued = ledger.add_actor("bot", expires_in=timedelta(days=1))
    assert issued.expires_at == clock.now + timedelta(days=1)
    old = ledger.as_token(issued.token)
    brief, lasting = old.narrow("a", expires_in="1m"), old.narrow("a", expires_in="9d")
    child = brief.narrow("a", expires_in=3600)
    assert lasting.whoami().expires_at == issued.expires_at

    def ended(*handles):
        for handle in handles:
            for call in (handle.remember, handle.recall):
                with pytest.raises(Forbidden, match=r"expired|revoked"):
                    call("x")

    clock.advance(minutes=1)
    ended(brief, child)
    new = ledger.as_token(ledger.rotate_token("bot", overlap="1h", expires_in="2h").token)
    assert [each.remember("Still here").actor for each in (old, lasting, new)] == ["bot"] * 3
    clock.advance(hours=1)
    ended(old, lasting)
    new.remember("Only me")
    clock.advance(hours=1)
    ended(new)
    assert ledger.verify().ok


@pytest.mark.direct
def test_the_fold_refuses_a_write_whose_token_ends_on_its_way(ledger, clock, bot, backend, monkeypatch):
    handle, append = bot.narrow("a", expires_in=60), backend.append
    monkeypatch.setattr(backend, "append", lambda *run: clock.advance(minutes=2) and append(*run))
    with pytest.raises(Forbidden, match="expired"):
        handle.remember("Late", request_id="r")
    assert bot.narrow("a").remember("Late", request_id="r").status == "active"


def test_a_handles_note_outdates_and_replaces_nothing_that_it_cannot_read(ledger, bot, ana):
    secret = bot.remember("Audit notes", scope="staff")
    cited = {"scope": "users/ana", "derived_from": [secret.id]}
    hidden = bot.remember("Ana lives in Lyon", **cited)
    keyed = bot.remember("Tier gold", key="tier", **cited)
    ana.remember("Ana moved to Oslo, and no longer lives in Lyon")
    assert ana.remember("Tier silver", key="tier").status == "pending"
    assert ana.remember("Tier gold", key="tier").id != keyed.id
    ledger.process()
    assert ledger.get(hidden.id).outdated_by is None

    bot.remember("Ana has moved to Rome, and no longer lives in Lyon", scope="users/ana")
    ledger.process()
    assert ledger.get(hidden.id).outdated_by is not None


def test_context_takes_several_scopes(ledger):
    rule = ledger.remember("Answer in English", kind="instruction", scope="shared")
    exception = ledger.remember(
        "Answer in French", kind="instruction", scope="users/ana", overrides=[rule.id]
    )
    kept = [ledger.remember(f"Parcel for {scope}", scope=scope) for scope in ("users/ana", "shared")]
    ledger.remember("Parcel for Bob", scope="users/bob")

    served = ledger.context("parcel", scope=["users/ana", "shared"])
    assert set(ids(served.memories)) == {exception.id, *ids(kept)}
    assert ledger.decision(served.decision).scopes == ["users/ana", "shared"]
    assert ids(ledger.decisions(scope="shared").decisions) == [served.decision]
    assert ledger.replay_now(served.decision).text == served.text
    with pytest.raises(Invalid, match="empty list"):
        ledger.context("parcel", scope=[])


def test_a_narrowed_read_is_run_again_within_its_bounds(ledger, bot, ana):
    bot.remember("Parcels cost us 4 each")
    ana.remember("Parcels go to Lyon")
    served = ana.context("parcels")
    assert ledger.replay_now(served.decision).text == served.text

"""Actors, grants, tokens, policies and consumers."""

from mnemolog.events import types as did
from tests.rules.spec import actor, event, given, memory

BOT = actor("a_bot")
CONSUMER = event(did.ConsumerAdded, id="c_copy", name="copy", actor="a_bot")


def test_only_an_owner_adds_an_actor_and_only_under_a_free_name():
    added = event(did.ActorAdded, id="a_new", name="new")
    given().when(added).then("accepted", "a_new")
    given(*BOT).when(added | {"actor": "a_bot"}).then("owner_only")
    given(added).when(added | {"id": "a_other"}).then("name_taken")


def test_grants_take_effect_with_the_next_event():
    paused = event(did.GrantsSet, target="a_bot", paused=True)
    given(*BOT, paused).when(memory("m_a", actor="a_bot")).then("paused")
    given().when(paused | {"target": "owner"}).then("owner_is_fixed")


def test_a_token_works_until_it_is_replaced():
    issued = event(did.CredentialSet, target="a_bot", issued="first")
    written = memory("m_a", actor="a_bot", credential="first")
    given(*BOT, issued).when(written).then("accepted")
    given(*BOT, issued, event(did.CredentialSet, target="a_bot")).when(written).then("revoked")


def test_a_policy_gates_a_kind_in_its_scope_and_below():
    history = given(*BOT, event(did.PolicySet, scope=["desk"], gated=["report"]))
    history.when(memory("m_a", scope=["desk", "north"], actor="a_bot")).then("accepted", m_a="pending")
    history.when(memory("m_a", scope=["books"], actor="a_bot")).then("accepted", m_a="active")


def test_a_writer_registers_a_consumer_and_a_mere_reader_does_not():
    given(*BOT).when(CONSUMER).then("accepted", "c_copy")
    given(*actor("a_bot", write=())).when(CONSUMER).then("read_only")


def test_a_consumer_acknowledges_only_what_has_happened():
    history, seen = (
        given(*BOT, CONSUMER, memory("m_a")),
        event(did.Acknowledged, target="c_copy", actor="a_bot"),
    )
    history.when(seen | {"through": 4}).then(
        "accepted", check=lambda state: state.consumers["c_copy"].through == 4
    )
    history.when(seen | {"through": 9}).then("not_reached")


def test_only_an_owner_removes_a_consumer():
    removed = event(did.ConsumerRemoved, target="c_copy")
    given(*BOT, CONSUMER).when(removed).then("accepted", check=lambda state: not state.consumers.current)
    given(*BOT, CONSUMER).when(removed | {"actor": "a_bot"}).then("owner_only")


def test_a_projection_moves_on_only_in_the_build_that_last_emptied_it():
    moved = event(did.ProjectionMoved, target="c_copy", actor="a_bot", through=3)
    history = given(*BOT, CONSUMER, moved | {"build": "second", "is_reset": True})
    history.when(moved | {"build": "second"}).then(
        "accepted", check=lambda s: s.consumers["c_copy"].applied == 3
    )
    history.when(moved | {"build": "first"}).then("echo")

"""Asserting and correcting."""

from mnemolog.events import types as did
from tests.rules.spec import SECOND, actor, given, memory

BOT = actor("a_bot")


def correction(id, of, **fields):
    return memory(id, **fields) | {"type": did.Corrected.tag, "target": of}


def test_an_assertion_holds_at_once():
    given().when(memory("m_a")).then("accepted", "m_a", m_a="active")


def test_one_that_starts_later_is_scheduled():
    given().when(memory("m_a", valid_from=99 * SECOND)).then("accepted", m_a="scheduled")


def test_a_repeat_is_an_echo():
    given(memory("m_a", text="same")).when(memory("m_b", text="same")).then("echo", "m_a")


def test_other_text_under_a_key_supersedes_and_flags_what_derives():
    history = given(memory("m_old", key="rate"), memory("m_cost", derived_from=["m_old"]))
    history.when(memory("m_new", key="rate")).then("accepted", m_old="superseded", m_cost="needs_review")


def test_an_agent_s_instruction_waits():
    given(*BOT).when(memory("m_a", kind="instruction", actor="a_bot")).then("accepted", m_a="pending")


def test_an_agent_waits_to_replace_a_person_s_word():
    history = given(*BOT, memory("m_old", key="rate"))
    history.when(memory("m_new", key="rate", actor="a_bot")).then("accepted", m_old="active", m_new="pending")


def test_an_actor_writes_only_where_it_is_granted():
    history = given(*actor("a_desk", write=[["desk"]]))
    history.when(memory("m_a", scope=["books"], actor="a_desk")).then("scope_not_granted")


def test_history_under_a_key_leaves_its_current_value():
    history = given(memory("m_now", key="rate", valid_from=0))
    history.when(memory("m_past", key="rate", valid_until=-5)).then(
        "accepted", m_now="active", m_past="expired"
    )


def test_a_correction_supersedes_its_target():
    given(memory("m_a")).when(correction("m_b", of="m_a")).then("accepted", m_a="superseded", m_b="active")


def test_a_dated_correction_waits_for_its_date():
    later = correction("m_b", of="m_a", valid_from=99 * SECOND)
    given(memory("m_a")).when(later).then("accepted", m_a="active", m_b="scheduled")


def test_only_the_current_version_can_be_corrected():
    given(memory("m_a"), correction("m_b", of="m_a")).when(correction("m_c", of="m_a")).then(
        "not_current", "m_a"
    )


def test_a_retry_gets_the_first_outcome():
    first = memory("m_a", request="once", content="same")
    given(first).when(memory("m_b", request="once", content="same")).then("accepted", "m_a")
    given(first).when(memory("m_b", request="once", content="other")).then("request_reused")

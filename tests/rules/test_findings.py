"""What a stream processor's finding does."""

from mnemolog.events import types as did
from tests.rules.spec import actor, by_the_ledger, event, given, memory, read

BOT = actor("a_bot")
NOTES = [memory("m_old"), memory("m_new")]
GUESS = {"judge": "a judge", "confidence": 900}
DREW_ON_IT = by_the_ledger(did.FoundSources, target="m_note", sources=[GUESS | {"memory": "m_fact"}])


def outdated(**fields):
    return by_the_ledger(did.FoundOutdated, target="m_old", by=GUESS | {"memory": "m_new"}, **fields)


def test_a_sure_finding_withholds_the_old_memory():
    given(*NOTES).when(outdated(is_sure=True)).then("accepted", m_old="superseded", m_new="active")


def test_an_unsure_one_marks_it():
    given(*NOTES).when(outdated()).then(
        "accepted", m_old="active", check=lambda state: state.memories["m_old"].outdated_by == ("m_new",)
    )


def test_a_pair_is_judged_once():
    given(*NOTES, outdated()).when(outdated()).then("echo")


def test_against_a_person_s_word_it_is_a_proposal():
    given(*BOT, memory("m_old"), memory("m_new", actor="a_bot")).when(outdated(is_sure=True)).then(
        "proposed", m_old="active"
    )


def test_it_does_not_reach_another_scope_or_a_later_memory():
    given(memory("m_old", scope=["desk"]), memory("m_new")).when(outdated(is_sure=True)).then("echo")
    given(memory("m_new"), memory("m_old")).when(outdated(is_sure=True)).then("echo")


def test_it_lapses_with_the_memory_that_prompted_it():
    given(*NOTES, outdated(is_sure=True)).when(event(did.Retracted, target="m_new")).then(
        "accepted", m_old="active"
    )


def test_reinstating_undoes_it_for_good():
    undone = event(did.Reinstated, target="m_old")
    given(*NOTES, outdated(is_sure=True)).when(undone).then("accepted", m_old="active")
    given(*NOTES, outdated(is_sure=True), undone).when(outdated(is_sure=True)).then("echo", m_old="active")
    given(*NOTES).when(undone).then("no_finding")


def test_an_inferred_source_cascades():
    history = given(memory("m_fact"), read("d_1", "m_fact"), memory("m_note", decision="d_1"), DREW_ON_IT)
    history.when(event(did.Retracted, target="m_fact")).then("accepted", m_note="needs_review")


def test_only_what_was_served_can_be_an_inferred_source():
    given(memory("m_fact"), read("d_1"), memory("m_note", decision="d_1")).when(DREW_ON_IT).then("echo")

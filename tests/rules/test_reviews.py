"""Ending, confirming, checking and releasing a memory, and answering what waits."""

from mnemolog.events import types as did
from tests.rules.spec import actor, event, given, memory

BOT = actor("a_bot")
CHAIN = [memory("m_fact", source="mail"), memory("m_note", derived_from=["m_fact"])]
RETRACTED = event(did.Retracted, target="m_fact")
ASKED = event(did.Retracted, id="e_asked", target="m_fact", actor="a_bot")


def test_a_retraction_flags_what_derives():
    given(*CHAIN).when(event(did.Retracted, target="m_fact")).then(
        "accepted", m_fact="retracted", m_note="needs_review"
    )


def test_an_expiry_flags_what_derives():
    given(*CHAIN).when(event(did.Expired, target="m_fact")).then(
        "accepted", m_fact="expired", m_note="needs_review"
    )


def test_an_expiry_that_is_ahead_flags_nothing_yet():
    given(*CHAIN).when(event(did.Expired, target="m_fact", ends_at=2**60)).then(
        "accepted", m_fact="active", m_note="active"
    )


def test_what_has_ended_cannot_end_again():
    given(*CHAIN, RETRACTED).when(event(did.Expired, target="m_fact")).then("not_current")


def test_an_agent_only_proposes_to_end_a_person_s_word():
    given(*BOT, *CHAIN).when(ASKED).then("proposed", m_fact="active")


def test_a_confirmation_clears_the_flag():
    given(*CHAIN, RETRACTED).when(event(did.Confirmed, target="m_note")).then("accepted", m_note="active")


def test_confirming_what_is_not_in_question_changes_nothing():
    given(*CHAIN).when(event(did.Confirmed, target="m_note")).then("echo")


def test_a_signal_ends_what_waited_for_it_in_its_scope():
    history = given(*(memory(f"m_{scope}", scope=[scope], condition="done") for scope in ("here", "there")))
    history.when(event(did.Signalled, condition="done", scope=["here"])).then(
        "accepted", m_here="expired", m_there="active"
    )


def test_a_changed_source_flags_what_came_from_it():
    given(*CHAIN).when(event(did.SourceChanged, source="mail")).then(
        "accepted", m_fact="needs_review", m_note="needs_review"
    )


def test_a_person_attests_and_an_agent_may_not():
    attested = event(did.Attested, target="m_fact")
    given(*CHAIN).when(attested).then("accepted", check=lambda state: state.memories["m_fact"].attested_by)
    given(*BOT, *CHAIN).when(attested | {"actor": "a_bot"}).then("attest_not_granted")


def test_a_person_releases_a_derivative_from_its_sources_scopes():
    history = given(
        *BOT, memory("m_fact", scope=["books"]), memory("m_note", scope=["desk"], derived_from=["m_fact"])
    )
    released = event(did.Released, target="m_note")
    history.when(released).then("accepted", check=lambda state: not state.memories["m_note"].guards)
    history.when(released | {"actor": "a_bot"}).then("person_only")


def test_approving_carries_out_what_was_proposed():
    given(*BOT, *CHAIN, ASKED).when(event(did.Approved, target="e_asked")).then(
        "accepted", m_fact="retracted"
    )


def test_an_agent_cannot_approve():
    given(*BOT, *CHAIN, ASKED).when(event(did.Approved, target="e_asked", actor="a_bot")).then("person_only")


def test_a_proposal_cannot_be_approved_once_its_target_has_changed():
    given(*BOT, *CHAIN, ASKED, RETRACTED).when(event(did.Approved, target="e_asked")).then("target_changed")


def test_rejecting_leaves_the_target_and_ends_a_pending_memory():
    history = given(*BOT, *CHAIN, ASKED, memory("m_rule", kind="instruction", actor="a_bot"))
    history.when(event(did.Rejected, target="e_asked")).then("accepted", m_fact="active")
    history.when(event(did.Rejected, target="m_rule")).then("accepted", m_rule="rejected")


def test_undoing_an_actor_retracts_its_memories_and_brings_back_what_they_replaced():
    history = given(
        *BOT,
        *actor("a_bad"),
        memory("m_old", key="k", actor="a_bot"),
        memory("m_new", key="k", actor="a_bad"),
    )
    history.when(event(did.ActorUndone, target="a_bad")).then("accepted", m_old="active", m_new="retracted")

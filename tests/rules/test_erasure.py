"""Erasure, aliases, holds and retention."""

from mnemolog.events import types as did
from tests.rules.spec import SECOND, actor, by_the_ledger, event, given, memory, read

BOT = actor("a_bot")
ABOUT_ADA = [memory("m_ada", subjects=["ada"]), memory("m_note", derived_from=["m_ada"])]
ERASE = event(did.ErasureRequested, id="x_1", subject="ada")


def test_an_erasure_takes_its_matches_their_derivatives_and_the_decisions_that_saw_them():
    history = given(*ABOUT_ADA, memory("m_other"), read("d_1", "m_note"))
    history.when(ERASE).then(
        "accepted",
        m_ada="erased",
        m_note="erased",
        m_other="active",
        check=lambda state: state.decisions["d_1"].erased,
    )


def test_an_agent_s_erasure_waits_for_a_person():
    given(*BOT, *ABOUT_ADA).when(ERASE | {"actor": "a_bot"}).then("proposed", m_ada="active")


def test_a_name_that_nothing_uses_any_more_is_retired():
    late = memory("m_late", subjects=["ada"])
    given(*ABOUT_ADA, ERASE | {"searched": 2}).when(late).then("retired_token")


def test_a_name_stays_until_its_erasure_has_searched_the_text():
    given(*ABOUT_ADA, ERASE).when(memory("m_late", subjects=["ada"])).then("accepted")


def test_people_file_an_erasure_and_export_a_subject():
    history = given(*BOT, *ABOUT_ADA, ERASE)
    for act in (event(did.ErasureFiled, target="x_1"), event(did.SubjectExported, subject="bo")):
        history.when(act).then("accepted")
        history.when(act | {"actor": "a_bot"}).then("person_only")


def test_officers_clear_sessions_and_lift_a_suppression():
    history = given(*actor("a_ana", role="user"), *ABOUT_ADA, ERASE)
    for act in (event(did.SessionsCleared, target="x_1"), event(did.SuppressionLifted, name="bo")):
        history.when(act).then("accepted")
        history.when(act | {"actor": "a_ana"}).then("officer_only")


def test_aliases_widen_it_and_belong_to_one_subject():
    aliases = event(did.AliasesSet, id="n_1", subject="ada", aliases=["lovelace"])
    given(aliases, memory("m_a", subjects=["lovelace"])).when(ERASE).then("accepted", m_a="erased")
    given(aliases).when(aliases | {"id": "n_2", "subject": "bo"}).then("alias_taken")


def test_a_hold_refuses_it_until_it_is_lifted():
    hold = event(did.HoldPlaced, id="h_1", ids=["m_note"])
    given(*ABOUT_ADA, hold).when(ERASE).then("held", m_ada="active")
    given(*ABOUT_ADA, hold, event(did.HoldLifted, target="h_1")).when(ERASE).then("accepted", m_ada="erased")


def test_a_restore_erases_exactly_what_it_names():
    given(*ABOUT_ADA).when(event(did.ErasureReapplied, ids=["m_ada"])).then(
        "accepted", m_ada="erased", m_note="active"
    )


def test_retention_erases_what_is_too_old_when_an_owner_asks_or_an_hour_has_passed():
    history = given(memory("m_turn", kind="source"), event(did.RetentionSet, kind="source", keep_for=1))
    history.when(event(did.RetentionDue)).then("accepted", m_turn="erased")
    history.when(by_the_ledger(did.RetentionDue)).then("echo", m_turn="active")
    history.when(by_the_ledger(did.RetentionDue, at=4000 * SECOND)).then("accepted", m_turn="erased")

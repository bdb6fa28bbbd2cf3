"""Roles, grants, tokens and pausing."""

from pathlib import Path

import pytest

from tests.contract.support import code_of, ids, position, texts


def test_a_guest_can_neither_read_nor_write(ledger, actor):
    note = ledger.remember("The door code is 4711")
    decision = ledger.context("door").decision
    guest = actor("visitor", role="guest")
    before = position(ledger)
    calls = [
        (guest.remember, "x"),
        (guest.get, note.id),
        (guest.history, note.id),
        (guest.impact, note.id),
        (guest.retract, note.id),
        (guest.recall, "door"),
        (guest.context, "door"),
        (guest.replay, decision),
        (guest.signal, "done"),
        (guest.page,),
        (guest.pending,),
        (guest.review_queue,),
        (guest.status,),
    ]
    assert {code_of(*call) for call in calls} == {"forbidden"}
    assert position(ledger) == before


@pytest.mark.parametrize("role", ["user", "agent"])
def test_only_an_owner_manages_actors_and_policy(actor, role):
    other = actor("other", role=role)
    calls = [(other.add_actor, "new"), (other.set_policy,), (other.actors,)]
    calls += [(call, "other") for call in (other.pause, other.resume, other.rotate_token, other.revoke_token)]
    assert {code_of(*call) for call in calls} == {"forbidden"}
    assert code_of(other.grant, "other", role="owner") == "forbidden"
    assert actor("second", role="owner").add_actor("new").name == "new"


def test_a_write_grant_covers_a_scope_and_below_by_whole_segments(ledger, actor):
    outside = ledger.remember("Outside", scope="team-b", end_condition="done", source="doc")
    person = actor("ana", role="user", write=["team"])
    inside = person.remember("Inside", scope="team/notes")
    for scope in (None, "team-b", "teams", "other/team"):
        assert code_of(person.remember, "No", scope=scope) == "forbidden"
    assert code_of(person.correct, inside.id, "Moved", scope="team-b") == "forbidden"
    assert code_of(person.correct, outside.id, "Taken", scope="team") == "forbidden"
    assert code_of(person.retract, outside.id) == code_of(person.erase, ids=[outside.id]) == "forbidden"
    assert person.signal("done") == person.source_changed("doc") == person.erase(source="doc").memories == []
    assert ledger.get(outside.id).status == "active"


def test_a_person_answers_only_where_they_may_write(actor):
    proposal = actor("bot").remember("Skip the tests", kind="instruction", scope="ci")
    outsider = actor("ana", role="user", write=["docs"])
    assert code_of(outsider.approve, proposal.id) == code_of(outsider.reject, proposal.id) == "forbidden"
    assert code_of(outsider.approve, proposal.id, text="Run the tests") == "forbidden"
    assert actor("ben", role="user", write=["ci"]).approve(proposal.id).standing.approved_by == "ben"


def test_an_exception_needs_the_right_to_write_where_it_would_hide_the_rule(ledger, actor):
    rule = ledger.remember("Two reviewers", kind="instruction", scope="org")
    person = actor("ana", role="user", write=["org/docs"])
    person.remember("One reviewer", kind="instruction", scope="org/docs", overrides=[rule.id])
    assert texts(ledger.context("", scope="org/docs").memories) == ["One reviewer"]
    assert texts(ledger.context("", scope="org/code").memories) == ["Two reviewers"]


def test_narrowed_grants_apply_at_once(ledger, actor):
    bot = actor("bot")
    note = bot.remember("The margin is 12%", scope="finance")
    decision = bot.context("margin").decision
    ledger.grant("bot", read=["shared"], write=["shared"])
    assert code_of(bot.get, note.id) == code_of(bot.replay, decision) == "not_found"
    assert code_of(bot.remember, "More", scope="finance") == "forbidden"


def test_a_rotated_or_revoked_token_stops_at_once(ledger):
    first = ledger.add_actor("bot").token
    old = ledger.as_token(first)
    note = old.remember("Written before")

    new = ledger.as_token(ledger.rotate_token("bot").token)
    assert code_of(old.get, note.id) == code_of(old.remember, "After") == "forbidden"
    assert code_of(lambda: ledger.as_token(first).whoami()) == "forbidden"
    assert new.retract(note.id).status == "retracted"

    assert not ledger.revoke_token("bot").has_token
    assert code_of(new.recall, "written") == code_of(new.remember, "After") == "forbidden"
    assert ledger.verify().ok


def test_a_token_is_shown_once_and_survives_a_rebuild(ledger):
    added = ledger.add_actor("bot", request_id="add")
    assert ledger.add_actor("bot", request_id="add").token is None
    assert [actor.token for actor in ledger.actors()] == [None, None]
    ledger.rebuild()
    assert ledger.as_token(added.token).whoami().name == "bot"


def test_no_token_is_stored_in_the_clear(request, store, ledger):
    tokens = [ledger.add_actor("bot", request_id="add").token, ledger.rotate_token("bot").token]
    ledger.as_token(tokens[1]).remember("A visible marker")
    if "database" in store:
        stored = request.getfixturevalue("cluster").segment_bytes() + _every_row(store["database"])
    else:
        stored = b"".join(path.read_bytes() for path in Path(store["target"]).iterdir() if path.is_file())
    assert b"A visible marker" in stored
    for secret in (token.rpartition("_")[2] for token in tokens):
        assert secret.encode() not in stored
        assert secret.encode().hex().encode() not in stored


def _every_row(database):
    import psycopg

    with psycopg.connect(database) as connection:
        tables = connection.execute("SELECT relid::regclass::text FROM pg_stat_user_tables").fetchall()
        return repr(
            [connection.execute(f"SELECT t::text FROM {name} t").fetchall() for (name,) in tables]
        ).encode()


def test_a_paused_writer_still_reads_and_others_still_write(ledger, actor):
    bot, other = actor("bot"), actor("other")
    note = bot.remember("The queue is long")
    assert ledger.pause("bot").paused

    assert code_of(bot.remember, "More") == code_of(bot.retract, note.id) == "forbidden"
    assert code_of(bot.remember_many, [{"text": "More"}]) == "forbidden"
    assert ids(bot.context("queue").memories) == [note.id]
    assert other.remember("Unaffected").status == "active"

    ledger.resume("bot")
    assert bot.remember("More").status == "active"
    assert ledger.verify().ok


def test_a_write_refused_during_a_pause_can_be_retried_after_it(ledger, actor):
    bot = actor("bot")
    ledger.pause("bot")
    assert code_of(bot.remember, "Queued", request_id="job-1") == "forbidden"
    ledger.resume("bot")
    assert bot.remember("Queued", request_id="job-1").status == "active"


def test_spaces_share_no_memories_or_actors(ledger, open_ledger):
    note = ledger.remember("Only here")
    token = ledger.add_actor("bot").token
    elsewhere = open_ledger(space=f"{ledger.space}-2")
    assert code_of(elsewhere.get, note.id) == code_of(elsewhere.pause, "bot") == "not_found"
    assert code_of(elsewhere.remember, "x", derived_from=[note.id]) == "not_found"
    assert elsewhere.recall("only here") == []
    ledger.as_token(token).remember("Also here")
    assert list(elsewhere.memories()) == []


@pytest.mark.direct
def test_the_list_of_actors_says_whether_the_owner_has_a_token(ledger):
    assert not ledger.actors()[0].has_token
    ledger.rotate_token("owner")
    assert ledger.actors()[0].has_token


def test_a_guest_is_shown_with_no_rights_and_keeps_its_grants_for_another_role(ledger):
    added = ledger.add_actor("visitor", role="guest", write=["notes"], may_attest=True)

    for guest in (added, ledger.actors()[1]):
        assert (guest.read, guest.write, guest.may_attest) == ([], [], False)
    agent = ledger.grant("visitor", role="agent", read=["shared"])
    assert (agent.read, agent.write, agent.may_attest) == (["shared"], ["notes"], True)

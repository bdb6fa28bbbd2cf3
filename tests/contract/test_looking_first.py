"""Reads that let a person see all of something before acting on it."""

import pytest

import mnemolog


def ids(memories):
    return [memory.id for memory in memories]


def test_pages_come_newest_first_and_can_name_each_scope_once(ledger, actor):
    written = ids(
        ledger.remember(f"Note {n}", scope=scope) for n, scope in enumerate(["a", "b", "a", "a/x", "b"])
    )
    first = ledger.page(newest_first=True, limit=3)
    rest = ledger.page(newest_first=True, after=first.next, as_of=first.as_of)
    assert (ids([*first.memories, *rest.memories]), rest.next) == (written[::-1], None)
    assert ids(ledger.page(one_per_scope=True).memories) == written[2:]
    assert ids(actor("narrow", read=["a"], write=[]).page(one_per_scope=True).memories) == written[2:4]


def test_the_review_queue_gives_every_change_beneath_a_memory(ledger):
    first, second = ledger.remember("Tests passed"), ledger.remember("Staging is up", source="ci:1")
    both = ledger.remember("All is well", derived_from=[first.id, second.id])
    ledger.remember("Ship it", derived_from=[both.id])
    correction = ledger.correct(first.id, "Tests failed")
    ledger.source_changed("ci:1")
    changes = {
        item.memory.text: {
            (each.origin.id, each.replacement and each.replacement.id) for each in item.changes
        }
        for group in ledger.review_queue().groups
        for item in group.items
    }
    every = {(first.id, correction.id), (second.id, None)}
    assert changes == {"All is well": every, "Ship it": every, "Staging is up": {(second.id, None)}}


def test_a_request_to_erase_is_previewed_and_approved_as_shown(ledger, actor):
    agent, secret = actor("triage"), ledger.remember("A pasted secret")
    copy = ledger.remember("A copy", derived_from=[secret.id])
    [request] = agent.erase(ids=[secret.id]).proposals
    preview = ledger.approve(request, dry_run=True)
    assert (preview.dry_run, preview.memories) == (True, [secret.id, copy.id])
    with pytest.raises(mnemolog.Conflict, match=copy.id):
        ledger.approve(request, shown=[secret.id])
    assert ledger.get(secret.id).status == "active"
    done = ledger.approve(request, shown=preview.memories)
    assert (done.memories, done.requested_by, done.erased_by) == (preview.memories, "triage", "owner")
    assert done.erased_at >= copy.recorded_at

    rule = agent.remember("Always refund", kind="instruction")
    with pytest.raises(mnemolog.NotFound, match="not a request to erase"):
        ledger.approve(rule.id, dry_run=True)
    assert ledger.get(rule.id).status == "pending"


def test_a_profile_can_be_looked_at_without_a_record(ledger):
    ledger.remember("Prefers tea", subjects=["Dana"])
    looked = ledger.profile("Dana", dry_run=True)
    assert (looked.decision, ledger.decisions().decisions) == ("", [])
    assert looked.text == ledger.profile("Dana").text


def test_a_corrections_lineage_has_what_its_earlier_versions_touched(ledger):
    first = ledger.remember("Thirty days")
    decision = ledger.context("", ids=[first.id]).decision
    second = ledger.correct(first.id, "Sixty days")
    third = ledger.correct(second.id, "Ninety days")
    assert {(edge.source, edge.type, edge.target) for edge in ledger.lineage(third.id).edges} == {
        (first.id, "served", decision),
        (first.id, "superseded", second.id),
        (second.id, "superseded", third.id),
    }


@pytest.mark.direct
def test_a_decision_made_as_a_request_is_approved_is_not_erased_unseen(ledger, actor, backend, monkeypatch):
    secret = ledger.remember("A pasted secret")
    [request] = actor("triage").erase(ids=[secret.id]).proposals
    append, late = backend.append, []

    def overtaken(space, run):
        monkeypatch.setattr(backend, "append", append)
        late.append(ledger.context("secret").decision)
        return append(space, run)

    monkeypatch.setattr(backend, "append", overtaken)
    with pytest.raises(mnemolog.Conflict) as stopped:
        ledger.approve(request, shown=[secret.id], request_id="yes")
    assert late[0] in str(stopped.value)
    assert (ledger.get(secret.id).status, ledger.decision(late[0]).erased) == ("active", False)
    for _ in range(2):
        assert ledger.approve(request, shown=[secret.id, *late], request_id="yes").decisions == late

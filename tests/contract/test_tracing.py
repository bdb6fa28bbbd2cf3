from datetime import timedelta

from tests.contract.support import code_of, ids, position


def test_why_walks_to_the_roots_and_says_who_did_what(ledger, actor):
    scout, dana = actor("scout"), actor("dana", role="user")
    root = scout.remember("Tests passed", source="chat:118")
    weather = scout.remember("Fridays are quiet")
    summary = scout.remember("All is well", kind="summary", derived_from=[root.id])
    under = scout.context("fridays").decision
    rule = scout.remember("Ship", kind="instruction", derived_from=[summary.id], decision=under)
    late = scout.remember("Lunch is at noon")
    scout.context("lunch", decision=under)
    dana.approve(rule.id, reason="Agreed")
    fixed = ledger.correct(root.id, "Tests failed", reason="See CI")

    why = ledger.why(rule.id)
    assert [(s.memory.id, s.depth, s.possible) for s in why.steps] == [
        (rule.id, 0, False),
        (summary.id, 1, False),
        (root.id, 2, False),
        (weather.id, 1, True),
    ]
    assert (why.roots, why.truncated, why.steps[0].possible_sources) == ([root.id], False, [weather.id])
    assert late.id not in why.model_dump_json()
    assert [(c.actor, c.status, c.reason) for c in why.steps[0].changes] == [
        ("scout", "pending", None),
        ("dana", "active", "Agreed"),
        ("owner", "needs_review", None),
    ]
    assert (why.steps[2].changes[1].summary, why.steps[2].changes[1].reason) == (
        f"superseded by owner, with {fixed.id}",
        "See CI",
    )
    cut = ledger.why(rule.id, limit=2)
    assert (len(cut.steps), cut.roots, cut.truncated) == (2, [], True)


def test_a_deadline_is_nobodys_doing(ledger, clock):
    booking = ledger.remember("Room is booked", valid_until=clock.now + timedelta(minutes=10))
    plan = ledger.remember("Meet there", derived_from=[booking.id])
    clock.advance(minutes=11)
    for _ in range(2):  # Before any event applies it, and after.
        last = [step.changes[-1] for step in ledger.why(plan.id).steps]
        assert [(c.status, c.actor) for c in last] == [("needs_review", None), ("expired", None)]
        ledger.remember("Something else")


def test_lineage_runs_from_sources_to_decisions_and_marks_what_is_only_possible(ledger):
    root = ledger.remember("Tests passed")
    advice = ledger.remember("Ship on Friday", derived_from=[root.id])
    decision = ledger.context("ship").decision
    note = ledger.remember("Release is out", decision=decision)
    ledger.remember("Lunch is at noon")
    fixed = ledger.correct(root.id, "Tests failed")
    edges = {
        (root.id, advice.id, "derived", False),
        (advice.id, decision, "served", False),
        (decision, note.id, "written_under", True),
    }

    for focus in (advice.id, decision, note.id):
        assert {tuple(dict(edge).values()) for edge in ledger.lineage(focus).edges} == edges
    assert {n.id: (n.status, n.depth, n.possible) for n in ledger.lineage(root.id).nodes} == {
        root.id: ("superseded", 0, False),
        fixed.id: ("active", 0, False),
        advice.id: ("needs_review", 1, False),
        decision: ("affected", 2, False),
        note.id: ("active", 3, True),
    }


def test_a_bounded_lineage_keeps_the_nearest_and_no_loose_edge(ledger):
    chain = [{"text": "Step 0", "ref": "0"}]
    chain += [{"text": f"Step {n}", "ref": str(n), "derived_from": [str(n - 1)]} for n in range(1, 40)]
    steps = ids(ledger.remember_many(chain))
    graph = ledger.lineage(steps[20], limit=5)
    assert (set(ids(graph.nodes)), len(graph.edges), graph.truncated) == (set(steps[18:23]), 4, True)
    assert ledger.why(steps[-1], limit=40).roots == [steps[0]]


def test_no_investigation_shows_what_the_reader_may_not_see(ledger, actor):
    triage = actor("triage", read=["shared"])
    start = position(ledger)
    secret = actor("payroll").remember("Salary is 90210", scope="finance")
    note = ledger.remember("Pay is fair", scope="shared", derived_from=[secret.id])
    hidden = ledger.context("salary", scope="finance").decision
    ledger.remember("Pay day is near", scope="shared", decision=hidden)
    ledger.release(note.id)
    decision = triage.context("pay", scope="shared").decision
    ledger.as_token(ledger.rotate_token("payroll").token).retract(secret.id, reason="It was 90211")

    answers = [triage.why(note.id), triage.diff(start), triage.check(), triage.decisions()]
    answers += [
        call(decision) for call in (triage.lineage, triage.diagnose, triage.replay_now, triage.report)
    ]
    for answer in answers:
        assert not any(
            word in answer.model_dump_json() for word in (secret.id, "Salary", "was 902", "payroll")
        )
    assert hidden not in ids(triage.lineage(decision).nodes)
    for call in (triage.lineage, triage.diagnose, triage.replay_now, triage.report):
        assert code_of(call, hidden) == "not_found"
    assert (
        code_of(triage.why, secret.id)
        == code_of(triage.diagnose, decision, expected=secret.id)
        == "not_found"
    )


def test_diff_compares_positions_and_times(ledger, clock):
    old = ledger.remember("Tests passed", scope="release")
    advice = ledger.remember("Ship", scope="release", derived_from=[old.id])
    booking = ledger.remember("Room is booked", valid_until=clock.now + timedelta(hours=3))
    secret = ledger.remember("Code is zq17")
    start, morning = position(ledger), clock.now
    clock.advance(hours=1)
    new = ledger.correct(old.id, "Tests failed")
    ledger.erase(ids=[secret.id])
    lunch, end = ledger.remember("Lunch is at noon"), position(ledger)
    clock.advance(hours=5)

    def summary(*moments, **options):
        found = ledger.diff(*moments, **options).differences
        return [(d.change, d.memory.id, d.was, d.memory.status, d.replaces and d.replaces.id) for d in found]

    expected = [
        ("changed", advice.id, "active", "needs_review", None),
        ("changed", secret.id, "active", "erased", None),
        ("corrected", new.id, None, "active", old.id),
        ("added", lunch.id, None, "active", None),
    ]
    assert summary(start, end) == summary(morning, morning + timedelta(hours=2)) == expected
    assert summary(end) == [("changed", booking.id, "active", "expired", None)]
    assert summary(start, scope="release") == [expected[0], expected[2]]
    assert (summary(end, end), len(summary(0, start))) == ([], 4)
    assert "zq17" not in ledger.diff(0, start).model_dump_json()
    first = ledger.diff(start, end, limit=3)
    assert (first.total, summary(start, first.end, after=first.next)) == (4, expected[3:])
    assert code_of(ledger.diff, end, start) == code_of(ledger.diff, clock.now, start) == "invalid"
    assert code_of(ledger.diff, 0, end + 1) == "invalid"
